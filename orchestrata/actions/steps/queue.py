"""Landing what waits: rollbacks first, and then the approved branches."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from orchestrata import facts
from orchestrata.actions.steps import checks, promotions, reevaluation, trunk
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.facts.queue import QueueEntry
from orchestrata.models import Repository
from orchestrata.rules.queue import Do
from orchestrata.rules.states import BranchState


@needs_lock
def advance(repository: Repository) -> bool:
    """Takes the queue's next step: lands a batch, sends a failing branch back, or requests checks.

    Returns whether there may be another step to take at once.
    """
    if repository.halted or repository.waiting_rollbacks.exists():
        return False
    queue = facts.queue.load(repository)
    if conflicting := [entry for entry in queue.held if entry.conflicts_with_trunk]:
        # A conflict can arise on no shared path, and then no move has marked the branch as due.
        with transaction.atomic():
            for entry in conflicting:
                reevaluation.reevaluate(entry.branch)
    entries = queue.batch[: queue.next.count]
    match queue.next.do:
        case Do.LAND:
            _land(repository, entries)
        case Do.RETURN:
            _return(entries[0])
        case Do.CHECK if entries != queue.batch or _has_gathered(entries):
            with transaction.atomic():
                ids = [entry.branch.pk for entry in entries]
                checks.request(repository, entries[-1].tree, ids, for_landing=True)
    return queue.next.do in (Do.LAND, Do.RETURN)


def _has_gathered(entries: Sequence[QueueEntry]) -> bool:
    """Whether approvals have stopped arriving, or the oldest has waited long enough, to run checks.

    Approvals come in bursts, and a moment's wait lets one run of the checks serve them all.
    """
    now, quiet = timezone.now(), timedelta(seconds=settings.BATCH_QUIET_SECONDS)
    waited = [now - (entry.approval.queued_at or now) for entry in entries]
    return min(waited) >= quiet or max(waited) >= 5 * quiet


def _land(repository: Repository, entries: Sequence[QueueEntry]) -> None:
    with transaction.atomic(durable=True):
        cases = [reevaluation.reevaluate(entry.branch) for entry in entries]
        if not all(map(_stands, entries)):
            return
        landings = [
            (e.branch, replace(case, tree=e.tree)) for e, case in zip(entries, cases, strict=True)
        ]
        intent = promotions.intend(repository, landings)
    trunk.move(repository, intent)


@transaction.atomic
def _return(entry: QueueEntry) -> None:
    reevaluation.reevaluate(entry.branch)
    if _stands(entry):
        checks.return_culprit(entry.branch, entry.runs, "once it was merged with today's trunk")


def _stands(entry: QueueEntry) -> bool:
    """Whether the entry's branch is still approved at the same revision after its re-evaluation."""
    branch = entry.branch
    return branch.state == BranchState.APPROVED and branch.revision_id == entry.approval.revision_id
