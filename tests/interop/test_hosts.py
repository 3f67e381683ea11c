"""After `http-mcp install`, real hosts find the server and connect to it. None needs an account."""

import base64
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import Home, Json, Nginx, Result
from harness.system import DEADLINE
from interop.peers import codex, mcp_server, model, recorder
from interop.peers.recorder import Recorder
from interop.peers.tools import NPM_BIN

TOOLS = {"http", "http_api", "http_get", "http_read"}
QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "GEMINI_TELEMETRY_ENABLED": "false",
    "NO_COLOR": "1",
}


@pytest.fixture
def user(default_home: Home) -> Home:
    default_home.env |= QUIET
    return default_home


@pytest.fixture
def origin() -> Iterator[Recorder]:
    with recorder.running() as server:
        yield server


@pytest.fixture
def remote(user: Home) -> Iterator[str]:
    """The name of a profile for an MCP server."""
    with mcp_server.running() as url:
        with (user.root / ".config/http-mcp/config.toml").open("a") as config:
            config.write(mcp_server.profile("tracker", url))
        yield "tracker"


def run_host(user: Home, program: str, *args: str | Path, **env: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [NPM_BIN / program, *args], env=user.env | env, cwd=user.work,
        stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=2 * DEADLINE, check=False,
    )  # fmt: skip
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def assert_connected(listing: subprocess.CompletedProcess[str], server: str = "http-mcp") -> None:
    """`mcp list` exits 0 whatever it finds."""
    lines = (listing.stdout + listing.stderr).splitlines()
    assert any(f"{server}:" in line and line.endswith(" Connected") for line in lines), lines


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

    with codex.running(user) as host:
        assert host.tools() >= TOOLS
        assert_reached_httpbin(host.call("http", url=f"{httpbin}/get?from=host").raw)


def test_claude_code_reaches_a_remote_server(user: Home, remote: str) -> None:
    trusted = {"projects": {str(user.work): {"hasTrustDialogAccepted": True}}}
    (user.root / ".claude.json").write_text(json.dumps(trusted))
    user.output("install", "claude-code")
    user.output("install", "claude-code", remote)

    listing = run_host(user, "claude", "mcp", "list")
    assert_connected(listing, remote)
    assert_connected(listing)


def test_gemini_cli_reaches_a_remote_server(user: Home, remote: str) -> None:
    user.output("install", "gemini")
    user.output("install", "gemini", remote)

    listing = run_host(user, "gemini", "mcp", "list", GEMINI_CLI_TRUST_WORKSPACE="true")
    assert_connected(listing, remote)
    assert_connected(listing)


def test_codex_reaches_a_remote_server(user: Home, remote: str) -> None:
    user.output("install", "codex")
    user.output("install", "codex", remote)

    with codex.running(user) as host:
        assert host.tools() >= TOOLS
        assert host.tools(remote) == {"whoami"}
        assert mcp_server.identity(host.call("whoami", remote).raw)["session"]


@pytest.mark.parametrize("policy", ["never", "on-request"])
def test_codex_lets_its_model_call_http_get(policy: str, user: Home, httpbin: str) -> None:
    """Codex wants approval for a tool unless it is marked read-only, and not destructive."""
    user.output("install", "codex")
    arguments = {"url": f"{httpbin}/base64/ZnJvbSB0aGUgc2VydmVy"}
    with model.calling("http_get", arguments) as scripted, codex.running(user, scripted, policy) as host:
        assert host.take_turn() is None
    assert "from the server" in scripted.seen


def test_headless_codex_refuses_its_model_http(user: Home, origin: Recorder) -> None:
    user.output("install", "codex")
    with model.calling("http", {"url": origin.origin}) as scripted, codex.running(user, scripted, "never") as host:
        assert host.take_turn() is None
    assert "approval" in scripted.seen
    assert origin.requests.empty()


def test_codex_asks_before_its_model_calls_http(user: Home, origin: Recorder) -> None:
    user.output("install", "codex")
    with model.calling("http", {"url": origin.origin}) as scripted, codex.running(user, scripted, "on-request") as host:
        question = host.take_turn()
    assert question
    assert (question["method"], question["params"]["serverName"]) == ("mcpServer/elicitation/request", "http-mcp")
    assert origin.requests.empty()


def codex_gets(user: Home, url: str) -> None:
    with codex.running(user) as host:
        host.call("http", url=url)


def gemini_gets(user: Home, url: str) -> None:
    """Gemini CLI can replay a model's answers from a file."""
    parts = [{"functionCall": {"name": "mcp_http-mcp_http", "args": {"url": url}}}, {"text": "Done."}]
    candidates = [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"} for part in parts]
    answers = [{"method": "generateContentStream", "response": [{"candidates": [each]}]} for each in candidates]
    script = user.root / "answers.jsonl"
    script.write_text("\n".join(map(json.dumps, answers)))
    file = user.root / ".gemini/settings.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"privacy": {"usageStatisticsEnabled": False}}))
    options = ["--model=gemini-2.5-flash", "--allowed-tools=mcp_http-mcp_http", f"--fake-responses={script}"]
    run_host(user, "gemini", *options, "--prompt=Go on.", GEMINI_CLI_TRUST_WORKSPACE="true", GEMINI_API_KEY="unused")


HOSTS_THAT_STRIP = {"codex": codex_gets, "gemini": gemini_gets}


@pytest.mark.parametrize("host", HOSTS_THAT_STRIP)
def test_a_proxy_variable_is_passed_on(host: str, user: Home, origin: Recorder) -> None:
    user.output("install", host)
    # Codex strips any proxy, and Gemini CLI one with a password.
    user.env["HTTP_PROXY"] = origin.origin.replace("//", "//ada:secret@")

    # Loopback is never proxied. This reserved name leads nowhere, and the recorder forwards nothing.
    HOSTS_THAT_STRIP[host](user, "http://origin.invalid/from-host")

    request = origin.take()
    assert request.target == "http://origin.invalid/from-host"
    assert request.headers["proxy-authorization"] == [f"Basic {base64.b64encode(b'ada:secret').decode()}"]


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
@pytest.mark.parametrize("host", HOSTS_THAT_STRIP)
def test_a_certificate_variable_is_passed_on(host: str, variable: str, user: Home, origin: Recorder) -> None:
    """Gemini CLI strips names with CERT in them. Codex passes these two on unasked."""
    user.output("install", host)
    with Nginx(f"location / {{ proxy_pass {origin.origin}; }}") as private:
        user.env[variable] = str(private.certificates.ca)
        HOSTS_THAT_STRIP[host](user, f"{private.https}/from-host")

    assert origin.take().target == "/from-host"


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
    assert {tool["name"] for tool in inspect("--method", "tools/list", "--strict")["tools"]} >= TOOLS
    arguments = ["--tool-arg", f"url={httpbin}/get", 'query={"from": "host"}']
    assert_reached_httpbin(inspect("--method", "tools/call", "--tool-name", "http", *arguments))
