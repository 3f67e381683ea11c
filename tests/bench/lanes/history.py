"""`http-mcp history`, which no tool offers."""

import json
from collections.abc import Iterator

from ..interfaces import Cli
from ..stage import Stage
from ..table import Row
from ..timing import Trial, expect

FEW, FULL, BATCH = 100, 10_000, 20
FAILING_EVERY = 50


def listing(cli: Cli, expected: range, *args: str) -> Trial:
    def verify(output: bytes) -> None:
        found = sorted(int(row["url"].split("/")[-2]) for row in json.loads(output))
        expect(found == list(expected), output)

    return Trial(cli.command("history", *args, "--json"), verify)


def history(stage: Stage) -> Iterator[Row]:
    """Searches of a short history and a full one, on the command line."""
    site, home = stage.site, stage.home()
    agent, cli = home.agent(), Cli(home)
    for made, count in ((0, FEW), (FEW, FULL)):
        for first in range(made, count, BATCH):
            numbers = range(first, first + BATCH)
            calls = [
                agent.start({"url": f"{site.http}/record/{n}/{'ok' if n % FAILING_EVERY else 'no'}"}) for n in numbers
            ]
            for call in calls:
                agent.wait(call)
        searches = {
            "one call": listing(cli, range(7, 8), "/RECORD/7/", "get"),
            "the failed": listing(cli, range(0, count, FAILING_EVERY), "record", "--failed", "--since", "1h"),
            "every call": listing(cli, range(count), "record"),
        }
        status = Trial(cli.command("status", "--json"), lambda output: expect("pid" in json.loads(output), output))
        floor, *figures = stage.compare([trial.median() for trial in (status, *searches.values())], brisk=True)
        for name, figure in zip(searches, figures, strict=True):
            yield Row(f"history of {count:,}, finding {name}, CLI", figure, ("`status`", floor))
