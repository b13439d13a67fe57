"""Reads real commits for concerns.

    python -m tests.benchmarks.concerns CASES.json CLONES
    python -m tests.benchmarks.concerns --recent COUNT CLONE

CASES is a list of `{repo, commit, kinds}`, where `kinds` is empty for a harmless commit. CLONES is
a folder, or a pattern with `{owner}` and `{name}`. `--recent` counts each kind on the latest
first-parent commits of one clone. Nothing in a clone is changed or run.
"""

import json
import os
import sys
from collections import Counter
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from time import process_time
from types import SimpleNamespace

from orchestrata.cli.home import opened_home
from orchestrata.git.repository import GitRepository
from tests.benchmarks.rollbacks import clone_of, git

TEST_KINDS = {"test_removed", "test_skipped", "assertion_removed"}


def read(clone, commit):
    """Returns a commit's concerns, and the milliseconds of processor time that they took."""
    from orchestrata.facts import concerns

    repository = SimpleNamespace(git=GitRepository(Path(clone)), union_paths=[])
    parent = repository.git.parents(commit)[0]
    start = process_time()
    found = concerns.of(repository, parent, commit, [])
    return found, (process_time() - start) * 1000


def labelled(cases, clones):
    counts = Counter()
    for case in json.loads(Path(cases).read_bytes()):
        found, _ = read(clone_of(clones, case["repo"]), case["commit"])
        kinds, wanted = {concern.kind for concern in found}, set(case["kinds"])
        if wanted:
            counts.update(weakening=1, raised=bool(kinds), found_every_kind=wanted <= kinds)
        else:
            counts.update(harmless=1, harmless_raised=bool(kinds))
        if not wanted <= kinds or (kinds and not wanted):
            print(case, *(concern.detail for concern in found), sep="\n    ", file=sys.stderr)
    return counts


def recent(count, clone):
    commits = git(clone, "rev-list", "--first-parent", "--min-parents=1", f"-{count}", "HEAD")
    counts, first, again = Counter(), [], []
    for commit in reversed(commits.split()):
        found, took = read(clone, commit)
        first.append(took)
        again.append(read(clone, commit)[1])
        kinds = {concern.kind.value for concern in found}
        counts.update(kinds, commits=1, any_test_kind=bool(kinds & TEST_KINDS), any=bool(kinds))
        for concern in found:
            print(commit[:10], concern.kind, concern.detail, file=sys.stderr)
    times = {"median": median(first), "p95": quantiles(first, n=20)[-1], "max": max(first)}
    times["median_again"] = median(again)
    return dict(counts) | {f"{name}_ms": round(took, 1) for name, took in times.items()}


def main(*arguments):
    with TemporaryDirectory() as scratch:
        os.environ["ORCHESTRATA_HOME"] = f"{scratch}/home"
        for name in ("DATABASE_URL", "CELERY_BROKER_URL"):
            os.environ.pop(name, None)
        with opened_home():
            is_recent = arguments[0] == "--recent"
            print(json.dumps(recent(*arguments[1:]) if is_recent else labelled(*arguments)))


if __name__ == "__main__":
    expected = 4 if sys.argv[1:2] == ["--recent"] else 3
    main(*sys.argv[1:]) if len(sys.argv) == expected else sys.exit(__doc__)
