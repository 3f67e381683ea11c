"""Mixed calls from shims that come and go: nothing may keep growing."""

import json
import random
import time
from collections.abc import Callable

from harness import Agent, Home, Json, Nginx, Result, wait_until
from harness.endpoints import BEARER, ENDPOINTS

from .. import database
from ..context import Context
from ..versions import HTTP2

SHIMS, IN_FLIGHT, SAMPLES = 20, 5, 20
DOCUMENT = json.dumps([{"id": n, "title": f"item {n}"} for n in range(30)])

# The last quarter's highest reading may pass the third's by a twentieth plus this.
# A pool may open a connection for each call in flight, at whatever moment they first coincide.
SLACK = {"memory in MiB": 16, "descriptors": SHIMS * IN_FLIGHT, "tasks": SHIMS * IN_FLIGHT, "database in MiB": 4}
# In the long run, the last quarter's memory may pass the second's by only this factor.
FLAT = 1.02

Call = tuple[Json, Callable[[Result], object]]


class Mix:
    """Draws calls with their checks.

    The weights and the range of names fill every bounded store, the 65,536 spent refresh tokens included,
    within the first half of a million calls. Whatever grows after that has no bound.
    """

    def __init__(self, site: Nginx, version: str, rng: random.Random, kept_bytes: int) -> None:
        self.rng = rng
        # Most calls use the version under test, and a tenth the other.
        self.origin, self.other = (site.https, site.http) if version == HTTP2 else (site.http, site.https)
        (site.root / "items.json").write_text(DOCUMENT)
        (site.root / "long.txt").write_text("x" * kept_bytes)

    def draw(self, session: str) -> Call:
        origin, name = self.origin, f"name-{self.rng.randrange(2000)}"
        url = f"{origin}/items.json"
        oauth = {"token_url": f"{origin}/token", "client_id": "soak", "client_secret": "soak-secret"}
        download = {"action": "download", "url": url, "output_path": session, "overwrite": True}
        retry = {"max": 100, "backoff_ms": 0}

        def whole(result: Result) -> bool:
            return bool(result.ok()["body"] == DOCUMENT)

        def has(field: str) -> Callable[[Result], object]:
            return lambda result: result.ok()[field]

        choices: list[tuple[float, Json, Callable[[Result], object]]] = [
            (25, {"url": url, "query": {"n": name}}, whole),
            (10, {"url": f"{self.other}/items.json"}, whole),
            (10, {"url": f"{origin}/member/items.json", "session": session}, whole),
            (3, {"url": f"{origin}/login/items.json", "session": session}, whole),
            (8, {"url": "/items.json", "profile": "api"}, whole),
            (4, {"url": f"{origin}/moved/items.json"}, whole),
            (1, {"url": f"{origin}/flaky/items.json", "retry": retry}, whole),
            (4, {"url": f"{origin}/{name}"}, lambda result: result["status"] == 404),
            (4, {"url": url, name: 1}, lambda result: result.kind == "invalid_argument"),
            (3, {"url": url, "jq": "length"}, lambda result: result.ok()["body"].strip() == "30"),
            (2, {"url": f"{origin}/long.txt", "max_chars": 10}, has("response_id")),
            (4, {"action": "oauth2_client_credentials", **oauth}, has("access_token")),
            (1, {"action": "oauth2_client_credentials", "scope": name, **oauth}, has("access_token")),
            (16, {"action": "oauth2_refresh", "refresh_token": name, "use_cache": False, **oauth}, has("access_token")),
            (2, {"action": "as_curl", "url": url}, has("command")),
            (0.5, download, lambda result: result.ok()["bytes"] == len(DOCUMENT)),
            (1, {"url": url, "background": True}, has("job_id")),
        ]
        _, arguments, check = self.rng.choices(choices, [weight for weight, _, _ in choices])[0]
        return arguments, check


def arrive(home: Home, origin: str) -> tuple[Agent, str]:
    """A new shim with a new session, which it never closes."""
    agent = home.agent()
    session = agent.call(action="session_create").ok()["id"]
    agent.call(url=f"{origin}/login/items.json", session=session).ok()
    return agent, session


def read_gauges(home: Home) -> dict[str, float]:
    status, daemon = home.status(), home.daemon()
    assert status
    memory = sum(process.rss_mib() for process in (daemon, *daemon.children()))
    return dict(zip(SLACK, (memory, daemon.descriptors(), status["tasks"], database.size_mib(home)), strict=True))


def test_resources_level_off(context: Context) -> None:
    site, rng = context.enter_context(Nginx(ENDPOINTS)), context.rng
    # The long run fills the 256 MiB of kept responses within its first quarter; the quick one barely uses them.
    calls, kept_bytes = (8000, 1000) if context.quick else (1_000_000, 128 << 10)
    mix = Mix(site, context.version, rng, kept_bytes)
    home = context.home(f'[profile.api]\nbase_url = "{mix.origin}/api"\nbearer = "{BEARER}"\n', site.env)
    shims = [arrive(home, mix.origin) for _ in range(SHIMS)]
    daemon, started = home.daemon(), time.monotonic()
    waves = calls // (SHIMS * IN_FLIGHT)
    samples = []

    for wave in range(1, waves + 1):
        drawn = [(agent, *mix.draw(session)) for agent, session in shims for _ in range(IN_FLIGHT)]
        started_calls = [(agent, agent.start(arguments), arguments, check) for agent, arguments, check in drawn]
        for agent, request_id, arguments, check in started_calls:
            result = agent.wait(request_id)
            assert check(result), f"{arguments} gave {result}"

        # The oldest shim leaves with a call in flight: cancelled, killed or politely.
        agent, _ = shims.pop(0)
        last_call = agent.start({"url": f"{mix.origin}/long.txt"})
        if rng.random() < 0.5:
            agent.cancel(last_call)
        rng.choice((Agent.kill, Agent.close))(agent)
        shims.append(arrive(home, mix.origin))
        if wave % (waves // SAMPLES) == 0:
            samples.append(read_gauges(home))

    context.note(f"{calls:,} calls from {SHIMS + waves:,} shims in {time.monotonic() - started:.0f} s")
    growing = []
    for gauge, slack in SLACK.items():
        quarters = [max(each[gauge] for each in samples[n : n + SAMPLES // 4]) for n in range(0, SAMPLES, SAMPLES // 4)]
        context.note(f"{gauge}, highest in each quarter: " + ", ".join(f"{value:.4g}" for value in quarters))
        must_be_flat = gauge == "memory in MiB" and not context.quick
        if quarters[3] > (quarters[1] * FLAT if must_be_flat else quarters[2] * 1.05 + slack):
            growing.append(gauge)
    assert not growing, f"still growing: {growing}"
    assert daemon.alive(), "the daemon was replaced"

    for agent, _ in shims:
        agent.close()
    # `status` may count itself.
    wait_until(lambda: (now := home.status()) and now["clients"] <= 1 and not now["calls"], "every client to be gone")
    database.assert_intact(home)
