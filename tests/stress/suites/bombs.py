"""Small replies that expand to a gibibyte."""

import gzip
import struct
import subprocess
import zlib

from harness import require

from ..context import Context
from ..outcomes import assert_cut, assert_refused
from ..server import endless, head, response
from ..siege import siege

MIB = 1 << 20
SPACES = b" " * MIB


def deflate_blocks() -> bytes:
    """A gibibyte of raw deflate. A full flush makes a block repeatable, which saves compressing it all."""
    compressor = zlib.compressobj(wbits=-15)
    return (compressor.compress(SPACES) + compressor.flush(zlib.Z_FULL_FLUSH)) * 1024


def gzip_bomb() -> bytes:
    return gzip.compress(b"")[:10] + deflate_blocks()


def zstd_bomb(window_log: int) -> bytes:
    """RFC 8878: a frame header, then blocks that each repeat one byte 128 Ki times."""
    block = struct.pack("<I", (128 << 10) << 3 | 0b010)[:3] + b" "
    return b"\x28\xb5\x2f\xfd\x00" + bytes([(window_log - 10) << 3]) + block * 8192


def serve(context: Context, coding: str, bomb: bytes) -> str:
    return context.serve(lambda _: [response(bomb, f"Content-Encoding: {coding}", kind="application/json")]).url


def assert_defused(context: Context, bombs: dict[str, bytes]) -> None:
    with siege(context) as s:
        for coding, bomb in bombs.items():
            result = s.agent.call(url=serve(context, coding, bomb))
            assert_cut(result, "max_body")
            assert result["body"] == " " * (2 * MIB), f"{coding}: {result}"


def test_gzip_deflate_and_zstd_bombs(context: Context) -> None:
    assert_defused(context, {"gzip": gzip_bomb(), "deflate": b"\x78\x9c" + deflate_blocks(), "zstd": zstd_bomb(20)})


def test_a_brotli_bomb(context: Context) -> None:
    compress = [str(require("brotli")), "--quality=2", "--stdout"]
    assert_defused(context, {"br": subprocess.check_output(compress, input=SPACES * 256)})


def test_a_bomb_inside_a_bomb(context: Context) -> None:
    with siege(context) as s:
        result = s.agent.call(url=serve(context, "gzip, gzip", gzip.compress(gzip_bomb())))
        assert result.kind == "protocol" or len(result.ok()["body"]) <= 2 * MIB, result


def test_a_zstd_frame_that_asks_for_a_huge_window(context: Context) -> None:
    with siege(context) as s:
        assert_refused(s.agent.call(url=serve(context, "zstd", zstd_bomb(31))), "protocol")


def test_a_bomb_under_a_filter(context: Context) -> None:
    with siege(context, mib=256) as s:
        assert_refused(s.agent.call(url=serve(context, "gzip", gzip_bomb()), jq="length"), "too_large")


def test_endless_input_that_expands_to_nothing(context: Context) -> None:
    server = context.serve(endless(head("Content-Encoding: gzip"), gzip.compress(b"") * 3000))
    with siege(context) as s:
        result = s.agent.call(url=server.url, timeout=1500)
        assert result.kind in ("timeout", "too_large") or result.ok()["body_truncated"], result


def test_text_that_grows_sevenfold_when_escaped(context: Context) -> None:
    """A control character takes six bytes in the result's JSON, and seven in the message around it."""
    size = (4 if context.quick else 60) * MIB
    server = context.serve(lambda _: [response(b"\x01" * size)])
    with siege(context, mib=768) as s:
        result = s.agent.call(url=server.url, max_body_bytes=64 * MIB)
        assert result.kind == "too_large" or result.ok()["body_truncated"] or len(result["body"]) == size, result
        s.provider.assert_serves(s.agent)


def test_filters_that_match_millions_of_times(context: Context) -> None:
    size = (1 if context.quick else 60) * MIB
    text = context.serve(lambda _: [response("É ".encode() * (size // 3))])
    lines = context.serve(lambda _: [response(b"0\n" * (size // 2), kind="application/x-ndjson")])
    with siege(context, mib=512, seconds=15) as s:
        for arguments in ({"url": text.url, "find": "é"}, {"url": lines.url, "jq": "."}):
            result = s.agent.call(**arguments, max_chars=100)
            assert result.kind in ("filter", "too_large") or 0 < len(result.ok()["body"]) <= 100, result
