"""The wall clock jumps, as it does after a sleep or a correction. libfaketime moves it for the daemon alone."""

from pathlib import Path

from harness import Home, wait_until
from harness.system import find_or_install

from ..context import Context
from ..outcomes import assert_refused
from ..server import Gate
from ..versions import HTTP1, only

HOUR = 3600


class Clock:
    def __init__(self, home: Home) -> None:
        library = find_or_install(
            lambda: next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None), "libfaketime"
        )
        self._file = home.root / "clock"
        self.set(0)
        self.env = {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        }
        home.start_daemon(self.env)

    def set(self, offset_seconds: int) -> None:
        draft = self._file.with_suffix(".draft")
        draft.write_text(f"{offset_seconds:+}\n")
        draft.replace(self._file)


def test_a_jump_forward_expires_what_is_due_and_nothing_else(context: Context) -> None:
    home, provider = context.home(), context.provider()
    clock = Clock(home)
    agent = home.agent()
    brief, lasting = provider.log_in(agent), provider.log_in(home.agent({"HTTP_SESSION_TTL": str(24 * HOUR * 1000)}))
    provider.set_cookies(agent, lasting, brief="1", attributes=f"Max-Age={HOUR}").ok()
    assert "brief" in provider.cookies(agent, lasting)
    token = agent.call(**provider.token_request()).ok()["access_token"]
    kept = agent.call(url=f"{provider.url}/long-enough", max_chars=2).ok()["response_id"]

    clock.set(2 * HOUR)
    assert_refused(agent.call(url=provider.url, session=brief), "unknown_session")
    assert provider.cookies(agent, lasting) == {"login": "kept"}
    assert agent.call(**provider.token_request()).ok()["access_token"] != token
    assert_refused(agent.read(id=kept), "not_found")


def test_a_job_that_is_hours_late_sends_nothing(context: Context) -> None:
    home, provider = context.home(), context.provider()
    clock = Clock(home)
    retry = {"max": 1, "backoff_ms": 600_000, "max_backoff_ms": 600_000}
    with home.agent() as agent:
        job = agent.call(url=f"{provider.url}/flaky", retry=retry, background=True).ok()["job_id"]
        wait_until(lambda: provider.seen["/flaky"], "the first attempt")
    home.stop_daemon()

    clock.set(3 * HOUR)
    home.start_daemon(clock.env)
    assert_refused(home.agent().read(id=job), "timeout")
    assert provider.seen["/flaky"] == 1


@only(HTTP1)  # a day ago, the certificate was not yet valid
def test_a_jump_back_loses_nothing(context: Context) -> None:
    home, provider = context.home(), context.provider()
    clock = Clock(home)
    agent = home.agent()
    session = provider.log_in(agent)
    token = agent.call(**provider.token_request()).ok()["access_token"]

    clock.set(-24 * HOUR)
    (listed,) = agent.call(action="session_list").ok()["sessions"]
    assert 0 <= listed["age_ms"] < HOUR * 1000 and 0 <= listed["idle_ms"] < HOUR * 1000, listed
    provider.assert_logged_in(agent, session)
    assert agent.call(**provider.token_request()).ok()["access_token"] == token
    newer = provider.log_in(agent)
    created = {each["id"]: each["created_at"] for each in agent.call(action="session_list")["sessions"]}
    assert created[newer] < created[session], "the daemon's clock did not move"

    home.kill_daemon()
    home.start_daemon(clock.env)
    provider.assert_logged_in(home.agent(), session)


@only(HTTP1)  # a day ago, the certificate was not yet valid
def test_a_jump_back_stretches_no_timeout_or_retry(context: Context) -> None:
    home, provider, silent = context.home(), context.provider(), context.publish(Gate())
    clock = Clock(home)
    agent = home.agent()
    waiting = agent.start({"url": silent.url, "timeout": 2000})
    retrying = agent.start({"url": f"{provider.url}/flaky", "retry": {"max": 1, "backoff_ms": 2000}})
    wait_until(lambda: provider.seen["/flaky"], "the first attempt")

    clock.set(-24 * HOUR)
    assert_refused(agent.wait(waiting), "timeout")
    assert agent.wait(retrying).ok()["attempts"] == 2
