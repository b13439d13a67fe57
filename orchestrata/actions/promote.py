"""Approving a revision, and landing it as soon as the gate allows."""

from collections.abc import Iterable

from django.db import transaction

from orchestrata.actions.lock import on_branch
from orchestrata.actions.steps import approvals, intents, promotions, verdicts
from orchestrata.models import EventKind, Identity, Repository
from orchestrata.rules import gate
from orchestrata.rules.errors import refuse_if_any
from orchestrata.rules.identity import Role, require_role
from orchestrata.rules.text import clean_text


def promote(
    repository: Repository,
    branch_id: int,
    actor: Identity,
    revision: int,
    *,
    accept: Iterable[str] = (),
    reason: str = "",
) -> None:
    attempt = gate.Attempt(actor.actor, revision, frozenset(accept))
    reason = clean_text("reason", reason, required=bool(attempt.accepted))
    with on_branch(repository, branch_id, actor, EventKind.PROMOTION_REFUSED) as branch:
        with transaction.atomic():
            case = verdicts.refresh(branch)
        if actor.principal not in case.candidate.barred_principals:
            require_role(actor.actor, Role.REVIEWER, "promote")
        refuse_if_any(gate.judge(case.candidate, attempt))
        with transaction.atomic(durable=True):
            reviewed = branch.revisions.get(number=revision)
            approvals.grant(branch, reviewed, actor, gate.accepted(case.candidate, attempt), reason)
            if not verdicts.may_land(branch, case):
                verdicts.refresh(branch)
                return
            intent = promotions.intend(branch, case)
        intents.move_trunk(repository, intent)
