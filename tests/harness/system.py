"""Ports, bounded waits and outside programs."""

import os
import resource
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

# Long enough for a debug build on a loaded machine: reaching it means a hang.
DEADLINE = 60.0


class MissingError(Exception):
    """The machine lacks something that a test needs; the message says what."""


def wait_until(condition: Callable[[], T | None], what: str, timeout: float = DEADLINE) -> T:
    """The first true value of `condition`, for states that announce no change."""
    deadline, pause = time.monotonic() + timeout, 0.001
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 2, 0.1)
    return value


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_for_port(port: int, server: subprocess.Popen[Any], address: str = "127.0.0.1") -> None:
    """Returns once `server` listens on this loopback port."""

    def listening() -> bool:
        if server.poll() is not None:
            raise RuntimeError(f"{server.args!r} exited with {server.returncode}")
        with socket.socket() as probe:
            return probe.connect_ex((address, port)) == 0

    wait_until(listening, f"{server.args!r} to listen")


def raise_descriptor_limit() -> None:
    """Thousands of sockets do not fit in the usual soft limit of 1,024."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 1 << 16), hard))


def stop_child(child: subprocess.Popen[Any]) -> None:
    child.terminate()
    try:
        child.wait(15)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


def find_or_install(find: Callable[[], Path | None], package: str) -> Path:
    """What `find` finds, after installing the Debian package if it is absent and we are root."""
    if not find() and os.geteuid() == 0 and shutil.which("apt-get"):
        env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        for step in (["update"], ["install", "-y", "--no-install-recommends", package]):
            apt = ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=120", *step]
            subprocess.run(apt, env=env, stdout=subprocess.DEVNULL, check=False)
    if found := find():
        return found
    raise MissingError(f"needs {package} (apt-get install {package})")


def require(program: str, package: str | None = None) -> Path:
    """The path of a program; raises `MissingError` if it is absent and cannot be installed."""

    def find() -> Path | None:
        found = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
        return Path(found) if found else None

    return find_or_install(find, package or program)
