"""Putting rolled-back work, whole, on a new branch."""

from dataclasses import asdict

from django.db import transaction

from orchestrata import access, facts
from orchestrata.actions.lock import locked
from orchestrata.actions.steps import (
    branches,
    reopening,
    tasks,
)
from orchestrata.actions.steps.events import record
from orchestrata.models import EventKind, Identity, Repository, Task
from orchestrata.rules.errors import Invalid, refuse_if_any
from orchestrata.rules.rollbacks import require_reopenable
from orchestrata.rules.states import BranchState, TaskState
from orchestrata.rules.tasks import require_may_dispatch


def reopen(
    repository: Repository, branch_id: int, actor: Identity, assignee: str | None = None
) -> Task:
    """Copies a rolled-back branch's work onto a new branch, and returns the new branch's task.

    The task is a new one for the same requirement, or an existing one that nobody is working on.
    Asking to reopen makes nobody an author.
    """
    with locked(repository, actor, EventKind.DISPATCH_REFUSED) as request, transaction.atomic():
        request.about = old = facts.branches.one(repository, branch_id)
        require_may_dispatch(access.actor_in(repository, actor))
        holder = tasks.holder(repository, actor, assignee)
        require_reopenable(old.pk, BranchState(old.state))
        work = old.task.work
        if not repository.git.find_commit(old.commit):
            raise Invalid("id", f"The commit of {old} has been pruned, so its change is gone.")
        vacant = facts.tasks.vacant_successor(old.task)
        refuse_if_any(facts.tasks.objections_to_reopening(old.task, taking=vacant))
        task = vacant or tasks.create(repository, actor, work, follows=old.task.follows)
        new = branches.open_for(task, holder or old.assignee, unclaimed=not holder)
        task.update(reopens=old, state=TaskState.IN_FLIGHT if holder else TaskState.OPEN)
        reopening.copy_work(old, new)
        handed_to = f" for {holder}" if holder and holder != actor else ""
        summary = f"{actor} reopened {old} as {new}{handed_to}: {task.title}"
        record(EventKind.TASK_REOPENED, new, summary, actor=actor, reopens=old.pk, **asdict(work))
        return task
