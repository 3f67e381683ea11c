"""`find` matches in real PDFs as often as in `pdftotext`'s output."""

import itertools
import re
import shutil
import unicodedata
from pathlib import Path

import pytest

from harness import Agent, Nginx
from interop.comparing import Record, listing, sample
from interop.peers import poppler
from interop.peers.corpora import PDFS

PACKAGES = [line.split()[0] for line in Path(__file__).with_name("pdfs.txt").read_text().splitlines()]
# Chinese and Japanese have no spaces, so any two of their characters count as a word.
CJK = r"\u3041-\u30fa\u30fc\u4e00-\u9fff"
WORD = re.compile(rf"[{CJK}]{{2}}|[^\W\d_{CJK}]{{4,}}")


def needles(text: str) -> list[str]:
    words, phrases = set(), set()
    for line in text.splitlines():
        found = list(WORD.finditer(line))
        words |= {word[0] for word in found}
        neighbours = (pair for pair in itertools.pairwise(found) if line[pair[0].end() : pair[1].start()] in ("", " "))
        phrases |= {line[first.start() : second.end()] for first, second in neighbours}
    return sample(sorted(words), 300) + sample(sorted(phrases), 300)


def unwrapped(text: str) -> str:
    """A line break stands for a space, except in the scripts that have none."""
    return " ".join(re.sub(rf"(?<=[{CJK}])\n(?=[{CJK}])", "", text).split())


@pytest.mark.parametrize("package", PACKAGES)
def test_matches(package: str, agent: Agent, nginx: Nginx, record_property: Record) -> None:
    pdf = PDFS / f"{package}.pdf"
    text = unicodedata.normalize("NFKC", poppler.text_of(pdf)).lower()
    searched = unwrapped(text)
    reference = {needle: searched.count(needle) for needle in needles(text)}

    # Every filter starts again from the PDF. So its text is served back and searched, and the PDF only for a few.
    shutil.copy(pdf, nginx.root)
    converted = agent.call(url=f"{nginx.http}/{pdf.name}", format="markdown").ok()
    (nginx.root / "converted.txt").write_text(converted["body"], encoding="utf-8-sig")
    served = agent.call(url=f"{nginx.http}/converted.txt", max_chars=1).ok()

    def matches(response_id: str, needle: str) -> int:
        return int(agent.read(id=response_id, format="markdown", find=needle, max_chars=1).ok()["matches"])

    ours = {needle: matches(served["response_id"], needle) for needle in reference}
    gaps = {needle: abs(ours[needle] - count) for needle, count in reference.items()}
    worst = sorted(gaps, key=gaps.__getitem__, reverse=True)
    for needle in (worst[0], max(ours, key=ours.__getitem__), list(ours)[-1]):
        in_pdf = agent.call(url=f"{nginx.http}/{pdf.name}", format="markdown", find=needle, max_chars=1).ok()
        assert in_pdf["matches"] == ours[needle], f"{needle!r} in the PDF and in its text"

    found, wanted = sum(ours.values()), sum(reference.values())
    record_property(
        f"find in {pdf.name}",
        f"{found:,} matches to pdftotext's {wanted:,} ({found / wanted - 1:+.1%}); "
        f"{sum(not gap for gap in gaps.values())} of {len(gaps)} searches agree, and the rest are off by "
        f"{sum(gaps.values())} either way",
    )
    if abs(found - wanted) > 0.02 * wanted:
        shown = [f"{needle!r}: ours {ours[needle]}, pdftotext {reference[needle]}" for needle in worst if gaps[needle]]
        pytest.fail(listing(f"{pdf}: {found} matches, not {wanted}. Searches that differ", shown), pytrace=False)
