"""Callers that send too much, or read nothing."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from harness import Agent, Process, Result, wait_until
from harness.agent import encode

from ..context import Context
from ..outcomes import assert_refused
from ..pressure import send_without_reading, settled
from ..server import Gate, response
from ..siege import siege
from ..versions import HTTP1, only

PER_CLIENT, IN_ALL, CLIENTS, JOBS = 256, 4096, 1024, 1000


def pipeline(agent: Agent, url: str, calls: int) -> list[Result]:
    return [agent.wait(call) for call in [agent.start({"url": url, "timeout": 100_000}) for _ in range(calls)]]


def assert_served_or_busy(results: list[Result]) -> None:
    for result in results:
        assert result.kind == "busy" or result.ok()["body"] == "through", result


def test_one_client_floods_with_calls(context: Context) -> None:
    gate = context.publish(Gate())
    with siege(context) as s, ThreadPoolExecutor() as pool:
        flood = pool.submit(pipeline, s.agent, gate.url, 1000 if context.quick else 10_000)
        held = settled(lambda: len(gate.requests), PER_CLIENT)
        gate.opened.set()
        assert held == PER_CLIENT, f"{held} calls were in flight"
        assert_served_or_busy(flood.result())


def test_many_clients_flood_with_calls(context: Context) -> None:
    """No bystander: with every place taken it would rightly be turned away too."""
    home, gate = context.home(), context.publish(Gate())
    agents = [home.agent() for _ in range(IN_ALL // PER_CLIENT + 2)]
    daemon = home.daemon()
    with ThreadPoolExecutor(len(agents)) as pool:
        floods = [pool.submit(pipeline, agent, gate.url, PER_CLIENT) for agent in agents]
        held = settled(lambda: len(gate.requests), IN_ALL - PER_CLIENT)
        gate.opened.set()
        for flood in floods:
            assert_served_or_busy(flood.result())
    context.note(f"{held} calls in flight; peak {daemon.peak_mib():.0f} MiB")
    assert held <= IN_ALL and daemon.peak_mib() < 512


def test_a_client_that_never_reads_its_results(context: Context) -> None:
    reply = response(b"x" * (256 << 10))
    server = context.serve(lambda _: [reply])
    call = {"name": "http", "arguments": {"url": server.url}}
    with siege(context, mib=384) as s:
        # A gigabyte of results, were they all fetched.
        send_without_reading(s.agent, [encode("tools/call", call, s.agent.next_id()) for _ in range(4000)])
        fetched = settled(lambda: len(server.requests), 1)
        context.note(f"{fetched} of 4000 calls ran")
        assert Process(s.agent.process.pid).peak_mib() < 128
        s.agent.kill()
        wait_until(lambda: (status := s.home.status()) and status["calls"] <= 1, "its calls to be dropped")


@only(HTTP1)
def test_a_client_that_never_reads_its_tool_lists(context: Context) -> None:
    """These are not calls, so the limit on calls does not hold them back."""
    with siege(context) as s:
        send_without_reading(s.agent, [encode("tools/list", {}, s.agent.next_id()) for _ in range(50_000)])
        daemon = s.home.daemon()
        settled(lambda: int(daemon.peak_mib()) // 4, 0)


@only(HTTP1)
def test_more_connections_than_clients_allowed(context: Context) -> None:
    with siege(context) as s, ExitStack() as connections:
        daemon = s.home.daemon()
        before = daemon.descriptors()
        for _ in range(CLIENTS + 500):
            connections.enter_context(socket.socket(socket.AF_UNIX)).connect(str(s.home.socket))
        held = settled(daemon.descriptors, 0) - before
        assert held <= CLIENTS + 10, f"{held} silent connections are held"
        connections.close()
        wait_until(lambda: daemon.descriptors() <= before + 10, "the connections to be closed")


def test_more_jobs_than_allowed(context: Context) -> None:
    server = context.serve(lambda _: [response(status=503)])
    job = {"url": server.url, "background": True, "retry": {"max": 1, "backoff_ms": 600_000, "max_backoff_ms": 600_000}}
    with siege(context, mib=256) as s:
        jobs: list[str] = []
        while len(jobs) < JOBS:
            jobs += [s.agent.wait(call).ok()["job_id"] for call in [s.agent.start(job) for _ in range(50)]]
        assert_refused(s.agent.call(**job), "busy")
        s.agent.call(action="cancel", id=jobs[0]).ok()
        wait_until(lambda: not s.agent.call(**job).is_error, "the cancelled job's place")
