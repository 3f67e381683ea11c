"""Many hosts share one login through `connect`. The provider revokes a grant whose spent refresh token comes back."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import Agent, Home, Json, free_port, wait_until
from harness.agent import HELLO, encode, result_of
from interop.peers import mcp_server
from interop.peers.oidc import ACCOUNT, Provider, approve

HOSTS = 20


class Desktop:
    """A person's hosts, and a browser that only notes the tabs that it is asked to open."""

    def __init__(self, home: Home, cleanup: ExitStack) -> None:
        self._home, self._cleanup = home, cleanup
        self._tabs: Path = home.root / "tabs"
        self._tabs.touch()
        browser = home.root / "browser"
        browser.write_text(f'#!/bin/sh\nprintf "%s\\n" "$1" >>"{self._tabs}"\n')
        browser.chmod(0o700)
        home.env["BROWSER"] = str(browser)
        # A server on loopback may name a provider on loopback with nothing loosened.
        del home.env["HTTP_ALLOW_PRIVATE"], home.env["HTTP_ALLOW_INSECURE_OAUTH"]
        self._hosts: list[Agent] = []
        self._hellos: list[int] = []

    def tabs(self) -> list[str]:
        return self._tabs.read_text().splitlines()

    def log_in(self) -> None:
        approve(wait_until(self.tabs, "a tab to open")[0])

    def start_hosts(self) -> None:
        """Each sends `initialize`, and none waits for the answer."""
        command = [self._home.binary, "connect", "tracker"]
        for _ in range(HOSTS):
            host = Agent(command, self._home.env, self._home.work, handshake=False)
            self._hosts.append(self._cleanup.enter_context(host))
        self._hellos = [self._send(host, "initialize", HELLO) for host in self._hosts]

    def finish_handshakes(self) -> None:
        for host, hello in zip(self._hosts, self._hellos, strict=True):
            assert result_of(host.reply(hello))["serverInfo"]["name"] == "tracker"
            host.send_line(encode("notifications/initialized", {}))

    def call_at_once(self) -> list[Json]:
        """Every host asks who it is. They are one person with one token, in a session each."""
        calls = [(host, self._send(host, "tools/call", {"name": "whoami", "arguments": {}})) for host in self._hosts]
        answers = [mcp_server.identity(result_of(host.reply(call))) for host, call in calls]
        assert {answer["account"] for answer in answers} == {ACCOUNT}
        assert len({answer["fingerprint"] for answer in answers}) == 1
        assert len({answer["session"] for answer in answers}) == HOSTS
        return answers

    @staticmethod
    def _send(host: Agent, method: str, params: Json) -> int:
        request_id = host.next_id()
        host.send_line(encode(method, params, request_id))
        return request_id


@pytest.fixture
def desktop(home: Home) -> Iterator[Desktop]:
    with ExitStack() as cleanup:
        yield Desktop(home, cleanup)


def assert_one_login(desktop: Desktop, provider: Provider, *, refreshes: int) -> None:
    assert len(desktop.tabs()) == 1
    assert provider.registrations() == ["registered"]
    assert provider.exchanges("authorization_code") == ["issued"]
    assert provider.exchanges("refresh_token") == ["issued"] * refreshes


def last_call(answers: list[Json]) -> int:
    return max(int(answer["call"]) for answer in answers)


def test_twenty_hosts_share_a_login_and_outlive_restarts(home: Home, desktop: Desktop, provider: Provider) -> None:
    port = free_port()
    with mcp_server.running(provider, port=port) as url:
        home.write_config(mcp_server.profile("tracker", url))
        desktop.start_hosts()
        desktop.log_in()
        desktop.finish_handshakes()
        desktop.call_at_once()
        assert_one_login(desktop, provider, refreshes=0)

        provider.end_access_tokens()
        desktop.call_at_once()
        assert_one_login(desktop, provider, refreshes=1)

        home.kill_daemon()
        assert last_call(desktop.call_at_once()) == 3 * HOSTS
        assert_one_login(desktop, provider, refreshes=1)

    with mcp_server.running(provider, port=port):
        desktop.call_at_once()
        assert_one_login(desktop, provider, refreshes=1)

        # This refresh needs the rotated token, which the killed daemon must have kept.
        provider.end_access_tokens()
        assert last_call(desktop.call_at_once()) == 2 * HOSTS
        assert_one_login(desktop, provider, refreshes=2)


def test_a_login_made_beforehand_is_renewed_once(home: Home, desktop: Desktop, provider: Provider) -> None:
    """The first token is due at once, so the clock causes this refresh and not a 401."""
    with mcp_server.running(provider, scope="first-brief") as url, ThreadPoolExecutor() as pool:
        home.write_config(mcp_server.profile("tracker", url))
        login = pool.submit(home.output, "login", "tracker")
        wait_until(lambda: login.done() or desktop.tabs(), "a tab to open")
        assert desktop.tabs(), login.result()
        desktop.log_in()
        login.result()

        desktop.start_hosts()
        desktop.finish_handshakes()
        desktop.call_at_once()
        assert_one_login(desktop, provider, refreshes=1)
