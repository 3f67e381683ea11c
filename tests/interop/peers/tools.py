"""Where `install` put the outside programs, and how to run one as a server."""

import json
import os
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import Json, require, stop_child, wait_for_port

TOOLS = Path(os.environ["INTEROP_TOOLS"])
CONDA_BIN = TOOLS / "conda/bin"
PYTHON_BIN = TOOLS / "python/bin"
SCRIPTS = TOOLS / "node"
NPM_BIN = SCRIPTS / "node_modules/.bin"
NODE = require("node")
APPS = Path(__file__).resolve().parents[1] / "apps"


def bare_env(home: Path | str) -> dict[str, str]:
    """For a server that should see none of the user's settings, and write nothing in the checkout."""
    return {"PATH": f"{PYTHON_BIN}:/usr/bin:/bin", "HOME": str(home), "PYTHONDONTWRITEBYTECODE": "1"}


def fetch_json(url: str, headers: Mapping[str, str], post: Json | None = None) -> Any:
    """Sets up and verifies without going through http-mcp."""
    body = None if post is None else json.dumps(post).encode()
    request = urllib.request.Request(url, body, {**headers, "Content-Type": "application/json"})
    with urllib.request.urlopen(request) as response:
        return json.load(response)


@contextmanager
def serving(command: Sequence[str | Path], port: int, *, kill: bool = False, **options: Any) -> Iterator[str]:
    """Runs a server and gives its origin. Its output is shown only if it fails to start.

    `kill` is for one that is slow to stop and has no children.
    """
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log, **options)
        try:
            try:
                wait_for_port(port, server)
            except (RuntimeError, TimeoutError) as error:
                log.seek(0)
                error.add_note(log.read())
                raise
            yield f"http://127.0.0.1:{port}"
        finally:
            if kill:
                server.kill()
            stop_child(server)
