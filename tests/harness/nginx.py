"""A real nginx on loopback."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Self

from .certificates import Certificates
from .system import free_port, require, stop_child, wait_for_port

CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log error.log;
worker_rlimit_nofile 16384;
events {{ worker_connections 8192; }}
http {{
    access_log off;
    sendfile on;
    keepalive_requests 100000000;
    client_max_body_size 0;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    default_type application/octet-stream;
    types {{ application/json json; application/x-ndjson ndjson; application/pdf pdf;
             text/event-stream sse; text/html html; text/plain txt; image/png png; }}
    server {{
        listen {address}:{http_port} backlog=4096;
        listen {address}:{https_port} ssl http2 backlog=4096;
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_certificate {certificate};
        ssl_certificate_key {key};
        root {root};
        {directives}
    }}
}}
"""


class Nginx:
    """Serves the folder `root` at the origins `http` and `https` (with HTTP/2).

    `directives` go in the server block. Clients trust it with `env`.
    """

    def __init__(
        self, directives: str = "", certificates: Certificates | None = None, address: str = "127.0.0.1"
    ) -> None:
        program = require("nginx")
        self.folder = Path(tempfile.mkdtemp(prefix="http-mcp-nginx-"))
        self.root = self.folder / "site"
        self.root.mkdir()
        self.certificates = certificates or Certificates(self.folder)
        self.env = {"SSL_CERT_FILE": str(self.certificates.bundle)}
        certificate, key = self.certificates.issue("server", address)
        http_port, https_port = free_port(), free_port()
        self.http, self.https = f"http://{address}:{http_port}", f"https://{address}:{https_port}"
        config = CONFIG.format(
            http_port=http_port, https_port=https_port, certificate=certificate, key=key,
            root=self.root, directives=directives, address=address,
        )  # fmt: skip
        (self.folder / "nginx.conf").write_text(config)
        self.process = subprocess.Popen([program, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"])
        wait_for_port(https_port, self.process, address)

    def close(self) -> None:
        stop_child(self.process)
        shutil.rmtree(self.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
