"""A loopback server whose handlers write raw bytes, so that they can break any rule of HTTP."""

import io
import json
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    #: By their names in lower case.
    headers: dict[str, str]
    body: bytes

    @property
    def cookie(self) -> str:
        return self.headers.get("cookie", "")


# Yields what to send. The connection then serves another request, unless the handler yielded HANG_UP.
Handler = Callable[[Request], Iterable[bytes]]
HANG_UP = b""
LONGEST_REPLY_SECONDS = 120


def head(*headers: str, status: int = 200) -> bytes:
    return "\r\n".join([f"HTTP/1.1 {status} Status", *headers, "", ""]).encode()


def response(body: bytes = b"", *headers: str, status: int = 200, kind: str = "text/plain") -> bytes:
    return head(f"Content-Type: {kind}", f"Content-Length: {len(body)}", *headers, status=status) + body


def json_response(value: object, *headers: str, status: int = 200) -> bytes:
    return response(json.dumps(value).encode(), *headers, status=status, kind="application/json")


class Connection(socketserver.StreamRequestHandler):
    server: "Server"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # Clients are killed mid-request and hang up mid-reply all the time here.
        with suppress(OSError):
            for request in self.requests():
                self.server.requests.append(request)
                for part in self.server.handler(request):
                    if part == HANG_UP or self.server.closing.is_set():
                        return
                    self.wfile.write(part)

    def requests(self) -> Iterator[Request]:
        while len(words := self.rfile.readline().split()) == 3:
            url, headers = urlsplit(words[1].decode()), self.headers()
            length = int(headers.get("content-length", 0))
            if (body := self.server.read_body(self.rfile, length)) is None:
                return
            yield Request(words[0].decode(), url.path, dict(parse_qsl(url.query)), headers, body)

    def headers(self) -> dict[str, str]:
        # Not `http.client`'s parser, which refuses the long Cookie lines that some tests must see.
        fields = {}
        while line := self.rfile.readline().strip():
            name, _, value = line.decode("latin-1").partition(":")
            fields[name.lower()] = value.strip()
        return fields


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, handler: Handler, host: str) -> None:
        super().__init__((host, 0), Connection)
        self.handler = handler
        self.url = f"http://{host}:{self.server_address[1]}"
        self.requests: list[Request] = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def read_body(self, stream: io.BufferedIOBase, length: int) -> bytes | None:
        """None if the client left before the end."""
        body = stream.read(length)
        return body if len(body) == length else None

    def server_close(self) -> None:
        self.closing.set()
        self.shutdown()
        super().server_close()


class Gate(Server):
    """Answers nothing until `opened` is set."""

    def __init__(self) -> None:
        super().__init__(self.answer, "127.0.0.1")
        self.opened = threading.Event()

    def answer(self, _: Request) -> Iterator[bytes]:
        self.opened.wait(LONGEST_REPLY_SECONDS)
        yield response(b"through")

    def server_close(self) -> None:
        self.opened.set()
        super().server_close()


class Sink(Server):
    """Answers with the number of bytes that it was sent, which it starts to read after `stall` seconds."""

    def __init__(self, stall: float = 0) -> None:
        super().__init__(lambda request: [response(request.body)], "127.0.0.1")
        self.stall = stall

    def read_body(self, stream: io.BufferedIOBase, length: int) -> bytes | None:
        self.closing.wait(self.stall)
        count = 0
        while count < length:
            if not (part := stream.read(min(length - count, 1 << 20))):
                return None
            count += len(part)
        return b"%d" % count


def endless(start: bytes, repeated: bytes, pause: float = 0) -> Handler:
    """Sends `start`, then `repeated` for longer than any test waits."""

    def handler(_: Request) -> Iterator[bytes]:
        yield start
        deadline = time.monotonic() + LONGEST_REPLY_SECONDS
        while time.monotonic() < deadline:
            yield repeated
            time.sleep(pause)
        yield HANG_UP

    return handler
