"""Cheap reads that show whether a waiting request has anything new to say. None asks the gate."""

from collections.abc import Collection
from hashlib import sha256
from typing import Any

from django.db.models import Count, Max, Q, QuerySet

from orchestrata.models import Branch, Event, Repository
from orchestrata.models.base import MAX_ID
from orchestrata.models.prepared import in_batches, prepared
from orchestrata.rules.errors import NotFound


def last_event(repository: int) -> int:
    """Returns the id of the newest event in a repository's history, identities' events included."""
    return max([0, *_last_event(repository), *_last_identity_event()])


@prepared
def _last_event(repository: int) -> QuerySet[Event, int]:
    own = Event.objects.filter(repository=repository)
    return own.order_by("-pk").values_list("pk", flat=True)[:1]


@prepared
def _last_identity_event() -> QuerySet[Event, int]:
    return Event.objects.filter(repository=None).order_by("-pk").values_list("pk", flat=True)[:1]


def events_after(repository: int, after: int) -> list[Event]:
    """Returns the repository's and the identities' events above the id `after`, oldest first.

    They are sorted in Python, because sorting in SQL can lead to a worse index.
    """
    return sorted(_events_after(repository, after), key=lambda event: event.pk)


@prepared
def _events_after(repository: int, after: int) -> QuerySet[Event]:
    newer = Q(repository=repository, pk__gt=after) | Q(repository=None, pk__gt=after)
    return Event.objects.filter(newer).order_by().select_related("actor")


def assigned(repository: int, branch: int, assignee: int) -> Branch | None:
    """Returns the branch if `assignee` is its assignee, and otherwise None."""
    return next(iter(_assigned(repository, branch, assignee)), None)


@prepared
def _assigned(repository: int, branch: int, assignee: int) -> QuerySet[Branch]:
    own = Branch.objects.filter(repository=repository, pk=branch, assignee=assignee)
    return own.select_related("assignee", "repository")


def branch_mark(repository: Repository, branch_id: int) -> str:
    for row in _marked(repository.pk, branch_id) if branch_id <= MAX_ID else ():
        return _digest(row)
    raise NotFound(f"{repository} has no branch #{branch_id}.")


@prepared
def _marked(repository: int, branch_id: int) -> QuerySet[Branch, Any]:
    return _mark_columns(Branch.objects.filter(repository=repository, pk=branch_id))


def branch_marks(branches: Collection[int]) -> dict[int, str]:
    """Returns each branch's mark: a digest of its state, revision, stored blockers and notices.

    The mark also covers whether the repository is halted. Events cannot stand in for the mark,
    because some notices come without an event, and so does the end of a blocker.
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
