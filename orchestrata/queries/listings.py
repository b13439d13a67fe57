"""Tasks and branches, with everything that their replies show."""

from django.db.models import Prefetch, QuerySet

from orchestrata import facts
from orchestrata.models import Branch, Repository, Task
from orchestrata.rules.errors import NotFound


def branches(repository: Repository) -> QuerySet[Branch]:
    return _whole(repository.branches.all())


def branch(repository: Repository, branch_id: int) -> Branch:
    if found := branches(repository).filter(pk=branch_id).first():
        return found
    raise NotFound(f"{repository} has no branch #{branch_id}.")


def judged_branch(repository: Repository, branch_id: int) -> Branch:
    """With the gate asked afresh, in place of its stored answer."""
    found = branch(repository, branch_id)
    if found.in_review:
        blockers = facts.gate.blockers(found, facts.gate.load(found).candidate)
        found.blockers = [blocker.as_json() for blocker in blockers]
    return found


def tasks(repository: Repository) -> QuerySet[Task]:
    latest = Prefetch("latest_branch", _whole(Branch.objects.all()))
    return repository.tasks.select_related("requester").prefetch_related(latest)


def task(repository: Repository, task_id: int) -> Task:
    if found := tasks(repository).filter(pk=task_id).first():
        return found
    raise NotFound(f"{repository} has no task {task_id}.")


def _whole(rows: QuerySet[Branch]) -> QuerySet[Branch]:
    related = rows.select_related("task", "assignee", "revision")
    return related.prefetch_related("authors", "task__flags", "notices__author")
