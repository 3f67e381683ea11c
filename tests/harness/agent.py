"""An MCP client of one stdio server process."""

import json
import subprocess
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from .lines import LinePipe
from .result import Json, Result
from .system import DEADLINE

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "harness", "version": "0"}}


class RpcError(Exception):
    """A JSON-RPC error, as opposed to a tool result with `isError`."""

    def __init__(self, error: Json) -> None:
        super().__init__(error)
        self.error = error


def encode(method: str, params: Json, request_id: int | None = None) -> bytes:
    """One JSON-RPC request or, without an id, notification."""
    identity = {} if request_id is None else {"id": request_id}
    return json.dumps({"jsonrpc": "2.0", **identity, "method": method, "params": params}).encode()


def result_of(reply: Json) -> Json:
    if "error" in reply:
        raise RpcError(reply["error"])
    return dict(reply["result"])


class Agent:
    """Use from one thread at a time. `call` is `start` then `wait`; several starts pipeline."""

    def __init__(
        self, command: Sequence[str | Path], env: Mapping[str, str], cwd: Path | None = None, *, handshake: bool = True
    ) -> None:
        self.process = subprocess.Popen(
            command, env=env, cwd=cwd, bufsize=0,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
        )  # fmt: skip
        assert self.process.stdin and self.process.stdout
        self.stdin, self.stdout = self.process.stdin, self.process.stdout
        self.lines = LinePipe(self.stdin.fileno(), self.stdout.fileno())
        #: The params of each progress notification so far, by request id.
        self.progress: defaultdict[int, list[Json]] = defaultdict(list)
        self._replies: dict[int | None, Json] = {}
        self._last_id = 0
        if handshake:
            try:
                self.initialize()
            except BaseException:
                self.kill()
                raise

    def initialize(self) -> Json:
        result = self.request("initialize", HELLO)
        self.send_line(encode("notifications/initialized", {}))
        return result

    def call(self, /, **arguments: Any) -> Result:
        """One call of the `http` tool."""
        return self.wait(self.start(arguments))

    def read(self, /, **arguments: Any) -> Result:
        """One call of the `http_read` tool."""
        return self.wait(self.start(arguments, tool="http_read"))

    def use(self, tool: str, /, **arguments: Any) -> Result:
        """One call of any tool."""
        return self.wait(self.start(arguments, tool=tool))

    def start(self, arguments: Json, *, tool: str = "http", progress: bool = False) -> int:
        request_id = self.next_id()
        meta = {"_meta": {"progressToken": request_id}} if progress else {}
        self.send_line(encode("tools/call", {"name": tool, "arguments": arguments, **meta}, request_id))
        return request_id

    def wait(self, request_id: int, timeout: float = DEADLINE) -> Result:
        return Result(result_of(self.reply(request_id, timeout)))

    def cancel(self, request_id: int) -> None:
        self.send_line(encode("notifications/cancelled", {"requestId": request_id}))

    def request(self, method: str, params: Json | None = None) -> Json:
        request_id = self.next_id()
        self.send_line(encode(method, params or {}, request_id))
        return result_of(self.reply(request_id))

    def reply(self, request_id: int | None, timeout: float = DEADLINE) -> Json:
        """The whole JSON-RPC reply to a request; `None` is for a line too broken to have an id."""
        while request_id not in self._replies:
            self.receive(timeout)
        return self._replies.pop(request_id)

    def receive(self, timeout: float = DEADLINE) -> Json:
        """Reads one message, and keeps it for `reply` or in `progress`."""
        message: Json = json.loads(self.lines.read_line(timeout))
        if "method" not in message:
            self._replies[message.get("id")] = message
        elif message["method"] == "notifications/progress":
            self.progress[message["params"]["progressToken"]].append(message["params"])
        return message

    def send_line(self, line: bytes) -> None:
        self.lines.write(line + b"\n")

    def next_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def close(self) -> str:
        """Closes stdin as a host would, waits for the exit and returns what went to stderr."""
        if self.stdin.closed and self.stdout.closed:
            return ""
        try:
            return self.process.communicate(timeout=DEADLINE)[1].decode(errors="replace")
        finally:
            self.process.kill()

    def kill(self) -> None:
        self.process.kill()
        self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
