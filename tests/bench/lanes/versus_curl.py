"""Jobs that a person would otherwise give to curl or jq."""

from collections.abc import Callable, Iterator
from functools import partial

from harness import require

from ..catalogue import JQ, has_lines, jq_answer
from ..interfaces import Cli, run_command
from ..options import size_label
from ..stage import Stage
from ..table import Row, Target
from ..timing import Trial, expect


def printing(text: str, run: Callable[[], bytes]) -> Trial:
    return Trial(run, lambda output: expect(output.decode().strip() == text, output))


def cli(stage: Stage) -> Iterator[Row]:
    """`http-mcp get` of an HTTPS page beside curl, with the daemon running."""
    ours = Cli(stage.home())
    for size in (stage.options.small, stage.options.large):
        document = stage.site.json(size)
        url = stage.site.https + document.path
        curl = partial(stage.curl, "--cacert", str(stage.site.certificates.bundle), url)
        trials = [printing(document.text, run) for run in (ours.command("get", url), curl)]
        figure, theirs = stage.compare([trial.median(0.1) for trial in trials])
        target: Target | None = ("<", 1) if size == stage.options.small else None
        yield Row(f"`http-mcp get`, HTTPS, {size_label(size)}", figure, ("curl", theirs), target)


def jq(stage: Stage) -> Iterator[Row]:
    """A jq program over large and huge JSON, beside the jq on PATH reading the same file."""
    stdio, http, command_line = stage.interfaces(stage.home())
    program = require("jq")
    version = run_command([program, "--version"], {}).decode().strip().replace("-", " ", 1)

    for size, compare in ((stage.options.large, stage.compare), (stage.options.huge, stage.compare_slow)):
        document = stage.site.json(size)
        url, answer = stage.site.http + document.path, jq_answer(document.items)
        trials = [
            printing(answer, partial(run_command, [program, "-c", JQ, stage.site.file(document.path)], {})),
            *(interface.trial({"url": url, "jq": JQ}, has_lines(answer)) for interface in (stdio, http)),
            printing(answer, command_line.command("get", url, "--jq", JQ)),
        ]
        theirs, *figures = compare([trial.median(0.1) for trial in trials])
        for interface, figure in zip((stdio, http, command_line), figures, strict=True):
            yield Row(f"jq over {size_label(size)}, {interface.name}", figure, (version, theirs), ("≤", 0.5))
