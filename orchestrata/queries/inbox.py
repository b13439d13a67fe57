"""What needs a reviewer, and what is waiting on someone else."""

from dataclasses import dataclass
from itertools import chain

from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, Value, When

from orchestrata.models import Branch, Group, Identity, Party, Repository
from orchestrata.queries import groups
from orchestrata.queries.turns import turn_order
from orchestrata.rules.identity import Kind, Role
from orchestrata.rules.routing import SINGLE_IDENTITY, Route
from orchestrata.rules.states import LIVE, BranchState

ROWS_SHOWN = 100


@dataclass(frozen=True)
class Row:
    branch: Branch
    unblocks: int
    behind: int | None


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    count: int
    rows: list[Row]

    @property
    def hidden(self) -> int:
        return self.count - len(self.rows)


@dataclass(frozen=True)
class Inbox:
    needs_you: Section
    others: list[Section]
    groups: list[Group]
    single_identity: bool

    @property
    def has_agents(self) -> bool:
        return Identity.objects.filter(kind=Kind.AGENT).exists()


_TITLES = {
    "needs-you": "Needs you",
    "blocked": "Blocked",
    "landing": "Landing",
    "other-reviewers": "Waiting for another reviewer",
    "with-agents": "With agents",
}


def load(repository: Repository, viewer: Identity, expanded: str = "") -> Inbox:
    turns, sorted_out = turn_order(repository), _by_section(repository, viewer)
    shown = {
        key: turns.sort(ids)[: None if key == expanded else ROWS_SHOWN]
        for key, ids in sorted_out.items()
    }
    rows = repository.branches.select_related("task", "assignee", "revision")
    branches = rows.prefetch_related("authors", "task__flags").in_bulk(list(chain(*shown.values())))
    needs_you, *others = (
        Section(
            key,
            title,
            len(sorted_out[key]),
            [Row(branches[pk], turns.unblocks[pk], turns.behind.get(pk)) for pk in shown[key]],
        )
        for key, title in _TITLES.items()
    )
    running = groups.with_progress(repository).filter(settled_at=None)
    alone = any(branch.route_reason == SINGLE_IDENTITY for branch in branches.values())
    return Inbox(needs_you, others, list(running.prefetch_related("task__flags")), alone)


def queue(repository: Repository, viewer: Identity) -> list[int]:
    """The branches that need the viewer, in the order in which to review them."""
    waiting = needing(viewer).filter(repository=repository)
    return turn_order(repository).sort(waiting.values_list("pk", flat=True))


def needing(viewer: Identity) -> QuerySet[Branch]:
    """Across every repository, oldest first."""
    return Branch.objects.filter(_sections(viewer)["needs-you"]).order_by("proposed_at", "pk")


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
    }


def _by_section(repository: Repository, viewer: Identity) -> dict[str, list[int]]:
    section = Case(
        *(When(test, then=Value(key)) for key, test in _sections(viewer).items()),
        default=Value("with-agents"),
    )
    live = repository.branches.filter(state__in=LIVE, group=None).order_by("proposed_at", "pk")
    found: dict[str, list[int]] = {key: [] for key in _TITLES}
    for pk, key in live.values_list("pk", section):
        found[key].append(pk)
    return found
