"""The background work. All of it is found from rows, so it may run early, late or twice."""

import logging

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from orchestrata import facts
from orchestrata.actions.lock import locked, on_branch
from orchestrata.actions.steps import groups, intents, promotions, verdicts
from orchestrata.models import Branch, Repository
from orchestrata.rules.states import IN_REVIEW, BranchState

logger = logging.getLogger(__name__)


def tend(repository: Repository) -> None:
    """Goes on until nothing is due, as one landing can let the next one land."""
    failed: set[int] = set()
    while waiting := _waiting(repository, failed):
        # The lock is taken anew for each, so that a long list delays no request by more than one.
        for branch_id in waiting:
            try:
                _tend_branch(repository, branch_id)
            except Exception:
                failed.add(branch_id)
                logger.exception("Could not tend #%s of %s", branch_id, repository)
    for group_id in _groups_to_settle(repository):
        try:
            with locked(repository), transaction.atomic():
                groups.settle_if_complete(repository.groups.get(pk=group_id))
        except Exception:
            logger.exception("Could not settle group %s of %s", group_id, repository)


def _groups_to_settle(repository: Repository) -> list[int]:
    silent = Branch.objects.filter(group=OuterRef("pk"), state=BranchState.WORKING)
    complete = Q(deadline__lte=timezone.now()) | ~Exists(silent)
    return list(repository.groups.filter(complete, settled_at=None).values_list("pk", flat=True))


def _waiting(repository: Repository, failed: set[int]) -> list[int]:
    with locked(repository):
        _find_affected_branches(repository)
        _follow_reviewer_agents(repository)
    expired = Q(state=BranchState.WORKING, unclaimed=False, lease_expires_at__lte=timezone.now())
    waiting = repository.branches.filter(Q(due=True) | expired).exclude(pk__in=failed)
    return list(waiting.values_list("pk", flat=True))


def _tend_branch(repository: Repository, branch_id: int) -> None:
    with on_branch(repository, branch_id) as branch:
        with transaction.atomic():
            case = verdicts.refresh(branch)
        if verdicts.may_land(branch, case):
            intents.move_trunk(repository, promotions.intend(branch, case))


def _find_affected_branches(repository: Repository) -> None:
    if repository.swept_move == repository.last_move:
        return
    touches = facts.staleness.touches_after(repository, repository.swept_move)
    affected = facts.staleness.branches_affected(repository, touches)
    with transaction.atomic():
        repository.branches.filter(pk__in=affected).update(due=True)
        repository.update(swept_move=repository.last_move)


def _follow_reviewer_agents(repository: Repository) -> None:
    present = facts.reviewers.present_agents()
    names = [agent.name for agent in present]
    if names == repository.routed_for:
        return
    in_review = repository.branches.filter(state__in=IN_REVIEW, group=None).select_related(
        "task__requester"
    )
    with transaction.atomic():
        for branch in in_review.prefetch_related("authors"):
            verdicts.set_route(branch, facts.gate.barred_principals(branch), present)
        repository.update(routed_for=names)
