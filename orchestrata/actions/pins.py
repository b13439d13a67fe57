"""Pinning a branch to a provider, and releasing a pin."""

from django.db import transaction

from orchestrata import access, facts
from orchestrata.actions.lock import current_branch, locked, on_branch
from orchestrata.actions.steps import pins, reevaluation, related, revisions
from orchestrata.actions.typed import clean_text
from orchestrata.models import Branch, Identity, Pin, Repository
from orchestrata.rules import pins as rules
from orchestrata.rules.errors import Invalid, NotFound
from orchestrata.rules.states import PinState


def pin(repository: Repository, branch_id: int, actor: Identity, on: int) -> None:
    """Pins the branch to the provider whose id is `on`. Doing so again changes nothing."""
    with on_branch(repository, branch_id, actor) as branch, transaction.atomic():
        rules.require_may_pin(access.actor_in(repository, actor), branch.assignment)
        if not (provider := repository.branches.filter(pk=on).first()):
            raise Invalid("on", f"{repository} has no branch #{on}.")
        rules.require_pinnable(branch.pk, provider.assignment, facts.providers.unlanded(provider))
        if not branch.pins.filter(provider=provider, state=PinState.HELD).exists():
            pins.create(
                branch, rules.PlannedPin(rules.PinKind.PLAIN, on, f"Pinned by {actor}"), actor
            )
            _rebuild(branch, provider)


def release(repository: Repository, pin_id: int, actor: Identity, reason: str) -> Pin:
    reason = clean_text("reason", reason, required=True)
    with locked(repository, actor) as request:
        if not (found := repository.pins.filter(pk=pin_id).first()):
            raise NotFound(f"{repository} has no pin {pin_id}.")
        request.about = dependent = current_branch(repository, found.dependent_id, actor)
        found.refresh_from_db()
        rules.require_may_release(
            access.actor_in(repository, actor),
            found.pk,
            PinState(found.state),
            dependent.assignment,
        )
        with transaction.atomic():
            pins.release(found, actor, reason)
            pins.forget_uses(found)
            if found.provider and dependent.is_live:
                _rebuild(dependent, found.provider)
        return found


def _rebuild(branch: Branch, provider: Branch) -> None:
    """Re-evaluates the branch after a pin on `provider` was made or released.

    A revision is built on its unlanded providers, so a live provider calls for a new revision.
    """
    if provider.is_live:
        revisions.supersede(branch)
        revisions.note_providers(branch)
        related.mark_related_due(branch)
    reevaluation.reevaluate(branch)
