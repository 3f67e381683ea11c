"""Gitea, with one user who owns one repository."""

import base64
import json
import os
import pwd
import shutil
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Json, free_port

from .tools import CONDA_BIN, serving

USER = "tester"
PASSWORD = "a password & more"
REPOSITORY = f"{USER}/project"

CONFIG = """
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[attachment]
ALLOWED_TYPES = */*
MAX_SIZE = 100
[cron.update_checker]
ENABLED = false
"""


@dataclass
class Gitea:
    origin: str
    authorization: str

    @property
    def issues_url(self) -> str:
        return f"{self.origin}/api/v1/repos/{REPOSITORY}/issues"

    def api(self, url: str, post: Json | None = None) -> Any:
        """Sets up and verifies without going through http-mcp."""
        headers = {"Authorization": self.authorization, "Content-Type": "application/json"}
        request = urllib.request.Request(url, json.dumps(post).encode() if post else None, headers)
        with urllib.request.urlopen(request) as response:
            return json.load(response)


def plain_user(folder: Path) -> Json:
    """Popen's options for Gitea, which refuses to run as root."""
    account = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
    options: Json = {"cwd": folder, "env": {"PATH": "/usr/bin:/bin", "HOME": str(folder), "USER": account.pw_name}}
    if os.geteuid() == 0:
        for path in (folder, *folder.iterdir()):
            os.chown(path, account.pw_uid, account.pw_gid)
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    return options


@contextmanager
def running() -> Iterator[Gitea]:
    with tempfile.TemporaryDirectory(prefix="http-mcp-gitea-") as name:
        folder, port = Path(name), free_port()
        (folder / "app.ini").write_text(CONFIG.format(folder=folder, port=port))
        # A copy, since the plain user may not see into root's cache.
        gitea = [shutil.copy(CONDA_BIN / "gitea", folder), "--config", str(folder / "app.ini")]
        options = plain_user(folder)
        account = ["--username", USER, "--password", PASSWORD, "--email", f"{USER}@example.com"]
        for step in (["migrate"], ["admin", "user", "create", *account, "--must-change-password=false"]):
            subprocess.run([*gitea, *step], check=True, stdout=subprocess.DEVNULL, **options)

        with serving([*gitea, "web"], port, **options) as origin:
            server = Gitea(origin, "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode())
            # A password costs a slow hash on every request; a token does not.
            token = server.api(f"{origin}/api/v1/users/{USER}/tokens", {"name": "checks", "scopes": ["all"]})
            server.authorization = f"token {token['sha1']}"
            server.api(f"{origin}/api/v1/user/repos", {"name": REPOSITORY.partition("/")[2]})
            yield server
