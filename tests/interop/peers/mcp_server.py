"""The remote MCP server of js/mcp-server.js, whose one tool is `whoami`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from harness import Json, free_port

from .oidc import Provider
from .tools import NODE, SCRIPTS, serving


@contextmanager
def running(provider: Provider | None = None, scope: str = "reports", port: int | None = None) -> Iterator[str]:
    """Gives its URL. With no provider it needs no login."""
    port = port or free_port()
    login = [provider.issuer, scope] if provider else []
    with serving([NODE, SCRIPTS / "mcp-server.js", str(port), *login], port, kill=True) as origin:
        yield f"{origin}/mcp"


def profile(name: str, url: str) -> str:
    return f'[profile.{name}]\nbase_url = "{url}"\nmcp = true\n'


def identity(result: Json) -> Json:
    """What `whoami` said: the `session`, the number of the `call`, and the token's `account` and `fingerprint`."""
    assert not result.get("isError"), result
    return dict(json.loads(result["content"][0]["text"]))
