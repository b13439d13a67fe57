"""How delivery to each of a repository's targets stands, for the Settings page and the metrics."""

from dataclasses import dataclass

from django.db.models import Count, Max
from django.utils import timezone

from orchestrata.facts import outbox
from orchestrata.models import Cursor, Repository
from orchestrata.rules.outbox import may_try


@dataclass(frozen=True)
class Delivery:
    consumer: str
    label: str
    cursor: Cursor
    # How many events wait, and the id of the newest of them.
    waiting: int
    newest: int | None

    @property
    def is_paused(self) -> bool:
        return not may_try(self.cursor.retry_at, timezone.now())


def deliveries(repository: Repository) -> list[Delivery]:
    return [
        Delivery(
            each.consumer.name,
            each.target.label,
            each.cursor,
            **each.unsent.aggregate(waiting=Count("pk"), newest=Max("pk")),
        )
        for each in outbox.load(repository).subscriptions
    ]
