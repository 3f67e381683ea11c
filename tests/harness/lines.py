"""Lines to and from a child's stdio, with deadlines and no threads."""

import os
import select
import time

from .system import DEADLINE


class LinePipe:
    def __init__(self, to_child: int, from_child: int) -> None:
        self._output, self._input = to_child, from_child
        self._unread = bytearray()
        os.set_blocking(to_child, False)
        self._readable, self._either = select.poll(), select.poll()
        self._readable.register(from_child, select.POLLIN)
        self._either.register(from_child, select.POLLIN)
        self._either.register(to_child, select.POLLOUT)

    def write(self, data: bytes, timeout: float = DEADLINE) -> None:
        """Keeps reading while the pipe is full, since the child may be waiting for just that."""
        rest, deadline = memoryview(data), time.monotonic() + timeout
        while rest:
            try:
                rest = rest[os.write(self._output, rest) :]
            except BlockingIOError:
                if self._input in self._ready(self._either, deadline):
                    self._fill()

    def read_line(self, timeout: float = DEADLINE) -> bytes:
        searched, deadline = 0, time.monotonic() + timeout
        while (end := self._unread.find(b"\n", searched)) < 0:
            searched = len(self._unread)
            self._ready(self._readable, deadline)
            self._fill()
        line = bytes(memoryview(self._unread)[:end])
        del self._unread[: end + 1]
        return line

    def _fill(self) -> None:
        chunk = os.read(self._input, 1 << 16)
        if not chunk:
            raise EOFError("the server closed its stdout")
        self._unread += chunk

    @staticmethod
    def _ready(poll: "select.poll", deadline: float) -> dict[int, int]:
        if events := poll.poll(max(0, deadline - time.monotonic()) * 1000):
            return dict(events)
        raise TimeoutError("the server did not answer in time")
