"""Cheap reads that show whether a waiting request has anything new to say. None asks the gate."""

from collections.abc import Collection
from hashlib import sha256
from typing import Any, NamedTuple

from django.db.models import Count, Max, Q, QuerySet

from orchestrata.models import Branch, Event, Repository
from orchestrata.models.base import MAX_ID
from orchestrata.models.prepared import in_batches, prepared
from orchestrata.queries.events import REFUSALS, Filters
from orchestrata.rules.errors import NotFound


class NewEvent(NamedTuple):
    """The columns of an event that decide whom it concerns."""

    id: int
    kind: str
    code: str
    is_refusal: bool
    actor: str | None
    task: int | None
    branch: int | None
    # The identity that the event adds, changes or revokes.
    identity: str | None

    def passes(self, filters: Filters) -> bool:
        """Whether `events.matching` could return this event. Dates and text are not compared."""
        return (
            (self.is_refusal if filters.kind == REFUSALS else filters.kind in (None, self.kind))
            and filters.code in (None, self.code)
            and (not filters.actor or filters.actor.lower() == (self.actor or "").lower())
            and filters.task in (None, self.task)
            and filters.branch in (None, self.branch)
        )


def last_event(repository: int) -> int:
    """The id of the newest event in a repository's history, which includes identities' events."""
    return max([0, *_last_event(repository), *_last_identity_event()])


@prepared
def _last_event(repository: int) -> QuerySet[Event, int]:
    own = Event.objects.filter(repository=repository)
    return own.order_by("-pk").values_list("pk", flat=True)[:1]


@prepared
def _last_identity_event() -> QuerySet[Event, int]:
    return Event.objects.filter(repository=None).order_by("-pk").values_list("pk", flat=True)[:1]


def events_after(repository: int, after: int) -> list[NewEvent]:
    return [
        NewEvent._make([*columns, data.get("identity")])
        for *columns, data in _events_after(repository, after)
    ]


@prepared
def _events_after(repository: int, after: int) -> QuerySet[Event, Any]:
    newer = Q(repository=repository, pk__gt=after) | Q(repository=None, pk__gt=after)
    columns = ("pk", "kind", "code", "is_refusal", "actor__name", "task", "branch", "data")
    return Event.objects.filter(newer).order_by().values_list(*columns)


def branch_mark(repository: Repository, branch_id: int) -> str:
    for row in _marked(repository.pk, branch_id) if branch_id <= MAX_ID else ():
        return _digest(row)
    raise NotFound(f"{repository} has no branch #{branch_id}.")


@prepared
def _marked(repository: int, branch_id: int) -> QuerySet[Branch, Any]:
    return _mark_columns(Branch.objects.filter(repository=repository, pk=branch_id))


def branch_marks(branches: Collection[int]) -> dict[int, str]:
    """A digest of each branch's state, revision, stored blockers and notices.

    Events cannot stand in for the digest, because some notices come without an event, and so does
    the end of a blocker.
    """
    return {
        row[0]: _digest(row)
        for batch in in_batches(branches)
        for row in _mark_columns(Branch.objects.filter(pk__in=batch))
    }


def _mark_columns(branches: QuerySet[Branch]) -> QuerySet[Branch, Any]:
    stored = branches.values_list("pk", "state", "revision", "blockers", "repository__halted")
    return stored.order_by().annotate(Max("notices"), Count("notices"))


def _digest(row: tuple[Any, ...]) -> str:
    return sha256(repr(row).encode()).hexdigest()[:16]
