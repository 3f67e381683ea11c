"""Documents that a person would otherwise give to another program, which reads a file while we fetch a URL."""

import csv
import io
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import Result, require

from .. import documents
from ..catalogue import has_lines, jq_answer, reaches_the_end
from ..documents import LAST
from ..interfaces import Interface, run_command
from ..jobs import TABLE_JQ
from ..options import size_label
from ..stage import Stage
from ..table import Row, Target
from ..timing import Trial, expect
from .versus_curl import printing

SUM = """
import csv, sys
with open(sys.argv[1], newline="", encoding="utf-8") as file:
    print(sum(int(row["id"]) for row in csv.DictReader(file) if float(row["price"]) > 500))
"""
LENGTH_TOLERANCE = 0.1


def sum_in_memory(text: str) -> bytes:
    return b"%d" % sum(int(row["id"]) for row in csv.DictReader(io.StringIO(text)) if float(row["price"]) > 500)


def csv_sum(stage: Stage) -> Iterator[Row]:
    """A sum over a CSV, beside a Python process that reads the same file with `csv`."""
    site, interfaces = stage.site, stage.interfaces(stage.home())
    for size in (stage.options.small, stage.options.large):
        items, name = site.json(size).items, f"CSV of {size_label(size)}"
        text, answer = documents.table(items), jq_answer(items)
        path = site.publish(f"{size}.csv", text.encode())
        url = site.http + path
        trials = [
            printing(answer, partial(run_command, [sys.executable, "-S", "-c", SUM, site.file(path)], {})),
            printing(answer, partial(sum_in_memory, text)),
            *(each.trial({"url": url, "parse": "csv", "jq": TABLE_JQ}, has_lines(answer)) for each in interfaces),
        ]
        process, in_memory, *figures = stage.compare([trial.median(0.1) for trial in trials])
        target: Target = ("≤", 0.5 if size == stage.options.large else 1)
        for interface, figure in zip(interfaces, figures, strict=True):
            yield Row(f"{name}, {interface.name}", figure, ("a Python process", process), target)
        yield Row(f"{name}, stdio", figures[0], ("Python's csv alone, in memory", in_memory))


def pdftotext(file: Path) -> Callable[[], bytes]:
    return partial(run_command, [require("pdftotext", "poppler-utils"), "-q", "-enc", "UTF-8", file, "-"], {})


def visible_length(text: str) -> int:
    """Without white space, which each program lays out in its own way."""
    return sum(map(len, text.split()))


def real_pdf(stage: Stage, interface: Interface, file: Path) -> Row:
    path = stage.site.publish("real.pdf", file.read_bytes())
    run_theirs = pdftotext(stage.site.file(path))
    reference = run_theirs()
    expected = visible_length(reference.decode(errors="replace"))

    def as_long(result: Result) -> bool:
        length = visible_length(result["body"])
        expect(abs(length - expected) <= LENGTH_TOLERANCE * expected, f"{file.name}: {length} characters of {expected}")
        return True

    trials = [
        Trial(run_theirs, lambda text: expect(text == reference, text)),
        interface.trial({"url": stage.site.http + path, "format": "text"}, as_long),
    ]
    theirs, figure = stage.compare([trial.median(0.1) for trial in trials])
    return Row(
        f"{file.name}, {size_label(file.stat().st_size)}, {interface.name}", figure, ("pdftotext", theirs), ("≤", 1)
    )


def pdf(stage: Stage) -> Iterator[Row]:
    """The text of generated PDFs and those of --pdf, beside pdftotext reading the same file."""
    site, interfaces = stage.site, stage.interfaces(stage.home())
    for size in (stage.options.small, stage.options.large):
        path = site.publish(f"{size}.pdf", documents.pdf(size))
        call = {"url": site.http + path, "format": "markdown"}
        trials = [
            Trial(pdftotext(site.file(path)), lambda text: expect(LAST.encode() in text, text)),
            *(each.trial(call, lambda r: reaches_the_end(r) and "Tj" not in r["body"]) for each in interfaces),
        ]
        theirs, *figures = stage.compare([trial.median(0.1) for trial in trials])
        for interface, figure in zip(interfaces, figures, strict=True):
            yield Row(f"PDF of {size_label(size)}, {interface.name}", figure, ("pdftotext", theirs), ("≤", 1))
    for file in stage.options.pdf:
        yield real_pdf(stage, interfaces[0], file)
