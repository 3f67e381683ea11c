"""The origin that the benchmark calls."""

import gzip
from dataclasses import dataclass
from pathlib import Path

from harness import Json, Nginx
from harness.endpoints import ENDPOINTS

from . import documents

PAGES = 5
JAR_SIZES = (1, 18, 180)

DIRECTIVES = ENDPOINTS + r"""
location /gzip/ { gzip_static always; rewrite ^/gzip(.*) $1 break; }
location /put/ { dav_methods PUT; create_full_put_path on; }
location = /cookies { default_type text/plain; return 200 $http_cookie; }

# `return` alone would answer before reading the body; a mirror makes nginx read it first.
location = /count { client_body_buffer_size 4m; mirror /discard; log_not_found off; error_page 404 = @count; }
location = /discard { return 204; }
location @count { default_type text/plain; return 200 $request_length; }
location = /echo { mirror /discard; log_not_found off; error_page 404 = @echo; }
location @echo { default_type text/plain; return 200 $request_body; }
location /cursor/ { rewrite ^/cursor(.*) $1-$arg_page.json break; }
location ~ ^/record/.*/ok$ { return 204; }
location /record/ { return 404; }

# These ask for the form of a credential, and check neither password nor signature.
location = /sign-in {
    default_type text/html;
    return 200 '<form action="/signed-in" method="post"><input name="user"><input type="password" name="pass"></form>';
}
location = /signed-in { add_header Set-Cookie "id=$request_id; Path=/"; default_type text/plain; return 200 welcome; }
location /digest/ {
    if ($http_authorization !~ '^Digest .*response="[0-9a-f]{64}"') {
        add_header WWW-Authenticate 'Digest realm="bench", qop="auth", algorithm=SHA-256, nonce="$request_id"' always;
        return 401;
    }
    rewrite ^/digest(.*) $1 break;
}
location /aws/ {
    if ($http_authorization !~ "^AWS4-HMAC-SHA256 .*Signature=[0-9a-f]{64}$") { return 403; }
    rewrite ^/aws(.*) $1 break;
}

# A classic MCP server, which answers each tool's call with a file.
location /rpc/ {
    if ($request_method != POST) { return 405; }
    mirror /discard; log_not_found off; recursive_error_pages on; error_page 404 = @rpc;
}
location @rpc {
    default_type application/json;
    if ($request_body ~ '"tools/call"') { rewrite ^/rpc(.*) /answer$1 last; }
    if ($request_body ~ '"id":("[^"]*"|\d+)') {
        return 200 '{"jsonrpc":"2.0","id":$1,"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},
            "serverInfo":{"name":"nginx","version":"0"}}}';
    }
    return 202;
}
location /answer/ { rewrite ^/answer(.*) $1 break; error_page 405 =200 $uri; }
"""  # fmt: skip
for number in range(1, PAGES + 1):
    link = f"""add_header Link '</page{number + 1}$file>; rel="next"';""" if number < PAGES else ""
    DIRECTIVES += f"location /page{number}/ {{ {link} rewrite ^/page.(?<file>.*) $file break; }}\n"
for count in JAR_SIZES:
    cookies = "".join(f'add_header Set-Cookie "c{n}=value-of-{n}; Path=/";' for n in range(count))
    DIRECTIVES += f"location = /jar/{count} {{ {cookies} return 204; }}\n"


@dataclass(frozen=True)
class Published:
    """A JSON array that the site serves at `path`."""

    path: str
    items: list[Json]
    text: str


class Site(Nginx):
    def __init__(self) -> None:
        super().__init__(DIRECTIVES)
        self._published: dict[int, Published] = {}

    def json(self, size: int) -> Published:
        if size not in self._published:
            items = documents.records(size)
            text = documents.compact(items)
            self._published[size] = Published(self.publish(f"{size}.json", text.encode()), items, text)
        return self._published[size]

    def gzipped(self, size: int) -> str:
        document = self.json(size)
        self.publish(f"{size}.json.gz", gzip.compress(document.text.encode(), 6))
        return f"/gzip{document.path}"

    def file(self, path: str) -> Path:
        return self.root / path.removeprefix("/")

    def publish(self, name: str, content: bytes) -> str:
        (self.root / name).write_bytes(content)
        return f"/{name}"
