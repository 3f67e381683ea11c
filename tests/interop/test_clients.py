"""The official TypeScript clients run every request, download, as_curl and session action against httpbin."""

import base64
import hashlib
import json
import subprocess
import urllib.request
from collections.abc import Iterator

import pytest

from harness import Home, Json, Result, wait_until
from interop.peers.official_client import NAMES, OfficialClient


@pytest.fixture(params=NAMES)
def client(request: pytest.FixtureRequest, home: Home) -> Iterator[OfficialClient]:
    client = OfficialClient(request.param, home)
    try:
        yield client
        assert client.order("complaints") == []
    finally:
        client.close()


def echo(result: Result) -> Json:
    """httpbin's account of the request that it got."""
    return dict(json.loads(result.ok()["body"]))


def fetch_directly(url: str) -> bytes:
    with urllib.request.urlopen(url) as response:
        return bytes(response.read())


def test_lists_the_tools(client: OfficialClient) -> None:
    tools = {tool["name"]: tool for tool in client.order("list")["tools"]}
    assert set(tools) == {"http", "http_get", "http_read", "http_api"}
    assert {"action", "url"} <= set(tools["http"]["inputSchema"]["properties"])
    assert tools["http_read"]["annotations"]["readOnlyHint"]


def test_each_method(client: OfficialClient, httpbin: str) -> None:
    url = f"{httpbin}/anything"
    for action in ("get", "post", "put", "patch", "delete"):
        assert echo(client.call(action=action, url=url))["method"] == action.upper()
    assert echo(client.call(action="request", method="TRACE", url=url))["method"] == "TRACE"

    head = client.call(action="head", url=f"{httpbin}/html")
    assert (head["status"], head["body"]) == (200, "")
    assert int(head["headers"]["content-length"]) == len(fetch_directly(f"{httpbin}/html"))


def test_query_and_headers(client: OfficialClient, httpbin: str) -> None:
    query = {"tag": ["a b", "c&d"], "page": 2}
    seen = echo(client.call(action="get", url=f"{httpbin}/get?own=1", query=query, headers={"X-Trace": "t-1"}))
    assert seen["args"] == {"own": "1", "tag": ["a b", "c&d"], "page": "2"}
    assert seen["headers"]["X-Trace"] == "t-1"
    assert seen["headers"]["User-Agent"].startswith("http-mcp/")


def test_each_kind_of_body(client: OfficialClient, httpbin: str) -> None:
    def post(**body: object) -> Json:
        return echo(client.call(action="post", url=f"{httpbin}/post", **body))

    document = {"name": "Grüße 🌍", "nested": [1, None, {"ok": True}]}
    assert post(json=document)["json"] == document
    assert post(form={"a": "1 + 1", "b": ["x", "y"]})["form"] == {"a": "1 + 1", "b": ["x", "y"]}
    assert post(body="two\r\nlines")["data"] == "two\r\nlines"
    binary = base64.b64encode(bytes(range(256))).decode()
    assert post(body_base64=binary)["data"] == f"data:application/octet-stream;base64,{binary}"


def test_credentials(client: OfficialClient, httpbin: str) -> None:
    assert echo(client.call(url=f"{httpbin}/bearer", bearer="t0ken"))["token"] == "t0ken"
    url = f"{httpbin}/basic-auth/tester/se:cret"
    assert echo(client.call(url=url, basic_auth={"user": "tester", "password": "se:cret"}))["authenticated"]
    refused = client.call(url=url, basic_auth={"user": "tester", "password": "wrong"})
    assert (refused.is_error, refused["status"]) == (True, 401)


def test_decoding(client: OfficialClient, httpbin: str) -> None:
    for path, flag in (("gzip", "gzipped"), ("deflate", "deflated"), ("brotli", "brotli")):
        assert echo(client.call(url=f"{httpbin}/{path}"))[flag]
    text, image = f"{httpbin}/encoding/utf8", f"{httpbin}/image/png"
    assert client.call(url=text)["body"] == fetch_directly(text).decode()
    result = client.call(url=image)
    assert result["body_encoding"] == "base64"
    assert base64.b64decode(result["body"]) == fetch_directly(image)


