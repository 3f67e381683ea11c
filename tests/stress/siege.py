"""The conditions under which every bad server and bad caller is tried."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from harness import Agent, Home

from .context import Context
from .provider import Provider

BYSTANDER_SECONDS = 1


@dataclass(frozen=True)
class Siege:
    home: Home
    agent: Agent
    provider: Provider


@contextmanager
def siege(context: Context, *, mib: int = 128, seconds: float = 10, config: str = "") -> Iterator[Siege]:
    """A fresh daemon that must stay under `mib`, serve a bystander throughout, and outlive the block.

    Outside --quick the block must also end within `seconds`, and the bystander never wait a second.
    """
    home, provider = context.home(config), context.provider()
    agent, bystander = home.agent(), home.agent()
    session = provider.log_in(bystander)
    daemon, over = home.daemon(), threading.Event()

    def carry_on() -> float:
        slowest, last = 0.0, False
        while not last:
            last = over.wait(0.02)
            asked = time.monotonic()
            provider.assert_logged_in(bystander, session)
            slowest = max(slowest, time.monotonic() - asked)
        return slowest

    with ThreadPoolExecutor() as pool:
        carrying_on, started = pool.submit(carry_on), time.monotonic()
        try:
            yield Siege(home, agent, provider)
        finally:
            over.set()
        elapsed, slowest = time.monotonic() - started, carrying_on.result()

    assert daemon.alive(), "the daemon died"
    provider.assert_serves(home.agent())
    peak = daemon.peak_mib()
    context.note(f"peak {peak:.0f} MiB; the bystander waited at most {slowest * 1000:.0f} ms")
    assert peak <= mib, f"the daemon grew past {mib} MiB"
    if not context.quick:
        assert elapsed <= seconds, f"took {elapsed:.1f} s, over {seconds} s"
        assert slowest <= BYSTANDER_SECONDS, "the bystander was held up"
