"""The landing queue in words: what each branch waits for, and who has lately left it."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from orchestrata import facts
from orchestrata.facts.queue import Queue, QueueEntry
from orchestrata.models import Event, EventKind, Repository
from orchestrata.rules.checks import Standing
from orchestrata.rules.wording import counted

DEPARTURES_SHOWN, DEPARTURES_AGE = 10, timedelta(days=1)
_DEPARTURES = (
    EventKind.BRANCH_RETURNED,
    EventKind.BRANCH_REINSTATED,
    EventKind.ROLLBACK_REFUSED,
    EventKind.ROLLBACK_CANCELLED,
)


@dataclass(frozen=True)
class Row:
    entry: QueueEntry
    note: str


def rows(repository: Repository) -> list[Row]:
    queue = facts.queue.load(repository)
    is_paused = repository.waiting_rollbacks.exists()
    return [
        *(Row(entry, _of_suspect(entry)) for entry in queue.suspects),
        *(
            Row(entry, "Waits for the rollback" if is_paused else _in_line(queue, at))
            for at, entry in enumerate(queue.line)
        ),
        *(Row(entry, entry.held) for entry in queue.held),
    ]


def departures(repository: Repository) -> list[Event]:
    """Returns the latest events in which a culprit went back or a rollback came to nothing."""
    recent = facts.events.of_kinds(repository, *_DEPARTURES).filter(
        at__gte=timezone.now() - DEPARTURES_AGE
    )
    return list(recent.order_by("-pk")[:DEPARTURES_SHOWN])


def _of_suspect(entry: QueueEntry) -> str:
    if entry.standing is Standing.FAILED:
        return "Failed on today's trunk. It goes back, unless trunk turns out to fail too"
    return "Failed on today's trunk, and is being tried again before it is blamed"


def _in_line(queue: Queue, at: int) -> str:
    standings = [entry.standing for entry in queue.line]
    if Standing.PASSED in standings[at:]:
        if queue.suspects:
            return "Passed, and waits for the second try ahead of it"
        return _on_the_forge(queue.line[at]) or "Landing"
    failed = next((n for n, each in enumerate(standings) if each.has_failed), None)
    if failed is not None:
        if at > failed:
            return "Waits until the failure ahead of it is explained"
        return f"One of {failed + 1} that failed together, which are being checked in parts"
    running = next((n for n in range(at, len(standings)) if standings[n] is Standing.RUNNING), None)
    if running is None:
        return "Waits for the next run"
    checking = f"Being checked with {counted(running, 'other')}" if running else "Being checked"
    return f"{checking}. {_on_the_forge(queue.line[at])}".removesuffix(". ")


def _on_the_forge(entry: QueueEntry) -> str:
    link = entry.branch.lands_through
    return (
        f"Pull request {link['number']}: {link['waits_for']}" if link and link["waits_for"] else ""
    )