def test_redirects(client: OfficialClient, httpbin: str) -> None:
    followed = client.call(url=f"{httpbin}/redirect/2")
    assert followed["redirects"] == [f"{httpbin}/relative-redirect/1", f"{httpbin}/get"]
    assert followed["url"] == f"{httpbin}/get"
    assert client.call(url=f"{httpbin}/redirect/1", follow_redirects=False)["status"] == 302
    assert client.call(url=f"{httpbin}/redirect/6").kind == "too_many_redirects"

    for status, expected in ((303, ("GET", "")), (307, ("POST", "kept"))):
        query = {"url": "/anything", "status_code": status}
        seen = echo(client.call(action="post", url=f"{httpbin}/redirect-to", query=query, body="kept"))
        assert (seen["method"], seen["data"]) == expected


def test_limits_and_retry(client: OfficialClient, httpbin: str) -> None:
    cut = client.call(url=f"{httpbin}/bytes/5000", max_body_bytes=100)
    assert (cut["body_truncated"], cut["aborted_reason"], cut["content_length"]) == (True, "max_body", 5000)
    assert len(base64.b64decode(cut["body"])) == 100
    assert client.call(url=f"{httpbin}/delay/3", timeout=100).kind == "timeout"

    retried = client.call(url=f"{httpbin}/status/503", retry={"max": 2, "backoff_ms": 1})
    assert (retried.is_error, retried["attempts"], retried["retried_on"]) == (True, 3, [503, 503])


def test_download(client: OfficialClient, httpbin: str, home: Home) -> None:
    url = f"{httpbin}/image/jpeg"
    image = fetch_directly(url)
    result = client.call(action="download", url=url, output_path="new/a.jpg", sha256=hashlib.sha256(image).hexdigest())
    assert (result["path"], result["bytes"]) == (str(home.work / "new/a.jpg"), len(image))
    assert (home.work / "new/a.jpg").read_bytes() == image


def test_as_curl(client: OfficialClient, httpbin: str) -> None:
    document = {"quote": "it's $HOME"}
    command = client.call(action="as_curl", method="PUT", url=f"{httpbin}/anything", json=document)["command"]
    seen = json.loads(subprocess.check_output(["bash", "-c", command]))
    assert (seen["method"], seen["json"]) == ("PUT", document)


def test_sessions(client: OfficialClient, httpbin: str) -> None:
    session = client.call(action="session_create", session_id="main")["id"]
    assert echo(client.call(url=f"{httpbin}/cookies/set?a=1&b=2", session="main"))["cookies"] == {"a": "1", "b": "2"}
    assert echo(client.call(url=f"{httpbin}/cookies/delete?a", session=session))["cookies"] == {"b": "2"}
    assert echo(client.call(url=f"{httpbin}/cookies"))["cookies"] == {}

    assert [entry["id"] for entry in client.call(action="session_list")["sessions"]] == [session]
    assert client.call(action="session_close", session_id="main")["closed"]
    assert client.call(url=f"{httpbin}/cookies", session="main").kind == "unknown_session"


def test_progress_rises(client: OfficialClient, httpbin: str) -> None:
    watched = client.watch({"url": f"{httpbin}/drip?duration=3&numbytes=30&delay=0"})
    assert Result(watched["result"]).ok()["content_length"] == 30
    assert len(watched["progress"]) >= 2
    assert watched["progress"] == sorted(set(watched["progress"]))


def test_cancelling_a_download_leaves_no_file(client: OfficialClient, httpbin: str, home: Home) -> None:
    slow = {"action": "download", "url": f"{httpbin}/drip?duration=60&numbytes=600&delay=0", "output_path": "slow"}
    assert client.watch(slow, cancel_on_progress=True) == {"cancelled": True}
    wait_until(lambda: not any(home.work.iterdir()), "the partial file to go", timeout=10)
    assert client.call(url=f"{httpbin}/get")["status"] == 200
