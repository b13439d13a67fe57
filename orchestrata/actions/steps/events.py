"""Recording events, and waking the background job."""

from typing import Any

from django.db import connection, transaction
from django.db.models import F, QuerySet

from orchestrata import facts
from orchestrata.celery import app
from orchestrata.models import Branch, Event, EventKind, Identity, RefusalCount, Repository, Task
from orchestrata.rules.states import LIVE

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
    event = Event(kind=kind, summary=summary, actor=actor, code=code, data=data)
    event.is_refusal = kind.endswith(".refused")
    match about:
        case Branch():
            event.repository_id, event.task_id = about.repository_id, about.task_id
            event.branch = about
        case Task():
            event.repository_id, event.task = about.repository_id, about
        case Repository():
            event.repository = about
    with transaction.atomic(savepoint=False):
        if event.repository_id is None and connection.vendor == "postgresql":
            # Every other chain is under its repository's lock, and SQLite has one writer.
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_SERVER_CHAIN_LOCK])
        event.link = event.linked_to(facts.events.head(event.repository_id))
        event.save()
        if event.is_refusal:
            _count(event)
    return event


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


def wake(repository: Repository, job: str = "process_due") -> None:
    """A message that is lost costs only time: the next sweep finds the same rows."""
    transaction.on_commit(
        lambda: app.send_task(f"orchestrata.{job}", [repository.name], ignore_result=True),
        robust=True,
    )


def mark_due(repository: Repository, branches: QuerySet[Branch]) -> None:
    if branches.filter(state__in=LIVE).update(due=True):
        wake(repository)
