"""An agent that minds its own business while another caller or a server misbehaves."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from harness import Agent

from .provider import Provider


class Bystander:
    """`slowest` is the longest that each kind of call has taken, in seconds."""

    def __init__(self, agent: Agent, provider: Provider) -> None:
        self.agent, self.provider = agent, provider
        self.session = provider.log_in(agent)
        self.slowest: dict[str, float] = {}
        self.visits = 0

    def visit(self) -> None:
        # A new value each time, so that the daemon has to write it to disk.
        self.visits += 1
        with self._timed("plain GET"):
            self.provider.assert_serves(self.agent)
        with self._timed("cookie-setting GET"):
            self.provider.set_cookies(self.agent, self.session, visit=str(self.visits)).ok()
        with self._timed("GET with cookies"):
            cookies = self.provider.cookies(self.agent, self.session)
        assert cookies == {"login": "kept", "visit": str(self.visits)}, cookies

    @contextmanager
    def _timed(self, kind: str) -> Iterator[None]:
        asked = time.monotonic()
        yield
        self.slowest[kind] = max(self.slowest.get(kind, 0), time.monotonic() - asked)
