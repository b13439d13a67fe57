"""A repository's configured targets, each with its consumer and its cursor."""

from dataclasses import dataclass

from django.db.models import QuerySet

from orchestrata.consumers import CONSUMERS
from orchestrata.consumers.base import Consumer, Target
from orchestrata.models import Cursor, Event, Repository


@dataclass(frozen=True)
class Subscription:
    consumer: Consumer
    target: Target
    cursor: Cursor

    @property
    def unsent(self) -> QuerySet[Event]:
        return self.consumer.unsent(self.cursor.repository, self.cursor)


@dataclass(frozen=True)
class Outbox:
    subscriptions: list[Subscription]
    # Targets that have no cursor yet, and cursors whose target is no longer configured.
    added: list[tuple[Consumer, Target]]
    removed: list[Cursor]

    def find(self, cursor_id: int) -> Subscription | None:
        return next((each for each in self.subscriptions if each.cursor.pk == cursor_id), None)


def load(repository: Repository) -> Outbox:
    """A target that is listed twice counts once, under its first label."""
    configured: dict[tuple[str, str], tuple[Consumer, Target]] = {}
    for consumer in CONSUMERS:
        for target in consumer.targets(repository):
            configured.setdefault((consumer.name, target.digest), (consumer, target))
    cursors = {(row.consumer, row.target): row for row in repository.cursors.all()}
    return Outbox(
        [Subscription(*pair, cursors[key]) for key, pair in configured.items() if key in cursors],
        added=[pair for key, pair in configured.items() if key not in cursors],
        removed=[cursor for key, cursor in cursors.items() if key not in configured],
    )
