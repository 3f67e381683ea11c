"""An API is usable from `add` on, and each kind of login works on a real server."""

import hashlib
import json
import random
from urllib.parse import quote

import pytest

from harness import Agent, Home, Json, Result
from interop.meter import Meter, Record
from interop.peers import django_admin, seaweedfs
from interop.peers.django_admin import Django
from interop.peers.gitea import USER, Gitea
from interop.peers.shop import TOKEN, Shop


def add(home: Home, name: str, url: str, token: str) -> Meter:
    """Adds a profile as a person would, and gives an agent as `install` sets it up."""
    done = home.run("add", name, url, "--bearer", stdin=f"{token}\n".encode())
    assert done.returncode == 0, done.stderr
    assert token not in (done.stdout + done.stderr).decode() + (home.path / "config.toml").read_text()
    return Meter(home.agent({"HTTP_BRIEF": "1"}))


def look_up(meter: Meter, profile: str, task: str, operation: str, *needed: str) -> None:
    """The search must offer the operation, and its description name all that the script goes on to use."""
    found = meter.use("http_api", profile=profile, search=task)["body"]
    assert any(f"{operation} " in line.replace("(", " ") + " " for line in found.splitlines()), found
    described = meter.use("http_api", profile=profile, operation=operation)["body"]
    assert all(name in described for name in needed), described


def test_a_repository_a_label_and_an_issue(home: Home, gitea: Gitea, record_property: Record) -> None:
    meter = add(home, "forge", f"{gitea.origin}/api/v1", gitea.authorization.removeprefix("token "))

    def post(url: str, body: Json, jq: str) -> Result:
        return meter.call(profile="forge", method="POST", url=url, json=body, jq=jq)

    look_up(meter, "forge", "create a repository", "POST /user/repos", "name")
    [repository] = post("/user/repos", {"name": "garden"}, ".full_name").lines
    look_up(meter, "forge", "create a label", "POST /repos/{owner}/{repo}/labels", "name", "color")
    [label] = post(f"/repos/{repository}/labels", {"name": "weeds", "color": "#00aa00"}, ".id").lines
    look_up(meter, "forge", "create an issue", "POST /repos/{owner}/{repo}/issues", "title", "labels")
    post(f"/repos/{repository}/issues", {"title": "Nettles", "labels": [label]}, ".number")

    record_property("A repository, a label and an issue", str(meter))
    [issue] = gitea.api(f"{gitea.origin}/api/v1/repos/{USER}/garden/issues")
    assert (issue["title"], [label["name"] for label in issue["labels"]]) == ("Nettles", ["weeds"])
    assert meter.calls <= 9
    assert meter.bytes <= 6000


def test_a_graphql_mutation(home: Home, shop: Shop, record_property: Record) -> None:
    """The server also has an OpenAPI document, one folder up, which says nothing of the schema."""
    meter = add(home, "shop", shop.graphql_url, TOKEN)
    customer = {"name": "Ada", "email": "ada@example.com"}
    mutation = "mutation($input: CustomerInput!) { createCustomer(input: $input) { id } }"

    look_up(meter, "shop", "add a customer", "createCustomer", "CustomerInput", "name", "email")
    meter.call(profile="shop", method="POST", json={"query": mutation, "variables": {"input": customer}})

    record_property("A GraphQL mutation", str(meter))
    assert shop.graphql("{ customers { name email } }") == {"customers": [customer]}
    assert meter.calls <= 9
    assert meter.bytes <= 6000


