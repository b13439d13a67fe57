"""Recording events, and waking the background job."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from orchestrata.celery import app
from orchestrata.models import Branch, Event, EventKind, Identity, Repository, Task
from orchestrata.rules.states import LIVE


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
    match about:
        case Branch():
            event.repository_id, event.task_id = about.repository_id, about.task_id
            event.branch = about
        case Task():
            event.repository_id, event.task = about.repository_id, about
        case Repository():
            event.repository = about
    event.save()
    return event


def wake(repository: Repository, job: str = "tend") -> None:
    """A message that is lost costs only time: the next sweep finds the same rows."""
    transaction.on_commit(
        lambda: app.send_task(f"orchestrata.{job}", [repository.name], ignore_result=True),
        robust=True,
    )


def mark_due(repository: Repository, branches: QuerySet[Branch]) -> None:
    if branches.filter(state__in=LIVE).update(due=True):
        wake(repository)
