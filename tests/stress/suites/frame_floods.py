"""HTTP/2 servers that send frames without end, none of which brings the reply nearer."""

import time
from collections.abc import Callable, Iterator

from ..context import Context
from ..frame_server import serve_frames
from ..frames import (
    CANCEL,
    CONTINUATION,
    DATA,
    PING,
    PRIORITY,
    SETTINGS,
    WINDOW_UPDATE,
    field,
    frame,
    goaway,
    headers,
    reset,
)
from ..outcomes import assert_refused
from ..siege import siege
from ..versions import HTTP2

VERSIONS = (HTTP2,)
UNKNOWN_KIND = 0xEE

Frames = Callable[[int], bytes]


def assert_withstood(context: Context, repeated: Frames, start: Frames | None = None, *, deaf: bool = False) -> None:
    """The call may give up on the server or run out of time, but must not pass for a whole reply."""

    def flood(stream: int) -> Iterator[bytes]:
        if start:
            yield start(stream)
        burst = repeated(stream) * (10 if context.quick else 5000)
        while True:
            yield burst
            # The long run sends faster than the frames are parsed, so that a loop over them never runs dry.
            if context.quick:
                time.sleep(0.001)

    server = serve_frames(context, flood, deaf=deaf)
    with siege(context) as s:
        # A first call sets up TLS, so that the flood has the whole time limit.
        s.provider.assert_serves(s.agent)
        result = s.agent.call(url=server.url, timeout=1000 if context.quick else 3000)
        assert server.requests, f"the flood never began: {result}"
        if result.data.get("aborted_reason") != "timeout":
            assert_refused(result, "timeout", "protocol", "too_large")


def test_a_flood_of_interim_replies(context: Context) -> None:
    assert_withstood(context, lambda stream: headers(stream, status=103))


def test_a_flood_of_pings(context: Context) -> None:
    assert_withstood(context, lambda _: frame(PING, 0, bytes(8)))


def test_a_flood_of_settings(context: Context) -> None:
    assert_withstood(context, lambda _: frame(SETTINGS))


def test_a_flood_whose_acknowledgements_are_never_read(context: Context) -> None:
    assert_withstood(context, lambda _: frame(PING, 0, bytes(8)) + frame(SETTINGS), deaf=True)


def test_a_flood_of_empty_continuations(context: Context) -> None:
    assert_withstood(context, lambda stream: frame(CONTINUATION, stream), lambda stream: headers(stream, flags=0))


def test_a_flood_of_full_continuations(context: Context) -> None:
    more = field("x-more", "x" * 100) * 10
    assert_withstood(context, lambda stream: frame(CONTINUATION, stream, more), lambda stream: headers(stream, flags=0))


def test_a_flood_of_empty_data(context: Context) -> None:
    assert_withstood(context, lambda stream: frame(DATA, stream), headers)


def test_a_flood_of_resets(context: Context) -> None:
    assert_withstood(context, lambda stream: reset(stream, CANCEL))


def test_a_flood_of_goaways(context: Context) -> None:
    """Each says that the request was read, so it stays open."""
    assert_withstood(context, goaway)


def test_a_flood_of_frames_that_need_no_answer(context: Context) -> None:
    assert_withstood(
        context,
        lambda stream: (
            frame(WINDOW_UPDATE, 0, (1).to_bytes(4)) + frame(PRIORITY, stream, bytes(5)) + frame(UNKNOWN_KIND)
        ),
    )
