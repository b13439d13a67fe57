"""Keeping one cursor for each configured target."""

from orchestrata.actions.steps.lock import needs_lock
from orchestrata.facts import outbox
from orchestrata.models import Repository


@needs_lock
def match_cursors(repository: Repository) -> None:
    """Start each new target at the newest event, and delete the cursors of removed targets."""
    found = outbox.load(repository)
    for cursor in found.removed:
        cursor.delete()
    for consumer, target in found.added:
        repository.cursors.create(
            consumer=consumer.name, target=target.digest, position=repository.events.latest("pk").pk
        )
