"""`http_api` over ten times the operations of a large public API."""

import json
from collections.abc import Iterator

from harness import Agent, Json
from harness.apis import graphql, nouns, openapi

from ..context import Context
from ..growth import tenfold
from ..outcomes import assert_refused
from ..pressure import in_parallel
from ..server import Request, json_response, response
from ..siege import siege
from ..versions import HTTP1
from .memory import MAX_BODY

VERSIONS = (HTTP1,)  # the time goes on the index, after the document has come
AGENTS, MOST_OPERATIONS, LONGEST_ANSWER = 10, 100_000, 6000


def ask(agent: Agent, **arguments: object) -> str:
    return str(agent.use("http_api", profile="large", **arguments).ok()["body"])


def test_agents_share_one_index_of_an_openapi_document(context: Context) -> None:
    for run in tenfold(context, usual=1000, quick=80):
        names = nouns(run.size // 4)
        document = json_response(openapi(names), 'ETag: "1"')

        def answer(request: Request, document: bytes = document) -> Iterator[bytes]:
            if request.path != "/openapi.json":
                yield response(status=422)
            else:
                yield response(status=304) if "if-none-match" in request.headers else document

        def work(n: int, agent: Agent, names: list[str] = names) -> None:
            name = names[-1 - n * (len(names) // AGENTS)]
            assert ask(agent, search=f"remove a {name}").startswith(f"DELETE /{name}/{{id}} "), name
            text = ask(agent, operation=f"POST /{name}")
            assert f"Required:\n body {name}_key: string" in text and len(text.encode()) < LONGEST_ANSWER, text
            hint = agent.call(profile="large", method="POST", url=f"/{name}", json={"field1": "x"})["hint"]
            assert f"needs `{name}_key`" in hint, hint
            hint = agent.call(profile="large", method="PUT", url=f"/{name}/7")["hint"]
            assert f"`/{name}/{{id}}` takes GET, DELETE" in hint, hint
            assert f"/{name}" in agent.use("http_api", profile="large", operation=f"GET /{name}s")["message"]

        server = context.serve(answer)
        config = f'[profile.large]\nbase_url = "{server.url}"\nopenapi = "{server.url}/openapi.json"'
        with run.siege(config=config) as s:
            in_parallel([s.home.agent() for _ in range(AGENTS)], work)
            overview = ask(s.agent)
            assert overview.startswith(f"Large: {run.size} operations") and len(overview) < 2200, overview
        fetches = [r for r in server.requests if r.path == "/openapi.json" and "if-none-match" not in r.headers]
        assert len(fetches) == 1, f"the document was fetched {len(fetches)} times"


def test_agents_share_one_index_of_a_graphql_schema(context: Context) -> None:
    for run in tenfold(context, usual=500, quick=20):
        names = nouns(run.size)
        schema = graphql(names)

        def work(n: int, agent: Agent, names: list[str] = names) -> None:
            name = names[-1 - n * (len(names) // AGENTS)]
            assert ask(agent, search=f"remove a {name}").startswith(f"mutation delete{name.title()}"), name
            text = ask(agent, operation=f"create{name.title()}")
            assert f"{name}_key" in text and len(text.encode()) < LONGEST_ANSWER, text

        with run.siege() as s:
            file = s.home.work / "schema.graphql"
            file.write_text(schema)
            s.home.write_config(f'[profile.large]\nbase_url = "{s.provider.url}"\ngraphql = "{file}"')
            in_parallel([s.home.agent() for _ in range(AGENTS)], work)
            assert f": {3 * run.size} operations" in (overview := ask(s.agent)), overview


def test_api_documents_past_their_limits_are_refused(context: Context) -> None:
    methods: Json = {method: {} for method in ("get", "put", "post", "delete", "patch")}
    paths = {f"/{n}": methods for n in range(MOST_OPERATIONS // len(methods) + 1)}
    crowded = json_response({"openapi": "3.0.3", "paths": paths})
    server = context.serve(lambda _: [crowded])
    with siege(context, mib=256) as s:
        file = s.home.work / "openapi.json"
        with file.open("w") as sparse:
            sparse.write(json.dumps(openapi(nouns(1))))
            sparse.truncate(MAX_BODY + 1)
        s.home.write_config(f'[profile.large]\nbase_url = "{server.url}"\nopenapi = "{file}"')
        assert_refused(s.agent.use("http_api", profile="large"), "file")
        # A debug build's worker could run out of time before it had counted them.
        if not context.quick:
            result = s.agent.use("http_api", url=server.url)
            assert_refused(result, "filter")
            assert str(MOST_OPERATIONS) in result["message"].replace(",", ""), result
