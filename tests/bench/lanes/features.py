"""Every feature through every interface that offers it."""

from collections.abc import Iterator, Sequence

from .. import catalogue, echo, jobs
from ..catalogue import Feature
from ..interfaces import Interface, has_body
from ..options import size_label
from ..stage import Stage
from ..table import Row
from ..timing import Trial, expect

# The longest argument that Linux passes to a program is 128 KiB.
ARGUMENT_LIMIT = 64 << 10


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


def rows(stage: Stage, interfaces: Sequence[Interface], name: str, size: int, trials: Sequence[Trial]) -> Iterator[Row]:
    """The first interface beside a plain GET, and the others beside the first."""
    contestants = [stage.plain_get(interfaces[0], size), *trials]
    plain, stdio, *others = stage.compare([trial.median(0.015) for trial in contestants])
    yield Row(f"{name}, stdio", stdio, (f"GET {size_label(size)}", plain))
    for interface, figure in zip(interfaces[1:], others, strict=False):
        yield Row(f"{name}, {interface.name}", figure, ("stdio", stdio))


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
        yield from rows(stage, everywhere, feature.name, options.small, trials(feature, everywhere))
    for size in (options.small, options.large):
        label, document = size_label(size), site.json(size)
        for feature in catalogue.for_size(site, size, home.work):
            yield from rows(stage, everywhere, f"{feature.name}, {label}", size, trials(feature, everywhere))
        for name, make in (("http_read", paged_read), ("background job", background_job)):
            over_mcp = [make(interface, site.http + document.path, document.text) for interface in everywhere[:2]]
            yield from rows(stage, everywhere, f"{name}, {label}", size, over_mcp)


def whole_jobs(stage: Stage) -> Iterator[Row]:
    """The same for brief results, each, until, slurp, parse, submit, send and their kin."""
    everywhere, echo_url = stage.interfaces(stage.home()), stage.enter_context(echo.running())
    for size in (stage.options.small, stage.options.large):
        for feature in jobs.for_size(stage.site, size, echo_url):
            yield from rows(stage, everywhere, f"{feature.name}, {size_label(size)}", size, trials(feature, everywhere))
