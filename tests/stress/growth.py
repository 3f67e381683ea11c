"""Runs a job at its usual size and at ten times that, and compares what the two cost."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .context import Context
from .siege import Siege, siege

# Linear growth gives 10 and quadratic 100.
MOST_GROWTH = 20
# The usual size counts as costing at least this, since less is lost in clock ticks and the allocator's slack.
LEAST_SECONDS, LEAST_MIB = 0.05, 4


@dataclass
class Round:
    context: Context
    size: int
    cpu_seconds: float = 0
    grown_mib: float = 0

    @contextmanager
    def siege(self, *, mib: int = 128, config: str = "") -> Iterator[Siege]:
        """Processor time is the daemon's and its workers', from its start, so reading `config` counts."""
        with siege(self.context, mib=mib, seconds=60, config=config) as s:
            daemon = s.home.daemon()
            before = daemon.rss_mib()
            yield s
            self.cpu_seconds, self.grown_mib = daemon.family_cpu_seconds(), daemon.peak_mib() - before
            self.context.note(f"size {self.size:,}: {self.cpu_seconds:.2f} s of processor, {self.grown_mib:+.0f} MiB")


def tenfold(context: Context, *, usual: int, quick: int) -> Iterator[Round]:
    """Each round must enter its `siege` once. --quick has one round, and compares nothing."""
    if context.quick:
        yield Round(context, quick)
        return
    small, large = Round(context, usual), Round(context, 10 * usual)
    yield small
    yield large
    assert large.cpu_seconds <= MOST_GROWTH * max(small.cpu_seconds, LEAST_SECONDS), "processor time outgrew the job"
    assert large.grown_mib <= MOST_GROWTH * max(small.grown_mib, LEAST_MIB), "memory outgrew the job"
