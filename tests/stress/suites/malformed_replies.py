"""Servers that lie about lengths, or do not speak HTTP. `bad_frames` has the same for HTTP/2."""

from harness import Agent, Result

from ..context import Context
from ..outcomes import assert_refused
from ..server import HANG_UP, head, response
from ..siege import siege
from ..versions import HTTP1, only

TEXT = "Content-Type: text/plain"


def get(context: Context, agent: Agent, reply: bytes, **arguments: object) -> Result:
    return agent.call(url=context.serve(lambda _: [reply, HANG_UP]).url, **arguments)


@only(HTTP1)
def test_wrong_lengths(context: Context) -> None:
    replies = [
        head(TEXT, "Content-Length: 100") + b"short",
        head(TEXT, f"Content-Length: {2**62}") + b"short",
        head(TEXT, f"Content-Length: {10**30}") + b"short",
        head(TEXT, "Content-Length: -1") + b"short",
        head(TEXT, "Content-Length: 2", "Content-Length: 5") + b"short",
        head(TEXT, "Transfer-Encoding: chunked") + b"ff\r\nshort",
        head(TEXT, "Transfer-Encoding: chunked") + b"f" * 40 + b"\r\nshort",
        head(TEXT, "Transfer-Encoding: chunked") + b"5\r\nshort\r\n",
    ]
    with siege(context) as s:
        for reply in replies:
            assert_refused(get(context, s.agent, reply), "protocol")
            download = get(context, s.agent, reply, action="download", output_path="file")
            assert_refused(download, "protocol", "too_large")
            assert not list(s.home.work.iterdir())


@only(HTTP1)
def test_surplus_bytes_never_become_the_next_reply(context: Context) -> None:
    server = context.serve(lambda _: [response(b"real") + response(b"smuggled")])
    with siege(context) as s:
        for _ in range(20):
            assert s.agent.call(url=server.url).ok()["body"] == "real"


@only(HTTP1)
def test_replies_that_are_not_http(context: Context) -> None:
    replies = [HANG_UP, b"SSH-2.0-server\r\n", b"HTTP/1.1 99999 No\r\n\r\n", b"HTTP/1.1 200 OK\r\n\0: \0\r\n\r\n"]
    with siege(context) as s:
        for reply in replies + [context.rng.randbytes(2000) for _ in range(5)]:
            assert_refused(get(context, s.agent, reply), "protocol")


def test_broken_compression(context: Context) -> None:
    with siege(context) as s:
        for coding in ("gzip", "deflate", "br", "zstd"):
            assert_refused(get(context, s.agent, response(b"\xff" * 500, f"Content-Encoding: {coding}")), "protocol")


def test_deeply_nested_documents(context: Context) -> None:
    array = response(b"[" * 500_000 + b"]" * 500_000, kind="application/json")
    page = response(b"<div>" * 200_000 + b"deep", kind="text/html")
    with siege(context, seconds=15) as s:
        # Reading such a document is as good as refusing it, so long as the answer is right.
        result = get(context, s.agent, array, jq="length")
        assert result.kind == "filter" or result.ok()["body"].strip() == "1", result
        assert get(context, s.agent, array, max_chars=10).ok()["body"] == "[" * 10
        if not context.quick:
            result = get(context, s.agent, page, format="markdown")
            assert result.kind == "filter" or "deep" in result.ok()["body"], result
