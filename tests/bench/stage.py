"""What every lane starts from: the origin, and a fresh daemon with a client on each interface."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from harness import Home, require
from harness.endpoints import BEARER

from .interfaces import Cli, Http, Interface, Stdio, has_body, run_command
from .options import Options
from .origin import Site
from .timing import Measure, Trial, interleave

CONFIG = """
[defaults]
allow_private = true
allow_insecure_oauth = true
download_root = "{home.work}"
upload_root = "{home.work}"
download_max = 1099511627776
max_body = 67108864
ssl_cert_file = "{site.certificates.bundle}"
{defaults}

[web]
listen = "127.0.0.1:0"
rate = "1000000/s"
"""
PROFILES = """
[profile.static]
base_url = "{site.http}/api"
bearer = "{bearer}"

[profile.oauth]
base_url = "{site.http}/api"
oauth2 = {{ flow = "client_credentials", token_url = "{site.http}/token", client_id = "a", client_secret = "{bearer}" }}
"""
USUAL_PROFILES = ("static", "oauth")
SLOW_ROUND_SECONDS = 0.25


class Stage(ExitStack):
    """Closes, on exit, whatever a lane has entered into it."""

    def __init__(self, options: Options, site: Site) -> None:
        super().__init__()
        self.options, self.site = options, site
        self.slow_rounds = options.rounds // 2 + 1

    def home(self, more_config: str = "", *, defaults: str = "", usual_profiles: bool = True) -> Home:
        home = self.enter_context(Home())
        config = CONFIG + PROFILES if usual_profiles else CONFIG
        home.write_config(config.format(home=home, site=self.site, bearer=BEARER, defaults=defaults) + more_config)
        return home

    def key(self, home: Home, scopes: str) -> str:
        return home.output("key", "create", scopes.replace(":", "-").replace(",", "-"), "--allow", scopes).strip()

    def http(self, home: Home, *, stateless: bool = False, profiles: Sequence[str] = USUAL_PROFILES) -> Http:
        scopes = "mcp" if stateless else ",".join(["mcp", *(f"relay:{name}" for name in profiles)])
        http = Http(home.web(), self.key(home, scopes), stateless=stateless)
        self.callback(http.connection.close)
        return http

    def interfaces(self, home: Home, profiles: Sequence[str] = USUAL_PROFILES) -> tuple[Stdio, Http, Cli]:
        """The key of /mcp may use `profiles`."""
        return Stdio(home.agent()), self.http(home, profiles=profiles), Cli(home)

    def plain_get(self, interface: Interface, size: int) -> Trial:
        document = self.site.json(size)
        return interface.trial({"action": "get", "url": self.site.http + document.path}, has_body(document.text))

    def curl(self, *args: str) -> bytes:
        return run_command([self.curl_path, "-sSf", *args], self.site.env)

    @cached_property
    def curl_path(self) -> Path:
        return require("curl")

    def compare(self, measures: Sequence[Measure], *, brisk: bool = False) -> list[float]:
        """`brisk` is for figures with no target, which must be times: slow ones get fewer rounds."""
        warm_up = sum(measure() for measure in measures)
        rounds = self.slow_rounds if brisk and warm_up > SLOW_ROUND_SECONDS else self.options.rounds
        return interleave(measures, rounds, warm_up=False)

    def compare_slow(self, measures: Sequence[Measure]) -> list[float]:
        """For measures of a second or more, which need no warm-up and fewer rounds."""
        return interleave(measures, self.slow_rounds, warm_up=False)
