"""Whatever odd reply curl reads, the tool reads the same."""

import base64
import random
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote_to_bytes

import pytest

from harness import Agent, Certificates, Home
from interop.comparing import SEED, Record, assert_none, clip, difference, scaled
from interop.odd_replies import PAIRS, PLAIN, TLS, TLS_CUT, Traits, build, combination, singles
from interop.peers import curl
from interop.peers.curl import Reading
from interop.peers.raw import RawServer

START = b"/odd/start"

# Any reply with all the traits of an entry may differ, for the reason given.
STRICT_PARSER = "hyper refuses it, and reqwest has no setting that would let it pass"
KNOWN: list[tuple[Traits, str]] = [
    ({"status": "control character in the reason"}, STRICT_PARSER),
    ({"status": "two spaces before the code"}, STRICT_PARSER),
    ({"status": "tab after the code"}, STRICT_PARSER),
    ({"status": "no space after the code"}, STRICT_PARSER),
    ({"status": "IIS substatus"}, STRICT_PARSER),
    ({"status": "lower-case protocol"}, STRICT_PARSER),
    ({"status": "HTTP/2 in text"}, STRICT_PARSER),
    ({"status": "HTTP/2.0 in text"}, STRICT_PARSER),
    ({"header": "bare CR in a value"}, STRICT_PARSER),
    ({"header": "CR CR LF"}, STRICT_PARSER),
    ({"framing": "length with a plus"}, STRICT_PARSER),
    ({"framing": "length with a semicolon"}, STRICT_PARSER),
    ({"framing": "chunked, identity"}, "With chunked not last, RFC 9112 makes the chunks' sizes part of the body"),
    ({"framing": "chunks with bare LF"}, STRICT_PARSER),
    ({"framing": "trailer with a space in its name"}, STRICT_PARSER),
    ({"status": "HTTP/1.0", "framing": "chunked"}, STRICT_PARSER),
    ({"header": "2,000 headers"}, "Past our limit of 500 headers, which bounds what a server can make the daemon hold"),
    ({"framing": "lengths that disagree"}, "Either could be the true one, so RFC 9112 makes it an error"),
    ({"framing": "length past 64 bits"}, "No body is that long, so what came cannot be the whole of it"),
    ({"location": "escaped dots"}, "As in a browser, %2e%2e is resolved as .. before the request is sent"),
    ({"location": "backslash"}, "As in a browser, a backslash in a path is a slash"),
]


class Bench:
    """Serves one reply at a time, to curl and then to the tool."""

    def __init__(self, agent: Agent, certificates: Certificates, stack: ExitStack) -> None:
        self.agent, self.authority, self.reply = agent, certificates.ca, b""
        tls = certificates.server_context("http/1.1")
        self.servers = {
            PLAIN: stack.enter_context(RawServer(self.answer)),
            TLS: stack.enter_context(RawServer(self.answer, tls)),
            TLS_CUT: stack.enter_context(RawServer(self.answer, tls, close_notify=False)),
        }
        self.read_by_curl = 0

    def answer(self, target: bytes) -> bytes:
        if target == START:
            return self.reply
        # Where a redirect led, as a server would understand it.
        path, mark, query = target.partition(b"?")
        place = unquote_to_bytes(path + mark + query.replace(b"+", b" "))
        return b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%b" % (len(place), place)

    def ours(self, url: str) -> Reading | str:
        result = self.agent.call(url=url, timeout=10_000, max_chars=1_000_000)
        if result.kind or result["body_truncated"]:
            return result.text
        body = base64.b64decode(result["body"]) if result["body_encoding"] == "base64" else result["body"].encode()
        return Reading(result["status"], body, result["headers"].get("x-mark", ""))

    def compare(self, traits: Traits) -> str | None:
        """The difference, if curl reads the reply and there is one."""
        server = self.servers[traits.get("transport", PLAIN)]
        scheme = b"https" if server.tls else b"http"
        self.reply = build(traits).replace(b"{scheme}", scheme).replace(b"{host}", server.host.encode())
        url = server.origin + START.decode()
        if (reference := curl.get(url, self.authority)) is None:
            return None
        self.read_by_curl += 1
        ours = self.ours(url)
        return None if ours == reference else difference(f"{traits}\n    {clip(self.reply)}", ours, reference)

    def shrink(self, traits: Traits) -> Traits:
        """Drops each trait that the difference does not need."""
        for dropped in traits:
            fewer = {dimension: trait for dimension, trait in traits.items() if dimension != dropped}
            if self.compare(fewer):
                return self.shrink(fewer)
        return traits


@pytest.fixture
def bench(home: Home, tmp_path: Path) -> Iterator[Bench]:
    certificates = Certificates(tmp_path)
    with ExitStack() as stack:
        yield Bench(home.agent({"SSL_CERT_FILE": str(certificates.ca)}), certificates, stack)


def has_any(traits: Traits, causes: list[Traits]) -> bool:
    """A cause with the plain chunked framing stands for every framing that names a transfer coding."""
    is_coded = b"transfer-encoding" in build(traits).lower()
    readings = [traits, {**traits, "framing": "chunked"}] if is_coded else [traits]
    return any(cause.items() <= reading.items() for cause in causes for reading in readings)


def test_what_curl_reads_we_read(bench: Bench, record_property: Record) -> None:
    rng = random.Random(SEED)
    replies = [{}, *singles(), *PAIRS, *(combination(rng) for _ in range(scaled(1500)))]
    causes, differences = [traits for traits, _ in KNOWN], []
    for traits in replies:
        if not has_any(traits, causes) and (found := bench.compare(traits)):
            causes.append(bench.shrink(traits))
            differences.append(bench.compare(causes[-1]) or found)
    record_property("odd replies that curl read", bench.read_by_curl)
    assert_none("Replies that curl reads and we lose or read differently", differences)
    assert bench.read_by_curl > len(replies) / 3, "curl read too few for the comparison to mean much"


def test_each_known_difference_is_still_one(bench: Bench) -> None:
    assert_none("No longer different", [f"{traits}: {reason}" for traits, reason in KNOWN if not bench.compare(traits)])
