"""Callers whose single messages are out of all bounds."""

import json
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from harness import Agent, Json, Process, Result
from harness.system import DEADLINE

from ..context import Context
from ..outcomes import assert_refused
from ..siege import siege
from ..versions import HTTP1

VERSIONS = (HTTP1,)  # these lines never become a request
LINE_LIMIT = 96 << 20


def call_with(agent: Agent, arguments: str, filler: bytes = b"") -> Json:
    """Sends arguments that Python's own encoder would not write; returns the reply, whether or not it has an id.

    `filler` takes the place of FILLER. It is never copied, since that would hold up the bystander's thread.
    """
    params = f'{{"name":"http","arguments":{arguments}}}'
    line = f'{{"jsonrpc":"2.0","id":{agent.next_id()},"method":"tools/call","params":{params}}}\n'.encode()
    before, _, after = line.partition(b"FILLER")
    for part in (before, filler, after):
        agent.lines.write(part)
    return agent.receive()


def assert_rejected(reply: Json, what: str) -> None:
    assert "error" in reply or Result(reply["result"]).kind == "invalid_argument", f"{what[:80]}: {str(reply)[:400]}"


def assert_hangs_up(connection: socket.socket, rubbish: bytes) -> None:
    connection.settimeout(DEADLINE)
    with connection, suppress(ConnectionError):
        connection.sendall(rubbish)
        connection.shutdown(socket.SHUT_WR)
        assert len(connection.makefile("rb").read(1 << 20)) < 1 << 20


def test_a_line_over_the_limit(context: Context) -> None:
    body = b"x" * LINE_LIMIT
    with siege(context) as s:
        reply = call_with(s.agent, f'{{"action":"post","url":"{s.provider.url}/huge","body":"FILLER"}}', body)
        assert "error" in reply, str(reply)[:400]
        assert not s.provider.seen["/huge"]
        s.provider.assert_serves(s.agent)


def test_a_line_that_never_ends(context: Context) -> None:
    with siege(context) as s:
        for _ in range(400):
            s.agent.lines.write(b"x" * (1 << 20))
        shim = Process(s.agent.process.pid).peak_mib()
        assert shim < 256, f"the shim grew to {shim:.0f} MiB"
        s.agent.send_line(b"")
        assert "error" in s.agent.receive()
        s.provider.assert_serves(s.agent)


def test_a_huge_line_of_tiny_values(context: Context) -> None:
    """Parsed into a tree, each two bytes would take dozens."""
    values = b"0," * ((4 if context.quick else 45) << 20)
    with siege(context, mib=768) as s:
        for argument in ('"timeout":[FILLER0]', '"retry":"[FILLER0]"'):
            assert_rejected(call_with(s.agent, f'{{"url":"{s.provider.url}",{argument}}}', values), argument)


def test_lines_that_are_not_requests(context: Context) -> None:
    noise = [context.rng.randbytes(200).replace(b"\n", b"") for _ in range(50)]
    with siege(context) as s:
        for line in (
            b"{",
            b"\xff\xfe",
            b"\0",
            b"42",
            b"[]",
            b'{"id":1}',
            b'{"jsonrpc":"2.0","id":1,"method":7}',
            *noise,
        ):
            s.agent.send_line(line)
            reply = s.agent.receive()
            assert "error" in reply, f"{line!r}: {reply}"
        s.provider.assert_serves(s.agent)


def test_deep_nesting(context: Context) -> None:
    with siege(context) as s:
        post = f'"action":"post","url":"{s.provider.url}/deep"'
        for depth in (200, 100_000):
            arrays, objects = "[" * depth + "]" * depth, '{"a":' * depth + "1" + "}" * depth
            for argument in (f'"json":{arrays}', f'"json":{objects}', f'"headers":{json.dumps(objects)}'):
                assert_rejected(call_with(s.agent, f"{{{post},{argument}}}"), argument)
        assert not s.provider.seen["/deep"]
        for nested in ({"jq": "(" * 100_000 + "." + ")" * 100_000}, {"select": ":not(" * 100_000}):
            assert_refused(s.agent.call(url=s.provider.url, **nested), "filter", "invalid_argument")


def test_absurd_numbers_are_refused(context: Context) -> None:
    names = ("timeout", "max_body_bytes", "max_redirects", "max_chars", "max_pages", "max_events")
    arguments = [f'"{name}":{number}' for name in names for number in ("-1", "1e300", "1e999", "9" * 400, '"NaN"')]
    arguments += ['"max_redirects":51', '"retry":{"max":101}', '"retry":{"max":1,"on_status":[99999]}']
    with siege(context) as s:
        for argument in arguments:
            assert_rejected(call_with(s.agent, f'{{"url":"{s.provider.url}/absurd",{argument}}}'), argument)
        assert not s.provider.seen["/absurd"]


def test_the_largest_integers_overflow_nothing(context: Context) -> None:
    with siege(context) as s:
        kept = s.agent.call(url=f"{s.provider.url}/kept", max_chars=1).ok()["response_id"]
        for n in (2**31, 2**53, 2**63 - 1, 2**64 - 1):
            names = ("timeout", "max_body_bytes", "max_chars", "max_pages", "max_events")
            results = [s.agent.call(url=s.provider.url, **{name: n}) for name in names]
            results += [s.agent.read(id=kept, **{name: n}) for name in ("offset", "wait_seconds", "max_chars")]
            results.append(s.agent.read(id=kept, offset=n, max_chars=n))
            for retry in ({"backoff_ms": n, "max_backoff_ms": 1}, {"backoff_ms": 1, "max_backoff_ms": n}):
                results.append(
                    s.agent.call(url=f"{s.provider.url}/flaky/{n}/{len(results)}", retry={"max": 1, **retry})
                )
            for result in results:
                assert not result.is_error or result.kind == "invalid_argument", f"{n}: {result}"


def test_rubbish_on_the_socket(context: Context) -> None:
    rubbish = [b"", b"\xff" * 64, bytes(64), b"GET / HTTP/1.1\r\n\r\n", b"\xff" * (32 << 20)]
    rubbish += [context.rng.randbytes(context.rng.randrange(1, 5000)) for _ in range(200)]
    with siege(context) as s:
        for sent in rubbish:
            connection = socket.socket(socket.AF_UNIX)
            connection.connect(str(s.home.socket))
            assert_hangs_up(connection, sent)


def test_rubbish_on_the_web_port(context: Context) -> None:
    with siege(context, config='[web]\nlisten = "127.0.0.1:0"\n') as s:
        origin, key = urlsplit(s.home.web()), s.home.output("key", "create", "stress", "--allow", "mcp").strip()
        post = f"POST /mcp HTTP/1.1\r\nHost: {origin.netloc}\r\nAuthorization: Bearer {key}\r\n".encode()
        post += b"Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
        filler = b"x" * (200 << 20)
        for start in (b"GET /", post + b"X-Long: ", post + b"Transfer-Encoding: chunked\r\n\r\nffffffff\r\n"):
            assert_hangs_up(socket.create_connection(("127.0.0.1", origin.port or 80)), start + filler)
        for _ in range(50):
            assert_hangs_up(socket.create_connection(("127.0.0.1", origin.port or 80)), context.rng.randbytes(2000))
