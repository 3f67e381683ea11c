"""`jq` means what the real jq means."""

import json
import random
import re
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import pytest

from harness import Agent, Nginx
from interop import jq_programs
from interop.comparing import SEED, Record, assert_none, clip, difference, listing, scaled
from interop.peers import corpora, jq
from interop.peers.jq import Answer, Case

Ours = Callable[[Case], Answer]
STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
NEEDS = {
    "a module": r'^(import|include) "|^module |\b(modulemeta|get_search_list)\b',
    "the environment": r"\$ENV\b|\b(env|localtime|strflocaltime)\b",
    "inputs": r"\b(inputs?|input_filename|input_line_number)\b",
    "error text": r"\bcatch \. (==|\| \(?contains)",
}


@pytest.fixture
def ours(agent: Agent, nginx: Nginx) -> Ours:
    def run(case: Case) -> Answer:
        (nginx.root / "input.json").write_text(case.document, encoding="utf-8")
        result = agent.call(url=f"{nginx.http}/input.json", jq=case.program)
        if result.kind == "filter":
            return Answer(result["message"], failed=True)
        assert not result.is_error, f"{case}: {result}"
        return Answer(result["body"], failed=False)

    return run


def values(answer: Answer) -> list[object]:
    """Parsed so that key order counts, `true` is not 1, and numbers are the doubles that jq computes with."""

    def number(text: str) -> object:
        return "number", max(-sys.float_info.max, min(float(text), sys.float_info.max))

    decoder = json.JSONDecoder(parse_int=number, parse_float=number, object_pairs_hook=lambda pairs: ("object", pairs))
    try:
        return [decoder.decode(line) for line in answer.text.split("\n") if line]
    except ValueError:
        return [("not JSON", answer.text)]


def agree(one: Answer, other: Answer) -> bool:
    return one.failed == other.failed and (one.failed or values(one) == values(other))


def need_of(case: Case) -> str | None:
    """Why a case of the suite is left out, if it is."""
    for need, pattern in NEEDS.items():
        if re.search(pattern, STRING.sub('""', case.program)):
            return need
    # A caught message is jq's own if it is a phrase with a word that neither the program nor its input has.
    phrases = [text for line in case.expected for text in STRING.findall(line) if " " in text]
    words = re.findall(r"[A-Za-z]{3,}", " ".join(phrases))
    if "catch" in case.program and any(word not in case.program + case.document for word in words):
        return "error text"
    return None


def with_json_input(case: Case) -> Case:
    """jq reads NaN and infinities in its input, which no response can hold, so these move into the program."""
    if not re.search(r"(?i)nan|infinity", STRING.sub("", case.document)):
        return case
    literal = case.document.replace("NaN", "nan").replace("Infinity", "infinite")
    return replace(case, program=f"{literal} | {case.program}", document="null")


def has_big_integer(case: Case) -> bool:
    return any(int(digits) > 2**53 for digits in re.findall(r"(?<![\d.])\d+(?![\d.eE])", case.program + case.document))


def test_the_suite_of_jq(ours: Ours, record_property: Record) -> None:
    cases = [case for file in corpora.jq_tests() for case in jq.cases_in(file)]
    left_out = Counter(filter(None, map(need_of, cases)))
    right, refused, wrong, exact = 0, [], [], []
    for case in (with_json_input(case) for case in cases if not need_of(case)):
        # The suite's own outputs are in no particular key order, so the real program gives the answer.
        answer, reference = ours(case), jq.run(case)
        shown = difference(
            f"{case.place}  {clip(case.program)}\n    input:     {clip(case.document)}", answer, reference
        )
        if agree(answer, reference):
            right += 1
        elif answer.failed:
            refused.append(shown)
        elif has_big_integer(case):
            exact.append(shown)
        else:
            wrong.append(shown)

    total = right + len(refused) + len(wrong)
    record_property(
        "jq's suite",
        f"{right} of {total} right ({right / total:.1%}), {len(refused)} errors, {len(wrong)} silently wrong; "
        f"{len(exact)} more differ by exact integers; left out for needing {dict(left_out)}",
    )
    print(listing("Errors where jq answers", refused), listing("Exact integers", exact), sep="\n")
    assert total > 700
    assert_none("Silently wrong", wrong)
    assert right >= 0.97 * total


def test_everyday_programs(ours: Ours, record_property: Record) -> None:
    count, answered, different = scaled(2000), 0, []
    for number in range(count):
        rng = random.Random(f"{SEED}/{number}")
        case = Case(f"#{number}", jq_programs.program(rng), jq_programs.document(rng))
        answer, reference = ours(case), jq.run(case)
        assert "compile error" not in reference.text, f"{case.program}: {reference}"
        answered += not reference.failed
        if not agree(answer, reference):
            different.append((case, answer, reference))

    silent = sum(not answer.failed for _, answer, _ in different)
    record_property(
        "Everyday jq programs",
        f"{count - len(different)} of {count} agree, {silent} differ with no error; jq answers {answered}",
    )
    # Programs that fail in both would agree and show nothing.
    assert answered >= 0.7 * count
    different.sort(key=lambda entry: len(entry[0].program) + len(entry[0].document))
    shown = [
        difference(f"{case.place}  {case.program}\n    input:     {case.document}", answer, reference)
        for case, answer, reference in different
    ]
    assert_none("Programs that differ, shortest first", shown)
