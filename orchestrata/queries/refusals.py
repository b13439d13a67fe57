"""Refusals counted up: by day and cause, and by who met them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

from django.db.models import Count, Q
from django.db.models.functions import TruncDate
from django.utils import timezone

from orchestrata.models import Identity, RefusalCount, Repository
from orchestrata.queries.events import REFUSAL_KINDS, REFUSALS, Filters, matching

DAYS, MAX_DAYS = 14, 90
TOP = 5
HEIGHT = 100


@dataclass(frozen=True)
class Segment:
    code: str
    series: int
    count: int
    y: float
    height: float


@dataclass(frozen=True)
class Day:
    day: date
    total: int
    segments: list[Segment]


@dataclass(frozen=True)
class Summary:
    days: list[Day]
    causes: list[tuple[str, int]]
    actors: list[tuple[Identity, int]]

    @property
    def total(self) -> int:
        return sum(day.total for day in self.days)

    @property
    def other_causes(self) -> int:
        return self.total - sum(count for _, count in self.causes)


def summary(repository: Repository, filters: Filters) -> Summary:
    since, until = filters.since, filters.until
    last = min(until or date.max, timezone.now().date())
    length = min((last - since).days + 1 if since else DAYS, MAX_DAYS, last.toordinal())
    days = [last - timedelta(back) for back in reversed(range(max(length, 1)))]
    by_day: dict[date, Counter[str]] = {day: Counter() for day in days}
    by_actor: Counter[int] = Counter()
    for day, code, actor, count in _counted(repository, filters, days):
        by_day.get(day, Counter())[code] += count
        by_actor[actor] += count
    causes = sum(by_day.values(), Counter[str]()).most_common(TOP)
    top_actors = by_actor.most_common(TOP)
    names = Identity.objects.in_bulk([actor for actor, _ in top_actors])
    tallest = max(counts.total() for counts in by_day.values())
    return Summary(
        [_bar(day, by_day[day], [code for code, _ in causes], tallest) for day in days],
        causes,
        [(names[actor], count) for actor, count in top_actors if actor in names],
    )


def _counted(
    repository: Repository, filters: Filters, days: list[date]
) -> Iterable[tuple[Any, ...]]:
    if filters.kind not in (None, "", REFUSALS, *REFUSAL_KINDS):
        return []
    if filters.task or filters.branch or filters.text:
        chosen = matching(
            repository, replace(filters, kind=filters.kind or REFUSALS, since=days[0])
        )
        return chosen.order_by().values_list(TruncDate("at"), "code", "actor").annotate(Count("pk"))
    lookups = {
        "code": filters.code,
        "actor__name__iexact": filters.actor,
        "kind": filters.kind != REFUSALS and filters.kind,
    }
    counts = RefusalCount.objects.filter(
        Q(repository=repository) | Q(repository=None), day__range=(days[0], days[-1])
    )
    return counts.filter(**{name: value for name, value in lookups.items() if value}).values_list(
        "day", "code", "actor", "count"
    )


def _bar(day: date, counts: Counter[str], codes: list[str], tallest: int) -> Day:
    parts = [(code, counts[code]) for code in codes]
    parts.append(("", counts.total() - sum(count for _, count in parts)))
    segments, y = [], float(HEIGHT)
    for series, (code, count) in enumerate(parts):
        if count:
            height = HEIGHT * count / tallest
            y -= height
            segments.append(Segment(code, series, count, round(y, 2), round(height, 2)))
    return Day(day, counts.total(), segments)
