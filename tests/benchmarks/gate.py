"""Measures the real server over HTTP and git, with durability on. Times are medians, in ms.

python -m tests.benchmarks.gate REPOSITORY [PART]...

With no part named, all of `PARTS` run.
"""

import json
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.bench import compared, median, medians, running, timed
from tests.benchmarks.features import features
from tests.benchmarks.growth import old_base, pile
from tests.benchmarks.hot_file import hot_file
from tests.benchmarks.limits import limits
from tests.benchmarks.previews import long_line, rollback
from tests.benchmarks.together import groups, queue
from tests.benchmarks.waiting import waiting
from tests.clones import Clone
from tests.processes import COMMAND

PROPOSALS = 40
PAGES = ("", "tasks", "trunk", "queue", "provenance", "state", "events", "events?kind=refusals")


def offers(bench, count=PROPOSALS):
    made = [bench.offer({f"bench/{uuid.uuid4().hex}.txt": "A line\n" * 20}) for _ in range(count)]
    times = {step: median(took[step] for _, took in made) for step in made[0][1]}
    return [branch for branch, _ in made], times


def page_time(bench, path, samples=15):
    return median([timed(bench.browser.page, path) for _ in range(samples)])


def bare_git(bench, branches):
    """`merge-tree`, `commit-tree` and `update-ref`, on a copy, synced as the server syncs."""
    Clone(bench.folder).git("clone", "--quiet", "--bare", "home/repositories/app.git", "bare.git")
    bare, tip, synced = (
        Clone(bench.folder / "bare.git"),
        bench.base,
        ("-c", "core.fsync=committed,reference"),
    )
    took = []
    for branch in branches:
        started = time.perf_counter()
        tree = bare.git(*synced, "merge-tree", "--write-tree", tip, branch["ref"])
        tip = bare.git(*synced, "commit-tree", "-p", tip, "-m", "Merge", tree)
        bare.git(*synced, "update-ref", "refs/heads/bare", tip)
        took.append(1000 * (time.perf_counter() - started))
    return median(took)


def speed(source):
    with running(source) as bench:
        branches, times = offers(bench)
        times["list page"] = page_time(bench, "")
        times["page with the diff"] = median(
            [page_time(bench, f"branches/{each['id']}", 1) for each in branches]
        )
        times["bare git"] = bare_git(bench, branches)
        took = [bench.promote(branch) for branch in branches]
        return times | {
            "promote": median(took),
            "merges a second": round(1000 * len(took) / sum(took), 1),
            "times bare git": round(median(took) / times["bare git"], 2),
            "memory MiB": bench.memory_mib(),
        }


def seed(bench, *sizes):
    bench.promote(offers(bench, 2)[0][0])
    command = [sys.executable, "-m", "tests.benchmarks.seed", *map(str, sizes)]
    subprocess.run(command, env=bench.environment, check=True)
    while not bench.agent.get("/insights")["complete"]:
        time.sleep(1)
    bench.follow_trunk()


def history(source, samples=30):
    """The two servers take turns, so that the machine's own ups and downs reach both alike."""

    def sample(bench):
        (branch,), times = offers(bench, 1)
        pages = {f"/{path}": path for path in PAGES} | {"/branches/N": f"branches/{branch['id']}"}
        took = {name: timed(bench.browser.page, path) for name, path in pages.items()}
        return {"dispatch": times["dispatch"], "promote": bench.promote(branch), **took}

    with running(source) as small, running(source) as large:
        seed(small, 100, 1000, 100_000)
        seed(large, 1000, 10_000, 1_000_000)
        pairs = [(sample(small), sample(large)) for _ in range(samples)]
    return compared(*map(medians, zip(*pairs, strict=True)))


def module(number, version):
    body = "".join(
        f"\n\ndef step_{n}(item, limit=3):\n    return helper(item.parts[:limit], {n})\n"
        for n in range(40)
    )
    added = f"\n\ndef added_{version}():\n    return step_1(helper)\n"
    return f"from pkg0.m{number % 10} import helper\n{body}{added}"


def files(_source):
    def at(count):
        with TemporaryDirectory() as scratch:
            source = Clone.init(Path(scratch, "source"))
            kinds = {
                n: f"pkg{n // 70}/m{n % 70}.{'txt' if n % 7 == 6 else 'py'}" for n in range(count)
            }
            source.commit({path: f"# {n}\n{module(n, 0)}" for n, path in kinds.items()})
            with running(source.path) as bench:
                times = {"promote": median(map(bench.promote, offers(bench, 20)[0]))}
                for suffix in ("txt", "py"):
                    chosen = [(n, path) for n, path in kinds.items() if path.endswith(suffix)]
                    changes = [
                        {path: f"# {n}\n{module(n, 1)}" for n, path in chosen[at : at + 10]}
                        for at in range(0, 100, 10)
                    ]
                    made = [bench.offer(change)[1] for change in changes]
                    times |= {
                        f"{step} ten .{suffix} files": median(each[step] for each in made)
                        for step in ("push", "propose")
                    }
                return times

    return compared(at(700), at(7000))


def crowd(source, agents=100, rounds=3):
    with running(source) as bench:
        offers(bench)
        idle = page_time(bench, "")
        tokens = bench.enrol(agents)

        def work(token):
            agent = bench.caller(token)
            for _ in range(rounds):
                task = agent.post("/tasks", requirement=uuid.uuid4().hex)
                path = f"/branches/{task['branch']['id']}"
                agent.post(f"{path}/writes", key=uuid.uuid4().hex, value=1)
                agent.post(f"{path}/heartbeat")
                agent.post(f"{path}/propose")

        started, busy = time.perf_counter(), []
        with ThreadPoolExecutor(agents) as pool:
            working = [pool.submit(work, token) for token in tokens]
            while not all(each.done() for each in working):
                busy.append(page_time(bench, "", 1))
                time.sleep(0.5)
        return {
            "errors": sum(bool(each.exception()) for each in working),
            "calls a second": round(4 * agents * rounds / (time.perf_counter() - started)),
            "inbox idle, busy, idle after": [idle, median(busy), page_time(bench, "")],
            "memory MiB": bench.memory_mib(),
        }


def start(source):
    with running(source) as bench:

        def took(*command):
            run = {
                "env": bench.client_environment(bench.token),
                "check": True,
                "capture_output": True,
            }
            return median([timed(subprocess.run, command, **run) for _ in range(11)])

        return {
            "orchestrata state KEY": took(*COMMAND, "state", "key"),
            "django.setup()": took(
                sys.executable, "manage.py", "shell", "--no-imports", "-c", "pass"
            ),
            "manage.py check": took(sys.executable, "manage.py", "check"),
        }


PARTS = (
    *(speed, features, groups, queue, history, files, hot_file, old_base, pile),
    *(rollback, long_line, limits, crowd, start, waiting),
)

if __name__ == "__main__":
    repository, *chosen = sys.argv[1:] or sys.exit(__doc__)
    parts = {part.__name__: part for part in PARTS}
    if unknown := set(chosen) - parts.keys():
        sys.exit(f"There is no part {min(unknown)}. Choose from: {' '.join(parts)}")
    for name in chosen or parts:
        print(json.dumps({name: parts[name](Path(repository).resolve())}), flush=True)
