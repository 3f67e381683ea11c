"""Each suite is one or more modules of `test_*` functions that take a `Context`."""

from . import (
    bad_frames,
    bad_lines,
    bombs,
    clock,
    cookie_floods,
    crashes,
    damaged_database,
    disk,
    endless_replies,
    floods,
    frame_floods,
    malformed_replies,
    memory,
    second_user,
    soak,
    stored_jobs,
    turns,
    uploads,
    workers,
)

SUITES = {
    "crashes": [crashes],
    "soak": [soak],
    "faults": [disk, damaged_database, workers, clock],
    "servers": [endless_replies, malformed_replies, bombs, cookie_floods, frame_floods, bad_frames, uploads],
    "callers": [bad_lines, floods],
    "sharing": [memory, turns, stored_jobs],
    "user": [second_user],
}
