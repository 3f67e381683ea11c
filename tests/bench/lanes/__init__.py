"""Each lane takes a stage and yields rows; its docstring is its line in --help."""

from collections.abc import Callable, Iterator

from ..stage import Stage
from ..table import Row
from .api import api
from .concurrency import agents, busy
from .connect import connect
from .features import features, whole_jobs
from .guards import logins, redaction, rules
from .history import history
from .idle import idle
from .overhead import large_calls, overhead
from .relay import relay, streams
from .scaling import scaling
from .start import start
from .transfer import transfer
from .versus_curl import cli, jq
from .versus_tools import csv_sum, pdf

LANES: dict[str, Callable[[Stage], Iterator[Row]]] = {
    lane.__name__: lane
    for lane in (
        start, overhead, large_calls, features, whole_jobs, api, logins, rules, redaction, connect, history,
        cli, jq, csv_sum, pdf, transfer, busy, agents, relay, streams, scaling, idle,
    )
}  # fmt: skip
