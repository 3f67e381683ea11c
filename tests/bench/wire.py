"""A bare HTTP/1.1 client: `http.client` takes longer over a reply than the daemon does."""

import re
import socket
from collections.abc import Mapping
from urllib.parse import urlsplit

from harness.system import DEADLINE

CONTENT_LENGTH = re.compile(rb"\ncontent-length: *(\d+)", re.IGNORECASE)


class Connection:
    def __init__(self, origin: str) -> None:
        url = urlsplit(origin)
        self._host = url.netloc
        self._socket = socket.create_connection((url.hostname, url.port or 80), DEADLINE)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self._socket.makefile("rb")

    def head(self, method: str, path: str, headers: Mapping[str, str]) -> bytes:
        """A request up to its Content-Length, for `send`."""
        fields = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"{method} {path} HTTP/1.1\r\nHost: {self._host}\r\n{fields}".encode()

    def send(self, head: bytes, body: bytes = b"") -> None:
        self._socket.sendall(b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body))

    def read_head(self) -> bytes:
        head = b"".join(iter(self._line, b"\r\n"))
        if not head.startswith(b"HTTP/1.1 20"):
            raise AssertionError(f"refused: {head!r}")
        return head

    def read_chunk(self) -> bytes:
        chunk = self._input.read(int(self._line(), 16))
        self._line()
        return chunk

    def read_body(self, head: bytes) -> bytes:
        if length := CONTENT_LENGTH.search(head):
            return self._input.read(int(length[1]))
        return b"".join(iter(self.read_chunk, b""))

    def close(self) -> None:
        self._input.close()
        self._socket.close()

    def _line(self) -> bytes:
        if line := self._input.readline():
            return line
        raise EOFError("the server closed the connection")
