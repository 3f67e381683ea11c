"""The oauth2_* actions against oidc-provider, which revokes a grant whose spent refresh token comes back."""

import urllib.error
import urllib.request
from urllib.parse import urlencode

import pytest

from harness import Agent, Home, Json, Result
from interop.peers.oidc import ACCOUNT, CLIENT_SECRET, USER_SCOPE, Provider, approve, deny


def start_device(agent: Agent, provider: Provider, client_id: str) -> Result:
    url = f"{provider.issuer}/device/auth"
    return agent.call(
        action="oauth2_device_start", device_authorization_url=url, client_id=client_id, scope=USER_SCOPE
    ).ok()


def poll(agent: Agent, provider: Provider, client_id: str, device: Result, wait: int = 30) -> Result:
    return agent.call(
        action="oauth2_device_poll", token_url=provider.token_url, client_id=client_id,
        device_code=device["device_code"], initial_interval=1, max_wait_seconds=wait,
    )  # fmt: skip


def log_in(agent: Agent, provider: Provider, client_id: str) -> Json:
    """Runs the device flow, and gives the call that refreshes its first refresh token."""
    device = start_device(agent, provider, client_id)
    approve(device["verification_uri_complete"])
    token = poll(agent, provider, client_id, device)["refresh_token"]
    return {"action": "oauth2_refresh", "token_url": provider.token_url, "client_id": client_id, "refresh_token": token}


def service(provider: Provider, auth_method: str, secret: str = CLIENT_SECRET) -> Json:
    return {
        "action": "oauth2_client_credentials",
        "token_url": provider.token_url,
        "client_id": f"service-{auth_method}",
        "client_secret": secret,
        "auth_method": auth_method,
        "scope": "reports",
    }


def test_the_provider_revokes_a_grant_whose_refresh_token_is_reused(agent: Agent, provider: Provider) -> None:
    """Without this, the checks below could pass against a lenient provider."""
    refresh = log_in(agent, provider, "app")
    access_token = agent.call(**refresh)["access_token"]
    spent = urlencode({"grant_type": "refresh_token", "client_id": "app", "refresh_token": refresh["refresh_token"]})
    with pytest.raises(urllib.error.HTTPError, match="400"):
        urllib.request.urlopen(provider.token_url, spent.encode())
    with pytest.raises(urllib.error.HTTPError, match="401"):
        provider.whoami(access_token)


@pytest.mark.parametrize("auth_method", ["basic", "form"])
def test_client_credentials_outlive_a_kill(auth_method: str, home: Home, agent: Agent, provider: Provider) -> None:
    token = agent.call(**service(provider, auth_method))
    assert token["scope"] == "reports"
    assert provider.whoami(token["access_token"])["client"] == f"service-{auth_method}"

    home.kill_daemon()
    assert home.agent().call(**service(provider, auth_method))["access_token"] == token["access_token"]
    assert provider.exchanges("client_credentials") == ["issued"]


def test_a_wrong_secret_gets_the_providers_refusal(agent: Agent, provider: Provider) -> None:
    agent.call(**service(provider, "basic")).ok()
    refused = agent.call(**service(provider, "basic", secret="not the secret"))
    assert refused.kind == "oauth"
    assert (refused["oauth_error"]["status"], refused["oauth_error"]["error"]) == (401, "invalid_client")


def test_listing_and_clearing_the_cache(agent: Agent, provider: Provider) -> None:
    first = agent.call(**service(provider, "basic"))["access_token"]
    listed = agent.call(action="oauth2_list_tokens")
    assert [token["scope"] for token in listed["tokens"]] == ["reports"]
    assert first not in listed.text

    assert agent.call(action="oauth2_clear_cache")["cleared"] == 1
    assert agent.call(**service(provider, "basic"))["access_token"] != first


def test_a_device_login_outlives_a_kill(home: Home, agent: Agent, provider: Provider) -> None:
    device = start_device(agent, provider, "app")
    assert poll(agent, provider, "app", device, wait=2).ok()["status"] == "pending"

    home.kill_daemon()
    approve(device["verification_uri"], device["user_code"])
    token = poll(home.agent(), provider, "app", device)
    assert token["status"] == "authorized"

    # The provider would take a second use of the device code for theft.
    home.kill_daemon()
    assert poll(home.agent(), provider, "app", device)["access_token"] == token["access_token"]
    assert provider.whoami(token["access_token"])["account"] == ACCOUNT


def test_a_denied_device_login(agent: Agent, provider: Provider) -> None:
    device = start_device(agent, provider, "app")
    deny(device["verification_uri"], device["user_code"])
    result = poll(agent, provider, "app", device)
    assert (result.is_error, result["status"]) == (True, "denied")


def test_a_spent_refresh_token_is_never_sent_again(home: Home, agent: Agent, provider: Provider) -> None:
    refresh = log_in(agent, provider, "always-brief")
    tokens = [agent.call(**refresh)]
    home.kill_daemon()
    agent = home.agent()
    tokens.append(agent.call(**refresh))
    agent.call(action="oauth2_clear_cache").ok()
    tokens.append(agent.call(**refresh))
    tokens.append(agent.call(**refresh, use_cache=False))

    assert provider.exchanges("refresh_token") == ["issued"] * 4
    assert len({token["refresh_token"] for token in tokens}) == 4
    assert provider.whoami(tokens[-1]["access_token"])["account"] == ACCOUNT


def test_twenty_shims_cause_one_refresh(home: Home, agent: Agent, provider: Provider) -> None:
    refresh = log_in(agent, provider, "first-brief")
    shims = [home.agent() for _ in range(20)]
    calls = [(shim, shim.start(refresh)) for shim in shims]
    assert len({shim.wait(call)["access_token"] for shim, call in calls}) == 1
    assert provider.exchanges("refresh_token") == ["issued"]

    renewed = agent.call(**refresh, use_cache=False)
    assert provider.exchanges("refresh_token") == ["issued"] * 2
    assert provider.whoami(renewed["access_token"])["account"] == ACCOUNT
