"""What a task costs an agent."""

from collections.abc import Callable
from typing import Any

from harness import Agent, Result

Record = Callable[[str, object], None]


class Meter:
    """An agent that counts its calls and every byte of their results' text."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self.calls = self.bytes = 0

    def call(self, **arguments: Any) -> Result:
        return self.use("http", **arguments)

    def get(self, **arguments: Any) -> Result:
        return self.use("http_get", **arguments)

    def use(self, tool: str, /, **arguments: Any) -> Result:
        return self.attempt(tool, **arguments).ok()

    def attempt(self, tool: str, /, **arguments: Any) -> Result:
        """A call whose result may be an error."""
        result = self._agent.use(tool, **arguments)
        assert "structuredContent" not in result.raw
        self.calls += 1
        self.bytes += sum(len(block["text"].encode()) for block in result.raw["content"])
        return result

    def __str__(self) -> str:
        return f"{self.bytes:,} bytes in {self.calls} call(s)"
