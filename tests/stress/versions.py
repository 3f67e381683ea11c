"""Which versions of HTTP a test runs over: both, unless it or its module's `VERSIONS` says otherwise."""

from collections.abc import Callable
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")

HTTP1, HTTP2 = "1.1", "2"

_narrowed: dict[object, tuple[str, ...]] = {}


def only(version: str) -> Callable[[T], T]:
    def narrow(test: T) -> T:
        _narrowed[test] = (version,)
        return test

    return narrow


def versions_of(module: ModuleType, test: object) -> tuple[str, ...]:
    return _narrowed.get(test, getattr(module, "VERSIONS", (HTTP1, HTTP2)))
