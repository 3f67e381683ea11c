"""Real tasks take few calls and few bytes of an agent's context."""

import hashlib
import json
import random
from typing import Any

import pytest

from harness import Agent, Home, Nginx, Result
from interop.meter import Meter, Record
from interop.peers.gitea import PASSWORD, USER, Gitea

MIB = 1 << 20


@pytest.fixture
def meter(agent: Agent) -> Meter:
    return Meter(agent)


@pytest.fixture(scope="module")
def bugs(gitea: Gitea) -> list[tuple[int, str]]:
    """The numbers and titles of 300 issues with the label `bug`."""
    label = gitea.api(gitea.issues_url.replace("/issues", "/labels"), {"name": "bug", "color": "#ee0701"})
    rng, made = random.Random(0), []
    for _ in range(300):
        title = f"{rng.choice(['Crash', 'Timeout', 'Typo'])} in the {rng.choice(['parser', 'login form', 'cache'])}"
        issue = gitea.api(gitea.issues_url, {"title": title, "body": "Steps to repeat. " * 10, "labels": [label["id"]]})
        made.append((issue["number"], title))
    return made


def list_bugs(meter: Meter, gitea: Gitea, jq: str) -> list[str]:
    query = {"labels": "bug", "limit": 50}
    result = meter.call(url=gitea.issues_url, query=query, max_pages=10, jq=jq, response_headers=[])
    assert (result["pages"], result["complete"]) == (6, True)
    return list(result["body"].splitlines())


def assert_little_overhead(meter: Meter, lines: list[str], name: str, record: Record) -> None:
    size = len("\n".join(lines))
    record(name, f"{meter}, {meter.bytes / size:.2f} times the {size:,} of data")
    assert meter.bytes <= 1.2 * size


def test_300_issues_as_json(meter: Meter, gitea: Gitea, bugs: list[tuple[int, str]], record_property: Record) -> None:
    wanted = [json.dumps(bug, separators=(",", ":")) for bug in bugs]
    assert sorted(list_bugs(meter, gitea, ".[] | [.number, .title]")) == sorted(wanted)
    assert_little_overhead(meter, wanted, "300 Gitea issues as JSON", record_property)


def test_300_issues_as_text(meter: Meter, gitea: Gitea, bugs: list[tuple[int, str]], record_property: Record) -> None:
    wanted = [f"{number} {title}" for number, title in bugs]
    pages = list_bugs(meter, gitea, r'map("\(.number) \(.title)") | join("\n")')
    assert sorted(line for page in pages for line in json.loads(page).splitlines()) == sorted(wanted)
    assert_little_overhead(meter, wanted, "300 Gitea issues as text", record_property)


@pytest.mark.parametrize(
    ("way", "fragment", "arguments"),
    [
        ("fragment", "#str.removeprefix", {}),
        ("select", "", {"select": 'dt[id="str.removeprefix"] + dd'}),
        ("find", "", {"find": "starts with the *prefix* string"}),
    ],
)
def test_one_paragraph_of_a_long_page(
    way: str, fragment: str, arguments: dict[str, str], meter: Meter, nginx: Nginx, record_property: Record
) -> None:
    result = meter.call(url=f"{nginx.http}/python/library/stdtypes.html{fragment}", format="markdown", **arguments)

    record_property(f"str.removeprefix by {way}", str(meter))
    body = " ".join(result["body"].split())
    assert "If the string starts with the" in body
    assert "Otherwise, return a copy of the original string" in body
    assert meter.bytes < 3000


def test_logging_in_by_form_and_commenting(meter: Meter, gitea: Gitea, record_property: Record) -> None:
    issue = gitea.api(gitea.issues_url, {"title": "Needs a comment"})
    comment = "Seen here too: 50% & rising"
    quiet = {"session": "gitea", "response_headers": []}

    def submit(page: Result, typed: dict[str, str], **arguments: Any) -> Result:
        [form] = [form for form in json.loads(page["body"]) if typed.keys() <= form["fields"].keys()]
        assert form["fields"]["_csrf"]
        return meter.call(method=form["method"], url=form["action"], form=form["fields"] | typed, **quiet, **arguments)

    meter.call(action="session_create", session_id="gitea")
    back = {"redirect_to": issue["html_url"].removeprefix(gitea.origin)}
    login_page = meter.call(url=f"{gitea.origin}/user/login", query=back, format="forms", **quiet)
    issue_page = submit(login_page, {"user_name": USER, "password": PASSWORD}, select="#comment-form", format="forms")
    submit(issue_page, {"content": comment})

    record_property("Gitea login and comment", str(meter))
    posted = gitea.api(f"{issue['url']}/comments")
    assert [(entry["user"]["login"], entry["body"]) for entry in posted] == [(USER, comment)]
    assert meter.calls <= 4
    assert meter.bytes <= 6000


def test_50_mib_up_and_down(meter: Meter, home: Home, gitea: Gitea, record_property: Record) -> None:
    issue = gitea.api(gitea.issues_url, {"title": "Needs an attachment"})
    content = random.Random(0).randbytes(50 * MIB)
    (home.work / "up.bin").write_bytes(content)
    home.agent().call(url=issue["url"]).ok()
    daemon = home.daemon()
    before = daemon.rss_mib()

    uploaded = meter.call(
        action="post",
        url=f"{issue['url']}/assets",
        headers={"Authorization": gitea.authorization},
        multipart={"attachment": {"path": "up.bin"}},
    )
    meter.call(action="download", url=json.loads(uploaded["body"])["browser_download_url"], output_path="down.bin")

    growth = daemon.peak_mib() - before
    record_property("50 MiB up and down", f"{meter}; the daemon grew by {growth:.1f} MiB at its peak")
    assert hashlib.sha256((home.work / "down.bin").read_bytes()).digest() == hashlib.sha256(content).digest()
    assert growth < 16
