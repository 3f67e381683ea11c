"""Odd replies that real servers send, as named traits that combine."""

import gzip
import random
import re
import zlib
from collections.abc import Callable

TEXT = b"The quick brown fox jumps over the lazy dog.\n"
MARK = b"X-Mark: kept"
GZIP = gzip.compress(TEXT, mtime=0)
ZLIB = zlib.compress(TEXT)

# A reply's traits, by dimension. A dimension that is left out is ordinary.
Traits = dict[str, str]
# Given the encoded body, returns the header lines and the bytes that follow them.
Framing = Callable[[bytes], tuple[list[bytes], bytes]]

STATUS_LINES = {
    "HTTP/1.0": b"HTTP/1.0 200 OK",
    "no reason": b"HTTP/1.1 200",
    "empty reason": b"HTTP/1.1 200 ",
    "Latin-1 reason": b"HTTP/1.1 200 Tr\xe8s bien",
    "control character in the reason": b"HTTP/1.1 200 O\x01K",
    "two spaces before the code": b"HTTP/1.1  200 OK",
    "two spaces after the code": b"HTTP/1.1 200  OK",
    "tab after the code": b"HTTP/1.1 200\tOK",
    "no space after the code": b"HTTP/1.1 200OK",
    "IIS substatus": b"HTTP/1.1 401.2 Unauthorized",
    "lower-case protocol": b"http/1.1 200 OK",
    "HTTP/1.2": b"HTTP/1.2 200 OK",
    "HTTP/2 in text": b"HTTP/2 200",
    "HTTP/2.0 in text": b"HTTP/2.0 200 OK",
    "ICY": b"ICY 200 OK",
    "status 299": b"HTTP/1.1 299 Fine",
    "status 999": b"HTTP/1.1 999 Request denied",
    "204 with a body": b"HTTP/1.1 204 No Content",
    "205 with a body": b"HTTP/1.1 205 Reset Content",
    "304 with a body": b"HTTP/1.1 304 Not Modified",
    "302 with no Location": b"HTTP/1.1 302 Found",
}

PRELUDES = {
    "100": b"HTTP/1.1 100 Continue\r\n\r\n",
    "100 in HTTP/1.0": b"HTTP/1.0 100 Continue\r\n\r\n",
    "100 with bare LF": b"HTTP/1.1 100 Continue\n\n",
    "100 with a length": b"HTTP/1.1 100 Continue\r\nContent-Length: 0\r\n\r\n",
    "fifty 102s": b"HTTP/1.1 102 Processing\r\n\r\n" * 50,
    "103": b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>; rel=preload\r\n\r\n",
    "199": b"HTTP/1.1 199 Other\r\n\r\n",
    "blank line first": b"\r\n",
}

HEADERS = {
    "space in a name": [b"X Served By: q"],
    "space before the colon": [b"X-Odd : q"],
    "brackets in a name": [b"X-Odd[0]: q"],
    "UTF-8 name": ["X-Größe: q".encode()],
    "empty name": [b": q"],
    "pseudo-header": [b":status: 200"],
    "no colon": [b"just some words"],
    "second status line": [b"HTTP/1.1 200 OK"],
    "no space after the colon": [b"X-Odd:q"],
    "empty value": [b"X-Odd:"],
    "folded with a space": [b"X-Odd: a", b" b"],
    "folded with a tab": [b"X-Odd: a", b"\tb"],
    "blank fold": [b"X-Odd: a", b" "],
    "indented first header": [b" X-Odd: q"],
    "Latin-1 value": [b'Content-Disposition: inline; filename="caf\xe9"'],
    "control character in a value": [b"X-Odd: a\x01b"],
    "DEL in a value": [b"X-Odd: a\x7fb"],
    "NUL in a value": [b"X-Odd: a\0b"],
    "bare CR in a value": [b"X-Odd: a\rb"],
    "one bare LF": [b"X-Odd: a\nX-Other: b"],
    "CR CR LF": [b"X-Odd: a\r"],
    "90 KB value": [b"Content-Security-Policy: " + b"x" * 90_000],
    "250 KB of headers": [b"X-Big-%d: %b" % (n, b"x" * 5000) for n in range(50)],
    "400 headers": [b"X-Many-%d: q" % n for n in range(400)],
    "2,000 headers": [b"X-Many-%d: q" % n for n in range(2000)],
    "unasked Upgrade": [b"Upgrade: h2,h2c", b"Connection: Upgrade"],
    "two Connection headers": [b"Connection: keep-alive", b"Connection: close"],
}

LINE_ENDS = {"bare LF": b"\n"}


