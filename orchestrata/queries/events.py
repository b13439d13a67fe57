"""The history."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from django.db.models import Q, QuerySet

from orchestrata.models import Event, EventKind, Repository

REFUSALS = "refusals"
REFUSAL_KINDS = [kind for kind in EventKind if kind.endswith(".refused")]


@dataclass(frozen=True)
class Filters:
    kind: str | None = None
    code: str | None = None
    actor: str | None = None
    task: int | None = None
    branch: int | None = None
    since: date | None = None
    until: date | None = None
    text: str | None = None


def matching(repository: Repository, filters: Filters) -> QuerySet[Event]:
    lookups = {
        "kind__in": REFUSAL_KINDS if filters.kind == REFUSALS else filters.kind and [filters.kind],
        "code": filters.code,
        "actor__name__iexact": filters.actor,
        "task": filters.task,
        "branch": filters.branch,
        "at__gte": filters.since and datetime.combine(filters.since, time.min, UTC),
        "at__lte": filters.until and datetime.combine(filters.until, time.max, UTC),
        "summary__icontains": filters.text,
    }
    events = Event.objects.filter(Q(repository=repository) | Q(repository=None))
    chosen = {lookup: value for lookup, value in lookups.items() if value}
    return events.filter(**chosen).select_related("actor")


def latest_id() -> int:
    """Changes whenever anything that a page shows may have."""
    return Event.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
