"""Many approvals, and a full history."""

import json
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from harness import Home, Json

from ..context import Context
from ..growth import tenfold
from ..outcomes import assert_refused, assert_same
from ..server import Request, response
from ..siege import siege
from ..versions import HTTP1

VERSIONS = (HTTP1,)
MOST_APPROVALS, MOST_HISTORY = 64, 10_000
CONFIRM = '[defaults]\nconfirm = ["DELETE *"]'


def listed(home: Home, *args: str) -> list[Json]:
    return list(json.loads(home.output(*args, "--json")))


def test_a_flood_of_approvals_pushes_out_only_its_own(context: Context) -> None:
    for run in tenfold(context, usual=MOST_APPROVALS, quick=MOST_APPROVALS + 10):
        server = context.serve(lambda _: [response()])
        theirs = ("call", json.dumps({"method": "DELETE", "url": f"{server.url}/theirs"}))
        with run.siege(config=CONFIRM) as s:
            first = json.loads(s.home.run(*theirs).stdout)["approval_id"]
            ids = [s.agent.call(method="DELETE", url=f"{server.url}/{n}")["approval_id"] for n in range(run.size)]
            waiting = [approval["id"] for approval in listed(s.home, "approvals")]
            assert_same(waiting, [first, *ids[1 - MOST_APPROVALS :]])
            assert s.home.run("approve", ids[0], "--yes").returncode, "one that was pushed out could be approved"

            s.home.output("approve", first, "--yes")
            s.home.output("approve", ids[-1], "--yes")
            s.home.output("decline", ids[-2])
            s.home.output(*theirs)
            s.agent.call(method="DELETE", url=f"{server.url}/{run.size - 1}").ok()
            for n, kind in ((1, "approval_required"), (2, "declined"), (3, "approval_required")):
                assert_refused(s.agent.call(method="DELETE", url=f"{server.url}/{run.size - n}"), kind)
        assert [request.path for request in server.requests] == ["/theirs", f"/{run.size - 1}"]


def test_one_approval_covers_every_item(context: Context) -> None:
    for run in tenfold(context, usual=100, quick=20):
        server, paths = context.serve(lambda _: [response()]), [f"/items/{n}" for n in range(run.size)]
        job = {"method": "DELETE", "url": server.url + "/items/{}", "each": list(range(run.size))}
        with run.siege(config=CONFIRM) as s:
            assert_refused(s.agent.call(**job), "approval_required")
            (approval,) = listed(s.home, "approvals")
            assert approval["count"] == run.size and not server.requests
            assert_same(re.findall(r"/items/\d+", approval["text"]), paths)
            s.home.output("approve", approval["id"], "--yes")
            assert s.agent.call(**job).ok()["failed"] == 0
            assert_refused(s.agent.call(**job), "approval_required")
        assert_same([request.path for request in server.requests], paths)


def test_searches_of_a_full_history(context: Context) -> None:
    """The bystander's calls take places too, so only the latest half of the table is known to hold ours."""

    def answer(request: Request) -> Iterator[bytes]:
        yield response(status=int(request.query["status"]))

    early, late = (100, 200) if context.quick else (MOST_HISTORY, MOST_HISTORY // 2)
    server, names = context.serve(answer), [f"name{letter}" for letter in "abcdefghijklmno"]

    def call(era: str, n: int) -> Json:
        query = {"status": 500 if n % 7 == 0 else 200, **dict.fromkeys(names, 1)}
        return {"method": "POST" if n % 5 == 0 else "GET", "url": f"{server.url}/{era}/{n}", "query": query}

    with siege(context, seconds=60) as s:

        def search(*args: str) -> list[int]:
            return sorted(int(row["url"].rpartition("/")[2]) for row in listed(s.home, "history", *args))

        s.agent.call(**call("oldest", 1)).ok()
        for era, count in (("early", early), ("late", late)):
            for batch in range(0, count, 20):
                for started in [s.agent.start(call(era, n)) for n in range(batch, batch + 20)]:
                    s.agent.wait(started)

        # The most words that count, each found at the end of a row.
        searches = {("/LATE/", *names): 1, ("/late/", "--failed"): 7, ("/late/", "--writes", "--since", "1h"): 5}
        with ThreadPoolExecutor() as pool:
            for found, step in zip(pool.map(lambda args: search(*args), searches), searches.values(), strict=True):
                assert_same(found, list(range(0, late, step)))
        assert search("/oldest/") == ([1] if context.quick else [])
        if not context.quick:
            assert len(listed(s.home, "history")) == MOST_HISTORY
