"""A real nginx that puts HTTP/2 and TLS in front of a test's server."""

from urllib.parse import urlsplit

from harness import Certificates, Nginx

# It must not absorb, repeat, time out or refuse anything, or the test would be of nginx.
DIRECTIVES = """
large_client_header_buffers 4 1m;
client_body_timeout 1h; send_timeout 1h;
location / {{
    if ($server_protocol != HTTP/2.0) {{ return 505; }}
    proxy_pass {upstream};
    proxy_http_version 1.1;
    proxy_buffering off; proxy_request_buffering off;
    proxy_redirect off; proxy_next_upstream off;
    proxy_read_timeout 1h; proxy_send_timeout 1h;
    proxy_buffer_size 128k; proxy_buffers 4 128k;
}}
"""


def front(upstream: str, certificates: Certificates) -> Nginx:
    """Its `https` is on the upstream's address, since cookies go by that."""
    address, _, _ = urlsplit(upstream).netloc.partition(":")
    return Nginx(DIRECTIVES.format(upstream=upstream), certificates, address)
