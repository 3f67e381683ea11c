"""One call for each argument that does a whole job, and what its result must be."""

from pathlib import Path

from . import documents
from .catalogue import JQ, Feature, has_lines, jq_answer, reaches_the_end
from .documents import LAST, compact
from .interfaces import has_body
from .origin import PAGES, Site

ITEMS = 16
#: `JQ` for a table, whose values are text.
TABLE_JQ = "map(select((.price | tonumber) > 500) | .id | tonumber) | add // 0"


def shapes(site: Site, size: int) -> list[Feature]:
    document = site.json(size)
    url, whole = site.http + document.path, has_body(document.text)
    page = site.http + site.publish(f"{size}.html", documents.page(size).encode())
    titles = [item["title"] for item in document.items]
    ids = [str(item["id"]) for item in document.items]
    return [
        Feature("http_get", {"url": url, "max_chars": len(document.text)}, whole, tool="http_get"),
        Feature("brief", {"url": url, "brief": True}, lambda r: whole(r) and r.text.endswith(document.text)),
        Feature("trace", {"url": url, "trace": True}, lambda r: whole(r) and url in str(r["trace"])),
        Feature("text after jq", {"url": url, "jq": ".[].title", "format": "text"}, has_lines(*titles)),
        Feature(
            "text of HTML", {"url": page, "format": "text"}, lambda r: reaches_the_end(r) and "/part/" not in r["body"]
        ),
        Feature(
            "filtered download",
            {"action": "download", "url": url, "jq": ".[].id", "output_path": "ids.txt", "overwrite": True},
            lambda result: Path(result["path"]).read_text().splitlines() == ids,
        ),
    ]


def repeats(site: Site, size: int) -> list[Feature]:
    document = site.json(size)
    url, answer = site.http + document.path, int(jq_answer(document.items))
    each = {"url": url + "?item={}", "each": list(range(ITEMS))}
    for page in range(1, PAGES + 1):
        content = {"page": page, "items": document.items, "next": page + 1 if page < PAGES else None}
        site.publish(f"{size}-{page}.json", compact(content).encode())
    cursor = {"url": f"{site.http}/cursor/{size}", "query": {"page": 1}, "max_pages": PAGES}
    return [
        Feature(
            f"each, {ITEMS} items",
            {**each, "jq": JQ},
            lambda result: result.lines == [{"item": n, "status": 200, "body": answer} for n in range(ITEMS)],
        ),
        Feature(
            f"slurp, {PAGES} pages",
            {"url": f"{site.http}/page1{document.path}", "max_pages": PAGES, "slurp": True, "jq": f"add | {JQ}"},
            has_lines(str(answer * PAGES)),
        ),
        Feature(
            f"next as an object, {PAGES} pages",
            {**cursor, "next": "if .next then {query: {page: .next}} else null end", "jq": ".page"},
            has_lines(*map(str, range(1, PAGES + 1))),
        ),
        # Any wait would be all of the figure.
        Feature(
            "until, true at once",
            {"url": url, "until": f'.[-1].title == "{LAST}"', "jq": JQ},
            lambda result: result["done"] and result.lines == [answer],
        ),
    ]


def formats(site: Site, size: int) -> list[Feature]:
    items = site.json(size).items
    answer = jq_answer(items)
    titled_last = f'[.. | select(. == "{LAST}")] | length'
    return [
        Feature(
            f"parse {name}",
            {"url": site.http + site.publish(f"{size}.{name}", write(items).encode()), "parse": name, "jq": jq},
            has_lines(expected),
        )
        for name, write, jq, expected in (
            ("csv", documents.table, TABLE_JQ, answer),
            ("yaml", documents.yaml, JQ, answer),
            ("toml", documents.toml, f".items | {JQ}", answer),
            ("xml", documents.xml, titled_last, "1"),
        )
    ]


def writes(site: Site, size: int, echo_url: str) -> list[Feature]:
    items = site.json(size).items
    form = site.http + site.publish(f"{size}-form.html", documents.form(items).encode())
    return [
        Feature(
            "submit",
            {"url": form, "submit": "form", "form": {"item": LAST}},
            has_body(f"csrf=kept&item={items[-1]['id']}"),
        ),
        Feature(
            "send",
            {"url": echo_url, "send": [{"items": items}], "max_events": 1, "jq": f".items | {JQ}"},
            has_lines(jq_answer(items)),
        ),
    ]


def for_size(site: Site, size: int, echo_url: str) -> list[Feature]:
    return [*shapes(site, size), *repeats(site, size), *formats(site, size), *writes(site, size, echo_url)]
