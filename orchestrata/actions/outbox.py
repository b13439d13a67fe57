"""Delivering events to each target of each consumer: in order, at least once, with retries.

The history is the queue, so recording an event costs nothing more. Each target has its own cursor
and its own lock. A delivery never holds the repository's lock, so a slow target delays no request.
"""

import logging
from traceback import format_tb

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from orchestrata.actions.lock import locked
from orchestrata.actions.operators import require_operator
from orchestrata.actions.steps import outbox as steps
from orchestrata.actions.steps.events import record
from orchestrata.consumers.base import Undelivered
from orchestrata.facts import outbox as facts
from orchestrata.facts.outbox import Outbox, Subscription
from orchestrata.models import Cursor, Event, EventKind, Identity, Repository
from orchestrata.rules import outbox as rules
from orchestrata.rules.errors import Invalid
from orchestrata.rules.wording import counted

logger = logging.getLogger(__name__)

# A long backlog gives its thread back after this many batches, and the next sweep goes on with it.
BATCHES_PER_JOB = 20

_NOT_FAILING = {"failures": 0, "failing_since": None, "retry_at": None, "error": ""}


def match_cursors(repository: Repository) -> None:
    """Gives cursors to targets that no change of settings announced, as after an upgrade."""
    with locked(repository), transaction.atomic():
        steps.match_cursors(repository)


def due(outbox: Outbox) -> list[Cursor]:
    """The cursors with events to send now. Healthy ones come first, then the longest overdue."""
    now = timezone.now()
    ready = [
        each.cursor
        for each in outbox.subscriptions
        if rules.may_try(each.cursor.retry_at, now) and each.unsent.exists()
    ]
    return sorted(ready, key=lambda cursor: (bool(cursor.failures), cursor.retry_at or now))


def deliver(repository: Repository, cursor_id: int) -> None:
    """Sends one target its unsent events, unless another worker is already doing so."""
    with settings.HOME.lock(f"cursor-{cursor_id}", wait=False) as is_ours:
        for _ in range(BATCHES_PER_JOB if is_ours else 0):
            # An operator may have removed the target during the last batch.
            repository.reload()
            subscription = facts.load(repository).find(cursor_id)
            if not (subscription and _deliver_batch(subscription)):
                return


def retry_now(repository: Repository, actor: Identity | None, cursor_id: int) -> str:
    """Ends a failing target's pause, so that the next sweep tries it. Returns its label."""
    require_operator(actor, "retry a delivery")
    subscription = _named(repository, cursor_id)
    _unmoved(subscription.cursor).update(retry_at=None)
    return subscription.target.label


def skip(repository: Repository, actor: Identity | None, cursor_id: int, through: int) -> str:
    """Gives up on a target's unsent events up to the id `through`. Returns the recorded summary."""
    require_operator(actor, "skip a delivery")
    with locked(repository, actor), transaction.atomic():
        subscription = _named(repository, cursor_id)
        label, skipped = subscription.target.label, subscription.unsent.filter(pk__lte=through)
        if not (last := skipped.last()):
            raise Invalid(
                "cursor", f"Nothing was skipped, as those events no longer wait for {label}."
            )
        amount, old = counted(skipped.count(), "event"), subscription.cursor.position
        # A delivery holds no lock of the repository's, so it may have got further meanwhile.
        behind = repository.cursors.filter(pk=cursor_id, position__lt=last.pk)
        behind.update(position=last.pk, **_NOT_FAILING)
        summary = f"{amount} will not be sent to {label} of {subscription.consumer.name}."
        kind = EventKind.REPOSITORY_CONFIGURED
        record(kind, repository, summary, actor=actor, key="outbox", old=old, value=last.pk)
        return summary


def _named(repository: Repository, cursor_id: int) -> Subscription:
    if subscription := facts.load(repository).find(cursor_id):
        return subscription
    raise Invalid("cursor", "That target has been removed since you opened this page.")


def _deliver_batch(subscription: Subscription) -> bool:
    """Tries one batch and stores the result. Returns whether the batch was delivered."""
    cursor = subscription.cursor
    if not rules.may_try(cursor.retry_at, timezone.now()):
        return False
    events = list(subscription.unsent.select_related("task")[: subscription.consumer.batch])
    if not events:
        return False
    error, now = _send(subscription, events), timezone.now()
    if error is None:
        _unmoved(cursor).update(position=events[-1].pk, delivered_at=now, **_NOT_FAILING)
        return True
    _unmoved(cursor).update(
        failures=cursor.failures + 1,
        failing_since=cursor.failing_since or now,
        retry_at=now + rules.pause(cursor.failures + 1),
        error=error,
    )
    return False


def _send(subscription: Subscription, events: list[Event]) -> str | None:
    """Passes the events to the consumer. Returns why sending failed, or None if it succeeded."""
    repository, target = subscription.cursor.repository, subscription.target
    try:
        subscription.consumer.send(repository, target, events)
    except Undelivered as failure:
        logger.warning("Could not send to %s of %s. %s", target.label, repository, failure)
        return str(failure)
    except Exception as fault:
        # The exception's own message may quote the address, so only its type and place are kept.
        kind, place = type(fault).__name__, "".join(format_tb(fault.__traceback__))
        logger.error("Sending to %s of %s raised %s\n%s", target.label, repository, kind, place)
        return f"The server failed with {kind}. Its log says where."
    return None


def _unmoved(cursor: Cursor) -> QuerySet[Cursor]:
    """The cursor's row, unless an operator has removed it or skipped ahead since it was read."""
    return Cursor.objects.filter(pk=cursor.pk, position=cursor.position)
