"""What curl makes of a reply."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from harness import require


class Reading(NamedTuple):
    status: int
    body: bytes
    #: The value of the X-Mark header.
    mark: str


def get(url: str, authority: Path) -> Reading | None:
    """None if curl fails."""
    options = ["--disable", "--silent", "--globoff", "--compressed", "--location", "--noproxy", "*", "--max-time", "10"]
    report = ["--write-out", "%{stderr}%{response_code} %header{x-mark}"]
    done = subprocess.run([require("curl"), *options, *report, "--cacert", authority, url], capture_output=True)
    if done.returncode:
        return None
    status, _, mark = done.stderr.decode().partition(" ")
    return Reading(int(status), done.stdout, mark)
