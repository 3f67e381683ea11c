"""`format: "forms"` gives what Chromium would submit from real pages."""

import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from harness import Agent, Json, Nginx
from interop.comparing import Record, assert_none, difference, sample
from interop.peers import chromium, corpora


def facts(form: Json, entries: Iterable[tuple[str, str]]) -> dict[str, object]:
    fields: dict[str, list[str]] = {}
    for name, value in entries:
        fields.setdefault(f"field {name!r}", []).append(re.sub(r"\r\n?", "\n", value))
    # URL parsers differ in which characters they escape.
    return {"action": unquote(form["action"]), "method": form["method"].upper(), **fields}


def our_entries(form: Json) -> Iterator[tuple[str, str]]:
    for name, values in form["fields"].items():
        yield from ((name, value) for value in (values if isinstance(values, list) else [values]))


def summary(fact: object) -> object:
    return f"{len(fact)} values, {fact}" if isinstance(fact, list) and len(fact) > 1 else fact


def faults_of(form: Json, reference: Json) -> Iterator[tuple[str, object, object]]:
    ours, theirs = facts(form, our_entries(form)), facts(reference, reference["entries"])
    for key in theirs | ours:
        if ours.get(key) != theirs.get(key):
            yield key, summary(ours.get(key)), summary(theirs.get(key))


def test_forms_of_real_pages(agent: Agent, nginx: Nginx, record_property: Record) -> None:
    pages = sample([page for page in corpora.web_pages() if b"<form" in page.source().lower()], 300)
    (nginx.root / "blank.html").write_text("<!doctype html>")
    total = right = fields = 0
    faults = []
    with chromium.tab_at(f"{nginx.http}/blank.html") as tab:
        for page in pages:
            url = page.publish(nginx)
            references, result = tab.forms(url), agent.call(url=url, format="forms")
            total += len(references)
            fields += sum(len(reference["entries"]) for reference in references)
            if result.is_error:
                if references:
                    faults.append(difference(str(page.file), result, f"{len(references)} forms"))
                continue
            forms = json.loads(result["body"])
            if len(forms) != len(references):
                actions = ([len(side), *(form["action"] for form in side)] for side in (forms, references))
                faults.append(difference(f"{page.file}, the number of forms", *actions))
                continue
            for number, pair in enumerate(zip(forms, references, strict=True), 1):
                found = [difference(f"{page.file}, form {number}, {key}", *sides) for key, *sides in faults_of(*pair)]
                right += not found
                faults += found

    record_property("Forms", f"{right} of {total} as in Chromium, with {fields} fields, in {len(pages)} pages")
    assert fields > len(pages)
    assert_none("Differences from Chromium", faults)
