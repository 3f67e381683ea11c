"""The conditions under which every bad server and bad caller is tried."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from harness import Agent, Home, Process
from harness.process import GONE

from .bystander import Bystander
from .context import Context
from .provider import Provider

BYSTANDER_SECONDS = 0.5


@dataclass(frozen=True)
class Siege:
    home: Home
    agent: Agent
    provider: Provider


def kill_past(daemon: Process, mib: int, over: threading.Event, context: Context) -> None:
    """A daemon with no bound on its memory must fail its test, not exhaust the machine."""
    with suppress(*GONE):
        while not over.wait(0.1):
            if daemon.rss_mib() > mib:
                context.note(f"the test killed the daemon, which had grown past {mib} MiB")
                os.kill(daemon.pid, signal.SIGKILL)
                return


@contextmanager
def siege(context: Context, *, mib: int = 128, seconds: float = 10, config: str = "") -> Iterator[Siege]:
    """A fresh daemon that must stay under `mib`, serve a bystander throughout, and outlive the block.

    Outside --quick the block must also end within `seconds`, and no call of the bystander's take half a second.
    """
    home, provider = context.home(config), context.provider()
    agent, bystander = home.agent(), Bystander(home.agent(), provider)
    daemon, over = home.daemon(), threading.Event()

    def carry_on() -> None:
        last = False
        while not last:
            last = over.wait(0.02)
            bystander.visit()

    with ThreadPoolExecutor() as pool:
        helpers = [pool.submit(carry_on), pool.submit(kill_past, daemon, mib + 1024, over, context)]
        started = time.monotonic()
        try:
            yield Siege(home, agent, provider)
        finally:
            over.set()
        elapsed = time.monotonic() - started
        for helper in helpers:
            helper.result()

    assert daemon.alive(), "the daemon died"
    provider.assert_serves(home.agent())
    peak = daemon.peak_mib()
    waits = ", ".join(f"{kind} {wait * 1000:.0f} ms" for kind, wait in bystander.slowest.items())
    context.note(f"peak {peak:.0f} MiB; the bystander's slowest {waits}")
    assert peak <= mib, f"the daemon grew past {mib} MiB"
    if not context.quick:
        assert elapsed <= seconds, f"took {elapsed:.1f} s, over {seconds} s"
        assert max(bystander.slowest.values()) < BYSTANDER_SECONDS, "the bystander was held up"
