"""What each test is given."""

import random
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from harness import Certificates, Home

from .front import front
from .provider import Provider
from .server import Handler, Server
from .versions import HTTP2

S = TypeVar("S", bound=Server)


class Context(ExitStack):
    """Closes whatever a test has entered into it, and collects the figures to print."""

    def __init__(self, *, quick: bool, rng: random.Random, version: str) -> None:
        super().__init__()
        self.quick, self.rng, self.version = quick, rng, version
        self.notes: list[str] = []

    @cached_property
    def certificates(self) -> Certificates:
        return Certificates(Path(self.enter_context(tempfile.TemporaryDirectory(prefix="http-mcp-ca-"))))

    def note(self, text: str) -> None:
        self.notes.append(text)

    def home(self, config: str = "", env: Mapping[str, str] | None = None) -> Home:
        trust = {"SSL_CERT_FILE": str(self.certificates.ca)} if self.version == HTTP2 else {}
        home = self.enter_context(Home(config, {**trust, **(env or {})}))

        def show_log_on_failure(failure: type[BaseException] | None, *_: object) -> None:
            if failure and (log := home.log()):
                self.note("daemon.log ends:\n" + "\n".join(line[:300] for line in log.splitlines()[-5:]))

        self.push(show_log_on_failure)
        return home

    def publish(self, server: S) -> S:
        """Makes the server's `url` speak this run's version of HTTP."""
        self.enter_context(server)
        if self.version == HTTP2:
            server.url = self.enter_context(front(server.url, self.certificates)).https
        return server

    def serve(self, handler: Handler, host: str = "127.0.0.1") -> Server:
        return self.publish(Server(handler, host))

    def provider(self, host: str = "127.0.0.1") -> Provider:
        return self.publish(Provider(host))
