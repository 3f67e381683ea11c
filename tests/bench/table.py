"""The rows of the benchmark's table, and the matrix of features."""

import itertools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .options import size_label

HEADER = "| Lane | Figure | Yardstick | Ratio | Target | Met |\n|---|--:|---|--:|--:|---|"
COMPARISONS = {"<": operator.lt, "≤": operator.le, "≥": operator.ge}

Target = tuple[Literal["<", "≤", "≥"], float]


def quantity(value: float, unit: str) -> str:
    if unit == "s" and abs(value) < 1:
        value, unit = (value * 1e6, "µs") if abs(value) < 1e-3 else (value * 1e3, "ms")
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


class Cell(NamedTuple):
    """A figure's place in the matrix."""

    feature: str
    size: int
    interface: str


@dataclass(frozen=True)
class Row:
    """The target bounds the figure divided by the yardstick or, with no yardstick, the figure itself."""

    name: str
    figure: float
    yardstick: tuple[str, float] | None = None
    target: Target | None = None
    unit: str = "s"
    cell: Cell | None = None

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


def matrix(rows: Sequence[Row]) -> str:
    """A line for each feature and a column for each size and interface, from the rows that have a cell."""
    figures = {row.cell: quantity(row.figure, row.unit) for row in rows if row.cell}
    sizes = sorted({cell.size for cell in figures})
    interfaces = list(dict.fromkeys(cell.interface for cell in figures))
    columns = list(itertools.product(sizes, interfaces))
    titles = [f"{size_label(size)}: {name}" if name == interfaces[0] else name for size, name in columns]
    lines = [f"| Feature | {' | '.join(titles)} |", "|---|" + "--:|" * len(columns)]
    for feature in dict.fromkeys(cell.feature for cell in figures):
        cells = (figures.get(Cell(feature, *column), "\N{EN DASH}") for column in columns)
        lines.append(f"| {feature} | {' | '.join(cells)} |")
    return "\n".join(lines)
