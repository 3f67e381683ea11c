"""Timing that counts only verified work."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Measure = Callable[[], float]


@dataclass(frozen=True)
class Trial:
    """`run` is timed; `verify` raises, off the clock, unless its outcome is right."""

    run: Callable[[], Any]
    verify: Callable[[Any], None]

    def samples(self, seconds: float) -> list[float]:
        """The time of each run, for about this long and at least once."""
        times, outcomes = [], []
        deadline = time.perf_counter() + seconds
        while True:
            start = time.perf_counter()
            outcomes.append(self.run())
            end = time.perf_counter()
            times.append(end - start)
            if end >= deadline:
                break
        for outcome in outcomes:
            self.verify(outcome)
        return times

    def once(self) -> float:
        return self.samples(0)[0]

    def median(self, seconds: float = 0.03) -> Measure:
        return lambda: statistics.median(self.samples(seconds))

    def p99(self, seconds: float) -> float:
        return statistics.quantiles(self.samples(seconds), n=100, method="inclusive")[-1]


def interleave(measures: Sequence[Measure], rounds: int, *, warm_up: bool = True) -> list[float]:
    """Each measure's median. They take turns, in an order that rotates, so that drift falls on all alike."""
    for measure in measures if warm_up else ():
        measure()
    figures: list[list[float]] = [[] for _ in measures]
    for first in range(rounds):
        for turn in range(len(measures)):
            index = (first + turn) % len(measures)
            figures[index].append(measures[index]())
    return [statistics.median(each) for each in figures]


def expect(holds: object, what: object) -> None:
    if not holds:
        raise AssertionError(f"wrong result: {str(what)[:600]}")
