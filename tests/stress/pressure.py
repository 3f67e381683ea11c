"""Pushes against a limit, and sees where the daemon stops."""

import os
import select
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from harness import Agent, wait_until

T = TypeVar("T")


def in_parallel(agents: list[Agent], work: Callable[[int, Agent], T]) -> list[T]:
    """Each agent works in a thread of its own, and is told its number."""
    with ThreadPoolExecutor(len(agents)) as pool:
        return list(pool.map(work, range(len(agents)), agents))


def settled(count: Callable[[], int], at_least: int) -> int:
    """The count once it has stood still for half a second: a limit shows only as nothing more happening."""
    wait_until(lambda: count() >= at_least, f"a count of {at_least}")
    for _ in range(120):
        before = count()
        time.sleep(0.5)
        if count() == before:
            return before
    raise TimeoutError("the count kept rising")


def send_without_reading(agent: Agent, lines: list[bytes]) -> None:
    """Stops early once the shim has taken nothing for a second."""
    unsent = memoryview(b"\n".join([*lines, b""]))
    writable = select.poll()
    writable.register(agent.stdin, select.POLLOUT)
    while unsent and writable.poll(1000):
        unsent = unsent[os.write(agent.stdin.fileno(), unsent[:4096]) :]
