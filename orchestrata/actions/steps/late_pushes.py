"""Recognising the gate's own commit when it reaches the upstream after the gate gave up on it."""

from collections.abc import Sequence
from itertools import dropwhile
from typing import Any

from orchestrata import facts
from orchestrata.actions.steps import approvals, branches, outside, promotions, rollbacks
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.models import Approval, Branch, Intent, Notice, Party, Repository
from orchestrata.rules.late_pushes import BranchSincePush, why_not_promoted
from orchestrata.rules.states import BranchState


@needs_lock
def remember(intent: Intent) -> None:
    """Saves a push that the gate is giving up on, so as to recognise its commits if they arrive.

    Call it before dropping the intent, while the approvals of the intent's branches still stand.
    """
    repository, steps = intent.repository, intent.steps
    if intent.kind == Intent.Kind.PROMOTION:
        given = Approval.objects.values("promoter_id", "revision_id", "accepted", "reason")
        steps = [step | {"approval": given.get(branch=step["branch"])} for step in steps]
    # A push names the commit that it expects to replace, so none outlives a move of trunk.
    repository.dropped_pushes.filter(after_move__lt=repository.last_move).delete()
    repository.dropped_pushes.create(
        kind=intent.kind, actor=intent.actor, steps=steps, after_move=repository.last_move
    )


@needs_lock
def finish(intent: Intent) -> None:
    take_in(intent.repository, [step["commit"] for step in intent.steps])


@needs_lock
def take_in(repository: Repository, commits: Sequence[str]) -> None:
    """Books commits that have appeared on the upstream's trunk, given oldest first.

    Those from a push that the gate gave up on are booked as the promotions or rollbacks that they
    are, and the rest as outside moves.
    """
    if not commits:
        return
    git, tip = repository.git, commits[-1]
    if dropped := list(repository.dropped_pushes.filter(after_move=repository.last_move)):
        arrived = set(git.commits_between(repository.tip, tip))
        for push in dropped:
            if steps := [step for step in push.steps if step["commit"] in arrived]:
                _book(Intent(repository=repository, kind=push.kind, actor=push.actor, steps=steps))
                break
    if tip != repository.tip:
        # A merge made by `git pull` has trunk as its second parent. The commits before that merge
        # lack trunk's latest moves, and as moves of their own they would seem to undo them.
        later = dropwhile(
            lambda commit: commit == repository.tip or not git.is_ancestor(repository.tip, commit),
            commits[:-1],
        )
        outside.take_in(repository, [*later, tip])


def _book(intent: Intent) -> None:
    repository = intent.repository
    if intent.kind == Intent.Kind.ROLLBACK:
        rollbacks.finish(intent)
        return
    for step in intent.steps:
        branch = facts.branches.one(repository, step["branch"])
        approval = Approval(branch_id=branch.pk, **step["approval"])
        if change := why_not_promoted(_standing(branch, approval)):
            _book_files_only(branch, approval, step["commit"], change)
        else:
            _promote(branch, approval, step)


def _standing(branch: Branch, approval: Approval) -> BranchSincePush:
    return BranchSincePush(
        has_same_head=branch.head == approval.revision.head,
        has_same_writes=facts.state.written_by(branch) == approval.revision.state_writes,
        holds_its_task=branch.task.latest_branch_id == branch.pk,
        promoter_is_author=approval.promoter.principal in {a.principal for a in branch.author_list},
        waits_for=facts.providers.waiting_for(branch),
    )


def _promote(branch: Branch, approval: Approval, step: dict[str, Any]) -> None:
    """Puts back the approval under which the commit was sent, and books it like any promotion."""
    approvals.void(branch)
    approval.party = branch.parties.create(
        principal=approval.promoter.principal, side=Party.Side.PROMOTER
    )
    approval.save()
    branch.become(BranchState.APPROVED, revision=approval.revision, error="", lapsed=False)
    promotions.finish(Intent(repository=branch.repository, steps=[step]))


def _book_files_only(branch: Branch, approval: Approval, commit: str, change: str) -> None:
    """Books a late commit as an outside move, and tells the branch why it is not promoted.

    The approval no longer fits the branch, for the reason in `change`, so promoting the branch as
    it now stands could mark unreviewed work as landed.
    """
    outside.take_in(branch.repository, [commit], approval.promoter)
    detail = (
        f"Revision {approval.revision.number} reached the upstream late, as {commit[:10]}, and its "
        f"files are on trunk. {branch} is not promoted, because {change}. Its state writes and "
        "any later work have yet to land."
    )
    branches.notify(branch, Notice.Kind.STALE, detail)
