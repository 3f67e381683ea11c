"""A `confirm` rule puts its question to real hosts by elicitation, and only a yes sends the request."""

from collections.abc import Iterator

import pytest

from harness import Home
from interop.peers import codex, recorder
from interop.peers.codex import Codex
from interop.peers.official_client import NAMES, OfficialClient
from interop.peers.recorder import Recorder

Host = OfficialClient | Codex

DELETE = {"action": "delete", "profile": "forge", "url": "/repos/old"}
ACCEPT = {"action": "accept", "content": {}}


@pytest.fixture
def origin() -> Iterator[Recorder]:
    with recorder.running() as server:
        yield server


@pytest.fixture
def user(default_home: Home, origin: Recorder) -> Home:
    with (default_home.root / ".config/http-mcp/config.toml").open("a") as config:
        config.write(f'[profile.forge]\nbase_url = "{origin.origin}"\nconfirm = ["DELETE *"]\n')
    return default_home


@pytest.fixture(params=[*NAMES, "codex"])
def host(request: pytest.FixtureRequest, user: Home) -> Iterator[Host]:
    if request.param == "codex":
        user.output("install", "codex")
        with codex.running(user, approval_policy="on-request") as app_server:
            yield app_server
        return
    client = OfficialClient(request.param, user, elicitation=True)
    try:
        yield client
        assert client.order("complaints") == []
    finally:
        client.close()


def ask_to_delete(host: Host, origin: Recorder) -> None:
    question = host.call_until_asked(**DELETE)
    assert f"DELETE {origin.origin}/repos/old" in question
    assert '"DELETE *"' in question
    assert origin.requests.empty()


def test_accepting_sends_it_once(host: Host, origin: Recorder) -> None:
    # The second round shows that the first yes is spent.
    for _ in range(2):
        ask_to_delete(host, origin)
        assert host.answer(ACCEPT).ok()["status"] == 204
        sent = origin.take()
        assert (sent.method, sent.target) == ("DELETE", "/repos/old")


@pytest.mark.parametrize(("action", "error"), [("decline", "declined"), ("cancel", "approval_required")])
def test_any_other_answer_sends_nothing(action: str, error: str, host: Host, origin: Recorder) -> None:
    ask_to_delete(host, origin)
    result = host.answer({"action": action})
    assert (result.is_error, result.kind) == (True, error)
    assert origin.requests.empty()
