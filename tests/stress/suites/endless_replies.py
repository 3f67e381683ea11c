"""Servers that never finish. What nginx would not pass on has its HTTP/2 form in `bad_frames`."""

from ..context import Context
from ..outcomes import assert_cut, assert_refused
from ..server import Gate, Request, endless, head, response
from ..siege import siege
from ..versions import HTTP1, only

STATUS_LINE = b"HTTP/1.1 200 OK\r\n"
INTERIM = b"HTTP/1.1 102 Processing\r\n\r\n"
TEXT = head("Content-Type: text/plain")
CHUNKED = head("Content-Type: text/plain", "Transfer-Encoding: chunked")
BLOCK = b"x" * (1 << 16)
MAX_BODY = 2 << 20


@only(HTTP1)
def test_endless_headers(context: Context) -> None:
    with siege(context) as s:
        for handler in (endless(STATUS_LINE + b"X-Long: ", BLOCK), endless(STATUS_LINE, b"X-More: 1\r\n" * 1000)):
            assert_refused(s.agent.call(url=context.serve(handler).url), "protocol", "too_large")


@only(HTTP1)
def test_headers_that_drip_or_never_come(context: Context) -> None:
    servers = [
        context.publish(Gate()),
        context.serve(endless(STATUS_LINE + b"X-Slow: ", b"x", pause=0.05)),
        context.serve(endless(INTERIM, INTERIM, pause=0.05)),
    ]
    with siege(context) as s:
        for call in [s.agent.start({"url": server.url, "timeout": 1000}) for server in servers]:
            assert_refused(s.agent.wait(call), "timeout")


@only(HTTP1)
def test_a_flood_of_interim_replies(context: Context) -> None:
    """Sent faster than they are parsed, so that a loop that skips them never runs dry and never yields."""
    server = context.serve(endless(INTERIM, INTERIM * (10 if context.quick else 50_000), pause=0.001))
    with siege(context) as s:
        assert_refused(s.agent.call(url=server.url, timeout=1000 if context.quick else 3000), "timeout", "protocol")


def test_a_dripping_body(context: Context) -> None:
    server = context.serve(endless(TEXT + b"x", b"x", pause=0.05))
    with siege(context) as s:
        result = s.agent.call(url=server.url, timeout=4000)
        assert_cut(result, "timeout")
        assert set(result["body"]) == {"x"}, result


def test_an_endless_body(context: Context) -> None:
    with siege(context) as s:
        for handler in (endless(TEXT, BLOCK), endless(CHUNKED, b"10000\r\n" + BLOCK + b"\r\n")):
            result = s.agent.call(url=context.serve(handler).url)
            assert_cut(result, "max_body")
            assert len(result["body"]) == MAX_BODY


@only(HTTP1)
def test_endless_chunk_extensions_and_trailers(context: Context) -> None:
    with siege(context) as s:
        for handler in (endless(CHUNKED + b"1;", BLOCK), endless(CHUNKED + b"0\r\n", b"X-More: 1\r\n" * 1000)):
            assert_refused(s.agent.call(url=context.serve(handler).url), "protocol", "too_large")


def test_an_endless_download_leaves_no_file(context: Context) -> None:
    server = context.serve(endless(TEXT, BLOCK))
    with siege(context) as s:
        agent = s.home.agent({"HTTP_DOWNLOAD_MAX": str(200 << 20)})
        assert_refused(agent.call(action="download", url=server.url, output_path="file"), "too_large")
        assert not list(s.home.work.iterdir())


def test_an_event_that_never_ends(context: Context) -> None:
    server = context.serve(endless(head("Content-Type: text/event-stream") + b"data: ", BLOCK))
    with siege(context) as s:
        assert_cut(s.agent.call(url=server.url, max_events=5), "max_body")


def test_an_endless_token_reply(context: Context) -> None:
    server = context.serve(endless(head("Content-Type: application/json") + b'{"access_token":"', BLOCK))
    with siege(context) as s:
        assert_refused(s.agent.call(**s.provider.token_request(token_url=server.url)), "oauth", "too_large")


def test_a_redirect_loop(context: Context) -> None:
    server = context.serve(lambda _: [response(b"", "Location: /again", status=302)])
    with siege(context) as s:
        assert_refused(s.agent.call(url=server.url, max_redirects=50), "too_many_redirects")
        assert len(server.requests) == 51


def test_redirects_with_endless_bodies(context: Context) -> None:
    server = context.serve(endless(head("Location: /again", status=302), BLOCK))
    with siege(context) as s:
        assert_refused(s.agent.call(url=server.url), "too_many_redirects")


def test_endless_pages(context: Context) -> None:
    def page(request: Request) -> list[bytes]:
        link = f'Link: <?page={int(request.query.get("page", 1)) + 1}>; rel="next"'
        return [response(b'"%b"' % (BLOCK * 4), link, kind="application/json")]

    server = context.serve(page)
    with siege(context, mib=384) as s:
        # 250 MiB in all, were they all kept.
        result = s.agent.call(url=server.url, max_pages=1000, max_chars=100)
        assert result.kind == "too_large" or not result.ok()["complete"], result
        assert 1 < len(server.requests) < 1000
