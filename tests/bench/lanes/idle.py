"""A daemon with nothing to do."""

import time
from collections.abc import Iterator

from .. import catalogue
from ..stage import Stage
from ..table import Row

# Spare threads of the runtime retire after ten idle seconds, once.
SETTLE_SECONDS = 12


def idle(stage: Stage) -> Iterator[Row]:
    """Wake-ups of a daemon that holds clients, a session, a token and a worker, and is left alone."""
    home, site, seconds = stage.home(), stage.site, stage.options.idle_seconds
    stdio, _, _ = stage.interfaces(home)
    catalogue.log_in(stdio, site)
    stdio.call(catalogue.token_request(site))
    stdio.call({"url": site.http + site.json(stage.options.small).path, "jq": "length"})
    daemon = home.daemon()

    time.sleep(SETTLE_SECONDS)
    processes = [daemon, *daemon.children()]

    def counts() -> dict[str, int]:
        return {thread: count for each in processes if each.alive() for thread, count in each.wakeups().items()}

    before = counts()
    time.sleep(seconds)
    wakeups = sum(count - before.get(thread, 0) for thread, count in counts().items())
    yield Row(f"An idle daemon, over {seconds:g} s", wakeups, target=("≤", 0), unit="wake-ups")
    yield Row("Memory of an idle daemon", daemon.rss_mib(), unit="MiB")
