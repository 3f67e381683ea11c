"""Looks at the daemon's SQLite file from outside."""

import sqlite3
from contextlib import closing

from harness import Home
from harness.system import DEADLINE


def assert_intact(home: Home) -> None:
    # Read-only, so that recovering the write-ahead log stays the daemon's work.
    with closing(sqlite3.connect(f"file:{home.database}?mode=ro", uri=True, timeout=DEADLINE)) as database:
        verdict = database.execute("PRAGMA integrity_check").fetchall()
    assert verdict == [("ok",)], verdict


def size_mib(home: Home) -> float:
    """The database with its write-ahead log."""
    return sum(file.stat().st_size for file in home.path.glob("state.db*")) / (1 << 20)
