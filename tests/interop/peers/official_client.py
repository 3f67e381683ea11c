"""An official TypeScript client, driven through js/official-client.js."""

import json
import subprocess
from pathlib import Path
from typing import Any

from harness import Home, Json, Result
from harness.lines import LinePipe
from harness.system import DEADLINE

from .tools import NODE, SCRIPTS

NAMES = ["sdk-1", "client-2", "client-2-stateless"]


class OfficialClient:
    def __init__(self, name: str, home: Home, *, elicitation: bool = False) -> None:
        command: list[str | Path] = [NODE, SCRIPTS / "official-client.js", name, home.binary]
        if elicitation:
            command.append("--elicitation")
        self._node = subprocess.Popen(
            command, env=home.env, cwd=home.work, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._node.stdin and self._node.stdout
        self._lines = LinePipe(self._node.stdin.fileno(), self._node.stdout.fileno())

    def order(self, order: str, **details: Any) -> Any:
        return self._exchange({"order": order, **details})

    def _exchange(self, message: Json) -> Any:
        self._lines.write(json.dumps(message).encode() + b"\n")
        return json.loads(self._lines.read_line())

    def watch(self, arguments: Json, *, cancel_on_progress: bool = False) -> Json:
        """`{result, progress}`, `{cancelled}` or `{question}`."""
        params = {"name": "http", "arguments": arguments}
        return dict(self.order("call", params=params, cancelOnProgress=cancel_on_progress))

    def call(self, **arguments: Any) -> Result:
        return Result(self.watch(arguments)["result"])

    def call_until_asked(self, **arguments: Any) -> str:
        """Starts a call of `http`, and gives the question that it stops at."""
        outcome = self.watch(arguments)
        assert "question" in outcome, outcome
        return str(outcome["question"]["message"])

    def answer(self, reply: Json) -> Result:
        """Replies to that question, and gives the call's result."""
        outcome = self._exchange(reply)
        assert "result" in outcome, outcome
        return Result(outcome["result"])

    def close(self) -> None:
        try:
            self._node.communicate(timeout=DEADLINE)
        finally:
            self._node.kill()
