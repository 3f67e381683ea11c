"""A throwaway user with no Rust, who installs a package and calls it with the official client."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from harness import Process, Result, require, wait_until
from harness.lines import LinePipe
from harness.system import DEADLINE

TOOLS = Path(os.environ["PACKAGING_TOOLS"])
PROGRAMS = ["chmod", "gzip", "node", "npm", "npx", "sh", "tar"]
GREETING = "hello from the origin"

Command = Sequence[str | Path]


class User:
    """`origin` is the one private address that this user allows. uv and npm may download nothing."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.home = Path(tempfile.mkdtemp(prefix="http-mcp-")).resolve()
        self.state, programs = self.home / "state", self.home / "programs"
        self.state.mkdir(mode=0o700)
        config = self.state / "config.toml"
        config.touch(mode=0o600)
        config.write_text(f'[defaults]\nallow_hosts = ["{origin}"]\n')
        # A system folder on PATH could hold Rust.
        programs.mkdir()
        (programs / "python3").symlink_to(Path(sys.executable).resolve())
        for name in PROGRAMS:
            (programs / name).symlink_to(require(name))
        self.env = {
            "PATH": str(programs),
            "HOME": str(self.home),
            "HTTP_MCP_HOME": str(self.state),
            "UV_OFFLINE": "1",
            "npm_config_offline": "true",
            "npm_config_update_notifier": "false",
        }

    def run(self, *command: str | Path, env: Mapping[str, str] | None = None) -> str:
        done = subprocess.run(
            command, env={**self.env, **(env or {})}, cwd=self.home,
            input="", capture_output=True, text=True, timeout=DEADLINE,
        )  # fmt: skip
        assert done.returncode == 0, f"{shlex.join(map(str, command))} failed: {done.stderr}{done.stdout}"
        return done.stdout

    def call(self, command: Command, env: Mapping[str, str] | None = None) -> list[Path]:
        """Makes one call, with a new daemon. Gives the executables from the client's child down to the slim shim."""
        # The client takes a command with no arguments.
        launcher = self.home / "launch"
        launcher.write_text(f"#!/bin/sh\nexec {shlex.join(map(str, command))}\n")
        launcher.chmod(0o700)
        client = subprocess.Popen(
            ["node", str(TOOLS / "node/official-client.mjs"), "client-2", str(launcher)],
            env={**self.env, **(env or {})}, cwd=self.home, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
        )  # fmt: skip
        assert client.stdin and client.stdout
        try:
            lines = LinePipe(client.stdin.fileno(), client.stdout.fileno())
            params = {"name": "http", "arguments": {"url": f"http://{self.origin}/"}}
            lines.write(json.dumps({"order": "call", "params": params}).encode() + b"\n")
            result = Result(json.loads(lines.read_line())["result"]).ok()
            assert (result["status"], result["body"]) == (200, GREETING), result
            # A shim moves only after a quick answer, which a daemon's first may not be.
            for _ in range(2):
                lines.write(b'{"order": "list"}\n')
                assert json.loads(lines.read_line())["tools"]
            return wait_until(lambda: chain_to_shim(Process(client.pid)), "the move into http-mcp-shim", 10)
        finally:
            try:
                client.communicate(timeout=DEADLINE)
            finally:
                client.kill()
                self._stop_daemon()

    def _stop_daemon(self) -> None:
        """By its process id, since the command that started it may be broken or gone."""
        lock = self.state / "daemon.lock"
        if lock.exists() and (words := lock.read_text().split()):
            daemon = Process(int(words[0]))
            if daemon.alive():
                os.kill(daemon.pid, signal.SIGTERM)
                daemon.wait_for_exit()
            lock.unlink(missing_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_daemon()
        shutil.rmtree(self.home)


def chain_to_shim(parent: Process) -> list[Path]:
    for child in parent.children():
        try:
            executable = (child.folder / "exe").readlink()
            arguments = (child.folder / "cmdline").read_bytes().count(0) - 1
        except OSError:
            continue
        # With no arguments, it is only being asked for its version.
        if executable.name == "http-mcp-shim" and arguments > 0:
            return [executable]
        if below := chain_to_shim(child):
            return [executable, *below]
    return []
