"""Documents that a person would otherwise pipe from curl into another program."""

import csv
import io
import sys
from collections.abc import Iterator
from functools import partial

from harness import require

from .. import documents
from ..catalogue import has_lines, jq_answer, reaches_the_end
from ..documents import LAST
from ..jobs import TABLE_JQ
from ..options import size_label
from ..stage import Stage
from ..table import Row
from ..timing import Trial, expect
from .versus_curl import printing

SUM = "import csv, sys; print(sum(int(r['id']) for r in csv.DictReader(sys.stdin) if float(r['price']) > 500))"


def sum_in_memory(text: str) -> bytes:
    return b"%d" % sum(int(row["id"]) for row in csv.DictReader(io.StringIO(text)) if float(row["price"]) > 500)


def csv_sum(stage: Stage) -> Iterator[Row]:
    """A sum over a CSV, beside Python's csv module."""
    site, interfaces = stage.site, stage.interfaces(stage.home())
    for size in (stage.options.small, stage.options.large):
        items, name = site.json(size).items, f"CSV of {size_label(size)}"
        text, answer = documents.table(items), jq_answer(items)
        url = site.http + site.publish(f"{size}.csv", text.encode())
        trials = [
            printing(answer, partial(stage.curl_into, url, sys.executable, "-S", "-X", "utf8", "-c", SUM)),
            printing(answer, partial(sum_in_memory, text)),
            *(each.trial({"url": url, "parse": "csv", "jq": TABLE_JQ}, has_lines(answer)) for each in interfaces),
        ]
        piped, in_memory, *figures = stage.compare([trial.median(0.1) for trial in trials])
        for interface, figure in zip(interfaces, figures, strict=True):
            yield Row(f"{name}, {interface.name}", figure, ("curl into Python", piped), ("≤", 1))
        yield Row(f"{name}, stdio", figures[0], ("Python's csv alone, in memory", in_memory))


def pdf(stage: Stage) -> Iterator[Row]:
    """The text of a PDF, beside curl piped into pdftotext."""
    site, interfaces = stage.site, stage.interfaces(stage.home())
    program = require("pdftotext", "poppler-utils")
    for size in (stage.options.small, stage.options.large):
        url = site.http + site.publish(f"{size}.pdf", documents.pdf(size))
        trials = [
            Trial(partial(stage.curl_into, url, program, "-", "-"), lambda text: expect(LAST.encode() in text, text)),
            *(
                each.trial({"url": url, "format": "markdown"}, lambda r: reaches_the_end(r) and "Tj" not in r["body"])
                for each in interfaces
            ),
        ]
        theirs, *figures = stage.compare([trial.median(0.1) for trial in trials])
        for interface, figure in zip(interfaces, figures, strict=True):
            yield Row(f"PDF of {size_label(size)}, {interface.name}", figure, ("curl into pdftotext", theirs), ("≤", 1))
