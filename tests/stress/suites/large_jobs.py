"""Whole jobs in one call: `each`, `until`, `submit`, WebSockets and paging."""

import base64
import hashlib
import itertools
import json
import secrets
import struct
from collections import Counter
from collections.abc import Iterator
from urllib.parse import parse_qsl

from bench import echo
from harness import Json

from ..context import Context
from ..growth import tenfold
from ..outcomes import assert_refused, assert_same
from ..server import Request, Server, head, json_response, response
from ..siege import siege
from ..versions import HTTP1, only
from .memory import MAX_BODY

MOST_ITEMS, MOST_PAGES, PER_PAGE = 1000, 10_000, 100


def test_each_keeps_order_and_counts_failures(context: Context) -> None:
    def answer(request: Request) -> Iterator[bytes]:
        n = int(request.path[1:])
        yield response(b"gone", status=404) if n % 7 == 0 else json_response({"square": n * n, "text": "x" * 20_000})

    for run in tenfold(context, usual=100, quick=30):
        server, items = context.serve(answer), context.rng.sample(range(run.size), run.size)
        found = [n * n for n in items if n % 7]
        each = {"url": server.url + "/{}", "each": items}
        with run.siege() as s:
            result = s.agent.call(**each, jq=".square").ok()
            expected = [(n, 200, n * n) if n % 7 else (n, 404, "gone") for n in items]
            assert_same([(line["item"], line["status"], line["body"]) for line in result.lines], expected)
            slurped = s.agent.call(**each, jq=".[].square", slurp=True).ok()
            assert_same(slurped.lines, found)
            saved = s.agent.call(**each, action="download", output_path="items/{}.json").ok()
            files = {int(file.stem): json.loads(file.read_bytes()) for file in (s.home.work / "items").iterdir()}
            assert {n: item["square"] for n, item in files.items()} == {n: n * n for n in items if n % 7}
            assert result["failed"] == slurped["failed"] == saved["failed"] == run.size - len(found)
        assert Counter(request.path for request in server.requests) == {f"/{n}": 3 for n in items}


@only(HTTP1)
def test_each_writes_in_order_until_one_fails(context: Context) -> None:
    for run in tenfold(context, usual=100, quick=30):
        bad = run.size - 10

        def answer(request: Request, bad: int = bad) -> Iterator[bytes]:
            yield response(status=422 if json.loads(request.body)["n"] == bad else 201)

        server = context.serve(answer)
        with run.siege() as s:
            result = s.agent.call(url=server.url, method="POST", each=[{"json": {"n": n}} for n in range(run.size)])
        outcomes = [line.get("status") or line["error"] for line in result.ok().lines]
        assert_same(outcomes, [201] * bad + [422] + ["cancelled"] * 9)
        assert_same([json.loads(request.body)["n"] for request in server.requests], list(range(bad + 1)))


@only(HTTP1)
def test_until_keeps_only_the_last_poll(context: Context) -> None:
    """All the polls together are over twice the bound on memory."""
    for run in tenfold(context, usual=30, quick=5):
        polls = itertools.count(1)

        def answer(_: Request, polls: Iterator[int] = polls) -> Iterator[bytes]:
            poll = next(polls)
            yield response(status=404) if poll < 3 else json_response({"poll": poll, "log": "x" * 1_000_000})

        server = context.serve(answer)
        with run.siege() as s:
            result = s.agent.call(url=server.url, until=f".poll == {run.size}", every_ms=20, jq=".poll").ok()
        assert result["done"] and result.lines == [run.size] and len(server.requests) == run.size, result


@only(HTTP1)
def test_each_polls_every_item(context: Context) -> None:
    for run in tenfold(context, usual=100, quick=16):
        polls: Counter[str] = Counter()

        def answer(request: Request, polls: Counter[str] = polls) -> Iterator[bytes]:
            polls[request.path] += 1
            yield json_response({"left": int(request.path[1:]) % 4 + 1 - polls[request.path], "path": request.path})

        server, items = context.serve(answer), list(range(run.size))
        with run.siege() as s:
            result = s.agent.call(url=server.url + "/{}", each=items, until=".left == 0", every_ms=20, jq=".path")
        assert_same([(line["done"], line["body"]) for line in result.ok().lines], [(True, f"/{n}") for n in items])
        assert polls == {f"/{n}": n % 4 + 1 for n in items}


@only(HTTP1)
def test_each_submits_every_form_with_its_own_token(context: Context) -> None:
    tokens: dict[str, str] = {}

    def answer(request: Request) -> Iterator[bytes]:
        if request.method == "GET":
            token = tokens[request.path] = secrets.token_hex()
            page = f'<form method="post"><input type="hidden" name="csrf" value="{token}"><input name="note"></form>'
            yield response(page.encode(), f"Set-Cookie: csrf={token}; Path=/", kind="text/html")
        else:
            sent, token = dict(parse_qsl(request.body.decode())), tokens.pop(request.path)
            is_valid = sent["csrf"] == token and request.cookie == f"csrf={token}"
            yield response(sent["note"].encode(), status=200 if is_valid else 403)

    for run in tenfold(context, usual=100, quick=10):
        server = context.serve(answer)
        items = [{"url": f"{server.url}/{n}", "form": {"note": f"note {n}"}} for n in range(run.size)]
        with run.siege() as s:
            lines = s.agent.call(each=items, submit="form").ok().lines
        assert_same([(line["status"], line["body"]) for line in lines], [(200, f"note {n}") for n in range(run.size)])
        assert len(server.requests) == 2 * run.size


