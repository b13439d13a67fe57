"""The board of tasks."""

from dataclasses import dataclass

from django.db.models import Count

from orchestrata import facts
from orchestrata.models import Repository, Task
from orchestrata.rules import dispatch
from orchestrata.rules.states import LIVE_TASK, TaskState

CARDS_SHOWN = 30

_COLUMNS = {
    "Open": [TaskState.OPEN],
    "In flight": [TaskState.IN_FLIGHT],
    "Promoted": [TaskState.PROMOTED],
    "Ended": [TaskState.CANCELLED, TaskState.ROLLED_BACK],
}


@dataclass(frozen=True)
class Card:
    task: Task
    overlaps: list[int]


@dataclass(frozen=True)
class Column:
    title: str
    count: int
    cards: list[Card]
    older_than: int | None


def board(repository: Repository, *, only: str = "", before: int | None = None) -> list[Column]:
    """Newest first. `only` and `before` page through one column."""
    counts = dict(repository.tasks.order_by().values_list("state").annotate(Count("pk")))
    live = facts.dispatch.live_tasks(repository)
    tasks = repository.tasks.select_related(
        "requester", "latest_branch__assignee", "group"
    ).order_by("-pk")
    columns = []
    for title, states in _COLUMNS.items():
        rows = tasks.filter(state__in=states)
        if before and title == only:
            rows = rows.filter(pk__lt=before)
        found = list(rows[: CARDS_SHOWN + 1])
        cards = [Card(task, overlaps(task, live)) for task in found[:CARDS_SHOWN]]
        older_than = cards[-1].task.pk if len(found) > CARDS_SHOWN else None
        columns.append(Column(title, sum(counts.get(s, 0) for s in states), cards, older_than))
    return columns


def overlaps(task: Task, live: list[dispatch.KnownTask]) -> list[int]:
    if task.state not in LIVE_TASK:
        return []
    return dispatch.overlapping(task.work, (other for other in live if other.id != task.pk))


def neighbours(task: Task) -> dict[str, list[int]]:
    live = [other for other in facts.dispatch.live_tasks(task.repository) if other.id != task.pk]
    similar = dispatch.similar(task.work, live) if task.state in LIVE_TASK else []
    return {"overlaps": overlaps(task, live), "similar": similar}
