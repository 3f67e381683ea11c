"""Servers that set far more cookies than a jar holds."""

from ..context import Context
from ..server import response
from ..siege import Siege, siege

PER_DOMAIN, PER_SESSION, SESSION_BYTES, COOKIE_BYTES = 180, 3000, 1 << 20, 4096


def flood(context: Context, s: Siege, *, hosts: int, per_host: int, value: str) -> list[dict[str, str]]:
    """The cookies that each host is then sent."""
    session = s.agent.call(action="session_create").ok()["id"]
    # Cookies ignore ports, so each domain is another loopback address.
    providers = [context.provider(f"127.0.0.{n + 1}") for n in range(hosts)]
    batch = min(60, 30_000 // len(value))
    for provider in providers:
        for first in range(0, per_host, batch):
            provider.set_cookies(s.agent, session, **{f"c{first + n}": value for n in range(batch)}).ok()
    return [provider.cookies(s.agent, session) for provider in providers]


def test_thousands_of_cookies_from_one_host(context: Context) -> None:
    with siege(context) as s:
        (jar,) = flood(context, s, hosts=1, per_host=3000, value="1")
        assert len(jar) <= PER_DOMAIN and "c2999" in jar, f"{len(jar)} cookies"


def test_thousands_of_cookies_from_many_hosts(context: Context) -> None:
    with siege(context) as s:
        jars = flood(context, s, hosts=20, per_host=PER_DOMAIN, value="1")
        assert sum(map(len, jars)) <= PER_SESSION, list(map(len, jars))
        assert f"c{PER_DOMAIN - 1}" in jars[-1], "the newest cookie was dropped"


def test_megabytes_of_cookies(context: Context) -> None:
    with siege(context) as s:
        jars = flood(context, s, hosts=5, per_host=100, value="x" * 4000)
        assert sum(len(value) for jar in jars for value in jar.values()) <= SESSION_BYTES
        assert jars[-1], "the newest cookies were dropped"


def test_an_oversized_cookie_is_ignored(context: Context) -> None:
    with siege(context) as s:
        session = s.provider.log_in(s.agent)
        s.provider.set_cookies(s.agent, session, login="x" * (COOKIE_BYTES + 1)).ok()
        s.provider.assert_logged_in(s.agent, session)


def test_thousands_of_cookies_in_one_reply(context: Context) -> None:
    server = context.serve(lambda _: [response(b"", *(f"Set-Cookie: c{n}=1" for n in range(5000)))])
    with siege(context) as s:
        session = s.agent.call(action="session_create").ok()["id"]
        result = s.agent.call(url=server.url, session=session)
        assert result.kind in (None, "protocol", "too_large"), result
        assert len(s.provider.cookies(s.agent, session)) <= PER_DOMAIN
