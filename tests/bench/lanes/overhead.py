"""What state and interfaces add to a plain GET."""

import os
from collections.abc import Iterator

from ..catalogue import SESSION, log_in, post_json, token_request
from ..interfaces import Stdio, has_body
from ..options import size_label
from ..stage import Stage
from ..table import Row
from ..timing import Trial, expect, interleave
from .features import background_job


def disk_flush(descriptor: int) -> Trial:
    def flush() -> int:
        written = os.pwrite(descriptor, os.urandom(16) * 256, 0)
        os.fsync(descriptor)
        return written

    return Trial(flush, lambda written: expect(written == 4096, "a short write"))


def overhead(stage: Stage) -> Iterator[Row]:
    """A session, a profile, a new cookie, a cached token and /mcp, beside a plain GET."""
    home, site, options = stage.home(), stage.site, stage.options
    stdio = Stdio(home.agent())
    endpoints = stage.http(home), stage.http(home, stateless=True)
    flushed = stage.enter_context((home.root / "flushed").open("wb"))
    log_in(stdio, site)
    # The origin never gives one token twice, so an equal token came from the cache.
    token = stdio.call(token_request(site))["access_token"]

    for size in (options.small, options.large):
        document, label = site.json(size), size_label(size)
        path, whole = document.path, has_body(document.text)
        trials = [
            stage.plain_get(stdio, size),
            stdio.trial({"url": f"{site.http}/member{path}", "session": SESSION}, whole),
            stdio.trial({"url": path, "profile": "static"}, whole),
            stdio.trial({"url": path, "profile": "oauth"}, whole),
            stdio.trial({"url": f"{site.http}/login{path}", "session": SESSION}, whole),
            stdio.trial(token_request(site), lambda result: result["access_token"] == token),
            disk_flush(flushed.fileno()),
            *(stage.plain_get(http, size) for http in endpoints),
        ]
        # The margins are narrow, so many short turns.
        figures = interleave([trial.median(0.02) for trial in trials], options.rounds * 4)
        plain, session, profile, oauth, cookie, cached, flush, *over_http = figures
        yield Row(f"GET {label} with a session", session, ("plain GET", plain), ("≤", 1.15))
        yield Row(f"GET {label} with a profile", profile, ("plain GET", plain), ("≤", 1.15))
        yield Row(f"GET {label} with an OAuth profile", oauth, ("plain GET", plain), ("≤", 1.15))
        yield Row(f"GET {label} that sets a cookie", cookie, ("2 GETs and a flush", 2 * plain + flush), ("≤", 1))
        for http, figure in zip(endpoints, over_http, strict=True):
            yield Row(f"GET {label} over {http.name}", figure, ("stdio", plain), ("≤", 1.5))
        if size == options.small:
            yield Row("A cached token", cached, (f"GET {label}", plain), ("≤", 1))


def large_calls(stage: Stage) -> Iterator[Row]:
    """A large `json` POST and a large background job, beside a GET through the same interface."""
    home, site, size = stage.home(), stage.site, stage.options.large
    flushed = stage.enter_context((home.root / "flushed").open("wb"))
    document, post, label = site.json(size), post_json(site, size), size_label(size)
    for interface in (Stdio(home.agent()), stage.http(home)):
        trials = [
            stage.plain_get(interface, size),
            interface.trial(post.arguments, post.check),
            background_job(interface, site.http + document.path, document.text),
            disk_flush(flushed.fileno()),
        ]
        get, posted, job, flush = interleave([trial.median() for trial in trials], stage.options.rounds * 2)
        yield Row(f"POST of {label} of json, {interface.name}", posted, (f"GET {label}", get), ("≤", 2))
        yield Row(f"Background job of {label}, {interface.name}", job, ("a GET and a flush", get + flush), ("≤", 2.5))
