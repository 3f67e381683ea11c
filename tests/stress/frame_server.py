"""A loopback server whose handlers write raw HTTP/2 frames over TLS."""

import socket
import socketserver
import ssl
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from .context import Context
from .frames import ACK, HEADERS, PING, SETTINGS, frame
from .server import HANG_UP

# Given a request's stream, yields what to send. The request itself is not decoded.
FrameHandler = Callable[[int], Iterable[bytes]]
PREFACE_BYTES = 24


class Connection(socketserver.BaseRequestHandler):
    server: "FrameServer"

    def handle(self) -> None:
        self.unread = bytearray()
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError, EOFError), self.server.tls.wrap_socket(self.request, server_side=True) as self.peer:
            self.take(PREFACE_BYTES)
            self.peer.sendall(frame(SETTINGS))
            for stream in self.streams():
                self.server.requests.append(stream)
                for part in self.server.handler(stream):
                    if part == HANG_UP:
                        self.linger()
                    if self.server.closing.is_set():
                        return
                    self.peer.sendall(part)
                    if not self.server.deaf:
                        self.read_ahead()

    def streams(self) -> Iterator[int]:
        while True:
            head = self.take(9)
            kind, flags, payload = head[3], head[4], self.take(int.from_bytes(head[:3]))
            if kind == HEADERS:
                yield int.from_bytes(head[5:])
            elif kind in (SETTINGS, PING) and not flags & ACK:
                self.peer.sendall(frame(kind, 0, payload if kind == PING else b"", ACK))

    def take(self, count: int) -> bytes:
        while len(self.unread) < count:
            self.receive()
        taken = bytes(self.unread[:count])
        del self.unread[:count]
        return taken

    def receive(self) -> None:
        if not (received := self.peer.recv(1 << 16)):
            raise EOFError
        self.unread += received

    def read_ahead(self) -> None:
        """Takes the client's acknowledgements off the wire, so that a full socket never slows a flood."""
        self.peer.setblocking(False)
        with suppress(ssl.SSLWantReadError):
            while True:
                self.receive()
        self.peer.setblocking(True)

    def linger(self) -> None:
        """Hangs up without a TCP reset, which could overtake the last frames. Ends by raising `EOFError`."""
        self.peer.shutdown(socket.SHUT_WR)
        while True:
            self.receive()


class FrameServer(socketserver.ThreadingTCPServer):
    """Serves a connection's requests in turn. If `deaf`, it reads nothing while it answers one."""

    daemon_threads = True

    def __init__(self, tls: ssl.SSLContext, handler: FrameHandler, deaf: bool) -> None:
        super().__init__(("127.0.0.1", 0), Connection)
        self.tls, self.handler, self.deaf = tls, handler, deaf
        self.url = f"https://127.0.0.1:{self.server_address[1]}"
        self.requests: list[int] = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_close(self) -> None:
        self.closing.set()
        self.shutdown()
        super().server_close()


def serve_frames(context: Context, handler: FrameHandler, *, deaf: bool = False) -> FrameServer:
    return context.enter_context(FrameServer(context.certificates.server_context("h2"), handler, deaf))
