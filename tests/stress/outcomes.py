"""Assertions on what a call gave, and on how it or a start failed."""

from collections.abc import Sequence

from harness import Home, Result, RpcError


def assert_same(got: Sequence[object], expected: Sequence[object]) -> None:
    """Names the first difference, since either may be megabytes long."""
    if got != expected:
        at = next((n for n, (a, b) in enumerate(zip(got, expected, strict=False)) if a != b), None)
        where = "" if at is None else f"; at {at}, {got[at : at + 40]!r:.300} for {expected[at : at + 40]!r:.300}"
        raise AssertionError(f"{len(got)} long, expected {len(expected)}{where}")


def assert_refused(result: Result, *kinds: str) -> None:
    assert result.kind in kinds and result["message"], f"expected {' or '.join(kinds)}, got {result}"


def assert_cut(result: Result, reason: str) -> None:
    assert result.ok()["body_truncated"] and result["aborted_reason"] == reason, f"expected {reason}, got {result}"


def assert_cannot_start(home: Home, reason: str) -> None:
    """The host must see the reason both as the error of its first request and on stderr."""
    agent = home.agent(handshake=False)
    try:
        agent.initialize()
    except RpcError as error:
        assert reason in str(error).lower(), error
    else:
        raise AssertionError("the daemon started")
    stderr = agent.close()
    assert reason in stderr.lower(), f"stderr was {stderr!r}"
