"""A stand-in for OpenAI's Responses API, whose model makes one given tool call and then ends its turn."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import Json


class Handler(BaseHTTPRequestHandler):
    server: "Model"

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        events = [
            {"type": "response.created", "response": {"id": "1"}},
            {"type": "response.output_item.done", "item": self.server.answer(request)},
            {"type": "response.completed", "response": {"id": "1"}},
        ]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode())

    def log_message(self, *_: object) -> None:
        pass


class Model(ThreadingHTTPServer):
    def __init__(self, tool: str, arguments: Json) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self._call = {"namespace": "mcp__http_mcp", "name": tool, "arguments": json.dumps(arguments)}
        #: What the host told the model that the call gave.
        self.seen = ""

    def answer(self, request: Json) -> Json:
        for item in request["input"]:
            if item.get("type") == "function_call_output":
                output = item["output"]
                self.seen = output if isinstance(output, str) else "\n".join(part["text"] for part in output)
                return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
        return {"type": "function_call", "call_id": "call_1", **self._call}


@contextmanager
def calling(tool: str, arguments: Json) -> Iterator[Model]:
    with Model(tool, arguments) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
