"""Callers who together ask for far more than the daemon's memory budget."""

import gzip

from harness import Agent, Json, Result
from harness.agent import encode

from ..context import Context
from ..pressure import in_parallel, send_without_reading, settled
from ..server import Server, Sink, response
from ..siege import siege

MOST_MIB = 1536
MAX_BODY = 64 << 20
# The last in line waits for all the others.
LONGEST_WAIT = 600


def serve_string(context: Context, length: int) -> Server:
    """A JSON string that is a thousandth of its length on the wire."""
    reply = response(gzip.compress(b'"%b"' % (b"x" * length)), "Content-Encoding: gzip", kind="application/json")
    return context.serve(lambda _: [reply])


def all_at_once(agents: list[Agent], calls: int, arguments: Json) -> list[Result]:
    def share(_: int, agent: Agent) -> list[Result]:
        started = [agent.start(arguments) for _ in range(calls // len(agents))]
        return [agent.wait(call, LONGEST_WAIT) for call in started]

    return [result for results in in_parallel(agents, share) for result in results]


def assert_large_reads_finish(context: Context, agents: int) -> None:
    calls, length, mib = (20, 2_000_000, 384) if context.quick else (200, 60_000_000, MOST_MIB)
    server = serve_string(context, length)
    with siege(context, mib=mib, seconds=LONGEST_WAIT) as s:
        read = {"url": server.url, "jq": "length", "max_body_bytes": MAX_BODY}
        for result in all_at_once([s.home.agent() for _ in range(agents)], calls, read):
            assert result.ok()["body"].strip() == str(length), result
        assert len(server.requests) == calls


def test_large_reads_from_one_agent(context: Context) -> None:
    assert_large_reads_finish(context, agents=1)


def test_large_reads_from_twenty_agents(context: Context) -> None:
    assert_large_reads_finish(context, agents=20)


def test_a_host_that_never_reads_its_large_results(context: Context) -> None:
    calls, length, mib = (20, 2_000_000, 384) if context.quick else (200, 60_000_000, MOST_MIB)
    server = serve_string(context, length)
    read = {"url": server.url, "max_body_bytes": MAX_BODY}
    call = {"name": "http", "arguments": {**read, "max_chars": MAX_BODY}}
    with siege(context, mib=mib, seconds=60) as s:
        daemon = s.home.daemon()
        send_without_reading(s.agent, [encode("tools/call", call, s.agent.next_id()) for _ in range(calls)])
        settled(lambda: len(server.requests), 1)
        settled(lambda: int(daemon.peak_mib()) // 4, 0)
        # Unlike the bystander's calls, this one needs a share of the budget.
        result = s.home.agent().call(**read, jq="length")
        assert result.ok()["body"].strip() == str(length), result


def test_many_curl_commands_that_each_read_a_file_twice(context: Context) -> None:
    calls, size, mib = (20, 1_000_000, 384) if context.quick else (100, 30_000_000, MOST_MIB)
    sink = context.publish(Sink())
    with siege(context, mib=mib, seconds=120) as s:
        (s.home.work / "file").write_bytes(b"x" * size)
        for result in all_at_once([s.agent], calls, {"curl": f"curl {sink.url} -d @file -d @file"}):
            assert result.ok()["body"] == str(size + len("&") + size), result


def test_curl_commands_that_each_read_a_file_hundreds_of_times(context: Context) -> None:
    """Each body alone would be 3 GB."""
    calls, size, repeats = 2 if context.quick else 40, 10_000_000, 300
    sink = context.publish(Sink())
    with siege(context, mib=MOST_MIB, seconds=120) as s:
        (s.home.work / "file").write_bytes(b"x" * size)
        for result in all_at_once([s.agent], calls, {"curl": f"curl {sink.url}" + " -d @file" * repeats}):
            assert result.kind == "too_large" or result.ok()["body"] == str(repeats * (size + 1) - 1), result
