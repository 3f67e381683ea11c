"""What each test is given."""

import random
from collections.abc import Mapping
from contextlib import ExitStack

from harness import Home

from .provider import Provider
from .server import Handler, Server


class Context(ExitStack):
    """Closes whatever a test has entered into it, and collects the figures to print."""

    def __init__(self, *, quick: bool, rng: random.Random) -> None:
        super().__init__()
        self.quick, self.rng = quick, rng
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        self.notes.append(text)

    def home(self, config: str = "", env: Mapping[str, str] | None = None) -> Home:
        home = self.enter_context(Home(config, env))

        def show_log_on_failure(failure: type[BaseException] | None, *_: object) -> None:
            if failure and (log := home.log()):
                self.note("daemon.log ends:\n" + "\n".join(line[:300] for line in log.splitlines()[-5:]))

        self.push(show_log_on_failure)
        return home

    def serve(self, handler: Handler, host: str = "127.0.0.1") -> Server:
        return self.enter_context(Server(handler, host))

    def provider(self, host: str = "127.0.0.1") -> Provider:
        return self.enter_context(Provider(host))