@only(HTTP1)
def test_a_websocket_echoes_more_than_its_buffers_hold(context: Context) -> None:
    """The server reads no further message until its echo is taken, so sending all before reading would hang."""
    url = context.enter_context(echo.running())
    for run in tenfold(context, usual=100, quick=20):
        messages = [{"id": n, "text": "x" * (20_000 + n)} for n in range(run.size)]
        with run.siege(mib=256) as s:
            result = s.agent.call(url=url, send=messages, until=f".id == {run.size - 1}", jq="[.id, (.text | length)]")
        assert result.ok()["done"], result
        assert_same(result.lines, [[n, 20_000 + n] for n in range(run.size)])


@only(HTTP1)
def test_a_websocket_feed_ends_at_the_right_message(context: Context) -> None:
    def feed(request: Request) -> Iterator[bytes]:
        accept = hashlib.sha1((request.headers["sec-websocket-key"] + echo.ACCEPT_SUFFIX).encode()).digest()
        upgrade = ("Connection: Upgrade", "Upgrade: websocket")
        yield head(*upgrade, f"Sec-WebSocket-Accept: {base64.b64encode(accept).decode()}", status=101)
        for start in itertools.count(0, 100):
            texts = (b'{"tick":%d}' % n for n in range(start, start + 100))
            yield b"".join(struct.pack("BB", 0x81, len(text)) + text for text in texts)

    url = context.serve(feed).url.replace("http", "ws")
    for run in tenfold(context, usual=5000, quick=250):
        with run.siege() as s:
            held = s.agent.call(url=url, until=f".tick == {run.size - 1}", jq=".tick").ok()
            counted = s.agent.call(url=url, max_events=run.size, slurp=True, jq=".[].tick").ok()
        assert held["done"] and counted["aborted_reason"] == "max_events", (held, counted)
        assert_same(held.lines, list(range(run.size)))
        assert_same(counted.lines, list(range(run.size)))


def serve_listing(context: Context, pages: int, per_page: int = PER_PAGE) -> Server:
    """A GET is paged by `Link`, and a POST by a cursor, as GraphQL is."""

    def answer(request: Request) -> Iterator[bytes]:
        variables: Json = json.loads(request.body)["variables"] if request.body else request.query
        page = int(variables.get("after", 0))
        nodes = [{"id": n, "title": f"item {n}"} for n in range(page * per_page, (page + 1) * per_page)]
        after = page + 1 if page + 1 < pages else None
        if request.body:
            yield json_response({"data": {"nodes": nodes[: variables["first"]], "after": after}})
        else:
            yield json_response(nodes, *([f'Link: </?after={after}>; rel="next"'] if after else []))

    return context.serve(answer)


@only(HTTP1)
def test_a_long_listing_is_read_whole_and_in_order(context: Context) -> None:
    for run in tenfold(context, usual=100, quick=10):
        server, ids = serve_listing(context, run.size), list(range(run.size * PER_PAGE))
        paged = {"url": server.url, "max_pages": MOST_PAGES}
        by_cursor = {
            "method": "POST",
            "json": {"query": "query Items { nodes { id } }", "variables": {"first": PER_PAGE}},
            "next": "if .data.after then {json: {variables: {after: .data.after}}} else null end",
        }
        with run.siege() as s:
            for how in (
                {"jq": ".[].id"},
                {"jq": "add | .[].id", "slurp": True},
                {**by_cursor, "jq": "[.[].data.nodes[].id][]", "slurp": True},
            ):
                result = s.agent.call(**paged, **how).ok()
                assert result["complete"] and result["pages"] == run.size, result
                assert_same(result.lines, ids)
        assert len(server.requests) == 3 * run.size


@only(HTTP1)
def test_paging_stops_at_the_most_pages_and_says_where_to_go_on(context: Context) -> None:
    for run in tenfold(context, usual=MOST_PAGES // 10, quick=30):
        server = serve_listing(context, pages=2 * MOST_PAGES, per_page=1)
        with run.siege() as s:
            result = s.agent.call(url=server.url, max_pages=run.size, jq=".[].id", max_body_bytes=MAX_BODY).ok()
        assert not result["complete"] and result["next_url"] == f"{server.url}/?after={run.size}", result
        assert_same(result.lines, list(range(run.size)))


@only(HTTP1)
def test_jobs_past_their_limits_send_nothing(context: Context) -> None:
    server = context.serve(lambda _: [response()])
    with siege(context) as s:
        for count in (MOST_ITEMS + 1, 10 * MOST_ITEMS):
            for limit, job in (
                (MOST_ITEMS, {"url": server.url + "/{}", "each": list(range(count))}),
                (MOST_ITEMS, {"url": server.url.replace("http", "ws"), "send": ["hello"] * count}),
                (MOST_PAGES, {"url": server.url, "max_pages": MOST_PAGES - MOST_ITEMS + count}),
            ):
                result = s.agent.call(**job)
                assert_refused(result, "invalid_argument")
                assert str(limit) in result["message"].replace(",", ""), result
        assert not server.requests
