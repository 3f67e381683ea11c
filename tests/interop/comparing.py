"""What the comparisons of filters with their references share."""

import os
import random
from collections.abc import Callable, Sequence
from typing import TypeVar

import pytest

T = TypeVar("T")
Record = Callable[[str, object], None]

SEED = int(os.environ.get("INTEROP_SEED", "0"))
SCALE = float(os.environ.get("INTEROP_SCALE", "1"))
SHOWN = int(os.environ.get("INTEROP_SHOWN", "40"))


def scaled(count: int) -> int:
    return max(1, round(count * SCALE))


def sample(items: Sequence[T], count: int) -> list[T]:
    """A seeded choice, which a greater scale only adds to."""
    shuffled = list(items)
    random.Random(SEED).shuffle(shuffled)
    return shuffled[: scaled(count)]


def clip(value: object, most: int = 300) -> str:
    text = str(value)
    return text if len(text) <= most else text[:most] + "…"


def difference(case: str, ours: object, reference: object) -> str:
    return f"{case}\n    ours:      {clip(ours)}\n    reference: {clip(reference)}"


def listing(heading: str, cases: Sequence[str]) -> str:
    more = [f"… and {len(cases) - SHOWN} more; raise INTEROP_SHOWN"] if len(cases) > SHOWN else []
    return "\n".join([f"{heading}: {len(cases)}", *cases[:SHOWN], *more])


def assert_none(heading: str, cases: Sequence[str]) -> None:
    if cases:
        pytest.fail(listing(heading, cases), pytrace=False)
