"""A branch's life: opened, sent back to its author, and ended without landing."""

from collections.abc import Iterable

from orchestrata.actions.steps import approvals
from orchestrata.actions.steps.journal import record
from orchestrata.models import Branch, EventKind, Identity, Notice, Task
from orchestrata.rules.refusals import Code
from orchestrata.rules.states import BranchState, TaskState, WriteStatus

OUT_OF_REVIEW = {"blockers": [], "is_blocked": False, "route": "", "route_reason": "", "due": False}


def open_for(task: Task, assignee: Identity) -> Branch:
    repository = task.repository
    branch = repository.branches.create(
        task=task,
        assignee=assignee,
        state=BranchState.WORKING,
        base=repository.tip,
        dispatch_move=repository.last_move,
        redispatch_move=repository.last_move,
        head_move=repository.last_move,
        lease_expires_at=repository.new_lease(),
    )
    task.update(state=TaskState.IN_FLIGHT, latest_branch=branch)
    return branch


def notify(
    branch: Branch,
    kind: Notice.Kind,
    detail: str,
    *,
    paths: Iterable[str] = (),
    author: Identity | None = None,
) -> None:
    revision = branch.revision.number if branch.revision else None
    branch.notices.create(
        kind=kind, detail=detail, paths=list(paths), author=author, revision=revision
    )


def send_back(branch: Branch) -> None:
    approvals.void(branch)
    lease = branch.repository.new_lease()
    branch.update(state=BranchState.WORKING, lease_expires_at=lease, **OUT_OF_REVIEW)


def end(branch: Branch, state: BranchState, why: str, actor: Identity | None) -> None:
    """Its commits stay on its ref, and its task is open again."""
    approvals.void(branch)
    branch.update(state=state, **OUT_OF_REVIEW)
    branch.writes.update(status=WriteStatus.RETRACTED)
    branch.task.update(state=TaskState.OPEN)
    notify(branch, Notice.Kind.ENDED, why, author=actor)


def abandon(branch: Branch, actor: Identity, reason: str) -> None:
    summary = f"{actor} abandoned {branch}{f': {reason}' if reason else '.'}"
    end(branch, BranchState.ABANDONED, summary, actor)
    record(EventKind.BRANCH_ABANDONED, branch, summary, actor=actor, reason=reason)


def lapse(branch: Branch) -> None:
    summary = f"The lease of {branch.assignee} on {branch} lapsed, so {branch.task} is open again."
    branch.update(lapsed=True)
    end(branch, BranchState.ABANDONED, summary, None)
    record(EventKind.BRANCH_ABANDONED, branch, summary, code=Code.LEASE_LAPSED)
