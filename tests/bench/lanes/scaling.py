"""Ten times the job may cost at most ten times as much."""

import json
from collections.abc import Callable, Iterator
from functools import partial

from harness import Home

from .. import catalogue
from ..catalogue import Feature
from ..interfaces import Cli, Stdio
from ..options import size_label
from ..origin import JAR_SIZES, Site
from ..stage import Stage
from ..table import Row
from ..timing import Trial, expect, interleave

# Sets a daemon up, and returns the work to time there.
Job = Callable[[Home, Stdio], Trial]

# Allocators take memory in steps, so less growth than this cannot be told from none.
RESOLUTION_MIB = 2
SESSIONS = 100


def filtering(feature: Feature, _: Home, stdio: Stdio) -> Trial:
    return stdio.trial(feature.arguments, feature.check)


def jars(site: Site, cookies: int, _: Home, stdio: Stdio) -> Trial:
    for _number in range(SESSIONS):
        session = stdio.call({"action": "session_create"})["id"]
        stdio.call({"url": f"{site.http}/jar/{cookies}", "session": session})
    echo = {"url": f"{site.http}/cookies", "session": session}
    return stdio.trial(echo, lambda result: result["body"].count("=") == cookies)


def token_cache(site: Site, tokens: int, _: Home, stdio: Stdio) -> Trial:
    for number in range(tokens):
        request = {**catalogue.token_request(site), "scope": f"scope-{number}"}
        token = stdio.call(request)["access_token"]
    return stdio.trial(request, lambda result: result["access_token"] == token)


def history(site: Site, calls: int, home: Home, stdio: Stdio) -> Trial:
    path = site.publish(f"call-{calls}.txt", b"recorded")
    get = stdio.trial({"url": site.http + path}, lambda result: result["body"] == "recorded")
    for _ in range(calls):
        get.once()

    def verify(listing: bytes) -> None:
        expect(sum(row["url"].endswith(path) for row in json.loads(listing)) == calls, listing)

    return Trial(Cli(home).command("history", "--json"), verify)


def peak_mib(home: Home) -> float:
    daemon = home.daemon()
    return sum(process.peak_mib() for process in (daemon, *daemon.children()))


def growth(stage: Stage, name: str, tiny: Job, usual: Job, tenfold: Job) -> Iterator[Row]:
    """Each size gets a daemon of its own, whose memory counts from after the tiny job has loaded the code."""
    with Stage(stage.options, stage.site) as own:
        trials, grown = [], []
        for job in (usual, tenfold):
            home = own.home()
            stdio = Stdio(home.agent())
            tiny(home, stdio).once()
            before = peak_mib(home)
            trials.append(job(home, stdio))
            trials[-1].once()
            grown.append(max(peak_mib(home) - before, RESOLUTION_MIB))
        seconds = interleave([trial.median() for trial in trials], stage.options.rounds, warm_up=False)
    yield Row(f"{name}: time", seconds[1], ("a tenth of it", seconds[0]), ("≤", 10))
    yield Row(f"{name}: added memory", grown[1], ("a tenth of it", grown[0]), ("≤", 10), "MiB")


def scaling(stage: Stage) -> Iterator[Row]:
    """Time and memory of each filter, the jar, the token cache and the history at ten times the usual size."""
    site, usual = stage.site, stage.options.usual
    for sized in zip(*(catalogue.filters(site, size) for size in (1000, usual, usual * 10)), strict=True):
        name = f"{sized[0].name} over {size_label(usual * 10)}"
        yield from growth(stage, name, *(partial(filtering, feature) for feature in sized))
    for name, job, counts in (
        ("A GET with {} cookies in each jar", jars, JAR_SIZES),
        ("A cached token among {}", token_cache, (1, 50, 500)),
        ("A history of {:,} calls", history, (1, 1000, 10_000)),
    ):
        yield from growth(stage, name.format(counts[-1]), *(partial(job, site, count) for count in counts))
