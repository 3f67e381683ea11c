"""One call for each feature, and what its result must be."""

import base64
from dataclasses import dataclass
from pathlib import Path

from harness import Json, Result

from . import documents
from .documents import LAST
from .interfaces import Check, Interface, has_body
from .origin import PAGES, Site

SESSION = "bench"
JQ = "map(select(.price > 500) | .id) | add // 0"


@dataclass(frozen=True)
class Feature:
    name: str
    arguments: Json
    check: Check
    text_only: bool = True
    tool: str = "http"


def log_in(interface: Interface, site: Site) -> None:
    """Gives this interface the session `SESSION`, with the cookie that /member/ asks for."""
    interface.call({"action": "session_create", "session_id": SESSION})
    interface.call({"url": f"{site.http}/login{site.json(1).path}", "session": SESSION})


def token_request(site: Site) -> Json:
    client = {"client_id": "bench", "client_secret": "bench-secret"}
    return {"action": "oauth2_client_credentials", "token_url": f"{site.http}/token", **client}


def jq_answer(items: list[Json]) -> str:
    return str(sum(item["id"] for item in items if item["price"] > 500))


def has_lines(*lines: str) -> Check:
    return lambda result: result["body"].splitlines() == list(lines)


def reaches_the_end(result: Result) -> bool:
    return LAST in result["body"]


def requests(site: Site, size: int) -> list[Feature]:
    document = site.json(size)
    path, whole = document.path, has_body(document.text)
    url = site.http + path
    retry = {"max": 100, "backoff_ms": 0}
    return [
        Feature("GET", {"url": url}, whole),
        Feature("HTTPS with HTTP/2", {"url": site.https + path}, whole),
        Feature("gzip", {"url": site.http + site.gzipped(size)}, whole),
        Feature("redirect", {"url": f"{site.http}/moved{path}"}, whole),
        Feature("retry, 3 in 4 attempts failing", {"url": f"{site.http}/flaky{path}", "retry": retry}, whole),
        Feature("session", {"url": f"{site.http}/member{path}", "session": SESSION}, whole),
        Feature("profile", {"url": path, "profile": "static"}, whole),
        Feature("OAuth profile", {"url": path, "profile": "oauth"}, whole),
        Feature("pasted curl", {"curl": f"curl '{url}' -H 'accept: application/json' --compressed"}, whole),
        Feature(
            f"max_pages, {PAGES} pages",
            {"url": f"{site.http}/page1{path}", "max_pages": PAGES, "jq": ".[-1].id"},
            has_lines(*[str(document.items[-1]["id"])] * PAGES),
        ),
    ]


def filters(site: Site, size: int) -> list[Feature]:
    document = site.json(size)
    url, count = site.http + document.path, len(document.items)
    page = site.http + site.publish(f"{size}.html", documents.page(size).encode())
    pdf = site.http + site.publish(f"{size}.pdf", documents.pdf(size))
    events = site.http + site.publish(f"{size}.sse", documents.event_stream(document.items * 2).encode())
    return [
        Feature("jq", {"url": url, "jq": JQ}, has_lines(jq_answer(document.items))),
        Feature("select", {"url": page, "select": "#last"}, lambda r: reaches_the_end(r) and "<h2>" not in r["body"]),
        Feature(
            "markdown", {"url": page, "format": "markdown"}, lambda r: reaches_the_end(r) and "<p>" not in r["body"]
        ),
        Feature("forms", {"url": page, "format": "forms"}, lambda r: reaches_the_end(r) and "<p>" not in r["body"]),
        Feature("PDF text", {"url": pdf, "format": "markdown"}, lambda r: reaches_the_end(r) and "Tj" not in r["body"]),
        Feature(
            "find", {"url": page, "find": LAST.upper()}, lambda r: reaches_the_end(r) and "<head>" not in r["body"]
        ),
        Feature(
            "max_chars with outline",
            {"url": url, "max_chars": 20},
            lambda result: result["body"] == document.text[:20] and "price" in str(result["outline"]),
        ),
        Feature("max_events", {"url": events, "max_events": count, "jq": ".id"}, has_lines(*map(str, range(count)))),
    ]


def files(site: Site, size: int, folder: Path) -> list[Feature]:
    image = documents.png(size)
    url = site.http + site.publish(f"{size}.png", image)
    (folder / "upload.png").write_bytes(image)
    post = {"action": "post", "url": f"{site.http}/count"}

    def sent(result: Result) -> bool:
        return int(result["body"]) > len(image)

    return [
        Feature("binary body", {"url": url}, has_body(base64.b64encode(image).decode())),
        Feature(
            "image",
            {"url": url, "format": "image"},
            lambda result: image in [base64.b64decode(block.get("data", "")) for block in result.raw["content"]],
            text_only=False,
        ),
        Feature(
            "download",
            {"action": "download", "url": url, "output_path": "download.png", "overwrite": True},
            lambda result: result["bytes"] == len(image) and Path(result["path"]).read_bytes() == image,
        ),
        Feature("body_file", {**post, "body_file": "upload.png"}, sent),
        Feature("multipart", {**post, "multipart": {"note": "text", "file": {"path": "upload.png"}}}, sent),
    ]


def post_json(site: Site, size: int) -> Feature:
    document = site.json(size)
    post = {"method": "POST", "url": f"{site.http}/count", "json": {"items": document.items}}
    return Feature("POST json", post, lambda result: int(result["body"]) > len(document.text))


def inline_bodies(site: Site, size: int) -> list[Feature]:
    post = post_json(site, size)
    body = documents.compact(post.arguments["json"])
    encoded = base64.b64encode(body.encode()).decode()

    def holds_the_body(result: Result) -> bool:
        return body in result["command"] or encoded in result["command"]

    return [post, Feature("as_curl", {**post.arguments, "action": "as_curl"}, holds_the_body)]


def for_size(site: Site, size: int, folder: Path) -> list[Feature]:
    return [*requests(site, size), *inline_bodies(site, size), *files(site, size, folder), *filters(site, size)]


def without_a_body(site: Site) -> list[Feature]:
    credentials = token_request(site)
    refresh = {**credentials, "action": "oauth2_refresh", "refresh_token": "first", "use_cache": False}

    def has_token(result: Result) -> bool:
        return len(result["access_token"]) == 32

    return [
        Feature("token", credentials, has_token),
        Feature("token exchange", {**credentials, "scope": "fresh", "use_cache": False}, has_token),
        Feature("token refresh", refresh, has_token),
        Feature("session_list", {"action": "session_list"}, lambda result: result["count"] >= 1),
        Feature("profile_list", {"action": "profile_list"}, lambda result: site.http in result.text),
    ]
