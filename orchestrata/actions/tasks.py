"""Handing out work, and taking it back."""

from dataclasses import asdict, dataclass

from django.db import transaction

from orchestrata import access, facts
from orchestrata.actions.lock import locked, require_not_landing
from orchestrata.actions.steps import branches, groups, reopening, tasks
from orchestrata.actions.steps.events import record
from orchestrata.actions.typed import clean_text
from orchestrata.models import EventKind, Identity, Repository, Task
from orchestrata.rules import refusals
from orchestrata.rules import tasks as rules
from orchestrata.rules.errors import NotFound, Refused, refuse_if_any
from orchestrata.rules.groups import Reconciliation
from orchestrata.rules.identities import Role, require_role
from orchestrata.rules.states import TaskState


@dataclass(frozen=True)
class Dispatched:
    """A new task, with the ids of the live tasks that overlap it or are worded like it."""

    task: Task
    overlaps: list[int]
    similar: list[int]


def dispatch(
    repository: Repository,
    actor: Identity,
    work: rules.Work,
    *,
    base: str | None = None,
    follows: int | None = None,
    assignee: str | None = None,
) -> Dispatched:
    """Creates a task, with a branch if it has an assignee. Refuses duplicate or stale work.

    `base` is the trunk commit that the work was planned against. `follows` is the id of a promoted
    task that it repeats on purpose.
    """
    work = rules.clean_work(work)
    asked = asdict(work)
    with locked(repository, actor, EventKind.DISPATCH_REFUSED, **asked), transaction.atomic():
        rules.require_may_dispatch(access.actor_in(repository, actor))
        holder = tasks.holder(repository, actor, assignee)
        followed = tasks.followed(repository, follows)
        refuse_if_any(facts.tasks.objections(repository, work, base, follows is not None))
        task = tasks.create(repository, actor, work, follows=followed)
        branch = branches.open_for(task, holder) if holder else None
        handed_to = f" to {holder}" if holder and holder != actor else ""
        record(
            EventKind.TASK_DISPATCHED,
            branch or task,
            f"{actor} dispatched {task}{handed_to}: {task.title}",
            actor=actor,
            **asked,
        )
    return Dispatched(
        task, facts.tasks.overlaps(repository, [task])[task.pk], facts.tasks.similar_to(task)
    )


def claim(repository: Repository, actor: Identity, task_id: int | None = None) -> Task | None:
    """Gives the actor the named task, or else the oldest open one. Returns None if none is open."""
    with locked(repository, actor) as request, transaction.atomic():
        require_role(access.actor_in(repository, actor), Role.AUTHOR, "claim a task")
        if repository.halted:
            raise Refused(refusals.halted(repository.halted))
        if task_id is not None:
            request.about = task = tasks.named(repository, "task", task_id)
            rules.require_claimable(task.known)
        elif oldest := repository.tasks.filter(state=TaskState.OPEN).first():
            task = oldest
        else:
            return None
        earlier = task.latest_branch_id
        branch = branches.hand_to(task, actor)
        old = task.reopens
        # A pruned commit must not stop the oldest open task from ever being claimed.
        if old and branch.pk != earlier and repository.git.find_commit(old.commit):
            reopening.copy_work(old, branch)
        record(EventKind.TASK_CLAIMED, branch, f"{actor} claimed {task} as {branch}.", actor=actor)
        return task


def cancel(repository: Repository, task_id: int, actor: Identity, reason: str) -> Task:
    reason = clean_text("reason", reason, required=True)
    with locked(repository, actor) as request, transaction.atomic():
        if not (task := repository.tasks.filter(pk=task_id).first()):
            raise NotFound(f"{repository} has no task {task_id}.")
        request.about = task
        rules.require_may_cancel(
            access.actor_in(repository, actor), task.known, task.requester.name
        )
        require_not_landing(repository, task.latest_branch_id)
        tasks.cancel(task, actor, reason)
        if group := repository.groups.filter(task=task, settled_at=None).first():
            groups.close(group, Reconciliation(failure=f"{actor} cancelled it: {reason}"))
        return task
