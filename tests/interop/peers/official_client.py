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
    def __init__(self, name: str, home: Home) -> None:
        command: list[str | Path] = [NODE, SCRIPTS / "official-client.js", name, home.binary]
        self._node = subprocess.Popen(
            command, env=home.env, cwd=home.work, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._node.stdin and self._node.stdout
        self._lines = LinePipe(self._node.stdin.fileno(), self._node.stdout.fileno())

    def order(self, order: str, **details: Any) -> Any:
        self._lines.write(json.dumps({"order": order, **details}).encode() + b"\n")
        return json.loads(self._lines.read_line())

    def watch(self, arguments: Json, *, cancel_on_progress: bool = False) -> Json:
        """`{result, progress}`, or `{cancelled}`."""
        params = {"name": "http", "arguments": arguments}
        return dict(self.order("call", params=params, cancelOnProgress=cancel_on_progress))

    def call(self, **arguments: Any) -> Result:
        return Result(self.watch(arguments)["result"])

    def close(self) -> None:
        try:
            self._node.communicate(timeout=DEADLINE)
        finally:
            self._node.kill()
