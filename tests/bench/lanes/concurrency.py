"""Many agents on one daemon."""

import os
import select
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from harness import Agent, Json, Process
from harness.system import DEADLINE

from ..catalogue import JQ, has_lines, jq_answer
from ..documents import write_noise
from ..interfaces import Stdio, call_template
from ..options import size_label
from ..origin import Site
from ..stage import Stage
from ..table import Row
from ..timing import Trial, expect

CROWD, WINDOW, CALLS = 200, 16, 6000


def busy(stage: Stage) -> Iterator[Row]:
    """p99 of a small GET while another agent filters huge JSON and downloads."""
    home, options = stage.home(), stage.options
    small_get = stage.plain_get(Stdio(home.agent()), options.small)
    # An origin of its own, or the small GET would queue in nginx rather than in the daemon.
    site = stage.enter_context(Site())
    document = site.json(options.huge)
    write_noise(site.root / "file.bin", options.transfer)
    download = {"action": "download", "url": f"{site.http}/file.bin", "output_path": "file.bin", "overwrite": True}
    chores = [
        Stdio(home.agent()).trial({"url": site.http + document.path, "jq": JQ}, has_lines(jq_answer(document.items))),
        Stdio(home.agent()).trial(download, lambda result: result["bytes"] == options.transfer),
    ]

    def loaded() -> float:
        measured = threading.Event()

        def repeat(chore: Trial) -> None:
            while not measured.is_set():
                chore.once()

        with ThreadPoolExecutor() as pool:
            running = [pool.submit(repeat, chore) for chore in chores]
            try:
                return small_get.p99(1.5)
            finally:
                measured.set()
                for chore in running:
                    chore.result()

    quiet, under_load = stage.compare_slow([lambda: small_get.p99(0.5), loaded])
    name = f"p99 of a small GET beside jq over {size_label(options.huge)} and a download"
    yield Row(name, under_load, ("quiet p99", quiet), ("≤", 5))


def calls_per_second(crowd: Sequence[Agent], window: int, arguments: Json, verify: Callable[[bytes], None]) -> float:
    """Keeps `window` calls in flight on each agent, counting newlines now and parsing later."""
    line = call_template({"name": "http", "arguments": arguments})
    by_output = {agent.stdout.fileno(): agent for agent in crowd}
    received: dict[int, list[bytes]] = {output: [] for output in by_output}
    unsent = unanswered = CALLS

    def send(agent: Agent, count: int) -> None:
        nonlocal unsent
        count = min(count, unsent)
        unsent -= count
        agent.lines.write(b"".join([line(agent.next_id()) for _ in range(count)]))

    with select.epoll() as poll:
        for output in by_output:
            poll.register(output, select.EPOLLIN)
        started = time.perf_counter()
        for agent in crowd:
            send(agent, window)
        while unanswered:
            ready = poll.poll(DEADLINE)
            expect(ready, "no reply")
            for output, _ in ready:
                chunk = os.read(output, 1 << 16)
                expect(chunk, "a shim exited")
                received[output].append(chunk)
                answered = chunk.count(b"\n")
                unanswered -= answered
                send(by_output[output], answered)
        elapsed = time.perf_counter() - started
    for chunks in received.values():
        for reply in b"".join(chunks).splitlines():
            verify(reply)
    return CALLS / elapsed


def agents(stage: Stage) -> Iterator[Row]:
    """Calls a second from 200 agents at once, beside one agent's."""
    home, small = stage.home(), stage.options.small
    crowd = [stage.enter_context(home.agent()) for _ in range(CROWD)]
    for agent in crowd:
        # As every host does, which gives each shim its moment to slim down.
        agent.request("tools/list")
    arguments = {"action": "get", "url": stage.site.http + stage.site.json(small).path}
    verify = stage.plain_get(Stdio(crowd[0]), small).verify
    one, many = stage.compare(
        [
            lambda: calls_per_second(crowd[:1], WINDOW, arguments, verify),
            lambda: calls_per_second(crowd, 1, arguments, verify),
        ]
    )
    yield Row(f"{CROWD} agents at once", many, (f"one agent, {WINDOW} in flight", one), ("≥", 0.8), "calls/s")
    processes = [home.daemon(), *(Process(agent.process.pid) for agent in crowd)]
    yield Row(f"Memory of {CROWD} shims and the daemon", sum(each.pss_mib() for each in processes), unit="MiB")
