"""What new work is compared with: other tasks, and trunk since it was planned."""

from django.db.models import QuerySet

from orchestrata.facts import staleness
from orchestrata.models import Repository, Task
from orchestrata.rules.dispatch import KnownTask, Work, duplicates, stale_plan
from orchestrata.rules.refusals import Refusal, halted
from orchestrata.rules.states import LIVE_TASK, TaskState


def objections(
    repository: Repository, work: Work, base: str | None = None, on_purpose: bool = False
) -> list[Refusal]:
    found = duplicates(work, same_requirement(repository, work), on_purpose=on_purpose)
    if base and (drift := staleness.of_plan(repository, work, base)):
        found.append(stale_plan(base, drift))
    if repository.halted:
        found.append(halted(repository.halted))
    return found


def same_requirement(repository: Repository, work: Work) -> list[KnownTask]:
    return _known(repository.tasks.filter(fingerprint=work.fingerprint))


def live_tasks(repository: Repository) -> list[KnownTask]:
    return _known(repository.tasks.filter(state__in=LIVE_TASK))


def _known(tasks: QuerySet[Task]) -> list[KnownTask]:
    rows = tasks.values_list("pk", "state", "requirement", "paths", "keys")
    return [
        KnownTask(pk, TaskState(state), Work(requirement, paths, keys))
        for pk, state, requirement, paths, keys in rows
    ]
