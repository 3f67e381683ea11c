"""HTTP/2's frames (RFC 9113), built by hand because a library would refuse to break the rules."""

import struct

DATA, HEADERS, PRIORITY, RST_STREAM, SETTINGS, PUSH_PROMISE, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = range(10)
END_STREAM, ACK, END_HEADERS = 1, 1, 4
NO_ERROR, INTERNAL_ERROR, REFUSED_STREAM, CANCEL, ENHANCE_YOUR_CALM = 0, 2, 7, 8, 11


def frame(kind: int, stream: int = 0, payload: bytes = b"", flags: int = 0) -> bytes:
    return len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream) + payload


def field(name: str, value: object) -> bytes:
    """An HPACK literal that enters no table. Both parts must be under 127 bytes."""
    return b"\0" + b"".join(bytes([len(part)]) + part for part in (name.encode(), str(value).encode()))


def headers(stream: int, *fields: bytes, status: int = 200, flags: int = END_HEADERS) -> bytes:
    return frame(HEADERS, stream, field(":status", status) + b"".join(fields), flags)


def reply(stream: int, body: bytes, *fields: bytes) -> bytes:
    return headers(stream, *fields) + frame(DATA, stream, body, END_STREAM)


def reset(stream: int, code: int) -> bytes:
    return frame(RST_STREAM, stream, code.to_bytes(4))


def goaway(last_stream: int, code: int = NO_ERROR) -> bytes:
    return frame(GOAWAY, 0, struct.pack(">II", last_stream, code))
