"""Codex's app server, which speaks JSON-RPC lines as an MCP server does."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from harness import Agent, Home, Json, Result
from harness.agent import encode

from .model import Model
from .tools import NPM_BIN


class Codex:
    def __init__(self, server: Agent, thread: str) -> None:
        self._server, self._thread = server, {"threadId": thread}
        self._call_id = self._question_id = 0

    def tools(self, server: str = "http-mcp") -> set[str]:
        [status] = self._server.request("mcpServerStatus/list", {**self._thread, "serverName": server})["data"]
        return set(status["tools"])

    def call(self, tool: str, server: str = "http-mcp", **arguments: object) -> Result:
        """With no model, and so no approval, involved."""
        call = {"server": server, "tool": tool, "arguments": arguments}
        return Result(self._server.request("mcpServer/tool/call", {**self._thread, **call}))

    def call_until_asked(self, **arguments: object) -> str:
        """Starts a call of `http`, and gives the server's question that it stops at."""
        self._call_id = self._server.next_id()
        call = {**self._thread, "server": "http-mcp", "tool": "http", "arguments": arguments}
        self._server.send_line(encode("mcpServer/tool/call", call, self._call_id))
        while "id" not in (message := self._server.receive()):
            pass
        assert message.get("method") == "mcpServer/elicitation/request", message
        self._question_id = message["id"]
        return str(message["params"]["message"])

    def answer(self, reply: Json) -> Result:
        """Replies to that question, and gives the call's result."""
        self._server.send_line(json.dumps({"id": self._question_id, "result": reply}).encode())
        return self._server.wait(self._call_id)

    def take_turn(self) -> Json | None:
        """Lets the model act. Gives the question that Codex stopped to ask, if any."""
        # A turn does not wait for a server that is still starting.
        self.tools()
        self._server.request("turn/start", {**self._thread, "input": [{"type": "text", "text": "Go on."}]})
        while (message := self._server.receive()).get("method") != "turn/completed":
            if "method" in message and "id" in message:
                return message
        assert message["params"]["turn"]["status"] == "completed", message
        return None


@contextmanager
def running(user: Home, model: Model | None = None, approval_policy: str = "never") -> Iterator[Codex]:
    settings = ["analytics.enabled=false", "check_for_update_on_startup=false"]
    if model:
        provider = f'{{name="scripted", base_url="{model.url}", wire_api="responses"}}'
        settings += ["model=scripted", "model_provider=scripted", f"model_providers.scripted={provider}"]
    command = [NPM_BIN / "codex", "app-server", *(f"--config={setting}" for setting in settings)]
    server = Agent(command, user.env, user.work, handshake=False)
    try:
        server.request("initialize", {"clientInfo": {"name": "interop", "version": "1.0.0"}})
        server.send_line(encode("initialized", {}))
        # With full access Codex would approve every tool.
        thread = {"cwd": str(user.work), "approvalPolicy": approval_policy, "sandbox": "read-only"}
        yield Codex(server, server.request("thread/start", thread)["thread"]["id"])
    finally:
        server.close()
