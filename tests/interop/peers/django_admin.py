"""Django's admin over apps/helpdesk, with DEBUG on."""

import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import Json, free_port

from .tools import APPS, PYTHON_BIN, bare_env, serving

USER = "keeper"
PASSWORD = "plum-Orbit-71 & more"


@dataclass
class Django:
    origin: str
    database: Path

    def ticket_url(self, number: int) -> str:
        return f"{self.origin}/admin/helpdesk/ticket/{number}/change/"

    def ticket(self, number: int) -> Json:
        [row] = self._sql("SELECT * FROM helpdesk_ticket WHERE id = ?", number)
        return dict(row)

    def logins(self) -> list[bool]:
        """Whether each attempt so far was accepted."""
        return [bool(row["accepted"]) for row in self._sql("SELECT accepted FROM helpdesk_login ORDER BY id")]

    def session_cookies(self) -> list[str]:
        return [row["session_key"] for row in self._sql("SELECT session_key FROM django_session")]

    def expire_sessions(self) -> None:
        self._sql("UPDATE django_session SET expire_date = '2000-01-01 00:00:00'")

    def _sql(self, statement: str, *values: object) -> list[sqlite3.Row]:
        with closing(sqlite3.connect(self.database, isolation_level=None)) as connection:
            connection.row_factory = sqlite3.Row
            return connection.execute(statement, values).fetchall()


@contextmanager
def running() -> Iterator[Django]:
    with tempfile.TemporaryDirectory(prefix="http-mcp-django-") as folder:
        env = bare_env(folder) | {"PYTHONPATH": str(APPS), "DJANGO_SETTINGS_MODULE": "helpdesk.settings"}
        subprocess.run([PYTHON_BIN / "python", "-m", "helpdesk.fill", USER, PASSWORD], env=env, cwd=folder, check=True)
        port = free_port()
        command = [PYTHON_BIN / "django-admin", "runserver", "--noreload", f"127.0.0.1:{port}"]
        with serving(command, port, env=env, cwd=folder) as origin:
            yield Django(origin, Path(folder, "db.sqlite3"))
