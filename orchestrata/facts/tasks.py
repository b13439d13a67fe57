"""What new work is compared with: other tasks, and trunk since it was planned."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import QuerySet

from orchestrata.facts import staleness
from orchestrata.models import Repository, Task
from orchestrata.models.prepared import prepared
from orchestrata.rules import scope_index
from orchestrata.rules.refusals import Refusal, halted
from orchestrata.rules.states import LIVE_TASK, TaskState
from orchestrata.rules.tasks import (
    KnownTask,
    Work,
    duplicates,
    overlapping,
    predecessors,
    similar,
    stale_plan,
)

COMPARED_FOR_WORDING = 100

_KNOWN = ("pk", "state", "requirement", "paths", "keys")


def objections(
    repository: Repository, work: Work, base: str | None = None, on_purpose: bool = False
) -> list[Refusal]:
    """Returns the reasons not to dispatch the work: a duplicate, a stale `base` or a halt."""
    found = duplicates(work, same_requirement(repository, work), on_purpose=on_purpose)
    if base and (drift := staleness.of_plan(repository, work, base)):
        found.append(stale_plan(base, drift))
    if repository.halted:
        found.append(halted(repository.halted))
    return found


def vacant_successor(task: Task) -> Task | None:
    """Returns an open task that repeats this one and has no live branch, if there is one.

    An abandoned attempt leaves such a task.
    """
    for later in successors(task):
        if later.state == TaskState.OPEN and not (
            later.latest_branch and later.latest_branch.is_live
        ):
            later.repository = task.repository
            return later
    return None


def objections_to_reopening(task: Task, taking: Task | None) -> list[Refusal]:
    """Returns the reasons not to reopen a rolled-back task: a duplicate or a halt.

    Only a later or a live task can be a duplicate, as one that landed earlier was repeated on
    purpose. `taking` is the vacant task that the reopened work will go to, and is not counted.
    """
    repository = task.repository
    known = same_requirement(repository, task.work)
    others = [each for each in known if each.id > task.pk or each.state in LIVE_TASK]
    others = [each for each in others if not (taking and each.id == taking.pk)]
    stopped = [halted(repository.halted)] if repository.halted else []
    return [*duplicates(task.work, others, on_purpose=False), *stopped]


def same_requirement(repository: Repository, work: Work) -> list[KnownTask]:
    return _known(_with_fingerprint(repository.pk, work.fingerprint))


def successors(task: Task) -> list[Task]:
    """Returns the tasks that were dispatched in this task's place after it ended."""
    later = task.repository.tasks.filter(fingerprint=task.fingerprint, pk__gt=task.pk)
    return [each for each in later if predecessors(each.work, [task.known])]


def scopes_of_live_tasks(repository: Repository) -> scope_index.Index:
    return scope_index.Index(_live_scopes(repository.pk))


def overlaps(repository: Repository, tasks: Sequence[Task]) -> dict[int, list[int]]:
    """Maps each task's id to the other live tasks whose declared paths or keys overlap its own."""
    index = scopes_of_live_tasks(repository)
    near = {task.pk: index.meeting(task.reach.split("\n")) - {task.pk} for task in tasks}
    wanted = set().union(*near.values())
    known = {
        each.id: each
        for each in _known(repository.tasks.filter(pk__in=wanted).values_list(*_KNOWN))
    }
    return {
        task.pk: overlapping(task.work, (known[pk] for pk in sorted(near[task.pk])))
        for task in tasks
    }


def similar_to(task: Task) -> list[int]:
    """Returns the ids of the newest live tasks whose requirement is worded much like this one's."""
    return sorted(
        similar(
            task.work,
            (each for each in _known(_newest_live(task.repository_id)) if each.id != task.pk),
        )
    )


@prepared
def _with_fingerprint(repository: int, fingerprint: str) -> QuerySet[Task, Any]:
    return (
        Task.objects.filter(repository=repository, fingerprint=fingerprint)
        .order_by()
        .values_list(*_KNOWN)
    )


@prepared
def _live_scopes(repository: int) -> QuerySet[Task, tuple[int, str]]:
    return _live(repository).order_by().values_list("pk", "reach")


@prepared
def _newest_live(repository: int) -> QuerySet[Task, Any]:
    newest = _live(repository).order_by("-created_at").values("pk")[:COMPARED_FOR_WORDING]
    return Task.objects.filter(pk__in=newest).values_list(*_KNOWN)


def _live(repository: int) -> QuerySet[Task]:
    return Task.objects.filter(repository=repository, state__in=LIVE_TASK)


def _known(rows: Iterable[Any]) -> list[KnownTask]:
    return [KnownTask(pk, TaskState(state), Work(*work)) for pk, state, *work in rows]
