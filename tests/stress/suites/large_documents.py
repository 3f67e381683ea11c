"""The filters, on documents of up to ten megabytes."""

import json
import re
from collections.abc import Callable
from urllib.parse import parse_qsl

from bench import documents
from bench.documents import LAST
from harness import Json

from ..context import Context
from ..growth import tenfold
from ..outcomes import assert_same
from ..server import Server, response
from ..versions import HTTP1
from .memory import MAX_BODY

VERSIONS = (HTTP1,)  # the time goes on the filters, after the replies have come
USUAL_BYTES, QUICK_BYTES = 1_000_000, 20_000


def serve(context: Context, body: str | bytes, kind: str = "text/html; charset=utf-8") -> Server:
    """A POST gets its own body back."""
    reply = response(body.encode() if isinstance(body, str) else body, kind=kind)
    return context.serve(lambda request: [response(request.body) if request.method == "POST" else reply])


def assert_reads(context: Context, write: Callable[[list[Json]], str], kind: str, rows: str) -> None:
    for run in tenfold(context, usual=USUAL_BYTES, quick=QUICK_BYTES):
        items = documents.records(run.size)
        server = serve(context, write(items), kind)
        with run.siege() as s:
            result = s.agent.call(url=server.url, jq=f"{rows} | [(.id | tonumber), .title, (.price | tonumber)]").ok()
        assert_same(result.lines, [[item["id"], item["title"], item["price"]] for item in items])


def test_jq_over_csv(context: Context) -> None:
    assert_reads(context, documents.table, "text/csv", ".[]")


def test_jq_over_yaml(context: Context) -> None:
    assert_reads(context, documents.yaml, "application/yaml", ".[]")


def test_jq_over_toml(context: Context) -> None:
    assert_reads(context, documents.toml, "application/toml", ".items[]")


def test_jq_over_xml(context: Context) -> None:
    assert_reads(context, documents.xml, "application/xml", '.items.item[] | .id = .["@id"]')


def test_select_over_xml(context: Context) -> None:
    for run in tenfold(context, usual=USUAL_BYTES, quick=QUICK_BYTES):
        items = documents.records(run.size)
        server = serve(context, documents.xml(items), "application/xml")
        with run.siege() as s:
            result = s.agent.call(url=server.url, select="item > title").ok()
        assert_same(re.findall("<title>(.*?)</title>", result["body"]), [item["title"] for item in items])


def test_markdown_of_a_long_page(context: Context) -> None:
    for run in tenfold(context, usual=USUAL_BYTES, quick=QUICK_BYTES):
        page = documents.page(run.size)
        server, parts = serve(context, page), re.findall(r"<h2>Part (\d+)</h2><p>(.*?),", page)
        with run.siege() as s:
            text = s.agent.call(url=server.url, format="markdown").ok()["body"]
        found = re.findall(rf"## Part (\d+)\n\n(.*?), \[more\]\({server.url}/part/\1\)", text)
        assert_same(found, parts)
        assert LAST in text[-100:] and "Home" not in text


def test_markdown_of_a_long_table(context: Context) -> None:
    for run in tenfold(context, usual=USUAL_BYTES, quick=QUICK_BYTES):
        items = documents.records(run.size)
        rows = "".join(map("<tr><td>{id}</td><td>{title}</td><td>{price}</td></tr>".format_map, items))
        server = serve(context, f"<table><tr><th>id</th><th>title</th><th>price</th></tr>{rows}</table>")
        with run.siege() as s:
            text = s.agent.call(url=server.url, format="markdown").ok()["body"]
        cells = [[cell.strip() for cell in line.strip("|").split("|")] for line in text.splitlines()[2:]]
        assert_same(cells, [[str(item["id"]), item["title"], str(item["price"])] for item in items])


def test_find_across_markup(context: Context) -> None:
    for run in tenfold(context, usual=USUAL_BYTES, quick=QUICK_BYTES):
        page = documents.page(run.size)
        server = serve(context, page)
        with run.siege() as s:
            # A link's end and an emphasis lie within each match.
            often = s.agent.call(url=server.url, format="markdown", find="more, CAFÉ").ok()
            assert often["matches"] == page.count("more</a>, <em>café") > 0, often
            offset, passage = re.findall(r"\[offset (\d+)\]\s*(.{40})", often["body"], re.DOTALL)[-1]
            there = s.agent.read(id=often["searched_id"], offset=int(offset), max_chars=100).ok()["body"]
            assert there.lstrip().startswith(passage), (there, passage)
            missed = s.agent.read(id=often["response_id"], format="markdown", find=f"{LAST} unsaid").ok()
            assert missed["matches"] == 0 and LAST in missed["body"] and missed["warning"], missed


