"""Creating and cancelling tasks."""

from orchestrata import access, facts
from orchestrata.actions.steps import authorship, branches
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.models import EventKind, Identity, Repository, Task
from orchestrata.rules import scope_index
from orchestrata.rules.errors import Invalid
from orchestrata.rules.identities import Role
from orchestrata.rules.states import LIVE, TaskState
from orchestrata.rules.tasks import Work, predecessors


@needs_lock
def create(
    repository: Repository, requester: Identity, work: Work, *, follows: Task | None = None
) -> Task:
    """Creates an open task, which inherits the flags of the ended tasks that it repeats."""
    earlier = predecessors(work, facts.tasks.same_requirement(repository, work))
    task = repository.tasks.create(
        requirement=work.requirement,
        fingerprint=work.fingerprint,
        paths=work.paths,
        keys=work.keys,
        reach=scope_index.of(work.paths, work.keys),
        base=repository.tip,
        state=TaskState.OPEN,
        requester=requester,
        follows=follows,
    )
    authorship.inherit_flags(task, earlier)
    return task


def holder(repository: Repository, actor: Identity, assignee: str | None) -> Identity | None:
    """Returns who gets the task that the actor asks for, or None if anyone may claim it.

    An agent always gets its own task. A human names an assignee, or leaves the task open.
    """
    if actor.is_human:
        return assignable(repository, assignee, field="assignee") if assignee else None
    if assignee and assignee.lower() != actor.name.lower():
        raise Invalid("assignee", "An agent is its own assignee. Leave this out.")
    return actor


def assignable(repository: Repository, name: str, *, field: str) -> Identity:
    """Returns the named identity. Raises `Invalid` on `field` unless it is an active author."""
    identity = Identity.objects.named(name, field=field)
    if Role.AUTHOR not in access.actor_in(repository, identity).roles:
        raise Invalid(field, f"{identity} is revoked or lacks the author role. Choose another.")
    return identity


def followed(repository: Repository, follows: int | None) -> Task | None:
    """Returns the promoted task that a dispatch repeats on purpose, if it names one."""
    if follows is None:
        return None
    task = named(repository, "follows", follows)
    if task.state != TaskState.PROMOTED:
        raise Invalid("follows", f"Task {follows} is not promoted, so it cannot be repeated.")
    return task


def named(repository: Repository, field: str, task_id: int) -> Task:
    if task := repository.tasks.filter(pk=task_id).first():
        return task
    raise Invalid(field, f"{repository} has no task {task_id}.")


@needs_lock
def cancel(task: Task, actor: Identity, reason: str) -> None:
    for branch in task.repository.branches.filter(task=task, state__in=LIVE):
        branches.abandon(branch, actor, f"{task} was cancelled: {reason}")
    task.update(state=TaskState.CANCELLED)
    summary = f"{actor} cancelled {task}: {reason}"
    record(EventKind.TASK_CANCELLED, task, summary, actor=actor, reason=reason)
