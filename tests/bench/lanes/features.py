"""Every feature through every interface that offers it."""

from collections.abc import Iterator, Sequence

from .. import catalogue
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


def features(stage: Stage) -> Iterator[Row]:
    """Each feature over stdio, /mcp and the command line, small and large."""
    home, site, options = stage.home(), stage.site, stage.options
    everywhere = stage.interfaces(home)
    over_mcp = everywhere[:2]
    for interface in everywhere:
        catalogue.log_in(interface, site)

    def rows(name: str, size: int, trials: Sequence[Trial]) -> Iterator[Row]:
        contestants = [stage.plain_get(everywhere[0], size), *trials]
        plain, stdio, *others = stage.compare([trial.median(0.015) for trial in contestants])
        yield Row(f"{name}, stdio", stdio, (f"GET {size_label(size)}", plain))
        for interface, figure in zip(everywhere[1:], others, strict=False):
            yield Row(f"{name}, {interface.name}", figure, ("stdio", stdio))

    def trials(feature: Feature, interfaces: Sequence[Interface]) -> list[Trial]:
        return [interface.trial(feature.arguments, feature.check) for interface in interfaces]

    for feature in catalogue.without_a_body(site):
        yield from rows(feature.name, options.small, trials(feature, everywhere))
    for size in (options.small, options.large):
        label, document = size_label(size), site.json(size)
        for feature in catalogue.for_size(site, size, home.work):
            on_cli = feature.text_only and len(str(feature.arguments)) < ARGUMENT_LIMIT
            yield from rows(f"{feature.name}, {label}", size, trials(feature, everywhere if on_cli else over_mcp))
        for name, make in (("http_read", paged_read), ("background job", background_job)):
            url = site.http + document.path
            yield from rows(f"{name}, {label}", size, [make(interface, url, document.text) for interface in over_mcp])
