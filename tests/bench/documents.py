"""Documents of about a given size. Each text ends in `LAST`, so that one cut short cannot pass."""

import json
import os
import random
import struct
import zlib
from pathlib import Path

from harness import Json

LAST = "the final words"
WORDS = ["request", "header", "cookie", "café", "token", "stream", "origin", "socket", "buffer", "agent"]


def sentence(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(WORDS, k=words))


def records(size: int) -> list[Json]:
    rng = random.Random(size)
    items = [
        {"id": n, "title": sentence(rng, 4), "tags": ["a", "b"], "price": rng.randrange(10**5) / 100}
        for n in range(max(1, size // 80))
    ]
    items[-1]["title"] = LAST
    return items


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def event_stream(items: list[Json]) -> str:
    return "".join(f"data: {compact(item)}\n\n" for item in items)


def table(items: list[Json]) -> str:
    return "id,title,tags,price\r\n" + "".join('{id},{title},"a,b",{price}\r\n'.format_map(item) for item in items)


def yaml(items: list[Json]) -> str:
    entry = "- id: {id}\n  title: {title}\n  tags: [a, b]\n  price: {price}\n"
    return "".join(map(entry.format_map, items))


def toml(items: list[Json]) -> str:
    entry = '[[items]]\nid = {id}\ntitle = "{title}"\ntags = ["a", "b"]\nprice = {price}\n'
    return "".join(map(entry.format_map, items))


def xml(items: list[Json]) -> str:
    entry = '<item id="{id}"><title>{title}</title><price>{price}</price></item>'
    return f"<items>{''.join(map(entry.format_map, items))}</items>"


def form(items: list[Json]) -> str:
    options = "".join(map('<option value="{id}">{title}</option>'.format_map, items))
    return (
        '<!doctype html><meta charset="utf-8"><form action="/echo" method="post">'
        f'<input type="hidden" name="csrf" value="kept"><select name="item">{options}</select></form>'
    )


def page(size: int) -> str:
    rng = random.Random(size)
    sections = "".join(
        f'<h2>Part {n}</h2><p>{sentence(rng, 50)}, <a href="/part/{n}">more</a>, <em>{sentence(rng, 8)}</em>.</p>'
        for n in range(max(1, size // 455))
    )
    return (
        '<!doctype html><html><head><meta charset="utf-8"><title>Manual</title></head><body>'
        f'<nav><a href="/">Home</a></nav><main>{sections}<p id="last">{sentence(rng, 20)}, {LAST}.</p></main>'
        f'<form action="/comment" method="post"><input type="hidden" name="csrf" value="{LAST}"></form></body></html>'
    )


def pdf(size: int) -> bytes:
    rng = random.Random(size)
    lines = [sentence(rng, 10).replace("é", "e") for _ in range(size // 80)] + [LAST]
    pages = [lines[start : start + 50] for start in range(0, len(lines), 50)]
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for on_page in pages:
        text = "BT /F1 10 Tf 40 760 Td 14 TL " + " ".join(f"({line}) Tj T*" for line in on_page) + " ET"
        resources = "/MediaBox[0 0 612 792]/Resources<</Font<</F1 3 0 R>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(text)}>>\nstream\n{text}\nendstream")
    body, index = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    count = len(objects) + 1
    return (
        f"{body}xref\n0 {count}\n{index}trailer\n<</Size {count}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode()
    )


def png(size: int) -> bytes:
    """Grey noise, which does not compress."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rng, side = random.Random(size), int(size**0.5)
    pixels = zlib.compress(b"".join(b"\0" + rng.randbytes(side) for _ in range(side)))
    header = struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def write_noise(path: Path, size: int) -> None:
    # An odd period, so that a repeated or dropped buffer changes the content.
    block = random.Random(size).randbytes(1_000_003)
    with path.open("wb") as file:
        for written in range(0, size, len(block)):
            file.write(block[: size - written])
        # Otherwise the write-back would fall on whoever is timed first.
        file.flush()
        os.fsync(file.fileno())
