"""Taking promoted work off trunk, as new commits."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime

from django.db import transaction

from orchestrata import access, facts
from orchestrata.actions.lock import Request, current_branch, locked, moving_trunk, on_branch
from orchestrata.actions.steps import branches, checks, rollbacks, trunk
from orchestrata.actions.steps.events import record
from orchestrata.actions.typed import clean_text
from orchestrata.facts.rollbacks import RollbackPlan
from orchestrata.models import Branch, EventKind, Identity, Notice, Repository, WaitingRollback
from orchestrata.rules import rollbacks as rules
from orchestrata.rules.checks import CheckState
from orchestrata.rules.errors import Invalid, Refused, refuse_if_any
from orchestrata.rules.identities import require_human_reviewer
from orchestrata.rules.states import BranchState
from orchestrata.rules.wording import numbered


@dataclass(frozen=True)
class Order:
    """A human's request for a rollback.

    `cascade` has the ids of the branches that they agree to take off trunk with it, and `accept`
    the gate's findings that they accept.
    """

    actor: Identity
    reason: str
    cascade: Collection[int] = ()
    accept: Collection[str] = ()


def roll_back(repository: Repository, branch_id: int, order: Order) -> list[int]:
    """Rolls back a promoted branch, with the dependents that the order agrees to.

    Returns the ids of the branches that left trunk, or that will once the checks pass.
    """
    return _carry_out(
        repository, order, lambda: [current_branch(repository, branch_id, None)], alone=True
    )


def roll_back_identity(
    repository: Repository, order: Order, *, identity: str, since: datetime
) -> list[int]:
    """Rolls back all that an identity wrote or promoted since a time, and returns the branch ids.

    `order.cascade` must name exactly the branches that go, so that work which landed after the
    preview is not rolled back unseen.
    """
    whose = Identity.objects.named(identity, field="identity")

    def landed() -> list[Branch]:
        if not (targets := facts.rollbacks.landed_by(repository, whose, since)):
            raise Invalid("identity", f"Nothing that {whose} landed since then is still on trunk.")
        return targets

    return _carry_out(repository, order, landed, alone=False)


def call_off(repository: Repository, branch_id: int, actor: Identity) -> None:
    """Calls off each waiting rollback that would take the branch, with all else that it takes."""
    with on_branch(repository, branch_id, actor) as branch, transaction.atomic():
        require_human_reviewer(access.actor_in(repository, actor), "call off a rollback")
        orders = [each for each in repository.waiting_rollbacks.all() if branch.pk in each.leaving]
        if not orders:
            raise Refused(rules.none_waiting(branch.pk, BranchState(branch.state)))
        leaving = sorted({pk for order in orders for pk in order.leaving})
        summary = f"{actor} called off the rollback of {numbered(leaving)}."
        repository.waiting_rollbacks.filter(pk__in=[order.pk for order in orders]).delete()
        others = {pk for order in repository.waiting_rollbacks.all() for pk in order.leaving}
        spared = set(leaving) - others
        rollbacks.tell_of_end(repository, spared, Notice.Kind.ROLLBACK_CALLED_OFF, summary)
        record(EventKind.ROLLBACK_CANCELLED, branch, summary, actor=actor, branches=leaving)


def retry_waiting(repository: Repository, waiting: WaitingRollback) -> None:
    """Tries again to carry out a rollback that was waiting for checks.

    The gate judges the rollback afresh, and it is called off if the gate now refuses it.
    """
    with suppress(Refused), _locked_for(repository, waiting.actor) as request:
        # A human may have replaced the order before the lock was taken, or it may be on its way
        # to the upstream already. Either way, a later round sees to it.
        same = {name: getattr(waiting, name) for name in ("pk", "actor", "reason", "tree")}
        if not repository.waiting_rollbacks.filter(**same) or repository.intents.exists():
            return
        order = Order(waiting.actor, waiting.reason, waiting.leaving, waiting.accept)
        targets = repository.branches.filter(pk__in=waiting.targets)
        try:
            _judge_and_move(repository, request, order, lambda: list(targets.all()), alone=False)
        except Refused as refused:
            rollbacks.call_off(repository, waiting.leaving, refused.first)
            raise


@contextmanager
def _locked_for(repository: Repository, actor: Identity) -> Iterator[Request]:
    with moving_trunk(repository), locked(repository, actor, EventKind.ROLLBACK_REFUSED) as request:
        yield request


def _carry_out(
    repository: Repository, order: Order, find: Callable[[], list[Branch]], *, alone: bool
) -> list[int]:
    order = replace(order, reason=clean_text("reason", order.reason, required=True))
    with _locked_for(repository, order.actor) as request:
        return _judge_and_move(repository, request, order, find, alone=alone)


def _judge_and_move(
    repository: Repository,
    request: Request,
    order: Order,
    find: Callable[[], list[Branch]],
    *,
    alone: bool,
) -> list[int]:
    for _ in range(trunk.ATTEMPTS):
        targets = find()
        request.about = targets[0] if len(targets) == 1 else repository
        require_human_reviewer(access.actor_in(repository, order.actor), "roll back")
        plan = facts.rollbacks.plan(repository, targets, order.accept)
        leaving = list(plan.candidate.leaving)
        if not alone and leaving and set(order.cascade) != set(leaving):
            raise Refused(rules.outdated_preview(leaving))
        refuse_if_any(rules.judge(plan.candidate, order.cascade, order.accept))
        trunk.require_in_step(repository)
        with suppress(trunk.Overtaken):
            _move_or_wait(repository, plan, order)
            return leaving
    raise trunk.too_busy()


def _move_or_wait(repository: Repository, plan: RollbackPlan, order: Order) -> None:
    """Moves trunk if the checks have passed or are skipped, or else stores a `WaitingRollback`."""
    candidate, tree = plan.candidate, plan.steps[-1].tree
    unchecked = candidate.skip_checks in order.accept
    same = repository.waiting_rollbacks.filter(targets=sorted(candidate.targets))
    with transaction.atomic(durable=True):
        told = set(same.values_list("leaving", flat=True).first() or ())
        for spared in repository.branches.filter(pk__in=told.difference(candidate.leaving)):
            detail = f"The rollback of {numbered(candidate.targets)} no longer takes {spared}."
            branches.notify(spared, Notice.Kind.ROLLBACK_REFUSED, detail)
        runs = (
            []
            if unchecked
            else checks.request(repository, tree, candidate.leaving, for_landing=True)
        )
        if any(run.state != CheckState.PASSED for run in runs):
            particulars = {
                "leaving": candidate.leaving,
                "actor": order.actor,
                "reason": order.reason,
                "tree": tree,
                "accept": list(order.accept),
            }
            if not same.update(**particulars):
                repository.waiting_rollbacks.create(
                    targets=sorted(candidate.targets), **particulars
                )
            if told != set(candidate.leaving):
                _announce(plan, order)
            return
        intent = rollbacks.intend(repository, plan, order.actor, order.reason, unchecked)
    trunk.move(repository, intent)


def _announce(plan: RollbackPlan, order: Order) -> None:
    going = numbered(plan.candidate.leaving)
    summary = f"{order.actor} is rolling back {going}, once checks pass: {order.reason}"
    record(EventKind.ROLLBACK_QUEUED, plan.steps[-1].branch, summary, actor=order.actor)
    for step in plan.steps:
        branches.notify(step.branch, Notice.Kind.ROLLBACK_WAITING, summary)
