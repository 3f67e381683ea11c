"""SeaweedFS's S3 gateway, with one bucket that only signed requests reach."""

import hashlib
import json
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from harness import free_port, require, wait_until

from .tools import CONDA_BIN, bare_env, serving

ACCESS_KEY = "INTEROPACCESSKEY"
SECRET_KEY = "interop/secret+key0123456789"
REGION = "us-east-1"


@dataclass
class Bucket:
    url: str

    def curl(self, method: str, path: str = "", body: bytes = b"") -> bytes | None:
        """A request that curl signs; None if it fails."""
        signing = ["--aws-sigv4", f"aws:amz:{REGION}:s3", "--user", f"{ACCESS_KEY}:{SECRET_KEY}"]
        digest = ["--header", f"x-amz-content-sha256: {hashlib.sha256(body).hexdigest()}"]
        data = ["--header", "Content-Type: application/octet-stream", "--data-binary", "@-"] if body else []
        options = ["--disable", "--silent", "--fail", "--noproxy", "*", "--max-time", "60", "--request", method]
        command = [require("curl"), *options, *signing, *digest, *data, self.url + path]
        done = subprocess.run(command, input=body, capture_output=True)
        return None if done.returncode else done.stdout

    def sizes(self) -> dict[str | None, int]:
        """Of the objects, by key."""
        listing = ElementTree.fromstring(self.curl("GET") or b"").iterfind("{*}Contents")
        return {entry.findtext("{*}Key"): int(entry.findtext("{*}Size", "")) for entry in listing}


def remove_sockets(ports: Iterable[int]) -> None:
    """SeaweedFS leaves one for each port, always in /tmp."""
    for port in ports:
        for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
            socket.unlink()


@contextmanager
def running() -> Iterator[Bucket]:
    with tempfile.TemporaryDirectory(prefix="http-mcp-seaweedfs-") as folder, ExitStack() as cleanup:
        keys = {"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}
        identity = {"name": "tester", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        ports = {name: free_port() for name in names}
        cleanup.callback(remove_sockets, ports.values())
        command = [
            CONDA_BIN / "weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
            "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false",
            "-master.volumeSizeLimitMB=64", "-volume.max=32",
            *(f"-{name}={port}" for name, port in ports.items()),
        ]  # fmt: skip
        with serving(command, ports["s3.port"], kill=True, env=bare_env(folder), cwd=folder) as origin:
            bucket = Bucket(f"{origin}/files")
            wait_until(lambda: bucket.curl("PUT") is not None, "SeaweedFS to make a bucket")
            # A new server holds its second write for some 20 s, while it adds volumes.
            for path in ("/first.txt", "/second.txt"):
                assert bucket.curl("PUT", path, b"Hello\n") is not None
            yield bucket
