"""The units that `http-mcp service install` writes, under systemd's own tools."""

import configparser
import plistlib
import shlex
import socket
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import REPOSITORY, Agent, Home, stop_child, wait_until
from harness.system import DEADLINE

UNITS = ".config/systemd/user"
DRAIN_SECONDS = 10


@pytest.fixture
def user(default_home: Home) -> Home:
    """A user who ran `service install`. A stand-in for systemctl keeps the real user manager out of it."""
    systemctl = default_home.root / "bin/systemctl"
    systemctl.parent.mkdir()
    systemctl.write_text('#!/bin/sh\necho "$@" >> "$HOME/systemctl.calls"\n')
    systemctl.chmod(0o755)
    default_home.env["PATH"] = f"{systemctl.parent}:{default_home.env['PATH']}"
    default_home.output("service", "install")
    return default_home


def read_unit(user: Home, kind: str) -> configparser.SectionProxy:
    unit = configparser.ConfigParser(strict=False, interpolation=None)
    unit.read_string((user.root / UNITS / f"http-mcp.{kind}").read_text().replace("%h", str(user.root)))
    return unit[kind.title()]


@dataclass
class Service:
    process: subprocess.Popen[bytes]
    notifications: socket.socket


@pytest.fixture
def service(user: Home) -> Iterator[Service]:
    """Listens as the socket unit says, and becomes the service unit's command at the first connection."""
    socket_unit = read_unit(user, "socket")
    path = Path(socket_unit["ListenStream"])
    path.parent.mkdir(mode=int(socket_unit["DirectoryMode"], 8), parents=True, exist_ok=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifications:
        notifications.bind(str(user.root / "notify"))
        notifications.settimeout(DEADLINE)
        options = [f"--listen={path}", f"--setenv=NOTIFY_SOCKET={notifications.getsockname()}"]
        command = shlex.split(read_unit(user, "service")["ExecStart"])
        process = subprocess.Popen(["systemd-socket-activate", *options, *command], env=user.env)
        try:
            wait_until(path.is_socket, "the socket to appear")
            path.chmod(int(socket_unit["SocketMode"], 8))
            yield Service(process, notifications)
        finally:
            stop_child(process)


def start_slow_call(agent: Agent, httpbin: str, seconds: int) -> int:
    """Returns once the call is under way."""
    url = f"{httpbin}/drip?duration={seconds}&numbytes={seconds * 10}&delay=0"
    call = agent.start({"url": url, "timeout": 2000 * seconds}, progress=True)
    assert agent.receive().get("method") == "notifications/progress"
    return call


def test_systemd_finds_no_fault_in_the_units(user: Home) -> None:
    units = [user.root / UNITS / name for name in ("http-mcp.socket", "http-mcp.service")]
    done = subprocess.run(
        ["systemd-analyze", "--user", "verify", "--recursive-errors=no", *units],
        env=user.env | {"XDG_RUNTIME_DIR": str(user.work)}, capture_output=True, text=True, check=False,
    )  # fmt: skip
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_install_enables_the_socket_and_uninstall_removes_the_units(user: Home) -> None:
    calls = [set(line.split()) for line in (user.root / "systemctl.calls").read_text().splitlines()]
    assert any({"--user", "enable", "http-mcp.socket"} <= call for call in calls), calls

    user.output("service", "uninstall")
    assert list((user.root / UNITS).iterdir()) == []


def test_the_first_shim_activates_the_daemon(user: Home, service: Service, httpbin: str) -> None:
    assert user.agent().call(url=f"{httpbin}/get")["status"] == 200
    assert user.daemon().pid == service.process.pid
    assert b"READY=1" in service.notifications.recv(4096).splitlines()


def test_sigterm_lets_a_running_call_finish(user: Home, service: Service, httpbin: str) -> None:
    agent = user.agent()
    call = start_slow_call(agent, httpbin, seconds=4)
    service.process.terminate()

    result = agent.wait(call).ok()
    assert (result["content_length"], result["body_truncated"]) == (40, False)
    assert service.process.wait(DEADLINE) == 0
    assert Path(read_unit(user, "socket")["ListenStream"]).is_socket(), "the socket is systemd's, and must stay"


def test_sigterm_cancels_a_call_that_outlasts_the_drain(user: Home, service: Service, httpbin: str) -> None:
    agent = user.agent()
    call = start_slow_call(agent, httpbin, seconds=60)
    signalled = time.monotonic()
    service.process.terminate()

    assert agent.wait(call).kind == "cancelled"
    assert DRAIN_SECONDS <= time.monotonic() - signalled < 2 * DRAIN_SECONDS
    assert service.process.wait(DEADLINE) == 0


def test_the_launchd_plist_parses() -> None:
    [file] = (REPOSITORY / "systemd").glob("*.plist")
    agent = plistlib.loads(file.read_bytes())
    assert agent["Label"] == file.stem
    assert agent["ProgramArguments"][1] == "daemon"
