"""Profiles and `http-mcp login` against oidc-provider, with the endpoints found by discovery."""

import json
import re
import subprocess
import threading
from urllib.parse import parse_qs, urlsplit

import pytest

from harness import Agent, Home, Json, Result, wait_until
from harness.system import DEADLINE
from interop.peers.oidc import ACCOUNT, CLIENT_SECRET, USER_SCOPE, Provider, approve

WHOAMI = {"profile": "work", "url": "/whoami"}
USER_FLOWS = ["authorization_code", "device"]


def write_profile(home: Home, provider: Provider, flow: str, client_id: str) -> None:
    details = {
        "client_credentials": f'client_secret = "{CLIENT_SECRET}"',
        "device": f'scope = "{USER_SCOPE}"',
        # Without the prompt, this provider gives no refresh token.
        "authorization_code": f'scope = "{USER_SCOPE}"\nextra_params = {{ prompt = "consent" }}',
    }
    home.write_config(f"""
        [profile.work]
        base_url = "{provider.issuer}/api"
        [profile.work.oauth2]
        flow = "{flow}"
        issuer = "{provider.issuer}"
        client_id = "{client_id}"
        {details[flow]}
    """)


def log_in(home: Home, provider: Provider) -> str:
    """Runs `http-mcp login`, approves at the URL that it prints, and gives that URL."""
    with subprocess.Popen([home.binary, "login", "work"], env=home.env, stdout=subprocess.PIPE, text=True) as login:
        assert login.stdout
        watchdog = threading.Timer(DEADLINE, login.kill)
        watchdog.start()
        try:
            urls = (re.search(re.escape(provider.issuer) + r"/\S+", line) for line in login.stdout)
            url = next((found[0] for found in urls if found), None)
            assert url, "login printed no URL"
            approve(url)
            assert login.wait() == 0
        finally:
            watchdog.cancel()
            login.kill()
    return url


def caller(result: Result) -> Json:
    """Whose token the API saw, and that token's fingerprint."""
    return dict(json.loads(result.ok()["body"]))


def test_client_credentials_outlive_a_kill(home: Home, provider: Provider) -> None:
    write_profile(home, provider, "client_credentials", "service-basic")
    before = caller(home.agent().call(**WHOAMI))
    assert before["client"] == "service-basic"

    home.kill_daemon()
    assert caller(home.agent().call(**WHOAMI)) == before
    assert provider.exchanges("client_credentials") == ["issued"]


def test_the_code_flow_asks_for_a_login_and_uses_pkce(home: Home, agent: Agent, provider: Provider) -> None:
    write_profile(home, provider, "authorization_code", "app")
    refused = agent.call(**WHOAMI)
    assert refused.kind == "login_required"
    assert "http-mcp login work" in refused["message"]

    query = parse_qs(urlsplit(log_in(home, provider)).query)
    assert query["code_challenge_method"] == ["S256"]
    assert caller(agent.call(**WHOAMI))["account"] == ACCOUNT

    home.output("logout", "work")
    assert agent.call(**WHOAMI).kind == "login_required"


def test_an_agent_starts_a_device_login_and_the_daemon_finishes_it(home: Home, provider: Provider) -> None:
    write_profile(home, provider, "device", "app")
    agent = home.agent()
    refused = agent.call(**WHOAMI)
    assert refused.kind == "login_required"
    assert home.agent().call(**WHOAMI)["user_code"] == refused["user_code"]

    approve(refused["verification_uri"], refused["user_code"])
    polls = "urn:ietf:params:oauth:grant-type:device_code"
    wait_until(lambda: "issued" in provider.exchanges(polls), "the daemon's own polling to fetch the token")
    # The provider logs the token a moment before the daemon has it.
    wait_until(lambda: not agent.call(**WHOAMI).is_error, "the daemon to keep the token", timeout=2)
    assert caller(agent.call(**WHOAMI))["account"] == ACCOUNT


@pytest.mark.parametrize("flow", USER_FLOWS)
def test_a_login_keeps_rotating_across_kills(flow: str, home: Home, provider: Provider) -> None:
    write_profile(home, provider, flow, "always-brief")
    log_in(home, provider)
    fingerprints = set()
    for _ in range(3):
        home.kill_daemon()
        seen = caller(home.agent().call(**WHOAMI))
        assert seen["account"] == ACCOUNT
        fingerprints.add(seen["fingerprint"])

    assert len(fingerprints) == 3
    assert provider.exchanges("refresh_token") == ["issued"] * 3


@pytest.mark.parametrize("flow", USER_FLOWS)
def test_twenty_shims_cause_one_refresh(flow: str, home: Home, provider: Provider) -> None:
    write_profile(home, provider, flow, "first-brief")
    log_in(home, provider)
    shims = [home.agent() for _ in range(20)]
    calls = [(shim, shim.start(WHOAMI)) for shim in shims]
    assert len({caller(shim.wait(call))["fingerprint"] for shim, call in calls}) == 1
    assert provider.exchanges("refresh_token") == ["issued"]
    assert caller(shims[0].call(**WHOAMI))["account"] == ACCOUNT
