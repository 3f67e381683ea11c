"""`http_api`, which the command line does not have."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.apis import graphql, nouns, openapi

from ..documents import compact
from ..interfaces import Interface
from ..stage import Stage
from ..table import Row
from ..timing import Trial
from .features import measured_rows, rows

BYTES_A_NOUN = 1024
SPARE_NOUNS = 1000


@dataclass(frozen=True)
class Kind:
    """`key` names both the profile and its setting. `write` takes about `BYTES_A_NOUN` for each noun."""

    name: str
    key: str
    write: Callable[[list[str]], str]
    creation: Callable[[str], str]
    deletion: Callable[[str], str]


KINDS = (
    Kind(
        "OpenAPI", "openapi", lambda names: compact(openapi(names, details=1)),
        lambda noun: f"POST /{noun}", lambda noun: f"DELETE /{noun}/{{id}} ",
    ),
    Kind(
        "GraphQL", "graphql", partial(graphql, details=12),
        lambda noun: f"create{noun.title()}", lambda noun: f"mutation delete{noun.title()}",
    ),
)  # fmt: skip


def search(interface: Interface, kind: Kind, noun: str) -> Trial:
    arguments = {"profile": kind.key, "search": f"remove a {noun}"}
    return interface.trial(arguments, lambda result: result["body"].startswith(kind.deletion(noun)), "http_api")


def describe(interface: Interface, kind: Kind, noun: str) -> Trial:
    arguments = {"profile": kind.key, "operation": kind.creation(noun)}
    return interface.trial(arguments, lambda result: f"{noun}_key" in result["body"], "http_api")


def first_search(interface: Interface, kind: Kind, file: Path, names: list[str], spare: Iterator[str]) -> float:
    """The document gains a noun that no earlier index holds."""
    noun = next(spare)
    file.write_text(kind.write([*names[:-1], noun]))
    return search(interface, kind, noun).once()


def api(stage: Stage) -> Iterator[Row]:
    """`http_api` over stdio and /mcp: indexing, search and one operation, of OpenAPI and GraphQL."""
    site = stage.site
    for kind in KINDS:
        file = site.file(f"api.{kind.key}")
        file.touch()
        home = stage.home(f'[profile.{kind.key}]\nbase_url = "{site.http}"\n{kind.key} = "{file}"')
        over_mcp = stage.interfaces(home, [kind.key])[:2]
        for size in (stage.options.small, stage.options.large):
            words = nouns(SPARE_NOUNS + max(1, size // BYTES_A_NOUN))
            spare, names = iter(words[:SPARE_NOUNS]), words[SPARE_NOUNS:]
            firsts = [partial(first_search, interface, kind, file, names, spare) for interface in over_mcp]
            yield from measured_rows(stage, over_mcp[0], f"http_api indexing, {kind.name}", size, firsts)
            file.write_text(kind.write(names))
            for name, make in (("search", search), ("operation", describe)):
                trials = [make(interface, kind, names[-1]) for interface in over_mcp]
                yield from rows(stage, over_mcp[0], f"http_api {name}, {kind.name}", size, trials)
