"""Every feature through every interface that offers it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .. import catalogue, echo, jobs
from ..catalogue import Feature
from ..interfaces import Interface, has_body
from ..options import size_label
from ..stage import Stage
from ..table import Cell, Row
from ..timing import Measure, Trial, expect

# The longest argument that Linux passes to a program is 128 KiB.
ARGUMENT_LIMIT = 64 << 10
INTERFACES = ("stdio", "/mcp", "CLI")
TURN = 0.015


def paged_read(interface: Interface, url: str, text: str) -> Trial:
    kept = interface.call({"url": url, "max_chars": 1})["response_id"]
    return interface.trial({"id": kept, "offset": 1, "max_chars": len(text)}, has_body(text[1:]), "http_read")


def background_job(interface: Interface, url: str, text: str) -> Trial:
    def submit_and_collect() -> bytes:
        job = interface.call({"url": url, "background": True})["job_id"]
        return interface.prepare({"id": job}, "http_read")()

    def verify(reply: bytes) -> None:
        result = interface.decode(reply).ok()
        expect(result["body"] == text, result)

    return Trial(submit_and_collect, verify)


def measured_rows(stage: Stage, plain: Interface, name: str, size: int, measures: Sequence[Measure]) -> Iterator[Row]:
    """`measures` are in the order of `INTERFACES`. The first is set beside a GET by `plain`, the others beside it."""
    label = size_label(size)
    get, *figures = stage.compare([stage.plain_get(plain, size).median(TURN), *measures], brisk=True)
    for interface, figure in zip(INTERFACES, figures, strict=False):
        yardstick = (f"GET {label}", get) if interface == "stdio" else ("stdio", figures[0])
        yield Row(f"{name}, {label}, {interface}", figure, yardstick, cell=Cell(name, size, interface))


def rows(stage: Stage, plain: Interface, name: str, size: int, trials: Sequence[Trial]) -> Iterator[Row]:
    return measured_rows(stage, plain, name, size, [trial.median(TURN) for trial in trials])


def trials(feature: Feature, interfaces: Sequence[Interface]) -> list[Trial]:
    on_cli = feature.text_only and feature.tool == "http" and len(str(feature.arguments)) < ARGUMENT_LIMIT
    offering = interfaces if on_cli else interfaces[:2]
    return [interface.trial(feature.arguments, feature.check, feature.tool) for interface in offering]


def features(stage: Stage) -> Iterator[Row]:
    """Each feature over stdio, /mcp and the command line, small and large."""
    home, site, options = stage.home(), stage.site, stage.options
    everywhere = stage.interfaces(home)
    for interface in everywhere:
        catalogue.log_in(interface, site)

    for feature in catalogue.without_a_body(site):
        for row in rows(stage, everywhere[0], feature.name, options.small, trials(feature, everywhere)):
            yield replace(row, name=row.name.replace(f", {size_label(options.small)}", ""))
    for size in (options.small, options.large):
        document = site.json(size)
        for feature in catalogue.for_size(site, size, home.work):
            yield from rows(stage, everywhere[0], feature.name, size, trials(feature, everywhere))
        for name, make in (("http_read", paged_read), ("background job", background_job)):
            over_mcp = [make(interface, site.http + document.path, document.text) for interface in everywhere[:2]]
            yield from rows(stage, everywhere[0], name, size, over_mcp)


def whole_jobs(stage: Stage) -> Iterator[Row]:
    """The same for brief results, each, until, slurp, parse, submit, send and their kin."""
    everywhere, echo_url = stage.interfaces(stage.home()), stage.enter_context(echo.running())
    for size in (stage.options.small, stage.options.large):
        for feature in jobs.for_size(stage.site, size, echo_url):
            yield from rows(stage, everywhere[0], feature.name, size, trials(feature, everywhere))
