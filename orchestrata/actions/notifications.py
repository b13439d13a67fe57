"""Telling humans, through Apprise, what waits for them. The history is the outbox."""

from collections.abc import Sequence

from django.conf import settings
from django.db.models import Q, QuerySet
from django.urls import reverse

from orchestrata.models import Event, EventKind, Repository
from orchestrata.rules.errors import Invalid
from orchestrata.rules.routing import Route
from orchestrata.rules.wording import headline

LINES = 10
TIMEOUT_SECONDS = 20

_INERT = str.maketrans({"@": "@\N{ZERO WIDTH SPACE}", "<": "<\N{ZERO WIDTH SPACE}"})
_NEWSWORTHY = Q(kind=EventKind.BRANCH_ROUTED, data__route=Route.HUMAN.value) | Q(
    kind__in=[EventKind.ROLLBACK_REFUSED, EventKind.PIN_BROKEN, EventKind.REPOSITORY_HALTED]
)


def require_understood(targets: Sequence[str]) -> None:
    if not targets:
        return
    from apprise import Apprise  # Its plugins are slow to load, and most servers never need them.

    for position, target in enumerate(targets, start=1):
        if not Apprise.instantiate(target):
            raise Invalid(
                "notify", f"Apprise does not understand target {position}. Check its URL."
            )


def unsent(repository: Repository) -> QuerySet[Event]:
    events = repository.events.filter(_NEWSWORTHY, pk__gt=repository.notified_event)
    return events if repository.notify else events.none()


def send(repository: Repository) -> None:
    """One message for all that is new. A dead target misses it: the inbox is the record."""
    events = list(unsent(repository).select_related("task"))
    if not events:
        return
    from apprise import Apprise, NotifyFormat

    lines = [_line(repository, event) for event in events[:LINES]]
    if len(events) > LINES:
        lines.append(f"And {len(events) - LINES} more.")
    delivered = Apprise(repository.notify).notify(
        "\n\n".join(lines),
        f"Orchestrata: {repository}",
        body_format=NotifyFormat.TEXT,
        timeout=TIMEOUT_SECONDS,
    )
    error = "" if delivered else "The last notification did not reach every target."
    repository.update(notified_event=events[-1].pk, notify_error=error)


def _line(repository: Repository, event: Event) -> str:
    route, id = ("branch", event.branch_id) if event.branch_id else ("event", event.pk)
    title = f"“{event.task.title}”: " if event.task else ""
    # An agent's words must not summon a whole chat channel.
    words = headline(title + event.summary, most=400).translate(_INERT)
    return f"{words}\n{settings.HOME.url()}{reverse(route, args=[repository.name, id])}"
