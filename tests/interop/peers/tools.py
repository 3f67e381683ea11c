"""Where `install` put the outside programs, and how to run one as a server."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import stop_child, wait_for_port

TOOLS = Path(os.environ["INTEROP_TOOLS"])
CONDA_BIN = TOOLS / "conda/bin"
PYTHON_BIN = TOOLS / "python/bin"
SCRIPTS = TOOLS / "node"
NPM_BIN = SCRIPTS / "node_modules/.bin"
NODE = CONDA_BIN / "node"


@contextmanager
def serving(command: Sequence[str | Path], port: int, **options: Any) -> Iterator[str]:
    """Runs a server and gives its origin. Its output is shown only if it fails to start."""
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
            stop_child(server)
