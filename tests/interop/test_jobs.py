"""Each whole job takes one call, at a few bytes over its answer."""

import json
import time
from collections import Counter

import pytest

from harness import Agent, Home
from interop.meter import Meter, Record
from interop.peers import django_admin, jupyter
from interop.peers.django_admin import Django
from interop.peers.gitea import Gitea
from interop.peers.shop import AUTHORIZATION, Shop


@pytest.fixture
def agent(home: Home) -> Agent:
    """As `install` sets it up."""
    return home.agent({"HTTP_BRIEF": "1"})


@pytest.fixture
def meter(agent: Agent) -> Meter:
    return Meter(agent)


def size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())


def assert_within(budget: int, meter: Meter, job: str, record: Record) -> None:
    record(job, f"{meter}, of {budget:,}")
    assert meter.bytes <= budget


def test_the_list_of_tools(agent: Agent, record_property: Record) -> None:
    tools = agent.request("tools/list")["tools"]

    record_property("tools/list", f"{size(tools):,} bytes, of 12,500")
    assert size(tools) <= 12_500
    for tool in tools:
        assert size(tool["inputSchema"]) <= 7000, tool["name"]
        assert len(tool["description"]) <= 2000, tool["name"]


@pytest.mark.parametrize("tool", ["http_get", "http"])
def test_one_field(tool: str, meter: Meter, gitea: Gitea, record_property: Record) -> None:
    issue = gitea.api(gitea.issues_url, {"title": "Crash"})

    assert meter.use(tool, url=issue["url"], jq=".title")["body"] == '"Crash"'
    assert_within(size("Crash") + 70, meter, f"One field, by {tool}", record_property)


def test_the_last_comment_of_30_issues(meter: Meter, gitea: Gitea, record_property: Record) -> None:
    issues, last = gitea.discussions()

    result = meter.get(url=issues + "/{}/comments", each=list(last), jq=".[-1].body")

    assert result.lines == [{"item": number, "status": 200, "body": text} for number, text in last.items()]
    assert_within(sum(len(text) + 45 for text in last.values()), meter, "30 last comments", record_property)


def test_200_issues_by_label(meter: Meter, gitea: Gitea, record_property: Record) -> None:
    issues, counts = gitea.backlog()
    count = "[.[][].labels[].name] | group_by(.) | map({(.[0]): length}) | add"

    result = meter.get(url=issues, query={"limit": 50}, max_pages=10, slurp=True, jq=count)

    assert (result.lines, result["pages"]) == ([counts], 4)
    assert_within(size(counts) + 200, meter, "200 issues by label", record_property)


def test_eight_pages_of_a_connection(meter: Meter, shop: Shop, record_property: Record) -> None:
    query = """query($after: String) {
        recentOrders(first: 50, after: $after) { edges { node { amount } } pageInfo { hasNextPage endCursor } }
    }"""
    following = "if .hasNextPage then {json: {variables: {after: .endCursor}}} else null end"

    result = meter.call(
        method="POST",
        url=shop.graphql_url,
        headers=AUTHORIZATION,
        json={"query": query},
        next=f".data.recentOrders.pageInfo | {following}",
        max_pages=20,
        slurp=True,
        jq="[.[].data.recentOrders.edges[].node.amount] | add",
    )

    assert (result.lines, result["pages"]) == ([sum(order.amount for order in shop.orders[-400:])], 8)
    assert_within(200, meter, "Eight GraphQL pages", record_property)


def test_waiting_for_an_export(meter: Meter, shop: Shop, record_property: Record) -> None:
    status_url, started = shop.start_export(), time.monotonic()

    result = meter.get(url=status_url, until='.state == "finished"', jq=".rows")

    assert (result.lines, result["done"]) == ([5000], True)
    assert 19 < time.monotonic() - started < 23
    assert_within(200, meter, "A 20 s export", record_property)


def test_summing_a_csv(meter: Meter, shop: Shop, record_property: Record) -> None:
    sums: Counter[str] = Counter()
    for order in shop.orders:
        sums[order.region] += order.amount
    by_region = "group_by(.region) | map({(.[0].region): (map(.amount | tonumber) | add)}) | add"

    assert meter.get(url=f"{shop.origin}/orders.csv", jq=by_region).lines == [sums]
    assert_within(size(sums) + 200, meter, "5,000 rows by region", record_property)


def test_changing_one_field_of_a_form(agent: Agent, meter: Meter, django: Django, record_property: Record) -> None:
    account = {"username": django_admin.USER, "password": django_admin.PASSWORD}
    agent.call(action="session_create", session_id="admin").ok()
    agent.call(url=f"{django.origin}/admin/", submit="#login-form", form=account, session="admin").ok()
    before = django.ticket(1)

    result = meter.call(
        url=django.ticket_url(1),
        submit="#ticket_form",
        form={"status": "Waiting for customer"},
        session="admin",
        select=".messagelist",
        format="text",
    )

    assert "was changed successfully" in result["body"]
    assert django.ticket(1) == before | {"status": "w"}
    assert_within(400, meter, "One field of a Django form", record_property)


@pytest.mark.parametrize("given_as", ["object", "string"])
def test_running_code_in_a_kernel(given_as: str, meter: Meter, kernel: jupyter.Kernel, record_property: Record) -> None:
    message = jupyter.execute_request("mine", "print(sum(range(101)))")

    result = meter.call(
        url=kernel.channels_url,
        headers=jupyter.AUTHORIZATION,
        send=[message if given_as == "object" else json.dumps(message)],
        until='.parent_header.msg_id == "mine" and .content.execution_state == "idle"',
        jq='select(.msg_type == "stream") | .content.text',
    )

    assert ("".join(result.lines), result["done"]) == ("5050\n", True)
    assert_within(400, meter, f"Code in a kernel, sent as {given_as}", record_property)


def test_the_exception_on_a_debug_page(meter: Meter, django: Django, record_property: Record) -> None:
    result = meter.attempt("http_get", url=f"{django.origin}/report/", select="h1, .exception_value", format="text")

    assert (result["status"], result.is_error) == (500, True)
    assert " ".join(result["body"].split()) == "ValueError at /report/ no rate is set for 12 tickets"
    assert_within(600, meter, "Django's exception", record_property)


def test_each_overlaps_its_requests(agent: Agent, shop: Shop, record_property: Record) -> None:
    # The start of the daemon and of its first worker is not the requests' time.
    agent.use("http_get", url=f"{shop.origin}/stock/0", jq=".item").ok()

    started = time.monotonic()
    result = agent.use("http_get", url=shop.origin + "/stock/{}", each=list(range(100)), jq=".item").ok()
    seconds = time.monotonic() - started

    record_property("each over 100 requests of 50 ms", f"{seconds:.2f} s")
    assert [line["body"] for line in result.lines] == list(range(100))
    assert seconds < 100 * 0.05 / 6


def test_each_obeys_a_rate(home: Home, agent: Agent, shop: Shop) -> None:
    home.write_config(f'[profile.shop]\nbase_url = "{shop.origin}"\nrate = "25/s"\n')

    result = agent.use("http_get", profile="shop", url="/stock/{}", each=list(range(100)), jq=".asked_at").ok()

    arrivals = sorted(line["body"] for line in result.lines)
    assert len(arrivals) == 100
    # The server notes an arrival a little late, and not always equally so.
    assert min(late - early for early, late in zip(arrivals, arrivals[25:], strict=False)) > 0.9
