"""Moving one very large file."""

import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import Json

from ..documents import write_noise
from ..options import MIB, size_label
from ..stage import Stage
from ..table import Row
from ..timing import Trial


def transfer(stage: Stage) -> Iterator[Row]:
    """Download and upload rates on each interface, beside curl's."""
    home, site, size = stage.home(), stage.site, stage.options.transfer
    stdio, http, cli = stage.interfaces(home)
    source, downloaded, uploaded = home.work / "source.bin", home.work / "copy.bin", site.root / "put/copy.bin"
    write_noise(source, size)
    (site.root / source.name).symlink_to(source)
    stage.callback((site.root / source.name).unlink)

    def rows(name: str, copy: Path, method: str, url: str, file: tuple[str, str], call: Json) -> Iterator[Row]:
        def verify(_: object) -> None:
            subprocess.run(["cmp", source, copy], check=True)
            copy.unlink()

        runs: list[Callable[[], object]] = [
            partial(stage.curl, url, *file),
            partial(stdio.call, {**call, "url": url}),
            partial(http.call, {**call, "url": url}),
            cli.command(method, url, *file),
        ]
        seconds = stage.compare_slow([Trial(run, verify).once for run in runs])
        curl, *rates = (size / MIB / each for each in seconds)
        for interface, rate in zip((stdio, http, cli), rates, strict=True):
            yield Row(f"{name}, {interface.name}", rate, ("curl", curl), ("≥", 0.9), "MiB/s")

    download = {"action": "download", "output_path": downloaded.name}
    upload = {"action": "put", "body_file": source.name}
    for origin, protocol in ((site.http, ""), (site.https, " by HTTPS and HTTP/2")):
        what = size_label(size) + protocol
        yield from rows(
            f"Download {what}", downloaded, "get", f"{origin}/{source.name}", ("-o", str(downloaded)), download
        )
        yield from rows(f"Upload {what}", uploaded, "put", f"{origin}/put/copy.bin", ("-T", str(source)), upload)