def length(*lines: bytes, surplus: bytes = b"") -> Framing:
    """`#` stands for the true length."""
    return lambda body: ([line.replace(b"#", b"%d" % len(body)) for line in lines], body + surplus)


def chunked(*lines: bytes, size: bytes = b"%x", end: bytes = b"\r\n", last: bytes = b"0\r\n\r\n") -> Framing:
    def frame(body: bytes) -> tuple[list[bytes], bytes]:
        chunks = b"".join(size % len(part) + end + part + end for part in (body[:11], body[11:]) if part)
        return list(lines or [b"Transfer-Encoding: chunked"]), chunks + last

    return frame


FRAMINGS = {
    "close-delimited": length(),
    "close-delimited under keep-alive": length(b"Connection: keep-alive"),
    "length twice": length(b"Content-Length: #", b"Content-Length: #"),
    "length as a list": length(b"Content-Length: #, #"),
    "lengths that disagree": length(b"Content-Length: 3", b"Content-Length: #"),
    "length with a plus": length(b"Content-Length: +#"),
    "length with zeros": length(b"Content-Length: 000#"),
    "length with spaces": length(b"Content-Length:   #  "),
    "length with a semicolon": length(b"Content-Length: #;"),
    "length with a space before the colon": length(b"Content-Length : #"),
    "length folded": length(b"Content-Length:", b" #"),
    "empty length": length(b"Content-Length:"),
    "negative length": length(b"Content-Length: -1"),
    "length past 64 bits": length(b"Content-Length: 99999999999999999999999"),
    "length too great": length(b"Content-Length: 1#"),
    "bytes past the length": length(b"Content-Length: #", surplus=b"\r\nsurplus"),
    "identity transfer": length(b"Transfer-Encoding: identity"),
    "identity transfer with a length": length(b"Transfer-Encoding: identity", b"Content-Length: #"),
    "empty transfer with a length": length(b"Transfer-Encoding:", b"Content-Length: #"),
    "unknown transfer with a length": length(b"Transfer-Encoding: binary", b"Content-Length: #"),
    "chunked": chunked(),
    "Chunked": chunked(b"transfer-encoding: Chunked"),
    "chunked twice": chunked(b"Transfer-Encoding: chunked", b"Transfer-Encoding: chunked"),
    "chunked, chunked": chunked(b"Transfer-Encoding: chunked, chunked"),
    "identity, chunked": chunked(b"Transfer-Encoding: identity, chunked"),
    "chunked, identity": chunked(b"Transfer-Encoding: chunked, identity"),
    "chunked with a length": chunked(b"Content-Length: 3", b"Transfer-Encoding: chunked"),
    "gzip, chunked": lambda body: chunked(b"Transfer-Encoding: gzip, chunked")(gzip.compress(body, mtime=0)),
    "chunk size in capitals": chunked(size=b"%X"),
    "chunk size with zeros": chunked(size=b"%08x"),
    "chunk size with spaces after": chunked(size=b"%x  "),
    "chunk size with a space before": chunked(size=b" %x"),
    "chunk extension": chunked(size=b"%x;name=value"),
    "quoted chunk extension": chunked(size=b'%x ; name="a;b"'),
    "chunks with bare LF": chunked(end=b"\n", last=b"0\n\n"),
    "trailer": chunked(last=b"0\r\nX-Sum: 1\r\n\r\n"),
    "trailer with a space in its name": chunked(last=b"0\r\nX Sum: 1\r\n\r\n"),
    "trailer with no colon": chunked(last=b"0\r\ndone\r\n\r\n"),
    "no blank line after the last chunk": chunked(last=b"0\r\n"),
    "no last chunk": chunked(last=b""),
    "bytes past the last chunk": chunked(last=b"0\r\n\r\n\r\nsurplus"),
}

