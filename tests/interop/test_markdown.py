"""In markdown, every table cell is in its own row and column and every code block is verbatim."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterator

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from harness import Agent, Nginx
from interop import dom
from interop.comparing import Record, assert_none, difference, sample
from interop.peers import corpora
from interop.peers.corpora import Page

Table = list[list[str]]
INLINE = MarkdownIt().enable(["table", "strikethrough"])
# Only cells need their inline markup read, which is most of the parser's time.
BLOCKS = MarkdownIt(options_update={"maxNesting": 200}).enable("table").disable("inline")


def rendered(markdown: str) -> tuple[list[Table], list[str]]:
    """The tables, header first, and the fenced blocks. What a renderer would take for an HTML tag is not text."""
    references: dict[str, object] = {}
    tables: list[Table] = []
    fences = []
    tokens = BLOCKS.parse(markdown, references)
    for index, token in enumerate(tokens):
        if token.type == "fence":
            fences.append(dom.trimmed(token.content))
        elif token.type == "table_open":
            tables.append([])
        elif token.type == "tr_open":
            tables[-1].append([])
        elif token.type in ("th_open", "td_open"):
            parts = INLINE.parseInline(tokens[index + 1].content, references)[0].children or []
            tables[-1][-1].append("".join(part.content for part in parts if part.type != "html_inline"))
    return tables, fences


def row_fits(cells: list[str], slots: list[dom.Slot]) -> bool:
    texts = [dom.letters(cell) for cell in cells] + [""] * (len(slots) - len(cells))
    slots = slots + [dom.BLANK] * (len(cells) - len(slots))
    return all(
        (slot.covered and not text) or re.fullmatch(slot.cell.pattern, text)
        for text, slot in zip(texts, slots, strict=True)
    )


def misfit(table: Table, grid: dom.Grid) -> tuple[object, object] | None:
    """The first rows that differ. Those with no letter or digit may be absent on either side."""
    rows = [row for row in table if dom.letters("".join(row))]
    for slots in grid:
        wanted = ["<spanned>" if slot.covered else slot.cell.text for slot in slots]
        if rows and row_fits(rows[0], slots):
            if rows.pop(0) is table[0] and not all(slot.cell.is_heading for slot in slots):
                return f"the header {table[0]}", f"a row of data, {wanted}"
        elif not row_fits([], slots):
            return rows[0] if rows else "no such row", wanted
    return (rows[0], "no such row") if rows else None


def table_faults(tables: list[Table], grids: list[dom.Grid]) -> Iterator[str]:
    unused, lost = list(tables), []
    for number, grid in enumerate(grids, 1):
        if table := next((table for table in unused if not misfit(table, grid)), None):
            unused.remove(table)
        elif misfit([], grid):
            lost.append((number, grid))
    for number, grid in lost:
        wanted = {dom.letters(slot.cell.text) for row in grid for slot in row} - {""}
        shared = [len(wanted & {dom.letters(cell) for row in table for cell in row}) for table in unused]
        nearest = unused[shared.index(max(shared))] if any(shared) else []
        ours, reference = misfit(nearest, grid) or (None, None)
        yield difference(f"table {number}", ours if nearest else "no such table", reference)


def code_faults(fences: list[str], blocks: list[list[str]]) -> Iterator[str]:
    unused, lost = Counter(fences), []
    for number, readings in enumerate(blocks, 1):
        if fence := next((reading for reading in readings if unused[reading]), None):
            unused[fence] -= 1
        else:
            lost.append((number, readings[0]))
    starts = {fence[:200]: fence for fence in +unused}
    for index, (number, code) in enumerate(lost):
        # Finding the nearest is slow, and a page's first few faults tell the story.
        close = difflib.get_close_matches(code[:200], starts, n=1) if index < 3 else []
        nearest = starts[close[0]] if close else ""
        start = max(0, next((at for at, char in enumerate(code) if nearest[at : at + 1] != char), len(code)) - 40)
        ours = repr(nearest[start:]) if nearest else "no such fenced block"
        yield difference(f"<pre> {number}, from character {start}", ours, repr(code[start:]))


def chosen(pages: list[Page], count: int) -> list[Page]:
    """Up to `count` pages with tables, and as many with code."""
    tags = {page: set(re.findall(rb"<(table|pre)[\s>]", page.source().lower())) for page in pages}
    samples = (sample([page for page in pages if tag in tags[page]], count) for tag in (b"table", b"pre"))
    return list(dict.fromkeys(page for some in samples for page in some))


@pytest.mark.parametrize(
    ("name", "corpus", "count"),
    [
        pytest.param("Python's documentation", corpora.python_pages, 100, id="python"),
        pytest.param("Rust's documentation", corpora.rust_pages, 150, id="rust"),
        pytest.param("real pages", corpora.web_pages, 250, id="web"),
    ],
)
def test_tables_and_code(
    name: str, corpus: Callable[[], list[Page]], count: int, agent: Agent, nginx: Nginx, record_property: Record
) -> None:
    pages, faults = chosen(corpus(), count), []
    seen: Counter[str] = Counter()
    wrong: Counter[str] = Counter()
    for page in pages:
        document = LexborHTMLParser(page.source().decode("utf-8-sig", errors="replace"))
        grids, blocks = list(dom.data_tables(document)), list(dom.code_blocks(document))
        result = agent.call(url=page.publish(nginx), format="markdown", select="body")
        tables, fences = rendered("" if result.is_error else result["body"])
        in_tables, in_code = list(table_faults(tables, grids)), list(code_faults(fences, blocks))
        seen.update(tables=len(grids), cells=sum(len(row) for grid in grids for row in grid), code=len(blocks))
        wrong.update(tables=len(in_tables), code=len(in_code))
        shown = [f"failed: {result}"] if result.is_error else in_tables[:3] + in_code[:3]
        faults += [f"{page.file}, {fault}" for fault in shown]

    record_property(
        f"Markdown of {name}",
        f"{seen['tables'] - wrong['tables']:,} of {seen['tables']:,} tables ({seen['cells']:,} cells) and "
        f"{seen['code'] - wrong['code']:,} of {seen['code']:,} code blocks right, in {len(pages)} pages",
    )
    assert seen["tables"] and seen["code"]
    assert_none("Faults (at most three of each kind for a page)", faults)
