"""What needs a reviewer, and what is waiting on someone else."""

from dataclasses import dataclass, field

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from orchestrata.models import Branch, Group, Identity, Party, Repository
from orchestrata.queries import groups
from orchestrata.rules.identity import Role
from orchestrata.rules.routing import SINGLE_IDENTITY, Route
from orchestrata.rules.states import LIVE, BranchState

ROWS_SHOWN = 100


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    count: int
    rows: list[Branch] = field(default_factory=list)

    @property
    def hidden(self) -> int:
        return self.count - len(self.rows)


@dataclass(frozen=True)
class Inbox:
    needs_you: Section
    others: list[Section]
    groups: list[Group]
    single_identity: bool


_TITLES = {
    "needs-you": "Needs you",
    "blocked": "Blocked",
    "landing": "Landing",
    "other-reviewers": "Waiting for another reviewer",
    "with-agents": "With agents",
}


def load(repository: Repository, viewer: Identity, expanded: str = "") -> Inbox:
    live = repository.branches.filter(state__in=LIVE, group=None)
    tests = _sections(viewer)
    counts = live.aggregate(
        single_identity=Count("pk", filter=Q(route_reason=SINGLE_IDENTITY)),
        **{key: Count("pk", filter=test) for key, test in tests.items()},
    )
    needs_you, *others = (
        Section(key, _TITLES[key], counts[key], _rows(live.filter(test), key == expanded))
        for key, test in tests.items()
    )
    running = (
        groups.with_progress(repository).filter(settled_at=None).prefetch_related("task__flags")
    )
    return Inbox(needs_you, others, list(running), bool(counts["single_identity"]))


def needing(viewer: Identity) -> QuerySet[Branch]:
    """Across every repository, in the order in which to review them."""
    return _in_turn(Branch.objects.filter(_sections(viewer)["needs-you"]))


def counts(viewer: Identity) -> dict[int, int]:
    by_repository = needing(viewer).order_by().values_list("repository")
    return dict(by_repository.annotate(Count("pk")))


def _sections(viewer: Identity) -> dict[str, Q]:
    wrote = Party.objects.filter(
        branch=OuterRef("pk"), principal=viewer.principal, side=Party.Side.AUTHOR
    )
    barred = Q(Exists(wrote)) | Q(repository__requester_may_promote=False, task__requester=viewer)
    if Role.REVIEWER not in viewer.actor.roles:
        barred = Q(pk__isnull=False)
    ready = Q(state=BranchState.PROPOSED, is_blocked=False)
    return {
        "needs-you": ready & Q(route=Route.HUMAN) & ~barred,
        "blocked": Q(state=BranchState.PROPOSED, is_blocked=True),
        "landing": Q(state=BranchState.APPROVED),
        "other-reviewers": ready & Q(route=Route.HUMAN) & barred,
        "with-agents": Q(state=BranchState.WORKING) | ready & Q(route=Route.AGENT),
    }


def _in_turn(branches: QuerySet[Branch]) -> QuerySet[Branch]:
    return branches.order_by("proposed_at", "pk")


def _rows(branches: QuerySet[Branch], everything: bool) -> list[Branch]:
    rows = _in_turn(branches).select_related("task", "assignee", "revision")
    rows = rows.prefetch_related("authors", "task__flags")
    return list(rows if everything else rows[:ROWS_SHOWN])
