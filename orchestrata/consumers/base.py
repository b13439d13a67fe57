"""What the outbox needs to know about a consumer of events."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from django.db.models import Q, QuerySet

from orchestrata.models import Cursor, Event, Repository
from orchestrata.rules import outbox


class Undelivered(Exception):
    """A target did not take its events. The message is stored and shown, so it holds no secret."""


@dataclass(frozen=True)
class Target:
    """One place that a consumer sends to. `label` is shown, and `address` never is."""

    label: str
    address: str = field(repr=False)

    @property
    def digest(self) -> str:
        return outbox.digest(self.address)


@dataclass(frozen=True)
class Consumer:
    """One use of a repository's events, such as notifications.

    `send` gets up to `batch` of the events that match `wants`, oldest first, and raises
    `Undelivered` to get them again later. It also gets them again if its process dies before the
    cursor has moved.
    """

    # Cursors are stored under this name, so changing it needs a migration.
    name: str
    wants: Q
    targets: Callable[[Repository], Sequence[Target]]
    send: Callable[[Repository, Target, Sequence[Event]], None]
    batch: int = 1

    def unsent(self, repository: Repository, cursor: Cursor | None = None) -> QuerySet[Event]:
        """The events that one cursor has yet to pass. By default, the cursor furthest behind."""
        cursor = (
            cursor or repository.cursors.filter(consumer=self.name).order_by("position").first()
        )
        if not cursor:
            return repository.events.none()
        return repository.events.filter(self.wants, pk__gt=cursor.position).order_by("pk")
