"""HTTP/2 servers that lie, stall, reset streams or go away."""

import time
from collections.abc import Iterator

from ..context import Context
from ..frame_server import FrameHandler, serve_frames
from ..frames import (
    CANCEL,
    DATA,
    END_HEADERS,
    ENHANCE_YOUR_CALM,
    HEADERS,
    INTERNAL_ERROR,
    PUSH_PROMISE,
    REFUSED_STREAM,
    WINDOW_UPDATE,
    field,
    frame,
    goaway,
    headers,
    reply,
    reset,
)
from ..outcomes import assert_refused
from ..server import HANG_UP
from ..siege import siege
from ..versions import HTTP2

VERSIONS = (HTTP2,)
MOST_REPEATS = 8

TURNING_AWAY: list[FrameHandler] = [lambda stream: [reset(stream, REFUSED_STREAM)], lambda _: [goaway(0), HANG_UP]]


def test_bodies_that_are_not_whole(context: Context) -> None:
    def begun(stream: int) -> bytes:
        return headers(stream) + frame(DATA, stream, b"short")

    handlers: list[FrameHandler] = [
        lambda stream: [reply(stream, b"short", field("content-length", 100))],
        lambda stream: [reply(stream, b"short", field("content-length", 2))],
        lambda stream: [begun(stream), reset(stream, INTERNAL_ERROR)],
        lambda stream: [begun(stream), reset(stream, CANCEL)],
        lambda stream: [begun(stream), goaway(stream, ENHANCE_YOUR_CALM), HANG_UP],
        lambda stream: [begun(stream), HANG_UP],
    ]
    with siege(context) as s:
        for handler in handlers:
            url = serve_frames(context, handler).url
            assert_refused(s.agent.call(url=url), "protocol")
            assert_refused(s.agent.call(action="download", url=url, output_path="file"), "protocol")
            assert not list(s.home.work.iterdir())


def test_frames_that_break_the_rules(context: Context) -> None:
    noise = context.rng.randbytes(2000)
    handlers: list[FrameHandler] = [
        lambda stream: [frame(DATA, stream, b"before the headers")],
        lambda stream: [frame(HEADERS, stream, b"\xff" * 20, END_HEADERS)],
        lambda stream: [headers(stream, status=99999)],
        lambda stream: [frame(DATA, stream, bytes(1 << 20))],
        lambda stream: [frame(PUSH_PROMISE, stream, (2).to_bytes(4), END_HEADERS)],
        lambda _: [frame(WINDOW_UPDATE, 0, (2**31 - 1).to_bytes(4))],
        lambda _: [b"HTTP/1.1 200 OK\r\n\r\n", HANG_UP],
        lambda _: [noise, HANG_UP],
    ]
    with siege(context) as s:
        for handler in handlers:
            assert_refused(s.agent.call(url=serve_frames(context, handler).url), "protocol")


def test_headers_that_expand_from_the_table(context: Context) -> None:
    """One 4,000-byte field enters HPACK's table, and each later byte repeats it: 48 MB in all."""
    stored = b"\x40\x01x" + b"\x7f\xa1\x1e" + b"x" * 4000
    server = serve_frames(context, lambda stream: [reply(stream, b"", stored, b"\xbe" * 12_000)])
    with siege(context) as s:
        assert_refused(s.agent.call(url=server.url), "protocol", "too_large")


def test_headers_that_drip_or_never_come(context: Context) -> None:
    def drip(stream: int) -> Iterator[bytes]:
        for byte in headers(stream, *[field("x-slow", "x" * 100)] * 100):
            yield bytes([byte])
            time.sleep(0.05)

    servers = [serve_frames(context, drip), serve_frames(context, lambda _: [])]
    with siege(context) as s:
        for call in [s.agent.start({"url": server.url, "timeout": 1000}) for server in servers]:
            assert_refused(s.agent.wait(call), "timeout")


def test_a_server_that_turns_every_request_away(context: Context) -> None:
    with siege(context) as s:
        for handler in TURNING_AWAY:
            server = serve_frames(context, handler)
            assert_refused(s.agent.call(action="post", url=server.url), "protocol")
            assert 1 < len(server.requests) <= 1 + MOST_REPEATS, server.requests


def test_a_post_that_may_have_been_read_is_not_sent_again(context: Context) -> None:
    handlers: list[FrameHandler] = [
        lambda stream: [reset(stream, INTERNAL_ERROR)],
        lambda stream: [goaway(stream), HANG_UP],
        lambda _: [HANG_UP],
    ]
    with siege(context) as s:
        for handler in handlers:
            server = serve_frames(context, handler)
            assert_refused(s.agent.call(action="post", url=server.url, retry={"backoff_ms": 0}), "outcome_unknown")
            assert len(server.requests) == 1, server.requests


def test_a_server_that_goes_away_with_every_reply(context: Context) -> None:
    server = serve_frames(context, lambda stream: [goaway(stream) + reply(stream, b"served"), HANG_UP])
    with siege(context) as s:
        for _ in range(50):
            assert s.agent.call(action="post", url=server.url).ok()["body"] == "served"
        assert len(server.requests) == 50
