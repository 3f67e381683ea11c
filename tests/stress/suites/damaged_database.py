"""Databases that this release cannot use."""

import sqlite3
from collections.abc import Callable
from contextlib import closing

from harness import Home

from ..context import Context
from ..database import assert_intact
from ..outcomes import assert_cannot_start, assert_refused
from ..provider import Provider
from ..versions import HTTP1

VERSIONS = (HTTP1,)  # the damage is met before any request
PAGE = 4096


def set_aside(home: Home) -> list[bytes]:
    return [file.read_bytes() for file in home.path.glob("state.db.corrupt-*")]


def login_in_main_file(home: Home, provider: Provider) -> str:
    """Damage to a page goes unread, and rightly so, while the write-ahead log holds a newer copy of it."""
    session = provider.log_in_and_stop(home)
    with closing(sqlite3.connect(home.database)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return session


def assert_survives(context: Context, home: Home, damage: Callable[[bytes], bytes]) -> bytes:
    """Damages a database that holds a login; the daemon must start afresh and keep the old bytes."""
    provider = context.provider()
    lost = login_in_main_file(home, provider)
    damaged = damage(home.database.read_bytes())
    home.database.write_bytes(damaged)

    with home.agent() as agent:
        assert_refused(agent.call(url=provider.url, session=lost), "unknown_session")
        session = provider.log_in(agent)
    assert damaged in set_aside(home), "the damaged file was not kept whole"
    assert "corrupt" in home.log()
    home.kill_daemon()
    with home.agent() as agent:
        provider.assert_logged_in(agent, session)
    assert_intact(home)
    return damaged


def test_each_corrupt_database_is_set_aside_whole(context: Context) -> None:
    home, noise = context.home(), context.rng.randbytes
    damages: list[Callable[[bytes], bytes]] = [
        lambda good: noise(100) + good[100:],
        lambda good: good[:PAGE] + noise(len(good) - PAGE),
        lambda good: good[: PAGE + 100],
    ]
    # In one home and in quick succession, so that a later one could overwrite an earlier.
    damaged = [assert_survives(context, home, damage) for damage in damages]
    assert all(each in set_aside(home) for each in damaged)


def test_the_write_ahead_log_is_set_aside_with_its_database(context: Context) -> None:
    home, provider = context.home(), context.provider()
    login_in_main_file(home, provider)
    with home.agent() as agent:
        provider.log_in(agent)
    home.kill_daemon()
    log = home.path.joinpath("state.db-wal").read_bytes()
    assert log, "the crash left no write-ahead log"
    damaged = context.rng.randbytes(home.database.stat().st_size)
    home.database.write_bytes(damaged)

    provider.log_in(home.agent())
    assert damaged in set_aside(home), "the damaged file was not kept whole"
    assert log in set_aside(home), "its log, which holds the newest logins, was not kept whole"


def test_a_newer_database_is_refused_and_left_alone(context: Context) -> None:
    home, provider = context.home(), context.provider()
    session = provider.log_in_and_stop(home)
    with closing(sqlite3.connect(home.database)) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        database.execute(f"PRAGMA user_version = {version + 1}")
    before = home.database.read_bytes()

    assert_cannot_start(home, "newer")
    assert home.database.read_bytes() == before and not set_aside(home)

    with closing(sqlite3.connect(home.database)) as database:
        database.execute(f"PRAGMA user_version = {version}")
    provider.assert_logged_in(home.agent(), session)
