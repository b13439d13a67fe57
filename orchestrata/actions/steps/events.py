"""Recording events, each linked into its hash chain."""

from collections.abc import Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import F

from orchestrata import facts
from orchestrata.actions.steps.lock import needs_lock, require_held
from orchestrata.analysis.secrets import masked
from orchestrata.models import Branch, Event, EventKind, Identity, RefusalCount, Repository, Task

_SERVER_CHAIN_LOCK = 0x6F726368


def record(
    kind: EventKind,
    about: Branch | Task | Repository | None,
    summary: str,
    /,
    *,
    actor: Identity | None = None,
    code: str = "",
    **data: Any,
) -> Event:
    """Appends an event to the history of the repository that `about` belongs to.

    The caller must hold that repository's lock. If `about` is None, the event joins the server's
    own chain.
    """
    event = draft(kind, about, summary, actor=actor, code=code, **data)
    with transaction.atomic(savepoint=False):
        _link([event])
        event.save()
        if event.is_refusal:
            _count(event)
    return event


@needs_lock
def record_drafts(repository: Repository, events: Sequence[Event]) -> None:
    """Appends drafted events of the repository in one statement.

    They must be the gate's own and no refusals, because receipts and counts do not see them.
    """
    with transaction.atomic(savepoint=False):
        _link(events)
        Event.objects.bulk_create(events)


def draft(
    kind: EventKind,
    about: Branch | Task | Repository | None,
    summary: str,
    /,
    *,
    actor: Identity | None = None,
    code: str = "",
    **data: Any,
) -> Event:
    """Builds an event for `record_drafts`, under the same lock as `record`."""
    if about:
        require_held(about, "record")
    event = Event(kind=kind, summary=masked(summary), actor=actor, code=code, data=_masked(data))
    event.is_refusal = kind.endswith(".refused")
    match about:
        case Branch():
            event.repository_id, event.task_id = about.repository_id, about.task_id
            event.branch = about
        case Task():
            event.repository_id, event.task = about.repository_id, about
        case Repository():
            event.repository = about
    return event


def _masked(value: Any) -> Any:
    """Hides any secret in an event's data. The history can never be rewritten to take one out."""
    if isinstance(value, dict):
        return {key: _masked(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(each) for each in value]
    return masked(value) if isinstance(value, str) else value


def _link(events: Sequence[Event]) -> None:
    """Links the events to the head of their chain. Call it in the transaction that saves them."""
    repository = events[0].repository_id
    if connection.vendor == "postgresql":
        # A repository's history includes the identities' events, and must commit in id order, or a
        # reader's `after` would skip an event. So the two kinds exclude each other.
        mode = "_shared" if repository else ""
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT pg_advisory_xact_lock{mode}(%s)", [_SERVER_CHAIN_LOCK])
    link = facts.events.head(repository)
    for event in events:
        link = event.link = event.linked_to(link)


def _count(refusal: Event) -> None:
    alike = {
        "repository_id": refusal.repository_id,
        "day": refusal.at.date(),
        "kind": refusal.kind,
        "code": refusal.code,
        "actor": refusal.actor,
    }
    if not RefusalCount.objects.filter(**alike).update(count=F("count") + 1):
        RefusalCount.objects.create(**alike, count=1)
