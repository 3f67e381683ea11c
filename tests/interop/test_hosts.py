"""After `http-mcp install`, real hosts find the server and connect to it. None needs an account."""

import json
import subprocess
from pathlib import Path

import pytest

from harness import Agent, Home, Json, Result
from harness.agent import encode
from harness.system import DEADLINE
from interop.peers.tools import CONDA_BIN, NPM_BIN

QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "GEMINI_TELEMETRY_ENABLED": "false",
    "NO_COLOR": "1",
}


@pytest.fixture
def user(default_home: Home) -> Home:
    default_home.env |= QUIET | {"PATH": f"{CONDA_BIN}:{default_home.env['PATH']}"}
    return default_home


def run_host(user: Home, program: str, *args: str | Path, **env: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [NPM_BIN / program, *args], env=user.env | env, cwd=user.work,
        stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=2 * DEADLINE, check=False,
    )  # fmt: skip
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def assert_connected(listing: subprocess.CompletedProcess[str]) -> None:
    """`mcp list` exits 0 whatever it finds."""
    lines = (listing.stdout + listing.stderr).splitlines()
    assert any("http-mcp:" in line and line.endswith(" Connected") for line in lines), lines


def assert_reached_httpbin(result: Json) -> None:
    assert json.loads(Result(result).ok()["body"])["args"] == {"from": "host"}


def test_claude_code(user: Home) -> None:
    trusted = {"projects": {str(user.work): {"hasTrustDialogAccepted": True}}}
    (user.root / ".claude.json").write_text(json.dumps(trusted))
    run_host(user, "claude", "mcp", "add", "--scope", "user", "other", "--", "true")
    user.output("install", "claude-code")

    listing = run_host(user, "claude", "mcp", "list")
    assert_connected(listing)
    assert "other:" in listing.stdout


def test_gemini_cli(user: Home) -> None:
    run_host(user, "gemini", "mcp", "add", "--scope", "user", "other", "true")
    user.output("install", "gemini")

    listing = run_host(user, "gemini", "mcp", "list", GEMINI_CLI_TRUST_WORKSPACE="true")
    assert_connected(listing)
    assert "other:" in listing.stdout + listing.stderr


def test_codex(user: Home, httpbin: str) -> None:
    run_host(user, "codex", "mcp", "add", "other", "--", "true")
    user.output("install", "codex")
    registered = json.loads(run_host(user, "codex", "mcp", "list", "--json").stdout)
    assert {server["name"] for server in registered} == {"http-mcp", "other"}

    # Codex's app server speaks JSON-RPC lines too, and calls tools with no model involved.
    codex = Agent([NPM_BIN / "codex", "app-server"], user.env, user.work, handshake=False)
    try:
        codex.request("initialize", {"clientInfo": {"name": "interop", "version": "1.0.0"}})
        codex.send_line(encode("initialized", {}))
        thread = codex.request("thread/start", {"cwd": str(user.work)})["thread"]["id"]
        [status] = codex.request("mcpServerStatus/list", {"threadId": thread, "serverName": "http-mcp"})["data"]
        assert set(status["tools"]) == {"http", "http_read"}

        call = {"server": "http-mcp", "tool": "http", "arguments": {"url": f"{httpbin}/get?from=host"}}
        assert_reached_httpbin(codex.request("mcpServer/tool/call", {"threadId": thread, **call}))
    finally:
        codex.close()


@pytest.mark.parametrize(
    ("host", "config"),
    [("cursor", ".cursor/mcp.json"), ("claude-desktop", ".config/Claude/claude_desktop_config.json")],
)
def test_inspector_with_the_config_written_for(host: str, config: str, user: Home, httpbin: str) -> None:
    """These two hosts need a desktop, but the Inspector reads their file format."""
    user.output("install", host)

    def inspect(*args: str) -> Json:
        server = ["--config", str(user.root / config), "--server", "http-mcp"]
        return dict(json.loads(run_host(user, "mcp-inspector", "--cli", *server, *args).stdout))

    # --strict fails on a schema that some host could not load.
    assert {tool["name"] for tool in inspect("--method", "tools/list", "--strict")["tools"]} == {"http", "http_read"}
    arguments = ["--tool-arg", f"url={httpbin}/get", 'query={"from": "host"}']
    assert_reached_httpbin(inspect("--method", "tools/call", "--tool-name", "http", *arguments))
