"""FastAPI and Strawberry on uvicorn, serving apps/shop.py."""

import csv
import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from harness import free_port

from .tools import APPS, PYTHON_BIN, bare_env, fetch_json, serving

#: Only /graphql asks for it.
TOKEN = "shop-token-4f1c9a7e2b"
AUTHORIZATION = {"Authorization": f"Bearer {TOKEN}"}


class Order(NamedTuple):
    number: int
    note: str
    region: str
    amount: int


@dataclass
class Shop:
    origin: str
    orders: list[Order]

    @property
    def graphql_url(self) -> str:
        return f"{self.origin}/graphql"

    def graphql(self, query: str) -> Any:
        return fetch_json(self.graphql_url, AUTHORIZATION, {"query": query})["data"]

    def start_export(self) -> str:
        """Gives the URL of its status."""
        return str(fetch_json(f"{self.origin}/exports", {}, {})["status_url"])


def make_orders() -> list[Order]:
    rng = random.Random(0)
    # Splitting at commas or lines would get these wrong.
    notes = ["", "café", "boxed, wrapped", 'the 12" one', "ring twice\nthen wait"]
    regions = ["east", "north", "south", "west"]
    return [Order(n, rng.choice(notes), rng.choice(regions), rng.randrange(1, 1000)) for n in range(1, 5001)]


@contextmanager
def running() -> Iterator[Shop]:
    with tempfile.TemporaryDirectory(prefix="http-mcp-shop-") as folder:
        orders, port = make_orders(), free_port()
        with Path(folder, "orders.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([Order._fields, *orders])
        command = [PYTHON_BIN / "uvicorn", f"--app-dir={APPS}", f"--port={port}", "--no-access-log", "shop:app"]
        with serving(command, port, env=bare_env(folder) | {"SHOP_TOKEN": TOKEN}, cwd=folder) as origin:
            yield Shop(origin, orders)
