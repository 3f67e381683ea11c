"""A WebSocket server that sends each text message back. nginx can only pass such traffic on."""

import base64
import hashlib
import socketserver
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import parse_headers

# RFC 6455, section 1.3.
ACCEPT_SUFFIX = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
CLOSE = 0x88


class Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.rfile.readline()
        key = parse_headers(self.rfile)["Sec-WebSocket-Key"]
        accept = base64.b64encode(hashlib.sha1((key + ACCEPT_SUFFIX).encode()).digest())
        upgrade = b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
        self.wfile.write(b"%bSec-WebSocket-Accept: %b\r\n\r\n" % (upgrade, accept))
        with suppress(ConnectionError, struct.error):
            while self.echo_frame() != CLOSE:
                pass

    def echo_frame(self) -> int:
        kind, masked_length = struct.unpack("BB", self.rfile.read(2))
        short = masked_length & 0x7F
        extended = self.rfile.read({126: 2, 127: 8}.get(short, 0))
        length = int.from_bytes(extended) if extended else short
        mask = (self.rfile.read(4) * (length // 4 + 1))[:length]
        # As one integer, since a loop over the bytes would be most of the figure.
        payload = (int.from_bytes(self.rfile.read(length)) ^ int.from_bytes(mask)).to_bytes(length)
        self.wfile.write(bytes([kind, short]) + extended + payload)
        return int(kind)


@contextmanager
def running() -> Iterator[str]:
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"ws://127.0.0.1:{server.server_address[1]}/"
        finally:
            server.shutdown()
