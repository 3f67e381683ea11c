"""The command line and the tool against nginx, over TLS."""

import hashlib
import random

import pytest

from harness import Home, Nginx

PAGE = "<!doctype html><title>Grüße</title>\n" + "<p>A line that compresses well.</p>\n" * 500


@pytest.fixture(scope="module")
def archive(nginx: Nginx) -> bytes:
    content = random.Random(0).randbytes(5 << 20)
    (nginx.root / "archive.bin").write_bytes(content)
    return content


@pytest.fixture(scope="module", autouse=True)
def pages(nginx: Nginx) -> None:
    (nginx.root / "gzip").mkdir()
    for name in ("page.html", "gzip/page.html"):
        (nginx.root / name).write_text(PAGE, encoding="utf-8")


def test_get_prints_a_page_over_https(home: Home, nginx: Nginx) -> None:
    assert home.output("get", f"{nginx.https}/page.html", env=nginx.env) == PAGE


def test_http2_is_used_where_offered(home: Home, nginx: Nginx) -> None:
    assert home.output("get", f"{nginx.https}/protocol", env=nginx.env) == "HTTP/2.0"
    assert home.output("get", f"{nginx.http}/protocol") == "HTTP/1.1"
    assert home.agent(nginx.env).call(url=f"{nginx.https}/protocol")["body"] == "HTTP/2.0"


def test_get_streams_a_file_beyond_the_agents_limit(home: Home, nginx: Nginx, archive: bytes) -> None:
    done = home.run("get", f"{nginx.https}/archive.bin", env=nginx.env)
    assert done.returncode == 0, done.stderr
    assert hashlib.sha256(done.stdout).digest() == hashlib.sha256(archive).digest()


def test_an_unknown_authority_is_refused_after_another_client_trusted_it(home: Home, nginx: Nginx) -> None:
    url = f"{nginx.https}/page.html"
    home.agent(nginx.env).call(url=url).ok()

    assert home.agent().call(url=url).kind == "tls"
    refused = home.run("get", url)
    assert refused.returncode != 0
    assert refused.stdout == b""


def test_gzip_is_decoded(home: Home, nginx: Nginx) -> None:
    result = home.agent(nginx.env).call(url=f"{nginx.https}/gzip/page.html")
    assert result["body"] == PAGE
    # nginx weakens the ETag of what it compresses.
    assert result["headers"]["etag"].startswith("W/")


def test_download_takes_a_range(home: Home, nginx: Nginx, archive: bytes) -> None:
    result = home.agent(nginx.env).call(
        action="download", url=f"{nginx.https}/archive.bin", output_path="part", headers={"Range": "bytes=1000-1999"}
    )
    assert result["status"] == 206
    assert (home.work / "part").read_bytes() == archive[1000:2000]
