"""Filter workers that are killed, or must be."""

import os
import resource
import signal

from harness import Agent, Home, Process, wait_until

from ..context import Context
from ..outcomes import assert_refused
from ..provider import Provider
from ..siege import siege
from ..versions import HTTP1, only

ENDLESS_JQ = "last(range(1e18))"


def assert_filters(provider: Provider, agent: Agent) -> None:
    result = agent.call(url=f"{provider.url}/abc", jq="length")
    assert result.ok()["body"].strip() == "4", result


def busy_worker(home: Home) -> Process:
    daemon = home.daemon()
    return wait_until(lambda: next((w for w in daemon.children() if w.cpu_seconds() > 0.1), None), "a busy worker")


def test_an_idle_worker_is_killed(context: Context) -> None:
    with siege(context) as s:
        assert_filters(s.provider, s.agent)
        workers = s.home.daemon().children()
        assert workers, "no worker is running"
        for worker in workers:
            os.kill(worker.pid, signal.SIGKILL)
            worker.wait_for_exit()
        assert_filters(s.provider, s.agent)


def test_a_busy_worker_is_killed_and_the_response_is_kept(context: Context) -> None:
    with siege(context) as s:
        call = s.agent.start({"url": f"{s.provider.url}/once", "jq": ENDLESS_JQ})
        os.kill(busy_worker(s.home).pid, signal.SIGKILL)
        result = s.agent.wait(call)
        assert_refused(result, "filter")
        assert s.agent.read(id=result["response_id"], jq="length").ok()["body"].strip() == "5"
        assert s.provider.seen["/once"] == 1


@only(HTTP1)  # five seconds, none of them spent on HTTP
def test_a_busy_worker_does_not_outlive_a_killed_daemon(context: Context) -> None:
    home, provider = context.home(), context.provider()
    home.agent().start({"url": f"{provider.url}/abc", "jq": ENDLESS_JQ})
    worker = busy_worker(home)
    home.kill_daemon()
    try:
        worker.wait_for_exit()
    except TimeoutError:
        os.kill(worker.pid, signal.SIGKILL)
        raise


def test_filters_work_again_after_descriptors_ran_out(context: Context) -> None:
    """No bystander: with no descriptor to be had, it could rightly fail too."""
    home, provider = context.home(), context.provider()
    agent = home.agent()
    kept = agent.call(url=f"{provider.url}/abc", max_chars=1).ok()["response_id"]
    daemon = home.daemon()
    # An idle worker would need no new descriptor.
    for worker in daemon.children():
        os.kill(worker.pid, signal.SIGKILL)
        worker.wait_for_exit()

    limits = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    starved = agent.read(id=kept, jq="length")
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, limits)

    assert_filters(provider, agent)
    assert_filters(provider, home.agent())
    assert daemon.alive(), "the daemon was replaced"
    assert_refused(starved, "filter", "busy")


@only(HTTP1)  # the time goes on the filters, after the replies have come
def test_runaway_programs_are_stopped(context: Context) -> None:
    programs = [ENDLESS_JQ, "def f: 1 + f; f", '"x" | until(false; . + .)', "range(1e18)"]
    with siege(context, mib=256, seconds=5 * len(programs)) as s:
        for program in programs[1:3] if context.quick else programs:
            assert_refused(s.agent.call(url=f"{s.provider.url}/abc", jq=program), "filter", "too_large")
        assert_filters(s.provider, s.agent)
