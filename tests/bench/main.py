"""Runs the chosen lanes and prints the table."""

import sys
import time
import traceback

from harness import MissingError, find_binary
from harness.system import raise_descriptor_limit

from .lanes import LANES
from .options import parse_options
from .origin import Site
from .stage import Stage
from .table import HEADER, Row, matrix


def main() -> int:
    options = parse_options({name: lane.__doc__ or "" for name, lane in LANES.items()})
    find_binary()
    raise_descriptor_limit()
    started = time.monotonic()
    rows: list[Row] = []
    unfinished, durations, header = [], [], HEADER + "\n"
    with Site() as site:
        for name in options.lanes:
            lane_started = time.monotonic()
            try:
                with Stage(options, site) as stage:
                    for row in LANES[name](stage):
                        rows.append(row)
                        if not (options.matrix and row.cell):
                            print(f"{header}{row}", flush=True)
                            header = ""
            except Exception as error:
                unfinished.append(name)
                print(
                    f"{name}: {error if isinstance(error, MissingError) else traceback.format_exc()}", file=sys.stderr
                )
            durations.append(f"{name} {time.monotonic() - lane_started:.0f}")
    if options.matrix and any(row.cell for row in rows):
        print(f"\n{matrix(rows)}")
    targets, missed = sum(row.target is not None for row in rows), sum(row.missed for row in rows)
    print(f"\n{targets - missed} of {targets} targets met, in {time.monotonic() - started:.0f} s.")
    print(f"Seconds by lane: {', '.join(durations)}.")
    if unfinished:
        print(f"Lanes that did not finish: {', '.join(unfinished)}.")
    return 1 if unfinished or (missed and not options.ignore_targets) else 0
