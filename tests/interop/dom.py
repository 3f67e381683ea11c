"""The tables and code of a page, as a browser has them."""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser
from selectolax.lexbor import LexborNode as Node

UNRENDERED = {"script", "style", "template"}
#: Controls, fallbacks and decoration, whose text a conversion may keep or drop.
INCIDENTAL = {
    "audio",
    "button",
    "canvas",
    "dialog",
    "iframe",
    "noscript",
    "object",
    "select",
    "svg",
    "textarea",
    "video",
}
BLOCKS = {"div", "p", "li", "tr", "pre", "details", "summary"}
LABELS = ("aria-label", "alt", "title", "value", "placeholder")
FORMULA = re.compile(r"katex|mathjax|\bmath\b", re.IGNORECASE)
GUTTER = re.compile(r"line[-_]?n(o|um)|gutter|\blnt?\b", re.IGNORECASE)
EDGE = "\0"  # of a block; the parser lets no NUL into text


@dataclass(frozen=True, eq=False)
class Cell:
    text: str
    #: Matches its letters and digits, with or without the labels and incidental text among them.
    pattern: str
    is_heading: bool


@dataclass(frozen=True)
class Slot:
    cell: Cell
    #: Whether the cell started in an earlier row or column.
    covered: bool = False


BLANK = Slot(Cell("", "", is_heading=True))
Grid = list[list[Slot]]


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text)))


def attribute(node: Node, name: str) -> str:
    return node.attrs.get(name) or ""


def is_hidden(node: Node) -> bool:
    styled = re.search(r"(^|;)\s*display\s*:\s*none", attribute(node, "style"), re.IGNORECASE)
    stays = node.tag == "details" or attribute(node, "role") == "tabpanel"
    return node.tag in UNRENDERED or (not stays and ("hidden" in node.attrs or bool(styled)))


def is_incidental(node: Node) -> bool:
    invisible = re.search(r"visibility\s*:\s*hidden", attribute(node, "style"))
    return node.tag in INCIDENTAL or attribute(node, "aria-hidden") == "true" or bool(invisible)


def shown_children(node: Node) -> Iterator[Node]:
    for child in node.iter(include_text=True):
        if child.is_text_node or (child.is_element_node and not is_hidden(child)):
            yield child


def lineage(node: Node | None) -> Iterator[Node]:
    while node and node.is_element_node:
        yield node
        node = node.parent


def shown(page: LexborHTMLParser, tag: str) -> Iterator[Node]:
    """The elements that a conversion must keep, less those that are part of some code."""
    for element in page.css(tag):
        nodes = list(lineage(element))
        if not any(is_hidden(node) or is_incidental(node) for node in nodes) and all(n.tag != "pre" for n in nodes[1:]):
            yield element


def pattern_of(node: Node) -> str:
    if node.is_text_node:
        return letters(node.text_content or "")
    if node.tag == "math" or FORMULA.search(attribute(node, "class")):
        return ".*"
    inner = "".join(map(pattern_of, shown_children(node)))
    added = [label for name in LABELS if (label := letters(attribute(node, name)))]
    if node.tag == "li" and node.parent and node.parent.tag == "ol":
        added.append(r"\d+")
    if "checked" in node.attrs:
        added.append("x")
    if inner and is_incidental(node):
        inner = f"(?:{inner})?"
    return (f"(?:{'|'.join(added)})?" if added else "") + inner


def span(cell: Node, name: str) -> int:
    digits = re.match(r"\s*\+?(\d+)", attribute(cell, name))
    return int(digits[1]) if digits else 1


def group_grid(group: Node) -> list[dict[int, Slot]]:
    rows = [row for row in shown_children(group) if row.tag == "tr"]
    grid: list[dict[int, Slot]] = [{} for _ in rows]
    for y, row in enumerate(rows):
        for node in (child for child in shown_children(row) if child.tag in ("td", "th")):
            x = next(x for x in itertools.count() if x not in grid[y])
            # An empty field's placeholder is no text of the page's.
            is_empty_field = (
                not node.text().strip() and node.css_first("input[placeholder]") and not node.css_first("img")
            )
            pattern = "" if is_empty_field else pattern_of(node)
            cell = Cell(" ".join(node.text().split()), pattern, node.tag == "th" or group.tag == "thead" or not pattern)
            for down, slots in enumerate(grid[y:][: span(node, "rowspan") or None]):
                for across in range(min(span(node, "colspan") or 1, 1000)):
                    slots.setdefault(x + across, Slot(cell, covered=bool(down or across)))
    return grid


def data_tables(page: LexborHTMLParser) -> Iterator[Grid]:
    """Each on the grid of HTML's table model."""
    for table in shown(page, "table"):
        groups = [child for child in shown_children(table) if child.tag in ("thead", "tbody", "tfoot")]
        if attribute(table, "role") in ("presentation", "none") or any(group.css("table, pre") for group in groups):
            continue
        rows = [row for group in sorted(groups, key=lambda group: group.tag == "tfoot") for row in group_grid(group)]
        grid = [[row.get(x, BLANK) for x in range(max(row) + 1)] for row in rows if row]
        # With text in only one column, there is nothing to line up.
        if len({x for row in grid for x, slot in enumerate(row) if slot.cell.pattern and not slot.covered}) > 1:
            yield grid


def is_gutter(node: Node) -> bool:
    marked = GUTTER.search(attribute(node, "class")) or "data-nosnippet" in node.attrs
    return bool(marked) and "".join(node.text().split()).isdigit()


def code_of(node: Node, *, incidental: bool) -> str:
    if node.is_text_node:
        return node.text_content or ""
    if node.tag == "br":
        return "\n"
    if is_gutter(node) or (not incidental and (is_incidental(node) or node.tag == "summary")):
        return ""
    inner = "".join(code_of(child, incidental=incidental) for child in shown_children(node))
    return EDGE + inner + EDGE if node.tag in BLOCKS else inner


def trimmed(code: str) -> str:
    return re.sub(r"\A\s*\n", "", code.replace("\xa0", " ")).rstrip()


def code_blocks(page: LexborHTMLParser) -> Iterator[list[str]]:
    """For each `<pre>`, the texts that count as verbatim: a block inside it starts a line, or shares a newline."""
    for pre in shown(page, "pre"):
        texts = [code_of(pre, incidental=incidental) for incidental in (False, True)]
        edges = (f"(?<![\n{EDGE}]){EDGE}++(?!\n)", f"(?<![\n{EDGE}]){EDGE}+")
        readings = [trimmed(re.sub(edge, "\n", text).replace(EDGE, "")) for text in texts for edge in edges]
        if readings[0] and not any(map(is_gutter, itertools.islice(lineage(pre), 4))):
            yield readings
