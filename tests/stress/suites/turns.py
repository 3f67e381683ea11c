"""Agents who want the filter workers at the same time."""

import json
import time

from harness import Result, wait_until

from ..context import Context
from ..server import response
from ..siege import BYSTANDER_SECONDS, Siege, siege
from ..versions import HTTP1, only
from .workers import ENDLESS_JQ, assert_filters, busy_worker

WORKERS, QUEUED = 4, 12
# A filter may have to start a process, on cores that the endless programs keep busy.
FILTER_SECONDS = 1


def test_a_queue_of_endless_programs_holds_up_nobody_else(context: Context) -> None:
    items = [{"id": n, "title": f"item {n}"} for n in range(3000 if context.quick else 30_000)]
    reply = response(json.dumps(items).encode(), kind="application/json")
    large = context.serve(lambda _: [reply])
    with siege(context) as s:
        other = s.home.agent()
        for _ in range(QUEUED):
            s.agent.start({"url": f"{s.provider.url}/queued", "jq": ENDLESS_JQ})
        wait_until(lambda: s.provider.seen["/queued"] >= WORKERS, "the programs' input")
        busy_worker(s.home)

        asked = time.monotonic()
        page = other.call(url=large.url, max_chars=100).ok()
        read = time.monotonic()
        assert_filters(s.provider, other)
        plain, filtered = read - asked, time.monotonic() - read

        context.note(f"the large GET took {plain * 1000:.0f} ms, and the small jq call {filtered * 1000:.0f} ms")
        assert page["body"] == json.dumps(items)[:100], page
        status = s.home.status()
        assert status and status["calls"] >= QUEUED - WORKERS, "the other agent was served after the queue"
        if not context.quick:
            assert plain < BYSTANDER_SECONDS and filtered < FILTER_SECONDS, "the other agent was held up"


def start_counting(s: Siege, steps: int) -> int:
    return s.agent.start({"url": f"{s.provider.url}/abc", "jq": f"reduce range({steps}) as $n (0; . + 1)"})


def assert_counted(result: Result, steps: int) -> None:
    assert result.ok()["body"].strip() == str(steps), result


def steps_a_second(s: Siege) -> float:
    """Measured in the worker's processor time, since builds and machines differ tenfold."""
    daemon, steps = s.home.daemon(), 20_000
    while True:
        before = {worker: worker.cpu_seconds() for worker in daemon.children()}
        assert_counted(s.agent.wait(start_counting(s, steps)), steps)
        spent = sum(worker.cpu_seconds() - before.get(worker, 0) for worker in daemon.children())
        if spent >= 0.5:
            return steps / spent
        steps *= 2


@only(HTTP1)  # the time goes on the filters, after the replies have come
def test_four_honest_filters_share_two_cores(context: Context) -> None:
    """Each takes longer by the clock than a filter may take in processor time."""
    with siege(context, seconds=30) as s:
        s.home.daemon().confine(cores=2)
        # A busy CI machine can stretch processor time too, so the quick run leaves more room.
        steps = round(steps_a_second(s) * (2.5 if context.quick else 3))
        for call in [start_counting(s, steps) for _ in range(WORKERS)]:
            assert_counted(s.agent.wait(call), steps)
