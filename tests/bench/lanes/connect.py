"""`http-mcp connect`, which is a stdio server only."""

import json
from collections.abc import Iterator

from harness import Agent, Json
from harness.agent import result_of

from ..documents import compact
from ..interfaces import Stdio, call_template
from ..stage import Stage
from ..table import Row
from ..timing import Trial, expect
from .features import rows

# nginx answers with a file, so each call has this id. The bridge passes on the ids of a classic host's calls.
CALL_ID = 0


def bridged_call(host: Agent, result: Json) -> Trial:
    line = call_template({"name": "items", "arguments": {}})(CALL_ID)

    def exchange() -> bytes:
        host.lines.write(line)
        return host.lines.read_line()

    return Trial(exchange, lambda reply: expect(result_of(json.loads(reply)) == result, reply))


def connect(stage: Stage) -> Iterator[Row]:
    """A remote server's tool through `connect`, beside a GET of as much."""
    home, site = stage.home(), stage.site
    plain = Stdio(home.agent())
    for size in (stage.options.small, stage.options.large):
        result = {"content": [{"type": "text", "text": site.json(size).text}]}
        answer = compact({"jsonrpc": "2.0", "id": CALL_ID, "result": result})
        url = f"{site.http}/rpc" + site.publish(f"{size}-answer.json", answer.encode())
        host = stage.enter_context(Agent([home.binary, "connect", url], home.env, home.work))
        yield from rows(stage, plain, "connect", size, [bridged_call(host, result)])
