"""The rows of the benchmark's table."""

import operator
from dataclasses import dataclass
from typing import Literal

HEADER = "| Lane | Figure | Yardstick | Ratio | Target | Met |\n|---|--:|---|--:|--:|---|"
COMPARISONS = {"<": operator.lt, "≤": operator.le, "≥": operator.ge}

Target = tuple[Literal["<", "≤", "≥"], float]


def quantity(value: float, unit: str) -> str:
    if unit == "s" and abs(value) < 1:
        value, unit = (value * 1e6, "µs") if abs(value) < 1e-3 else (value * 1e3, "ms")
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


@dataclass(frozen=True)
class Row:
    """The target bounds the figure divided by the yardstick or, with no yardstick, the figure itself."""

    name: str
    figure: float
    yardstick: tuple[str, float] | None = None
    target: Target | None = None
    unit: str = "s"

    @property
    def judged(self) -> float:
        return self.figure / self.yardstick[1] if self.yardstick else self.figure

    @property
    def missed(self) -> bool:
        return self.target is not None and not COMPARISONS[self.target[0]](self.judged, self.target[1])

    def __str__(self) -> str:
        yardstick = ratio = target = met = ""
        if self.yardstick:
            yardstick, ratio = f"{self.yardstick[0]}: {quantity(self.yardstick[1], self.unit)}", f"{self.judged:.2f}"
        if self.target:
            sign, bound = self.target
            target = f"{sign} {bound:g}" if self.yardstick else f"{sign} {quantity(bound, self.unit)}"
            met = "**no**" if self.missed else "yes"
        return f"| {self.name} | {quantity(self.figure, self.unit)} | {yardstick} | {ratio} | {target} | {met} |"
