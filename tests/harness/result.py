"""A tool call's result."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

Json = dict[str, Any]


@dataclass(repr=False)
class Result:
    """MCP's `CallToolResult`; indexing reads the JSON in its text block."""

    raw: Json

    @property
    def is_error(self) -> bool:
        return bool(self.raw.get("isError"))

    @property
    def text(self) -> str:
        return next(str(block["text"]) for block in self.raw["content"] if block["type"] == "text")

    @cached_property
    def data(self) -> Json:
        return dict(json.loads(self.text))

    @property
    def kind(self) -> str | None:
        """The error kind, if the call failed short of an HTTP status."""
        return self.data.get("error") if self.is_error else None

    def ok(self) -> "Result":
        if self.is_error:
            raise AssertionError(f"the call failed: {self}")
        return self

    def __getitem__(self, key: str) -> Any:
        if key not in self.data:
            raise AssertionError(f"no {key!r} in {self}")
        return self.data[key]

    def __repr__(self) -> str:
        return self.text[:600]
