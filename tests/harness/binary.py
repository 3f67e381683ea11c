"""Finds the binary under test."""

import functools
import json
import os
import subprocess
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]


@functools.cache
def find_binary() -> Path:
    """`$HTTP_MCP_BIN`, else a release build of this checkout."""
    if given := os.environ.get("HTTP_MCP_BIN"):
        return Path(given).resolve(strict=True)
    # Cargo names the file itself, since a user's config may move the target folder.
    build = ["cargo", "build", "--release", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, subprocess.check_output(build, cwd=REPOSITORY).splitlines())
    built = (Path(message["executable"]) for message in messages if message.get("executable"))
    return next(path for path in built if path.stem == "http-mcp")
