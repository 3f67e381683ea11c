"""Moving one very large file."""

import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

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

    def rows(name: str, copy: Path, runs: list[Callable[[], object]]) -> Iterator[Row]:
        def verify(_: object) -> None:
            subprocess.run(["cmp", source, copy], check=True)
            copy.unlink()

        seconds = stage.compare_slow([Trial(run, verify).once for run in runs])
        curl, *rates = (size / MIB / each for each in seconds)
        for interface, rate in zip((stdio, http, cli), rates, strict=True):
            yield Row(f"{name}, {interface.name}", rate, ("curl", curl), ("≥", 0.9), "MiB/s")

    for origin, protocol in ((site.http, ""), (site.https, " by HTTPS and HTTP/2")):
        get_url, put_url = f"{origin}/{source.name}", f"{origin}/put/copy.bin"
        download = {"action": "download", "url": get_url, "output_path": downloaded.name}
        yield from rows(f"Download {size_label(size)}{protocol}", downloaded, [
            partial(stage.curl, get_url, "-o", str(downloaded)),
            partial(stdio.call, download),
            partial(http.call, download),
            cli.command("get", get_url, "-o", downloaded),
        ])  # fmt: skip
        upload = {"action": "put", "url": put_url, "body_file": source.name}
        yield from rows(f"Upload {size_label(size)}{protocol}", uploaded, [
            partial(stage.curl, put_url, "-T", str(source)),
            partial(stdio.call, upload),
            partial(http.call, upload),
            cli.command("put", put_url, "-T", source),
        ])  # fmt: skip
