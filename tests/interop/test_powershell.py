"""PowerShell, running what `as_curl` wrote, sends the request that the tool itself sends."""

import base64
import os
import random
import subprocess
from collections.abc import Iterator
from dataclasses import replace

import pytest

from harness import Agent, Home, Json, require
from harness.system import DEADLINE
from interop.peers import recorder
from interop.peers.recorder import Recorder, Request
from interop.peers.tools import CONDA_BIN

FIRST_SEED = int(os.environ.get("INTEROP_SEED", "0"))
CASES = int(os.environ.get("INTEROP_CASES", "40"))

# What PowerShell or curl would read as syntax. PowerShell takes typographic quotes for plain ones.
ASCII_PIECES = [*"'\"`$@&|;,#%*?~\\<>(){}[]=+: ", "''", '\\"', "$env:HOME", "$(1)", "--%", "-x", "word"]
TEXT_PIECES = [*ASCII_PIECES, *"\u2018\u2019\u201a\u201b\u201c\u201d\u2013é日🌍\t\n", "\r\n"]
# Each sender has its own default for these.
OWN_HEADERS = {"user-agent", "accept", "accept-encoding"}


def text(rng: random.Random, pieces: list[str] = TEXT_PIECES) -> str:
    return "".join(rng.choices(pieces, k=rng.randint(1, 8)))


def token(rng: random.Random) -> str:
    return text(rng, ASCII_PIECES).strip() or "word"


def random_request(rng: random.Random, origin: str) -> Json:
    def pairs() -> Json:
        return {text(rng): rng.choice([text(rng), [text(rng), text(rng)]]) for _ in range(rng.randint(1, 3))}

    bodies: list[Json] = [
        {},
        {"json": pairs()},
        {"form": pairs()},
        {"body": text(rng)},
        {"body": rng.choice(["@", "\0"]) + text(rng)},
        {"body_base64": base64.b64encode(rng.randbytes(rng.randint(1, 3000))).decode()},
    ]
    credentials: list[Json] = [{}, {"bearer": token(rng)}, {"basic_auth": {"user": "tester", "password": token(rng)}}]
    body = rng.choice(bodies)
    return {
        "method": rng.choice(["POST", "PUT", "PATCH", "DELETE"] if body else ["GET", "HEAD", "OPTIONS", "POST"]),
        "url": f"{origin}/path/{token(rng)}",
        "query": pairs(),
        "headers": {f"x-header-{n}": token(rng) for n in range(rng.randint(0, 3))},
        **rng.choice(credentials),
        **body,
    }


@pytest.fixture
def server() -> Iterator[Recorder]:
    with recorder.running() as server:
        yield server


def run_powershell(command: str, home: Home) -> None:
    programs, temporary, script = home.root / "bin", home.root / "temporary", home.root / "command.ps1"
    if not programs.exists():
        programs.mkdir()
        temporary.mkdir()
        (programs / "curl.exe").symlink_to(require("curl"))
    script.write_text(f"{command}\nexit $LASTEXITCODE\n", encoding="utf-8")
    env = {
        "HOME": str(home.root),
        "PATH": f"{programs}:{home.env['PATH']}",
        "TMPDIR": str(temporary),
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
    }
    pwsh = [str(CONDA_BIN / "pwsh"), "-NoProfile", "-NonInteractive", "-File", str(script)]
    done = subprocess.run(pwsh, env=env, cwd=home.work, capture_output=True, timeout=DEADLINE, check=False)
    assert done.returncode == 0, done.stderr.decode()
    assert [file for file in temporary.iterdir() if file.is_file()] == [], "the body's temporary file was left"


def comparable(request: Request) -> Request:
    headers = {name: values for name, values in request.headers.items() if name not in OWN_HEADERS}
    if headers.get("content-length") == ["0"]:
        del headers["content-length"]
    return replace(request, headers=headers)


def assert_same_request(request: Json, agent: Agent, home: Home, server: Recorder) -> None:
    agent.call(action="request", **request).ok()
    sent_by_tool = server.take()
    command = agent.call(action="as_curl", shell="powershell", **request)["command"]
    print(request, command, sep="\n")
    # Legacy is how Windows PowerShell 5.1 passes arguments: it escapes no quotes.
    for passing in ("Standard", "Legacy"):
        run_powershell(f"$PSNativeCommandArgumentPassing = '{passing}'\n{command}", home)
        assert comparable(server.take()) == comparable(sent_by_tool), passing


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + CASES))
def test_random_request(seed: int, agent: Agent, home: Home, server: Recorder) -> None:
    assert_same_request(random_request(random.Random(seed), server.origin), agent, home, server)


def test_every_byte_value(agent: Agent, home: Home, server: Recorder) -> None:
    body = base64.b64encode(bytes(range(256))).decode()
    assert_same_request({"method": "PUT", "url": server.origin, "body_base64": body}, agent, home, server)


@pytest.mark.parametrize("body", ["--%", "~", "*", "@file", "ends in a backslash \\"])
def test_awkward_body(body: str, agent: Agent, home: Home, server: Recorder) -> None:
    (home.work / "file").touch()
    assert_same_request({"method": "POST", "url": server.origin, "body": body}, agent, home, server)


def test_a_sessions_cookies(agent: Agent, home: Home, server: Recorder) -> None:
    session = agent.call(action="session_create")["id"]
    agent.call(url=f"{server.origin}/login", session=session).ok()
    server.take()
    assert_same_request({"url": server.origin, "session": session}, agent, home, server)