def test_ten_agents_on_one_login(home: Home, django: Django) -> None:
    home.write_config(f"""
        [profile.desk]
        base_url = "{django.origin}"
        csrf = {{ cookie = "csrftoken", header = "X-CSRFToken" }}
        [profile.desk.login]
        url = "{django.origin}/admin/login/"
        form = {{ username = "{django_admin.USER}", password = "{django_admin.PASSWORD}" }}
    """)
    agents = {ticket: home.agent() for ticket in range(1, 11)}
    results: list[Result] = []

    def together(path: str, **arguments: object) -> list[Result]:
        """Each agent calls at once, with its own ticket in the path. The results hold every header."""
        common = {"profile": "desk", "trace": True, **arguments}
        calls = [(agent, agent.start({"url": path.format(ticket), **common})) for ticket, agent in agents.items()]
        results.extend(agent.wait(call).ok() for agent, call in calls)
        return results[-len(calls) :]

    def read_and_set_status(label: str, stored: str) -> None:
        form = "/admin/helpdesk/ticket/{}/change/"
        for ticket, page in zip(agents, together(form), strict=True):
            assert f"Printer {ticket} jams" in page["body"]
        together(form, submit="#ticket_form", form={"status": label})
        assert {django.ticket(ticket)["status"] for ticket in agents} == {stored}

    read_and_set_status("Waiting for customer", "w")
    assert django.logins() == [True]
    cookies = set(django.session_cookies())

    django.expire_sessions()
    read_and_set_status("Resolved", "r")
    # Django changes the CSRF cookie at each login.
    together("/admin/bill/{}/", method="POST")
    assert all(django.ticket(ticket)["billed"] for ticket in agents)
    assert django.logins() == [True, True]
    cookies.update(django.session_cookies())

    results.append(agents[1].call(action="profile_list").ok())
    results.append(agents[1].call(action="as_curl", profile="desk", url="/admin/"))
    results.append(agents[1].call(profile="desk", url="/report/"))
    shown = json.dumps([result.raw for result in results]) + home.log()
    assert len(cookies) == 2
    # Every encoding of the password leaves its first word as it is.
    assert [secret for secret in (django_admin.PASSWORD.split()[0], *cookies) if secret in shown] == []


def test_20_mb_to_s3_and_back(home: Home, agent: Agent, bucket: seaweedfs.Bucket) -> None:
    home.write_config(f"""
        [profile.files]
        base_url = "{bucket.url}"
        [profile.files.aws]
        access_key_id = "{seaweedfs.ACCESS_KEY}"
        secret_access_key = "{seaweedfs.SECRET_KEY}"
        region = "{seaweedfs.REGION}"
        service = "s3"
    """)
    key, content = "first quarter/profit + loss.bin", random.Random(0).randbytes(20_000_000)
    (home.work / "up.bin").write_bytes(content)

    agent.call(profile="files", method="PUT", url=f"/{key}", body_file="up.bin").ok()

    assert bucket.sizes()[key] == len(content)
    assert agent.call(url=f"{bucket.url}/{quote(key)}")["status"] == 403
    for name, path in (("typed.bin", key), ("encoded.bin", quote(key))):
        agent.call(action="download", profile="files", url=f"/{path}", output_path=name).ok()
        assert hashlib.sha256((home.work / name).read_bytes()).digest() == hashlib.sha256(content).digest()
    listing = agent.call(profile="files", query={"list-type": 2, "prefix": key[:-4]}).ok()
    assert f"<Key>{key}</Key>" in listing["body"]


@pytest.mark.parametrize("algorithm", ["MD5", "SHA-256"])
def test_digest(algorithm: str, home: Home, agent: Agent, httpbin: str) -> None:
    home.write_config(f"""
        [profile.bin]
        base_url = "{httpbin}"
        digest_auth = {{ user = "ada", password = "open-sesame-42" }}
    """)

    # httpbin takes the account that it should expect from the path. It answers 500 if there is a query.
    accepted = agent.call(profile="bin", url=f"/digest-auth/auth/ada/open-sesame-42/{algorithm}")
    refused = agent.call(profile="bin", url=f"/digest-auth/auth/ada/another/{algorithm}")

    assert json.loads(accepted.ok()["body"]) == {"authenticated": True, "user": "ada"}
    assert refused["status"] == 401
