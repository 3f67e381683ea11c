"""Installs each file named, in each way that its users would. `packaging/check` runs this."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from user import GREETING, TOOLS, Command, User

from harness import require

MOST_SECONDS = 15
NEWEST_GLIBC = (2, 17)
PIPX, UVX, MCPB = TOOLS / "python/bin/pipx", TOOLS / "python/bin/uvx", TOOLS / "node/node_modules/.bin/mcpb"

# mcpb's own reading of a manifest, for a user who has changed no setting.
READ_MANIFEST = """
const [library, extensionPath] = process.argv.slice(1);
const manifest = require(`${extensionPath}/manifest.json`);
import(library)
  .then((mcpb) => mcpb.getMcpConfigForManifest({ manifest, extensionPath, userConfig: {}, pathSeparator: "/" }))
  .then((config) => console.log(JSON.stringify(config)));
"""


class Origin(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Content-Length", str(len(GREETING)))
        self.end_headers()
        self.wfile.write(GREETING.encode())

    def log_message(self, *_: object) -> None:
        pass


class Trial:
    """One way to install one file. A missed limit is noted, and the trial goes on."""

    def __init__(self, user: User, file: Path) -> None:
        self.user, self.file = user, file
        self.notes: list[str] = []
        self.passed = True

    def note(self, text: str, good: bool = True) -> None:
        self.notes.append(text if good else f"{text} (FAILED)")
        self.passed &= good

    def install(self, *command: str | Path, env: Mapping[str, str] | None = None) -> None:
        start = time.monotonic()
        self.user.run(*command, env=env)
        seconds = time.monotonic() - start
        self.note(f"installed in {seconds:.1f} s", seconds < MOST_SECONDS)

    def serve(self, command: Command, env: Mapping[str, str] | None = None, *, through_runner: bool = False) -> None:
        *between, shim = self.user.call(command, env)
        self.note("served" + "".join(f" under {each.name}" for each in between[:1]), through_runner or not between)
        needed = max(glibc_needed(shim), glibc_needed(shim.with_name("http-mcp")))
        # An executable that the user compiled needs only the user's own glibc.
        self.note(f"glibc {'.'.join(map(str, needed))}", needed <= NEWEST_GLIBC or self.file.name == "http-mcp")

    def use_runner(self, command: Command, cache: str) -> None:
        """A host's entry must outlast the cache that `install` ran from."""
        self.install(*command, "--version")
        self.serve(command, through_runner=True)
        self.user.run(*command, "install", "claude-code")
        shutil.rmtree(self.user.home / cache)
        entry = json.loads((self.user.home / ".claude.json").read_text())["mcpServers"]["http-mcp"]
        assert Path(entry["command"]).exists(), f"install recorded {entry['command']}, which went with the cache"
        between = self.user.call([entry["command"], *entry["args"]], entry["env"])[:-1]
        self.note("its entry outlasts the cache", not between)


def glibc_needed(executable: Path) -> tuple[int, ...]:
    listing = subprocess.check_output([require("readelf", "binutils"), "--version-info", executable], text=True)
    return max(tuple(map(int, version.split("."))) for version in re.findall(r"GLIBC_([\d.]+)", listing))


def installed(trial: Trial) -> None:
    trial.serve([trial.file])


def tar(trial: Trial) -> None:
    trial.user.run("tar", "-xzf", trial.file)
    trial.serve([trial.user.home / trial.file.name.removesuffix(".tar.gz") / "http-mcp"])


def pipx(trial: Trial) -> None:
    # The slowest case: pipx has no uv, and has never run, so it first downloads a pip of its own.
    network = {name: value for name, value in os.environ.items() if re.match(r"PIP_|SSL_|\w+_PROXY$", name.upper())}
    trial.install(PIPX, "install", "--backend", "pip", trial.file, env=network)
    trial.serve([trial.user.home / ".local/bin/http-mcp"])


def uvx(trial: Trial) -> None:
    trial.use_runner([UVX, "--quiet", "--from", trial.file, "http-mcp"], ".cache/uv")


def npm(trial: Trial) -> None:
    trial.install("npm", "install", "--global", "--prefix", trial.user.home / "global", trial.file)
    trial.serve([trial.user.home / "global/bin/http-mcp"])


def npx(trial: Trial) -> None:
    trial.use_runner(["npx", "--yes", "--package", trial.file, "http-mcp"], ".npm")


def bundle(trial: Trial, *, keep_modes: bool = True) -> None:
    user, folder = trial.user, trial.user.home / "Claude Extensions"
    user.run(MCPB, "unpack", trial.file, folder)
    if not keep_modes:
        user.run("chmod", "600", *(folder / "server").iterdir())
    library = TOOLS / "node/node_modules/@anthropic-ai/mcpb/dist/index.js"
    config = json.loads(user.run("node", "--eval", READ_MANIFEST, library, folder))
    trial.serve([config["command"], *config["args"]], config["env"])

    printed = json.loads(user.run(folder / "server/http-mcp", "install", "claude-desktop", "--print"))
    given = {"HTTP_MCP_HOME": str(user.state), **{name: value for name, value in config["env"].items() if value}}
    trial.note("same env as install", given == printed["mcpServers"]["http-mcp"]["env"])


def bundle_without_modes(trial: Trial) -> None:
    bundle(trial, keep_modes=False)


def checksums(trial: Trial) -> None:
    subprocess.run(["sha256sum", "--check", "--quiet", trial.file], cwd=trial.file.parent, check=True)
    trial.note("all match")


WAYS: dict[str, list[Callable[[Trial], None]]] = {
    "http-mcp": [installed],
    "*.tar.gz": [tar],
    "*.whl": [pipx, uvx],
    "*.tgz": [npm, npx],
    "*.mcpb": [bundle, bundle_without_modes],
    "*.sha256": [checksums],
}


def attempt(way: Callable[[Trial], None], file: Path, origin: str) -> bool:
    with User(origin) as user:
        trial = Trial(user, file)
        try:
            way(trial)
        except (AssertionError, EOFError, OSError, subprocess.SubprocessError) as error:
            trial.note(str(error), good=False)
    print(f"{'ok' if trial.passed else 'FAILED':6} {way.__name__}: {', '.join(trial.notes)}", flush=True)
    return trial.passed


def main() -> None:
    trials = []
    for file in (Path(name).absolute() for name in sys.argv[1:]):
        ways = next((ways for pattern, ways in WAYS.items() if file.match(pattern)), None)
        if not ways or not file.is_file():
            sys.exit(f"{file} is not a package or an installed http-mcp; packaging/build makes the packages")
        trials += [(way, file) for way in ways]
    with ThreadingHTTPServer(("127.0.0.1", 0), Origin) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        outcomes = [attempt(way, file, f"127.0.0.1:{server.server_port}") for way, file in trials]
        server.shutdown()
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
