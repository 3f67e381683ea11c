"""Poppler's reading of a PDF."""

import subprocess
from pathlib import Path

from harness import require


def text_of(pdf: Path) -> str:
    return subprocess.check_output([require("pdftotext", "poppler-utils"), "-q", "-enc", "UTF-8", pdf, "-"]).decode()
