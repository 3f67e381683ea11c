"""From spawning a stdio server to its first result."""

import time
from collections.abc import Callable, Iterator

from harness import Agent, Home

from ..stage import Stage
from ..table import Row, Target
from ..timing import expect, interleave


def start(stage: Stage) -> Iterator[Row]:
    """Spawn to first HTTPS result, with and without a running daemon."""
    site, peer = stage.site, stage.options.peer
    document = site.json(stage.options.small)
    # No config: a web listener and profiles are not part of a usual start.
    cold, warm = (stage.enter_context(Home(env=site.env)) for _ in range(2))

    def first_result(spawn: Callable[[], Agent]) -> float:
        started = time.perf_counter()
        with spawn() as agent:
            result = agent.call(action="get", url=site.https + document.path)
            elapsed = time.perf_counter() - started
        expect(result.ok()["body"] == document.text, result)
        return elapsed

    def with_no_daemon() -> float:
        cold.stop_daemon()
        return first_result(cold.agent)

    def first_ever() -> float:
        with Home(env=site.env) as new:
            return first_result(new.agent)

    measures = [with_no_daemon, first_ever, lambda: first_result(warm.agent)]
    if peer:
        measures.append(lambda: first_result(lambda: Agent(peer, warm.env)))
    no_daemon, no_database, running, *theirs = interleave(measures, stage.options.rounds * 4)
    yardstick = ("peer", theirs[0]) if theirs else None
    target: Target | None = ("≤", 1.5) if theirs else None
    yield Row("Spawn to first result, no daemon running", no_daemon, yardstick, target)
    yield Row("Spawn to first result, no database yet", no_database, yardstick)
    yield Row("Spawn to first result, daemon running", running, yardstick)
