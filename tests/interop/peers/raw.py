"""A server that answers one request on each connection with whatever bytes it is told to."""

import socket
import socketserver
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress

# Given a request's target, returns the reply.
Answer = Callable[[bytes], bytes]


class Connection(socketserver.BaseRequestHandler):
    server: "RawServer"

    def handle(self) -> None:
        tls = self.server.tls
        with suppress(OSError), tls.wrap_socket(self.request, server_side=True) if tls else self.request as peer:
            if head := read_head(peer):
                target = head.partition(b"\r\n")[0].partition(b" ")[2].rpartition(b" ")[0]
                peer.sendall(self.server.answer(target))
                if isinstance(peer, ssl.SSLSocket) and self.server.close_notify:
                    peer.unwrap()


def read_head(peer: socket.socket) -> bytes | None:
    head = b""
    while b"\r\n\r\n" not in head:
        if not (received := peer.recv(4096)):
            return None
        head += received
    return head


class RawServer(socketserver.ThreadingTCPServer):
    """It never reads a body, so closing on an upload resets the connection."""

    daemon_threads = True

    def __init__(self, answer: Answer, tls: ssl.SSLContext | None = None, *, close_notify: bool = True) -> None:
        super().__init__(("127.0.0.1", 0), Connection)
        self.answer, self.tls, self.close_notify = answer, tls, close_notify
        # Accepted sockets inherit this. A reply that Nagle's algorithm held back would be dropped by the reset.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.host = f"127.0.0.1:{self.server_address[1]}"
        self.origin = f"{'https' if tls else 'http'}://{self.host}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()
