"""A tool call's result."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

Json = dict[str, Any]


@dataclass(repr=False)
class Result:
    """MCP's `CallToolResult`; indexing reads the JSON in its text block, or a brief result's line and `body`."""

    raw: Json

    @property
    def is_error(self) -> bool:
        return bool(self.raw.get("isError"))

    @property
    def text(self) -> str:
        return next(str(block["text"]) for block in self.raw["content"] if block["type"] == "text")

    @cached_property
    def data(self) -> Json:
        fields, end = json.JSONDecoder().raw_decode(self.text)
        rest = self.text[end:]
        if rest and (rest[0] != "\n" or "body" in fields):
            raise AssertionError(f"neither JSON nor a brief result: {self}")
        return {**fields, "body": rest[1:]} if rest else dict(fields)

    @property
    def lines(self) -> list[Any]:
        """A body of JSON lines."""
        return [json.loads(line) for line in self["body"].split("\n") if line]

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
