"""Fills a benchmark's database with rows like those that use would leave, only quicker.

    python -m tests.benchmarks.seed PROPOSALS MOVES EVENTS

It copies the one proposal and the one promotion that are there. The history's chain is not kept.
"""

import copy
import sys
from datetime import timedelta

from orchestrata.cli.home import opened_home


def copies(row, changes):
    made = []
    for change in changes:
        made.append(each := copy.copy(row))
        each.pk, each._state = None, type(row._state)()
        for name, value in change.items():
            setattr(each, name, value)
    return type(row).objects.bulk_create(made, batch_size=2000)


def branches_like(model, count):
    from orchestrata.models import Branch, Task
    from orchestrata.rules.subjects import Subject

    names = [f"{model.state}/{number}.txt" for number in range(count)]
    tasks = copies(
        model.task,
        (
            {"requirement": f"Write {name}", "fingerprint": name, "paths": [name], "reach": name}
            for name in names
        ),
    )
    branches = copies(model, ({"task_id": task.pk} for task in tasks))
    of_each = [{"branch_id": branch.pk} for branch in branches]
    for branch, task, revision in zip(
        branches, tasks, copies(model.revision, of_each), strict=True
    ):
        branch.revision_id, task.latest_branch_id = revision.pk, branch.pk
    Branch.objects.bulk_update(branches, ["revision"], batch_size=500)
    Task.objects.bulk_update(tasks, ["latest_branch"], batch_size=500)
    copies(Branch.authors.through.objects.get(branch=model), of_each)
    copies(model.parties.get(side="author"), of_each)
    subjects = [{"subject": Subject.file(name)} for name in names]
    copies(model.writes.get(), map(dict.__or__, of_each, subjects))
    return of_each, subjects


def seed(proposals, moves, events):
    from django.db import connection, transaction

    from orchestrata.actions.steps.lock import held
    from orchestrata.models import Event, RefusalCount, Repository

    repository = Repository.objects.get()
    with held(repository), transaction.atomic():
        waiting, _ = branches_like(repository.branches.get(state="proposed"), proposals - 1)
        landed, subjects = branches_like(repository.branches.get(state="promoted"), moves - 1)
        move = repository.moves.get()
        made = copies(
            move, (each | {"number": n, "commit": f"{n:040}"} for n, each in enumerate(landed, 2))
        )
        made[-1].update(commit=repository.tip)
        copies(
            move.touches.get(),
            (
                {"move_id": m.pk, "number": m.number} | s
                for m, s in zip(made, subjects, strict=True)
            ),
        )
        repository.update(last_move=moves)

        event, every = Event.objects.filter(kind="branch.pushed").first(), [*waiting, *landed]
        refusal = {"kind": "promotion.refused", "code": "stale"}
        for start in range(0, events, 20_000):
            copies(
                event,
                (
                    every[n % len(every)]
                    | {"at": event.at - timedelta(seconds=events - n)}
                    | (refusal | {"is_refusal": True} if n % 10 == 0 else {})
                    for n in range(start, start + 20_000)
                ),
            )
        RefusalCount.objects.create(
            repository=repository,
            day=event.at.date(),
            actor=event.actor,
            count=events // 10,
            **refusal,
        )
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")


if __name__ == "__main__":
    with opened_home():
        seed(*map(int, sys.argv[1:]))
