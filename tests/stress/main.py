"""Runs every `test_*` function of the chosen suites."""

import argparse
import random
import time
import traceback
from collections import Counter
from collections.abc import Callable

from harness import MissingError, find_binary
from harness.system import raise_descriptor_limit

from .context import Context
from .suites import SUITES
from .versions import HTTP1, HTTP2, versions_of


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Crashes, soaks and mistreats http-mcp, on loopback only.")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="few rounds, a fixed seed and no limits on speed")
    parser.add_argument("--seed", type=int, help="repeats a run's choices, though not its timing")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the tests whose name holds this")
    parser.add_argument("--http", choices=(HTTP1, HTTP2), help="only this version of HTTP (default: both)")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"no suite {', '.join(unknown)}")
    if args.seed is None:
        args.seed = 1 if args.quick else random.randrange(10**6)
    return args


def run_test(name: str, test: Callable[[Context], None], version: str, args: argparse.Namespace) -> str:
    context = Context(quick=args.quick, rng=random.Random(f"{args.seed} {name}"), version=version)
    started, outcome = time.monotonic(), "passed"
    try:
        with context:
            test(context)
    except MissingError as reason:
        outcome = "skipped"
        context.note(str(reason))
    except Exception:
        outcome = "FAILED"
        context.note(traceback.format_exc())
    print(f"{outcome:8}{name}, HTTP/{version} ({time.monotonic() - started:.1f} s)")
    for line in "\n".join(context.notes).splitlines():
        print(f"{'':10}{line}")
    print(end="", flush=True)
    return outcome


def main() -> int:
    args = parse_arguments()
    find_binary()
    raise_descriptor_limit()
    print(f"seed {args.seed}")
    outcomes = Counter(
        run_test(f"{suite}: {name.removeprefix('test_').replace('_', ' ')}", test, version, args)
        for suite in args.suites or SUITES
        for module in SUITES[suite]
        for name, test in vars(module).items()
        if name.startswith("test_") and args.only.replace(" ", "_") in name
        for version in versions_of(module, test)
        if args.http in (None, version)
    )
    if outcomes["skipped"]:
        print(f"{outcomes['skipped']} skipped")
    print(f"{outcomes['passed']} passed, {outcomes['FAILED']} failed")
    return 1 if outcomes["FAILED"] or not outcomes else 0
