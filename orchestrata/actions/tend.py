"""The background work. All of it is found from rows, so it may run early, late or twice."""

import logging

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from orchestrata import facts
from orchestrata.actions.lock import locked, on_branch
from orchestrata.actions.steps import intents, promotions, verdicts
from orchestrata.models import Repository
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


def _waiting(repository: Repository, failed: set[int]) -> list[int]:
    with locked(repository):
        _find_affected_branches(repository)
        _follow_reviewer_agents(repository)
    expired = Q(state=BranchState.WORKING, lease_expires_at__lte=timezone.now())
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
    in_review = repository.branches.filter(state__in=IN_REVIEW).select_related("task__requester")
    with transaction.atomic():
        for branch in in_review.prefetch_related("authors"):
            verdicts.set_route(branch, facts.gate.barred_principals(branch), present)
        repository.update(routed_for=names)
