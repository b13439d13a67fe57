"""What one landing costs while other proposals wait on the same file."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.bench import median, running
from tests.clones import Clone

LANDINGS, SETTLE_SECONDS = 5, 1.5


def module(changed=None):
    return "".join(
        f"def f{n}():\n    a = {n}\n    b = {-1 if n == changed else 'a'}\n    return b\n\n\n"
        for n in range(120)
    )


def hot_file(_source):
    """Gives the time to the reply, and the server's processor time with its background work."""

    def with_open(count):
        with TemporaryDirectory() as scratch:
            source = Clone.init(Path(scratch, "source"))
            source.commit({"hot.py": module()})
            with running(source.path) as bench:
                made = [bench.offer({"hot.py": module(n)})[0] for n in range(count + LANDINGS)]
                time.sleep(SETTLE_SECONDS)
                costs = [landing(bench, branch) for branch in made[:LANDINGS]]
        return {
            "first, reply and processor": [round(each) for each in costs[0]],
            "later": [median(each) for each in zip(*costs[1:], strict=True)],
        }

    return {f"{count} open": with_open(count) for count in (10, 100)}


def landing(bench, branch):
    path = f"/branches/{branch['id']}"
    revision = bench.reviewer.get(path)["revision"]
    time.sleep(SETTLE_SECONDS)
    used, started = bench.cpu_seconds(), time.perf_counter()
    bench.reviewer.post(f"{path}/promote", revision=revision)
    replied = time.perf_counter() - started
    time.sleep(SETTLE_SECONDS)
    return 1000 * replied, 1000 * (bench.cpu_seconds() - used)
