"""`connect` with many hosts, large messages and floods of notifications."""

import json
import secrets
import threading
from collections.abc import Iterator

from harness import Agent, Home, Json
from harness.agent import encode

from ..context import Context
from ..growth import tenfold
from ..outcomes import assert_same
from ..pressure import in_parallel, settled
from ..server import HANG_UP, LONGEST_REPLY_SECONDS, Request, Server, head, json_response, response
from ..siege import siege
from ..versions import HTTP1, only
from .memory import MAX_BODY

CALLS, MOST_OPEN = 20, 256


class Remote(Server):
    """A classic MCP server. A tool answers with its session and `text`; `ran` has each call's text."""

    def __init__(self) -> None:
        super().__init__(self.answer, "127.0.0.1")
        self.sessions: set[str] = set()
        self.ran: list[str] = []
        self.notified = 0
        self.released = threading.Event()

    def answer(self, request: Request) -> Iterator[bytes]:
        message: Json = json.loads(request.body or "{}")
        session, reply = request.headers.get("mcp-session-id"), {"jsonrpc": "2.0", "id": message.get("id")}
        if request.method != "POST":
            yield response(status=405)
        elif message["method"] == "initialize":
            self.sessions.add(session := secrets.token_hex())
            about = {"capabilities": {"tools": {}, "logging": {}}, "serverInfo": {"name": "remote", "version": "0"}}
            result = {"protocolVersion": message["params"]["protocolVersion"], **about}
            yield json_response({**reply, "result": result}, f"Mcp-Session-Id: {session}")
        elif session not in self.sessions:
            yield response(status=404)
        elif "id" not in message:
            yield response(status=202)
        else:
            yield from self.run_tool(message["params"], {**reply, "result": {"content": [], "session": session}})

    def run_tool(self, params: Json, reply: Json) -> Iterator[bytes]:
        arguments = params["arguments"]
        self.ran.append(arguments["text"])
        reply["result"]["text"] = arguments["text"] * arguments.get("times", 1)
        if params["name"] == "wait":
            self.released.wait(LONGEST_REPLY_SECONDS)
        if params["name"] != "stream":
            yield json_response(reply)
            return
        yield head("Content-Type: text/event-stream", "Connection: close")
        for n in range(arguments.get("notices", 0)):
            progress = {"progressToken": params["_meta"]["progressToken"], "progress": n, "message": arguments["text"]}
            log = {"level": "info", "data": n}
            pair = encode("notifications/progress", progress), encode("notifications/message", log)
            yield b"data: %b\n\ndata: %b\n\n" % pair
            self.notified += 1
        yield b"data: %b\n\n" % json.dumps(reply).encode()
        yield HANG_UP

    def server_close(self) -> None:
        self.released.set()
        super().server_close()


def connect(context: Context, home: Home, remote: Remote) -> Agent:
    return context.enter_context(Agent([home.binary, "connect", f"{remote.url}/mcp"], home.env, home.work))


def start(host: Agent, tool: str, **arguments: object) -> int:
    return host.start(arguments, tool=tool, progress=True)


def test_many_hosts_keep_their_own_sessions_through_a_restart_of_the_server(context: Context) -> None:
    def work(number: int, host: Agent) -> str:
        texts = [f"call {n} of host {number}" for n in range(CALLS)]
        results = [host.wait(call).raw for call in [start(host, "echo", text=text) for text in texts]]
        assert_same([result["text"] for result in results], texts)
        (session,) = {result["session"] for result in results}
        return str(session)

    for run in tenfold(context, usual=5, quick=3):
        remote = context.publish(Remote())
        with run.siege(mib=256) as s:
            hosts = [connect(context, s.home, remote) for _ in range(run.size)]
            for _ in range(2):
                assert_same(sorted(in_parallel(hosts, work)), sorted(remote.sessions))
                assert len(remote.ran) == len(set(remote.ran)) == CALLS * run.size
                remote.sessions.clear()
                remote.ran.clear()


@only(HTTP1)
def test_large_messages_pass_both_ways(context: Context) -> None:
    for run in tenfold(context, usual=2_000_000, quick=200_000):
        remote, text = context.publish(Remote()), context.rng.randbytes(run.size // 2).hex()
        with run.siege(mib=384) as s:
            host = connect(context, s.home, remote)
            for tool in ("echo", "stream"):
                assert_same(host.wait(start(host, tool, text=text)).raw["text"], text)


@only(HTTP1)
def test_a_flood_of_notifications_arrives_whole_and_in_order(context: Context) -> None:
    for run in tenfold(context, usual=5000, quick=300):
        remote = context.publish(Remote())
        with run.siege() as s:
            host = connect(context, s.home, remote)
            call, logged = start(host, "stream", text="step", notices=run.size), []
            while (message := host.receive()).get("id") != call:
                if message["method"] == "notifications/message":
                    logged.append(message["params"]["data"])
            assert host.wait(call).raw["text"] == "step"
        assert_same(logged, list(range(run.size)))
        assert_same([notice["progress"] for notice in host.progress[call]], list(range(run.size)))


@only(HTTP1)
def test_a_host_that_reads_no_notifications_holds_back_its_server(context: Context) -> None:
    """They would come to a gigabyte."""
    remote, notices = context.publish(Remote()), 10_000
    with siege(context) as s:
        start(connect(context, s.home, remote), "stream", text="x" * 100_000, notices=notices)
        taken = settled(lambda: remote.notified, 1)
        context.note(f"{taken} of {notices} were taken from the server")
        assert taken < notices // 10


@only(HTTP1)
def test_requests_past_the_limits_of_connect_fail_alone(context: Context) -> None:
    remote, count = context.publish(Remote()), MOST_OPEN + 10 if context.quick else 10 * MOST_OPEN
    with siege(context, mib=384, seconds=30) as s:
        host = connect(context, s.home, remote)
        calls = [start(host, "wait", text=str(n)) for n in range(count)]
        for call in calls[MOST_OPEN:]:
            assert "too many requests" in host.reply(call)["error"]["message"]
        remote.released.set()
        assert_same([host.wait(call).raw["text"] for call in calls[:MOST_OPEN]], [str(n) for n in range(MOST_OPEN)])
        assert len(remote.ran) == MOST_OPEN
        for tool in () if context.quick else ("echo", "stream"):
            reply = host.reply(start(host, tool, text="x", times=MAX_BODY + 1))
            assert "error" in reply, f"a message over the limit passed, from {tool}"
            assert "64 MiB" in reply["error"]["message"], reply
        assert host.wait(start(host, "echo", text="still")).raw["text"] == "still"
