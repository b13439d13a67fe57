"""Taking promoted work off trunk, as new commits."""

from collections.abc import Collection
from datetime import datetime

from orchestrata import facts
from orchestrata.actions.lock import locked, on_branch
from orchestrata.actions.steps import intents, rollbacks
from orchestrata.facts.rollback import Plan
from orchestrata.models import EventKind, Identity, Repository
from orchestrata.rules import rollback as rules
from orchestrata.rules.errors import Invalid, Refused, refuse_if_any
from orchestrata.rules.identity import require_human_reviewer
from orchestrata.rules.text import clean_text


def roll_back(
    repository: Repository,
    branch_id: int,
    actor: Identity,
    reason: str,
    *,
    cascade: Collection[int] = (),
) -> None:
    reason = clean_text("reason", reason, required=True)
    with on_branch(repository, branch_id, actor, EventKind.ROLLBACK_REFUSED) as branch:
        require_human_reviewer(actor.actor, "roll back")
        _carry_out(repository, facts.rollback.plan(repository, [branch]), actor, reason, cascade)


def roll_back_identity(
    repository: Repository,
    actor: Identity,
    reason: str,
    *,
    identity: str,
    since: datetime,
    cascade: Collection[int],
) -> list[int]:
    """Here `cascade` names all that goes, so that nothing lands unseen after the preview."""
    reason = clean_text("reason", reason, required=True)
    whose = Identity.objects.named(identity, field="identity")
    with locked(repository, actor, EventKind.ROLLBACK_REFUSED, identity=whose.name):
        require_human_reviewer(actor.actor, "roll back")
        if not (targets := facts.rollback.landed_by(repository, whose, since)):
            raise Invalid("identity", f"Nothing that {whose} landed since then is still on trunk.")
        plan = facts.rollback.plan(repository, targets)
        if set(cascade) != set(plan.retreat.leaving):
            raise Refused(rules.outdated_preview(plan.retreat.leaving))
        _carry_out(repository, plan, actor, reason, cascade)
        return list(plan.retreat.leaving)


def _carry_out(
    repository: Repository, plan: Plan, actor: Identity, reason: str, cascade: Collection[int]
) -> None:
    refuse_if_any(rules.judge(plan.retreat, cascade))
    intents.move_trunk(repository, rollbacks.intend(repository, plan.steps, actor, reason))
