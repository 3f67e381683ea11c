"""Each suite is one or more modules of `test_*` functions that take a `Context`."""

from . import (
    bad_lines,
    bombs,
    clock,
    cookie_floods,
    crashes,
    damaged_database,
    disk,
    endless_replies,
    floods,
    malformed_replies,
    second_user,
    soak,
    workers,
)

SUITES = {
    "crashes": [crashes],
    "soak": [soak],
    "faults": [disk, damaged_database, workers, clock],
    "servers": [endless_replies, malformed_replies, bombs, cookie_floods],
    "callers": [bad_lines, floods],
    "user": [second_user],
}
