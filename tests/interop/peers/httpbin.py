"""httpbin on gunicorn."""

from contextlib import AbstractContextManager

from harness import free_port

from .tools import PYTHON_BIN, serving


def running() -> AbstractContextManager[str]:
    port = free_port()
    options = [f"--bind=127.0.0.1:{port}", "--threads=16", "--graceful-timeout=1", "--no-control-socket"]
    return serving([PYTHON_BIN / "gunicorn", *options, "httpbin:app"], port)