# Content-Encoding, and the body.
CODINGS = {
    "gzip": (b"gzip", GZIP),
    "GZIP": (b"GZIP", GZIP),
    "x-gzip": (b"x-gzip", GZIP),
    "gzip with no trailer": (b"gzip", GZIP[:-8]),
    "gzip with half a trailer": (b"gzip", GZIP[:-4]),
    "gzip flushed but not finished": (b"gzip", GZIP[:10] + b"\0\x2d\0\xd2\xff" + TEXT + b"\0\0\0\xff\xff"),
    "gzip with a wrong sum": (b"gzip", GZIP[:-8] + bytes(4) + GZIP[-4:]),
    "gzip then a newline": (b"gzip", GZIP + b"\n"),
    "gzip then zeros": (b"gzip", GZIP + bytes(16)),
    "gzip then text": (b"gzip", GZIP + b"<!-- served in 3 ms -->"),
    "two gzip members": (b"gzip", GZIP + GZIP),
    "gzip with a file name": (b"gzip", GZIP[:3] + b"\x08" + GZIP[4:10] + b"a.txt\0" + GZIP[10:]),
    "gzip twice": (b"gzip, gzip", gzip.compress(GZIP, mtime=0)),
    "gzip and no body": (b"gzip", b""),
    "gzip and an empty item": (b"gzip,", GZIP),
    "identity, gzip": (b"identity, gzip", GZIP),
    "zlib called gzip": (b"gzip", ZLIB),
    "text called gzip": (b"gzip", TEXT),
    "deflate": (b"deflate", ZLIB),
    "deflate with no sum": (b"deflate", ZLIB[:-4]),
    "deflate then a newline": (b"deflate", ZLIB + b"\n"),
    "raw deflate": (b"deflate", ZLIB[2:-4]),
    "raw deflate with a sum": (b"deflate", ZLIB[2:]),
    "gzip called deflate": (b"deflate", GZIP),
    "identity": (b"identity", TEXT),
    "none": (b"none", TEXT),
    "empty coding": (b"", TEXT),
    "charset as a coding": (b"UTF-8", TEXT),
    "unknown coding": (b"aws-chunked", TEXT),
}

# However one is read, it must lead back to the same server, whose address replaces {host}.
LOCATIONS = {
    "relative": b"landed",
    "only a query": b"?landed",
    "absolute": b"{scheme}://{host}/landed",
    "no scheme": b"//{host}/landed",
    "no path": b"{scheme}://{host}?landed",
    "three slashes": b"{scheme}:///{host}/landed",
    "dots past the root": b"../../../landed",
    "escaped dots": b"/a/%2e%2e/landed",
    "doubled slash": b"/a//landed",
    "space in the path": b"/landed here",
    "space in the query": b"/landed?q=a b",
    "spaces around": b"  /landed  ",
    "UTF-8 path": "/landed/café".encode(),
    "UTF-8 query": "/landed?q=café".encode(),
    "Latin-1 path": b"/landed/caf\xe9",
    "lone percent": b"/landed/100%",
    "punctuation": b'/landed/{a}|[b]^"c"?d={e}|<f>',
    "backslash": b"/landed\\here",
    "fragment": b"/landed#part",
    "20 KB query": b"/landed?q=" + b"x" * 20_000,
    "empty": b"",
    "twice": b"/landed\r\nLocation: /second",
}

PLAIN, TLS, TLS_CUT = "plain", "TLS", "TLS with no close_notify"

DIMENSIONS: dict[str, list[str]] = {
    "status": list(STATUS_LINES),
    "prelude": list(PRELUDES),
    "header": list(HEADERS),
    "line end": list(LINE_ENDS),
    "framing": list(FRAMINGS),
    "coding": list(CODINGS),
    "location": list(LOCATIONS),
    "transport": [TLS, TLS_CUT],
}

# Traits that matter only together, and so are too important to leave to the seed.
PAIRS: list[Traits] = [
    {"status": "HTTP/1.0", "framing": "chunked"},
    {"status": "HTTP/1.0", "framing": "close-delimited"},
    {"transport": TLS_CUT, "framing": "close-delimited"},
    {"transport": TLS_CUT, "framing": "chunked"},
    {"coding": "gzip", "framing": "close-delimited"},
    {"coding": "gzip with no trailer", "framing": "close-delimited"},
    {"coding": "gzip with no trailer", "framing": "chunked"},
]


def build(traits: Traits) -> bytes:
    status = STATUS_LINES.get(traits.get("status", ""), b"HTTP/1.1 200 OK")
    lines, body = list(HEADERS.get(traits.get("header", ""), [])), TEXT
    if "location" in traits:
        status = re.sub(rb"\d{3}", b"302", status)
        lines.append(b"Location: " + LOCATIONS[traits["location"]])
    if "coding" in traits:
        coding, body = CODINGS[traits["coding"]]
        lines.append(b"Content-Encoding: " + coding)
    framing, payload = FRAMINGS.get(traits.get("framing", ""), length(b"Content-Length: #"))(body)
    head = LINE_ENDS.get(traits.get("line end", ""), b"\r\n").join([status, *lines, *framing, MARK, b"", b""])
    return PRELUDES.get(traits.get("prelude", ""), b"") + head + payload


def singles() -> list[Traits]:
    return [{dimension: trait} for dimension, traits in DIMENSIONS.items() for trait in traits]


def combination(rng: random.Random) -> Traits:
    return {
        dimension: rng.choice(DIMENSIONS[dimension]) for dimension in rng.sample(list(DIMENSIONS), rng.randint(2, 4))
    }
