"""The benchmark's command line."""

import argparse
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
UNITS = {"G": GIB, "M": MIB, "K": KIB}
SIZES = {
    "small": ("1K", "a small body"),
    "large": ("1M", "a large body"),
    "huge": ("50M", "the largest JSON that is filtered"),
    "usual": ("256K", "the document that the scaling lane multiplies by ten"),
    "transfer": ("1G", "a download or upload"),
}


@dataclass(frozen=True)
class Options:
    lanes: list[str]
    peer: list[str] | None
    pdf: list[Path]
    matrix: bool
    ignore_targets: bool
    rounds: int
    idle_seconds: float
    small: int
    large: int
    huge: int
    usual: int
    transfer: int


def byte_count(text: str) -> int:
    unit = UNITS.get(text[-1:].upper())
    return int(float(text[:-1]) * unit) if unit else int(text)


def size_label(size: int) -> str:
    return next((f"{size / unit:.3g} {name}iB" for name, unit in UNITS.items() if size >= unit), f"{size} B")


def parse_options(lanes: Mapping[str, str]) -> Options:
    parser = argparse.ArgumentParser(
        description="Times http-mcp against servers on loopback and prints a Markdown table.\n"
        "Contestants take turns, so trust a run's ratios more than its figures. Exits 1 on a missed target.",
        epilog="lanes:\n" + "\n".join(f"  {name:12}{summary}" for name, summary in lanes.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("lanes", nargs="*", metavar="LANE", help="default: all")
    parser.add_argument(
        "--peer", type=shlex.split, metavar="COMMAND", help="a stdio server with a like `http` tool, to compare starts"
    )
    parser.add_argument("--pdf", type=Path, nargs="+", default=[], metavar="FILE", help="real PDFs for the pdf lane")
    parser.add_argument(
        "--matrix", action="store_true", help="print the features as one table by size and interface, not a row each"
    )
    parser.add_argument("--ignore-targets", action="store_true", help="exit 1 only if a lane does not finish")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each contestant (5)")
    parser.add_argument("--idle-seconds", type=float, default=15, help="how long an idle daemon is watched (15)")
    for name, (default, meaning) in SIZES.items():
        parser.add_argument(
            f"--{name}", type=byte_count, default=default, metavar="BYTES", help=f"{meaning} ({default})"
        )
    args = parser.parse_args()
    if unknown := set(args.lanes) - set(lanes):
        parser.error(f"no lane {', '.join(unknown)}; choose from {', '.join(lanes)}")
    if missing := [str(file) for file in args.pdf if not file.is_file()]:
        parser.error(f"--pdf: no file {', '.join(missing)}")
    return Options(**{**vars(args), "lanes": args.lanes or list(lanes)})
