"""What Linux reports about a process."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .system import wait_until

GONE = (FileNotFoundError, ProcessLookupError)


@dataclass(frozen=True)
class Process:
    pid: int

    @property
    def folder(self) -> Path:
        return Path(f"/proc/{self.pid}")

    def alive(self) -> bool:
        # The main thread turns zombie first; files and locks go only with the last thread.
        try:
            return "State:\tZ" not in (self.folder / "status").read_text() or self.threads() > 1
        except GONE:
            return False

    def wait_for_exit(self) -> None:
        wait_until(lambda: not self.alive(), f"process {self.pid} to exit")

    def rss_mib(self) -> float:
        return self._field("status", "VmRSS") / 1024

    def peak_mib(self) -> float:
        """The highest resident size so far, which sampling could miss."""
        return self._field("status", "VmHWM") / 1024

    def pss_mib(self) -> float:
        """Resident size with shared pages split among their users, so that processes can be summed."""
        return self._field("smaps_rollup", "Pss") / 1024

    def cpu_seconds(self) -> float:
        user, system = self._stat()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def family_cpu_seconds(self) -> float:
        """With that of its children, running or ended."""
        while True:
            reaped = self._stat()[13:15]
            with suppress(*GONE):
                total = self.cpu_seconds() + sum(child.cpu_seconds() for child in self.children(zombies=True))
                # A child that was reaped meanwhile would be missed.
                if self._stat()[13:15] == reaped:
                    return total + sum(map(int, reaped)) / os.sysconf("SC_CLK_TCK")

    def bytes_read(self) -> int:
        """By `read` and its kin, whether from the disk or the page cache."""
        return self._field("io", "rchar")

    def confine(self, cores: int) -> None:
        """Keeps every thread, and so each later child, on so many cores."""
        allowed = sorted(os.sched_getaffinity(self.pid))[:cores]
        for task in (self.folder / "task").iterdir():
            with suppress(*GONE):
                os.sched_setaffinity(int(task.name), allowed)

    def threads(self) -> int:
        return self._field("status", "Threads")

    def descriptors(self) -> int:
        return len(list((self.folder / "fd").iterdir()))

    def wakeups(self) -> dict[str, int]:
        """How often each thread has gone to sleep."""
        counts = {}
        for task in (self.folder / "task").iterdir():
            with suppress(*GONE):
                counts[task.name] = self._field(f"task/{task.name}/status", "voluntary_ctxt_switches")
        return counts

    def children(self, *, zombies: bool = False) -> list["Process"]:
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            other = Process(int(folder.name))
            with suppress(*GONE):
                state, parent = other._stat()[:2]
                if int(parent) == self.pid and (zombies or state != b"Z"):
                    found.append(other)
        return found

    def _stat(self) -> list[bytes]:
        """The fields after the command's name, which may itself hold spaces."""
        return (self.folder / "stat").read_bytes().rpartition(b")")[2].split()

    def _field(self, file: str, name: str) -> int:
        for line in (self.folder / file).read_text().splitlines():
            if line.startswith(name + ":"):
                return int(line.split()[1])
        raise ProcessLookupError(f"process {self.pid} has exited")
