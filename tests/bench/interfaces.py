"""The three ways to call a tool. Each encodes before the clock starts and decodes after it stops."""

import itertools
import json
import re
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from harness import Agent, Home, Json, Result
from harness.agent import HELLO, encode, result_of

from .documents import compact
from .timing import Trial, expect
from .wire import Connection

Check = Callable[[Result], object]

STATELESS_REVISION = "2026-07-28"


def call_template(params: Json) -> Callable[[int], bytes]:
    """A tools/call line for any id. It is compact, so that a `json` body is as long as the document it came from."""
    rest = compact({"jsonrpc": "2.0", "method": "tools/call", "params": params}).encode()[1:] + b"\n"
    return lambda request_id: b'{"id":%d,%b' % (request_id, rest)


def has_body(body: str) -> Check:
    return lambda result: result["body"] == body


def run_command(command: Sequence[str | Path], env: Mapping[str, str], cwd: Path | None = None) -> bytes:
    # No timeout: with one, Python waits for the exit by sleeping, which would be most of the figure.
    return subprocess.run(command, env=env, cwd=cwd, stdout=subprocess.PIPE, check=True).stdout


class Interface(ABC):
    name: str

    @abstractmethod
    def prepare(self, arguments: Json, tool: str) -> Callable[[], bytes]:
        """A function that makes this call and returns the undecoded reply."""

    def decode(self, reply: bytes) -> Result:
        return Result(result_of(json.loads(reply)))

    def call(self, arguments: Json, tool: str = "http") -> Result:
        return self.decode(self.prepare(arguments, tool)()).ok()

    def trial(self, arguments: Json, check: Check, tool: str = "http") -> Trial:
        def verify(reply: bytes) -> None:
            result = self.decode(reply).ok()
            expect(check(result), result)

        return Trial(self.prepare(arguments, tool), verify)


class Stdio(Interface):
    name = "stdio"

    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def prepare(self, arguments: Json, tool: str) -> Callable[[], bytes]:
        line, agent = call_template({"name": tool, "arguments": arguments}), self.agent

        def exchange() -> bytes:
            agent.lines.write(line(agent.next_id()))
            return agent.lines.read_line()

        return exchange


class Http(Interface):
    """Streamable HTTP on one connection, after a handshake or, if `stateless`, in the revision that has none."""

    def __init__(self, origin: str, key: str, *, stateless: bool = False) -> None:
        self.name = f"/mcp {STATELESS_REVISION}" if stateless else "/mcp"
        self.connection = Connection(origin)
        self._ids = itertools.count(1)
        self._stateless = stateless
        self._headers = {
            "Authorization": f"Bearer {key}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": STATELESS_REVISION if stateless else str(HELLO["protocolVersion"]),
        }
        if not stateless:
            if session := re.search(rb"\nmcp-session-id: *(\S+)", self._post(encode("initialize", HELLO, 0)), re.I):
                self._headers["Mcp-Session-Id"] = session[1].decode()
            self._post(encode("notifications/initialized", {}))

    def prepare(self, arguments: Json, tool: str) -> Callable[[], bytes]:
        params: Json = {"name": tool, "arguments": arguments}
        headers, connection = self._headers, self.connection
        if self._stateless:
            meta = {"protocolVersion": STATELESS_REVISION, "clientInfo": HELLO["clientInfo"], "clientCapabilities": {}}
            params["_meta"] = {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()}
            headers = {**headers, "Mcp-Method": "tools/call", "Mcp-Name": tool}
        head, line = connection.head("POST", "/mcp", headers), call_template(params)

        def exchange() -> bytes:
            connection.send(head, line(next(self._ids)))
            return connection.read_body(connection.read_head())

        return exchange

    def decode(self, reply: bytes) -> Result:
        events = re.findall(rb"^data: ?(\{.*)", reply, re.MULTILINE)
        return super().decode(events[-1] if events else reply)

    def _post(self, message: bytes) -> bytes:
        self.connection.send(self.connection.head("POST", "/mcp", self._headers), message)
        head = self.connection.read_head()
        self.connection.read_body(head)
        return head


class Cli(Interface):
    """`http-mcp call`, one process a call."""

    name = "CLI"

    def __init__(self, home: Home) -> None:
        self.home = home

    def command(self, *args: str | Path) -> Callable[[], bytes]:
        return lambda: run_command([self.home.binary, *args], self.home.env, self.home.work)

    def prepare(self, arguments: Json, tool: str) -> Callable[[], bytes]:
        if tool != "http":
            raise ValueError(f"the command line has no {tool}")
        return self.command("call", json.dumps(arguments))

    def decode(self, reply: bytes) -> Result:
        return Result({"content": [{"type": "text", "text": reply.decode().removesuffix("\n")}]})
