"""The browser's relay."""

import socket
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import free_port, require, stop_child, wait_for_port
from harness.endpoints import BEARER
from harness.system import DEADLINE

from ..options import size_label
from ..stage import Stage
from ..table import Row
from ..timing import Trial, expect, interleave
from ..wire import Connection

HERE = Path(__file__).parent
STREAMS = 1000
EVENT = b'data: {"progress":1}\n\n'


def relay(stage: Stage) -> Iterator[Row]:
    """Requests a second through the relay, beside a plain Node pipe."""
    home, site, wrk, port = stage.home(), stage.site, require("wrk"), free_port()
    node = subprocess.Popen([require("node", "nodejs"), HERE / "node-pipe.mjs", str(port), site.http])
    stage.callback(stop_child, node)
    wait_for_port(port, node)
    routes = (f"{home.web()}/relay/static", stage.key(home, "relay:static")), (f"http://127.0.0.1:{port}/api", BEARER)

    def rate(base: str, key: str, size: int) -> float:
        document = site.json(size)
        request, body = ["-H", f"Authorization: Bearer {key}", base + document.path], document.text.encode()
        expect(stage.curl(*request) == body, f"another body from {base}")
        report = subprocess.check_output([str(wrk), "-t1", "-c16", "-d1s", "-s", str(HERE / "tally.lua"), *request])
        requests, received, failures, microseconds = map(int, report.splitlines()[-1].split())
        expect(requests and not failures and received > requests * len(body), report)
        return requests / microseconds * 1e6

    for size in (stage.options.small, stage.options.large):
        measures = [partial(rate, base, key, size) for base, key in routes]
        # Node needs a warm-up to compile its hot path.
        ours, theirs = interleave(measures, stage.slow_rounds)
        yield Row(f"Relay, {size_label(size)}, 16 connections", ours, ("Node pipe", theirs), ("≥", 2), "requests/s")


def streams(stage: Stage) -> Iterator[Row]:
    """What the relay adds to an event, and the memory of 1,000 open streams."""
    listener = stage.enter_context(socket.create_server(("127.0.0.1", 0)))
    listener.settimeout(DEADLINE)
    upstream = f"http://127.0.0.1:{listener.getsockname()[1]}"
    home = stage.home(f'[profile.events]\nbase_url = "{upstream}"\n')
    web, headers = home.web(), {"Authorization": f"Bearer {stage.key(home, 'relay:events')}"}

    def open_stream(origin: str) -> Trial:
        """Plays both ends on this thread, so that an event's time holds no scheduling of ours."""
        browser = Connection(origin)
        stage.callback(browser.close)
        browser.send(browser.head("GET", "/relay/events/feed", {**headers, "Accept": "text/event-stream"}))
        server = stage.enter_context(listener.accept()[0])
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server.recv(1 << 16)
        server.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
        browser.read_head()

        def pass_event() -> bytes:
            server.sendall(b"%x\r\n%b\r\n" % (len(EVENT), EVENT))
            return browser.read_chunk()

        return Trial(pass_event, lambda event: expect(event == EVENT, event))

    relayed = [open_stream(web)]
    through, direct = stage.compare([relayed[0].median(), open_stream(upstream).median()])
    yield Row("Delay that the relay adds to an event", through - direct, target=("<", 1e-3))

    relayed += [open_stream(web) for _ in range(STREAMS - 1)]
    for stream in relayed:
        stream.once()
    yield Row(f"The daemon with {STREAMS:,} open streams", home.daemon().rss_mib(), target=("≤", 100), unit="MiB")
