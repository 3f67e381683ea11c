"""Servers that are slow to take a body."""

from harness import MissingError

from ..context import Context
from ..server import Sink
from ..siege import siege

STALL_SECONDS = 45
# Far more than the sockets' buffers hold.
SIZE = 30 << 20


def test_a_server_that_stops_reading_within_the_callers_limit(context: Context) -> None:
    if context.quick:
        raise MissingError(f"takes {STALL_SECONDS} s, so not under --quick")
    sink = context.publish(Sink(STALL_SECONDS))
    with siege(context, mib=256, seconds=STALL_SECONDS + 10) as s:
        (s.home.work / "file").write_bytes(b"x" * SIZE)
        streamed = {"action": "post", "url": sink.url, "body_file": "file"}
        from_memory = {"curl": f"curl {sink.url} -d @file"}
        for call in [s.agent.start({**upload, "timeout": 100_000}) for upload in (streamed, from_memory)]:
            assert s.agent.wait(call, timeout=110).ok()["body"] == str(SIZE)
