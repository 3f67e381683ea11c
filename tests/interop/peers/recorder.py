"""A server that keeps each request as it arrived, so that two senders can be compared."""

import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, list[str]]
    body: bytes


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: "Recorder"

    def record(self) -> None:
        headers = {name.lower(): self.headers.get_all(name, []) for name in self.headers}
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.put(Request(self.command, self.path, headers, body))
        self.send_response(204)
        if self.path == "/login":
            self.send_header("Set-Cookie", "first=it's$1")
            self.send_header("Set-Cookie", "second=`2`")
        self.end_headers()

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = record  # noqa: N815

    def log_message(self, *_: object) -> None:
        pass


class Recorder(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.requests: queue.SimpleQueue[Request] = queue.SimpleQueue()

    def take(self) -> Request:
        """The one request that arrived since the last."""
        assert self.requests.qsize() == 1, f"{self.requests.qsize()} requests arrived"
        return self.requests.get()


@contextmanager
def running() -> Iterator[Recorder]:
    with Recorder() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
