"""A throwaway HTTP_MCP_HOME, and so a daemon of its own."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from .agent import Agent
from .binary import find_binary
from .process import Process
from .result import Json
from .system import DEADLINE, stop_child, wait_until

NO_DAEMON = 3  # the exit code of `status`


class Home:
    """`path` is HTTP_MCP_HOME; `work`, beside it, is the clients' folder and their download and upload root.

    Clients inherit only PATH, and may call loopback servers and http:// OAuth endpoints.
    `env` adds to that; an empty value unsets a setting.
    """

    def __init__(self, config: str = "", env: Mapping[str, str] | None = None) -> None:
        self.binary = find_binary()
        self.root = Path(tempfile.mkdtemp(prefix="http-mcp-")).resolve()
        self.path, self.work = self.root / "home", self.root / "work"
        self.path.mkdir(mode=0o700)
        self.work.mkdir()
        self.database, self.socket = self.path / "state.db", self.path / "daemon.sock"
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.root),
            "HTTP_MCP_HOME": str(self.path),
            "HTTP_ALLOW_PRIVATE": "1",
            "HTTP_ALLOW_INSECURE_OAUTH": "1",
            "HTTP_DOWNLOAD_ROOT": str(self.work),
            "HTTP_UPLOAD_ROOT": str(self.work),
            **(env or {}),
        }
        self._agents: list[Agent] = []
        self._lock = threading.Lock()
        self._foreground: list[subprocess.Popen[bytes]] = []
        if config:
            self.write_config(config)

    def write_config(self, text: str) -> None:
        draft = self.path / "config.draft"
        draft.touch(mode=0o600)
        draft.write_text(text, encoding="utf-8")
        draft.replace(self.path / "config.toml")

    def log(self) -> str:
        file = self.path / "daemon.log"
        return file.read_text(errors="replace") if file.exists() else ""

    def agent(self, env: Mapping[str, str] | None = None, cwd: Path | None = None, *, handshake: bool = True) -> Agent:
        """A new shim, which starts the daemon if none runs."""
        agent = Agent([self.binary], {**self.env, **(env or {})}, cwd or self.work, handshake=handshake)
        # A soak starts thousands, so those that were closed are forgotten.
        with self._lock:
            self._agents = [*(each for each in self._agents if not each.stdout.closed), agent]
        return agent

    def run(
        self, *args: str | Path, env: Mapping[str, str] | None = None, stdin: bytes = b"", timeout: float = DEADLINE
    ) -> subprocess.CompletedProcess[bytes]:
        """One CLI command, whatever its exit code."""
        return subprocess.run(
            [self.binary, *args], env={**self.env, **(env or {})}, cwd=self.work,
            input=stdin, capture_output=True, timeout=timeout, check=False,
        )  # fmt: skip

    def output(self, *args: str | Path, env: Mapping[str, str] | None = None) -> str:
        """The stdout of a CLI command that must succeed."""
        done = self.run(*args, env=env)
        if done.returncode:
            raise AssertionError(f"http-mcp {args} exited with {done.returncode}: {done.stderr + done.stdout[:600]!r}")
        return done.stdout.decode()

    def status(self) -> Json | None:
        """`status --json`, or None if no daemon runs."""
        done = self.run("status", "--json")
        if done.returncode not in (0, NO_DAEMON):
            raise AssertionError(f"status exited with {done.returncode}: {done.stderr!r}")
        return None if done.returncode else dict(json.loads(done.stdout))

    def daemon(self) -> Process:
        return Process(json.loads(self.output("status", "--json"))["pid"])

    def start_daemon(self, env: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
        """Runs `http-mcp daemon` in the foreground, and returns once it answers."""
        with (self.root / "daemon.stderr").open("ab") as stderr:
            child = subprocess.Popen([self.binary, "daemon"], env={**self.env, **(env or {})}, stderr=stderr)
        self._foreground.append(child)
        wait_until(lambda: child.poll() is not None or self.status(), "the daemon to start")
        if child.returncode is not None:
            raise AssertionError(f"the daemon exited: {Path(stderr.name).read_text()}")
        return child

    def web(self) -> str:
        """The web listener's origin, starting the daemon if need be. Needs `[web] listen` in the config."""
        with self.agent() as agent:
            agent.call(action="session_list").ok()
            return str(wait_until(lambda: (self.status() or {}).get("web"), "the web listener"))

    def kill_daemon(self) -> None:
        daemon = self.daemon()
        os.kill(daemon.pid, signal.SIGKILL)
        daemon.wait_for_exit()

    def stop_daemon(self) -> None:
        if status := self.status():
            self.output("stop")
            Process(status["pid"]).wait_for_exit()

    def close(self) -> None:
        for agent in self._agents:
            agent.kill()
        for child in self._foreground:
            stop_child(child)
        try:
            if self.status():
                self.kill_daemon()
        finally:
            shutil.rmtree(self.root, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
