"""POSTs to servers that close connections under them."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Agent, Home, Nginx, Result, stop_child, wait_until
from interop.comparing import Record
from interop.peers.raw import RawServer

AGENTS, POSTS, REQUESTS_A_CONNECTION = 20, 4000, 100
UPLOAD_BYTES, UPLOADS = 20 << 20, 30
TOO_LARGE = b"HTTP/1.1 413 Content Too Large\r\nContent-Length: 9\r\nConnection: close\r\n\r\ntoo large"

# The upstream is the same nginx, and logs an order only once the front has passed it on.
ORDERS = f"""
    keepalive_requests {REQUESTS_A_CONNECTION};
    location /order/ {{
        add_header X-Connection "$server_protocol $connection";
        proxy_pass https://127.0.0.1:$server_port/served$uri;
    }}
    location /served/ {{ access_log served.log; default_type text/plain; return 200 $uri; }}
"""


def outcome(result: Result) -> object:
    return result.kind or result["status"]


@pytest.mark.parametrize("in_flight", [1, 20])
def test_each_post_is_served_once_across_goaways(home: Home, in_flight: int, record_property: Record) -> None:
    paths = [f"/order/{n}" for n in range(POSTS)]
    with Nginx(ORDERS) as nginx:

        def order(agent: Agent, share: list[str]) -> list[Result]:
            posts = [{"action": "post", "url": nginx.https + path, "json": {"path": path}} for path in share]
            results: list[Result] = []
            for first in range(0, len(posts), in_flight):
                calls = [agent.start(post) for post in posts[first : first + in_flight]]
                results += map(agent.wait, calls)
            return results

        agents = [home.agent(nginx.env) for _ in range(AGENTS)]
        with ThreadPoolExecutor(AGENTS) as pool:
            shares = pool.map(order, agents, [paths[n::AGENTS] for n in range(AGENTS)])
            results = [result for share in shares for result in share]
        assert Counter(map(outcome, results)) == {200: POSTS}, next(each for each in results if outcome(each) != 200)
        # nginx logs a request only once it has also read past its body.
        log = nginx.folder / "served.log"
        wait_until(lambda: log.read_text().count("\n") >= POSTS, "nginx to log every order")
        stop_child(nginx.process)
        served = Counter(line.split()[6] for line in log.read_text().splitlines())

    assert served == Counter(f"/served{path}" for path in paths)
    connections = {result["headers"]["x-connection"] for result in results}
    assert {connection.split()[0] for connection in connections} == {"HTTP/2.0"}
    assert len(connections) >= POSTS // REQUESTS_A_CONNECTION
    record_property(f"connections for {POSTS} POSTs, {AGENTS * in_flight} at a time", len(connections))


@pytest.fixture(params=["nginx, HTTP/1.1", "nginx, HTTP/2", "abrupt", "abrupt, TLS"])
def refusing(request: pytest.FixtureRequest, home: Home) -> Iterator[str]:
    """The origin of a server that answers 413 before it has read the body."""
    with Nginx("client_max_body_size 1m;") as nginx:
        home.env.update(nginx.env)
        if request.param.startswith("nginx"):
            yield nginx.https if request.param.endswith("2") else nginx.http
        else:
            tls = nginx.certificates.server_context("http/1.1") if request.param.endswith("TLS") else None
            with RawServer(lambda _: TOO_LARGE, tls, close_notify=False) as server:
                yield server.origin


@pytest.mark.parametrize("argument", ["body", "body_file"])
def test_an_early_413_is_the_result(home: Home, refusing: str, argument: str) -> None:
    text = "x" * UPLOAD_BYTES
    (home.work / "upload").write_text(text)
    agent, body = home.agent(), {argument: text if argument == "body" else "upload"}
    results = [agent.call(action="post", url=refusing, **body) for _ in range(UPLOADS)]
    assert Counter(map(outcome, results)) == {413: UPLOADS}, next(each for each in results if outcome(each) != 413)
