"""Outside documents. `install` fetches those that are not already on the machine."""

import gzip
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import REPOSITORY, Nginx
from interop.peers.tools import TOOLS

PDFS = TOOLS / "pdf"


@dataclass(frozen=True)
class Page:
    file: Path

    def source(self) -> bytes:
        content = self.file.read_bytes()
        return gzip.decompress(content) if self.file.suffix == ".gz" else content

    def publish(self, nginx: Nginx) -> str:
        """Its URL, under which it is served as UTF-8 and may load nothing else."""
        path = "page/" + self.file.name.removesuffix(".gz")
        (nginx.root / "page").mkdir(exist_ok=True)
        (nginx.root / path).write_bytes(self.source())
        return f"{nginx.http}/{path}"


def fetched(name: str, project: str, variable: str) -> Path:
    if not (TOOLS / name).is_dir():
        pytest.skip(f"{project} could not be fetched from GitHub; set {variable} to a clone of it")
    return TOOLS / name


def jq_tests() -> list[Path]:
    return sorted(fetched("jq-tests", "jqlang/jq", "JQ_REPOSITORY").glob("*.test"))


def pages_in(folder: Path, pattern: str = "*.html") -> list[Page]:
    return [Page(file) for file in sorted(folder.rglob(pattern))]


def web_pages() -> list[Page]:
    """The `dev` split of the Web Content Extraction Benchmark, by Murrough Foley (CC-BY-4.0)."""
    return pages_in(fetched("pages", "Murrough-Foley/web-content-extraction-benchmark", "WCXB_REPOSITORY"), "*.html.gz")


def python_pages() -> list[Page]:
    return pages_in(Path("/usr/share/doc/python3.11/html"))


def rust_pages() -> list[Page]:
    toolchain = subprocess.check_output(["rustc", "--print", "sysroot"], cwd=REPOSITORY, text=True).strip()
    folder = Path(toolchain) / "share/doc/rust/html/std"
    if not folder.is_dir():
        pytest.skip("the toolchain has no documentation; run `rustup component add rust-docs`")
    return pages_in(folder)
