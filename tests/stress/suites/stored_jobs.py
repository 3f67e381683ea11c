"""What is already stored must not make the next job dearer."""

import time

from ..context import Context
from ..server import response
from ..siege import BYSTANDER_SECONDS, siege

LARGE_JOBS, SMALL_JOBS = 4, 10


def test_a_job_ends_with_large_results_stored(context: Context) -> None:
    size = 3_000_000 if context.quick else 30_000_000
    text = context.rng.randbytes(size // 2).hex()
    reply = response(text.encode())
    large = context.serve(lambda _: [reply])
    with siege(context, mib=768, seconds=60) as s:
        for _ in range(LARGE_JOBS):
            job = s.agent.call(url=large.url, background=True, max_body_bytes=size, max_chars=100).ok()["job_id"]
            assert s.agent.read(id=job).ok()["body"] == text[:100]

        daemon, slowest = s.home.daemon(), 0.0
        before = daemon.bytes_read()
        for n in range(SMALL_JOBS):
            asked = time.monotonic()
            small = s.agent.call(url=f"{s.provider.url}/{n}", background=True).ok()["job_id"]
            assert s.agent.read(id=small).ok()["body"] == f'"/{n}"'
            slowest = max(slowest, time.monotonic() - asked)
        read = daemon.bytes_read() - before

        context.note(f"{SMALL_JOBS} small jobs read {read / 1e6:.1f} MB, and took {slowest * 1000:.0f} ms at most")
        assert read < size, "the stored results were read again"
        if not context.quick:
            assert slowest < BYSTANDER_SECONDS, "a small job was slow"
