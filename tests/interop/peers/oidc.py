"""oidc-provider as js/oidc-provider.js sets it up, and the person who logs in to it."""

import json
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from harness import Json, free_port

from .browser import Browser
from .tools import NODE, SCRIPTS, serving

ACCOUNT = "tester"
# Each of these signs breaks a client that skips the form-encoding of RFC 6749 section 2.3.1.
CLIENT_SECRET = "a+b/c%d:e f"
USER_SCOPE = "openid offline_access"
MOST_LOGIN_PAGES = 6


@dataclass
class Provider:
    issuer: str

    @property
    def token_url(self) -> str:
        return f"{self.issuer}/token"

    def exchanges(self, grant_type: str) -> list[str]:
        """The outcome of each token request of this type: `issued`, or the error code."""
        return [entry["outcome"] for entry in self._get("/exchanges") if entry["grant_type"] == grant_type]

    def registrations(self) -> list[str]:
        """The outcome of each dynamic registration: `registered`, or why not."""
        return list(self._get("/registrations"))

    def end_access_tokens(self) -> None:
        """As if they had expired. Their grants and refresh tokens stay."""
        self._get("/end-access-tokens")

    def whoami(self, access_token: str) -> Json:
        """Whose token this is. Raises if it is unknown, or its grant was revoked."""
        return dict(self._get("/api/whoami", Authorization=f"Bearer {access_token}"))

    def _get(self, path: str, **headers: str) -> Any:
        with urllib.request.urlopen(urllib.request.Request(self.issuer + path, headers=headers)) as response:
            return json.load(response)


@contextmanager
def running() -> Iterator[Provider]:
    port = free_port()
    with serving([NODE, SCRIPTS / "oidc-provider.js", str(port)], port) as origin:
        yield Provider(origin)


def approve(url: str, user_code: str = "") -> None:
    """Visits `url`, then enters the code, logs in and consents, as each page asks."""
    browser = Browser()
    page = browser.open(url)
    for _ in range(MOST_LOGIN_PAGES):
        if not page.forms:
            return
        page = browser.submit(page, user_code=user_code, login=ACCOUNT, password="any")
    raise AssertionError(f"the provider keeps asking, at {page.url}: {page.html[-1500:]}")


def deny(url: str, user_code: str) -> None:
    """Enters a device's code, then presses Abort."""
    browser = Browser()
    confirmation = browser.submit(browser.open(url), user_code=user_code).forms[0]
    browser.open(confirmation.action, confirmation.fields | {"abort": "yes"})
