"""A well-behaved site and OAuth provider that remembers what it was sent."""

import json
import secrets
import threading
import time
from collections import Counter
from collections.abc import Iterator
from urllib.parse import parse_qsl

from harness import Agent, Home, Json, Result

from .server import Request, Server, response


class Provider(Server):
    """`seen` counts each path, and each refresh token that was presented."""

    def __init__(self, host: str) -> None:
        super().__init__(self.answer, host)
        self.seen: Counter[str] = Counter()
        self._lock = threading.Lock()

    def answer(self, request: Request) -> Iterator[bytes]:
        visits = self._count(request.path)
        match request.path.split("/")[1]:
            case "set":
                attributes = request.query.pop("attributes", "")
                yield response(b"", *(f"Set-Cookie: {n}={v}; Path=/; {attributes}" for n, v in request.query.items()))
            case "cookies":
                yield response(request.cookie.encode())
            case "token":
                self._count(dict(parse_qsl(request.body.decode())).get("refresh_token", ""))
                token = {name: secrets.token_hex() for name in ("access_token", "refresh_token")}
                body = json.dumps({**token, "token_type": "Bearer", "expires_in": 3600})
                yield response(body.encode(), kind="application/json")
            case "flaky" if visits == 1:
                yield response(status=503)
            case "order":
                time.sleep(0.003)  # widens the moment in which a POST is sent but unanswered
                yield response(b"ordered")
            case _:
                yield response(json.dumps(request.path).encode(), kind="application/json")

    def token_request(self, **more: object) -> Json:
        client = {"client_id": "stress", "client_secret": "stress-secret"}
        return {"action": "oauth2_client_credentials", "token_url": f"{self.url}/token", **client, **more}

    def set_cookies(self, agent: Agent, session: str, **cookies: str) -> Result:
        return agent.call(url=f"{self.url}/set", query=cookies, session=session)

    def cookies(self, agent: Agent, session: str) -> dict[str, str]:
        sent = agent.call(url=f"{self.url}/cookies", session=session).ok()["body"]
        return dict(pair.split("=", 1) for pair in sent.split("; ") if pair)

    def log_in(self, agent: Agent) -> str:
        """A new session that holds the cookie `login=kept`."""
        session: str = agent.call(action="session_create").ok()["id"]
        self.set_cookies(agent, session, login="kept").ok()
        return session

    def log_in_and_stop(self, home: Home) -> str:
        with home.agent() as agent:
            session = self.log_in(agent)
        home.stop_daemon()
        return session

    def assert_logged_in(self, agent: Agent, session: str) -> None:
        cookies = self.cookies(agent, session)
        assert cookies.get("login") == "kept", cookies

    def assert_serves(self, agent: Agent) -> None:
        result = agent.call(url=f"{self.url}/hello")
        assert result.ok()["body"] == '"/hello"', result

    def _count(self, what: str) -> int:
        with self._lock:
            self.seen[what] += 1
            return self.seen[what]
