"""Gitea, with one user who owns one repository."""

import base64
import os
import pwd
import random
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Json, free_port

from .tools import CONDA_BIN, fetch_json, serving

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
        return fetch_json(url, {"Authorization": self.authorization}, post)

    def repository(self, name: str) -> str:
        """Makes one, and gives its URL in the API."""
        return str(self.api(f"{self.origin}/api/v1/user/repos", {"name": name})["url"])

    def discussions(self) -> tuple[str, dict[int, str]]:
        """Makes 30 issues with one to three comments. Gives their URL, and the last comment by number."""
        issues, last = f"{self.repository('discussions')}/issues", {}
        for n in range(30):
            issue = self.api(issues, {"title": f"Question {n}"})
            for reply in range(n % 3 + 1):
                text = f"Reply {reply + 1}: try build {100 + 7 * n}"
                self.api(f"{issue['url']}/comments", {"body": text})
                last[issue["number"]] = text
        return issues, last

    def backlog(self) -> tuple[str, Counter[str]]:
        """Makes 200 issues with up to two labels. Gives their URL, and the count by label."""
        repository, rng = self.repository("backlog"), random.Random(0)
        names = ("bug", "docs", "feature", "question")
        labels = [self.api(f"{repository}/labels", {"name": name, "color": "#ee0701"}) for name in names]
        counts: Counter[str] = Counter()
        for n in range(200):
            chosen = rng.sample(labels, rng.randrange(3))
            self.api(f"{repository}/issues", {"title": f"Task {n}", "labels": [label["id"] for label in chosen]})
            counts.update(label["name"] for label in chosen)
        return f"{repository}/issues", counts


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
