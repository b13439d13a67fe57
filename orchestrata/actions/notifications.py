"""Telling humans, through Apprise, what waits for them. The history is the outbox."""

from collections.abc import Sequence

from django.conf import settings
from django.db.models import Q, QuerySet
from django.urls import reverse

from orchestrata.models import Event, EventKind, Repository
from orchestrata.rules.errors import Invalid
from orchestrata.rules.routing import Route
from orchestrata.rules.wording import headline

EVENTS_PER_MESSAGE = 10
TIMEOUT_SECONDS = 20
# Apprise pauses between the parts of a split message, to stay within the service's rate limit.
SECONDS_PER_PART = 5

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
    """Sends all that is new, ten events to a message. A dead target misses it."""
    events = list(unsent(repository).select_related("task"))
    if not events:
        return
    from apprise import Apprise, NotifyFormat, OverflowMode

    targets, missed = Apprise(repository.notify), False
    for target in targets:
        # By default Apprise passes a long message on whole, and the service rejects or cuts it.
        if target.overflow_mode == OverflowMode.UPSTREAM:
            target.overflow_mode = OverflowMode.SPLIT
    for start in range(0, len(events), EVENTS_PER_MESSAGE):
        batch = events[start : start + EVENTS_PER_MESSAGE]
        body = "\n\n".join(_line(repository, event) for event in batch)
        parts = max((len(body) // target.body_maxlen for target in targets), default=0)
        missed |= not targets.notify(
            body,
            f"Orchestrata: {repository}",
            body_format=NotifyFormat.TEXT,
            timeout=TIMEOUT_SECONDS + parts * SECONDS_PER_PART,
        )
        error = "The last notification did not reach every target." if missed else ""
        repository.update(notified_event=batch[-1].pk, notify_error=error)


def _line(repository: Repository, event: Event) -> str:
    route, id = ("branch", event.branch_id) if event.branch_id else ("event", event.pk)
    title = f"“{event.task.title}”: " if event.task else ""
    # An agent's words must not summon a whole chat channel.
    words = headline(title + event.summary, most=400).translate(_INERT)
    return f"{words}\n{settings.HOME.url()}{reverse(route, args=[repository.name, id])}"
