"""The origin that the benchmark calls."""

import gzip
from dataclasses import dataclass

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

    def publish(self, name: str, content: bytes) -> str:
        (self.root / name).write_bytes(content)
        return f"/{name}"
