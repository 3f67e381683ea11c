"""SIGKILL at random moments under load: whatever was acknowledged must survive, and no POST may repeat."""

import itertools
import os
import random
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from harness import Agent, Json, Result
from harness.system import DEADLINE

from ..context import Context
from ..database import assert_intact
from ..provider import Provider

WRITERS = 4
# Keeps a round's tokens under the 512 that the cache holds, so that a missing one was lost, not evicted.
MOST_CALLS_A_ROUND = 100
RETRY = {"max": 5, "backoff_ms": 20}


class CutOffError(Exception):
    """The daemon died during this call, so nothing was promised."""


class Writer:
    """One shim that lives through every crash, and the promises made to it."""

    def __init__(self, name: str, agent: Agent, provider: Provider, seed: float) -> None:
        self.agent, self.provider, self.rng = agent, provider, random.Random(seed)
        self.name, self.serials = name, itertools.count(1)
        self.session = provider.log_in(agent)
        self.refresh_token = f"{name}-first"
        self.cookies: dict[str, int] = {}
        self.audits: list[Callable[[], None]] = []
        #: How often the provider had seen each POST's path or refresh token when it became final.
        self.final_counts: dict[str, int] = {}
        self.tally: Counter[str] = Counter()

    def write_until(self, killed: threading.Event, progress: threading.Semaphore) -> None:
        writes = (self.cookie, self.token, self.rotation, self.post, self.retrying_job, self.posting_job)
        try:
            for _ in range(MOST_CALLS_A_ROUND):
                if killed.is_set():
                    return
                write = self.rng.choice(writes)
                write(next(self.serials))
                self.tally[write.__name__.replace("_", " ") + "s"] += 1
                progress.release()
        except CutOffError:
            self.tally["calls cut off"] += 1
        finally:
            progress.release(WRITERS * MOST_CALLS_A_ROUND)

    def audit(self) -> None:
        jar = self.provider.cookies(self.agent, self.session)
        for name, serial in self.cookies.items():
            # A later value may have been saved by a call that was cut off.
            assert int(jar.get(name, 0)) >= serial, f"cookie {name}={serial} was lost: {jar}"
        while self.audits:
            self.audits.pop()()
        for sent, count in self.final_counts.items():
            assert self.provider.seen[sent] <= count, f"{sent} was sent again"

    def call(self, arguments: Json) -> Result:
        result = self.agent.call(**arguments)
        if result.kind == "outcome_unknown":
            raise CutOffError
        return result.ok()

    def cookie(self, serial: int) -> None:
        name = f"c{self.rng.randrange(50)}"
        self.call({"url": f"{self.provider.url}/set?{name}={serial}", "session": self.session})
        self.cookies[name] = serial

    def token(self, serial: int) -> None:
        request = self.provider.token_request(scope=f"{self.name}-{serial}")
        token = self.call(request)["access_token"]

        def still_cached() -> None:
            assert self.call(request)["access_token"] == token, f"the token for {request['scope']} was lost"

        self.audits.append(still_cached)

    def rotation(self, _: int) -> None:
        spent = self.refresh_token
        request = self.provider.token_request(action="oauth2_refresh", refresh_token=spent, use_cache=False)
        self.refresh_token = self.call(request)["refresh_token"]
        assert self.refresh_token != spent, "the refresh token did not rotate"
        self.final_counts[spent] = self.provider.seen[spent]

        def present_the_spent_token() -> None:
            self.call(request)

        self.audits.append(present_the_spent_token)

    def order(self, serial: int) -> tuple[str, Json]:
        path = f"/order/{self.name}-{serial}"
        self.final_counts[path] = 1
        return path, {"action": "post", "url": self.provider.url + path, "json": {"n": serial}, "retry": RETRY}

    def post(self, serial: int) -> None:
        path, request = self.order(serial)
        self.call(request)
        assert self.provider.seen[path] == 1, f"{path} arrived {self.provider.seen[path]} times"

    def posting_job(self, serial: int) -> None:
        path, request = self.order(serial)
        job = self.call({**request, "background": True})["job_id"]

        def sent_or_unknown() -> None:
            result = self.agent.read(id=job)
            if result.kind != "outcome_unknown":
                assert result.ok()["body"] == "ordered" and self.provider.seen[path] == 1, result

        self.audits.append(sent_or_unknown)

    def retrying_job(self, serial: int) -> None:
        path = f"/flaky/{self.name}-{serial}"
        job = self.call({"url": self.provider.url + path, "retry": RETRY, "background": True})["job_id"]

        def finishes() -> None:
            result = self.agent.read(id=job)
            assert path in result.ok()["body"], result

        self.audits.append(finishes)


def test_nothing_acknowledged_is_lost_and_no_post_repeats(context: Context) -> None:
    home, provider, rng = context.home(), context.provider(), context.rng
    writers = [Writer(f"w{n}", home.agent(), provider, rng.random()) for n in range(WRITERS)]
    rounds = 12 if context.quick else 200
    with ThreadPoolExecutor(WRITERS) as pool:
        for _ in range(rounds):
            daemon, killed, progress = home.daemon(), threading.Event(), threading.Semaphore(0)
            load = [pool.submit(writer.write_until, killed, progress) for writer in writers]
            # Counting calls rather than time puts the kill under load on a machine of any speed.
            for _ in range(rng.randrange(1, MOST_CALLS_A_ROUND)):
                progress.acquire(timeout=DEADLINE)
            time.sleep(rng.uniform(0, 0.003))
            os.kill(daemon.pid, signal.SIGKILL)
            killed.set()
            daemon.wait_for_exit()
            for writing in load:
                writing.result()
            list(pool.map(Writer.audit, writers))
            assert_intact(home)

    tally = sum((writer.tally for writer in writers), Counter[str]())
    context.note(f"{rounds} kills; " + ", ".join(f"{count:,} {what}" for what, count in sorted(tally.items())))
    assert tally["calls cut off"], "no kill fell during a call"
    assert not list(home.path.glob("state.db.corrupt*")), "a database was set aside"