def test_a_long_pdf_is_read_to_its_end(context: Context) -> None:
    """A slow machine may run out of time, and must then be told the right page to go on from."""
    for run in tenfold(context, usual=USUAL_BYTES // 2, quick=QUICK_BYTES):
        pdf = documents.pdf(run.size)
        server, text, fragment = serve(context, pdf, "application/pdf"), "", ""
        with run.siege() as s:
            while True:
                result = s.agent.call(url=f"{server.url}/{fragment}", format="markdown").ok()
                text += result["body"] + "\n"
                if not (rest := re.search(r"#page=\d+", result.data.get("warning", ""))):
                    break
                fragment = rest[0]
            last = s.agent.call(url=f"{server.url}/#page={pdf.count(b'/Type/Page/')}", format="markdown").ok()["body"]
        lines = [line for line in text.splitlines() if line and not line.startswith("<!-- page")]
        assert_same(lines, re.findall(r"\((.*?)\) Tj", pdf.decode()))
        assert LAST in last and len(last.splitlines()) < 60, last[:300]


def test_a_form_of_many_fields(context: Context) -> None:
    """As a bulk editor has them: a labelled box, tick and choice in each row."""
    row = (
        '<p><label for="t{0}">Title {0}</label><input id="t{0}" name="title{0}" value="old {0}">'
        '<input type="checkbox" name="keep{0}" checked>'
        '<input type="radio" id="s{0}" name="size{0}" value="s" checked><label for="s{0}">Small</label>'
        '<input type="radio" id="l{0}" name="size{0}" value="l"><label for="l{0}">Large</label></p>'
    )
    for run in tenfold(context, usual=1000, quick=20):
        rows = range(run.size)
        server = serve(context, f'<form method="post">{"".join(map(row.format, rows))}</form>')
        untouched = [pair for n in rows for pair in ((f"title{n}", f"old {n}"), (f"keep{n}", "on"), (f"size{n}", "s"))]
        changes = {
            k: v for n in rows for k, v in ((f"title{n}", f"new {n}"), (f"keep{n}", False), (f"size{n}", "Large"))
        }
        with run.siege() as s:
            (form,) = json.loads(s.agent.call(url=server.url, format="forms").ok()["body"])
            sent = s.agent.call(url=server.url, submit="form", form=changes).ok()["body"]
        assert_same(list(form["fields"].items()), untouched)
        assert_same(parse_qsl(sent), [pair for n in rows for pair in ((f"title{n}", f"new {n}"), (f"size{n}", "l"))])


def test_a_page_of_many_forms(context: Context) -> None:
    row = '<form id="f{0}" action="/{0}" method="post"><input type="hidden" name="id" value="{0}"></form>'
    for run in tenfold(context, usual=500, quick=20):
        server = serve(context, "".join(map(row.format, range(run.size))))
        with run.siege() as s:
            forms = json.loads(s.agent.call(url=server.url, format="forms").ok()["body"])
            sent = s.agent.call(url=server.url, submit=f"#f{run.size - 1}").ok()["body"]
        expected = [(f"{server.url}/{n}", {"id": str(n)}) for n in range(run.size)]
        assert_same([(form["action"], form["fields"]) for form in forms], expected)
        assert sent == f"id={run.size - 1}", sent


def test_a_select_of_many_options(context: Context) -> None:
    for run in tenfold(context, usual=USUAL_BYTES // 2, quick=QUICK_BYTES):
        items = documents.records(run.size)
        server = serve(context, documents.form(items))
        with run.siege() as s:
            listed = s.agent.call(url=server.url, format="forms", jq=".[0].choices.item[]", max_body_bytes=MAX_BODY)
            sent = s.agent.call(url=server.url, submit="form", form={"item": LAST}).ok()["body"]
        assert_same(listed.ok().lines, [str(item["id"]) for item in items])
        assert sent == f"csrf=kept&item={items[-1]['id']}", sent
