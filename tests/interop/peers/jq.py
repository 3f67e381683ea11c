"""The real jq, and the cases of its test suite."""

import itertools
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.system import DEADLINE
from interop.peers.tools import CONDA_BIN


@dataclass(frozen=True)
class Answer:
    """The outputs as JSON lines, or else the error's message."""

    text: str
    failed: bool

    def __str__(self) -> str:
        return ("error: " if self.failed else "") + self.text.strip().replace("\n", " ⏎ ")


@dataclass(frozen=True)
class Case:
    place: str
    program: str
    document: str
    expected: tuple[str, ...] = ()


def run(case: Case) -> Answer:
    done = subprocess.run(
        [CONDA_BIN / "jq", "--compact-output", "--", case.program], env={"TZ": "UTC", "LC_ALL": "C"},
        input=case.document.encode(), capture_output=True, timeout=DEADLINE, check=False,
    )  # fmt: skip
    failed = done.returncode != 0
    return Answer((done.stderr if failed else done.stdout).decode(errors="replace"), failed)


def cases_in(file: Path) -> Iterator[Case]:
    """A case is a run of lines: the program, its input and its outputs; or `%%FAIL`, the program and a message."""
    lines = enumerate(file.read_text(encoding="utf-8").split("\n"), 1)
    for is_gap, group in itertools.groupby(lines, lambda line: line[1].lstrip(" \t")[:1] in ("", "#")):
        if not is_gap:
            numbers, (first, second, *rest) = zip(*group, strict=True)
            place = f"{file.name}:{numbers[0]}"
            yield Case(place, second, "null") if first.startswith("%%FAIL") else Case(place, first, second, tuple(rest))
