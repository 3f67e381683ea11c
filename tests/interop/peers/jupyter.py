"""Jupyter server, with one Python kernel running."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harness import Json, free_port, wait_until

from .tools import PYTHON_BIN, bare_env, fetch_json, serving

TOKEN = "jupyter-token-8d03b6e1"
AUTHORIZATION = {"Authorization": f"token {TOKEN}"}


@dataclass
class Kernel:
    origin: str
    id: str

    @property
    def channels_url(self) -> str:
        return f"{self.origin.replace('http', 'ws', 1)}/api/kernels/{self.id}/channels"


def execute_request(message_id: str, code: str) -> Json:
    header = {"msg_id": message_id, "msg_type": "execute_request", "session": "interop", "version": "5.3"}
    content = {"code": code, "silent": False}
    return {"channel": "shell", "header": header, "parent_header": {}, "metadata": {}, "content": content}


def answers(origin: str) -> bool:
    try:
        return bool(fetch_json(f"{origin}/api", {}))
    except OSError:
        return False


@contextmanager
def running() -> Iterator[Kernel]:
    with tempfile.TemporaryDirectory(prefix="http-mcp-jupyter-") as folder:
        port = free_port()
        options = ["--ip=127.0.0.1", f"--port={port}", "--ServerApp.port_retries=0", "--allow-root", "--no-browser"]
        env = bare_env(folder) | {"JUPYTER_TOKEN": TOKEN}
        with serving([PYTHON_BIN / "jupyter-server", *options], port, env=env, cwd=folder) as origin:
            # Jupyter first listens for a moment only to see that the port is free.
            wait_until(lambda: answers(origin), "Jupyter to answer")
            yield Kernel(origin, fetch_json(f"{origin}/api/kernels", AUTHORIZATION, {})["id"])
