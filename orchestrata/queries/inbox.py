"""What needs a reviewer, and what is waiting on someone else."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, Value, When

from orchestrata import access
from orchestrata.facts import threads
from orchestrata.models import Branch, Endorsement, Group, Identity, Party, Repository, Task, Thread
from orchestrata.models.branches import fetched
from orchestrata.models.prepared import prepared, prepared_exists
from orchestrata.models.tasks import fetched_lists
from orchestrata.queries import groups, inbox_rows, listings, review_order
from orchestrata.queries.inbox_rows import InboxRow
from orchestrata.queries.task_search import STUCK
from orchestrata.rules.identities import Role
from orchestrata.rules.routing import Route
from orchestrata.rules.states import LIVE, BranchState, TaskState

ROWS_SHOWN, QUESTIONS_SHOWN = 50, 500


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    count: int
    rows: list[InboxRow]

    @property
    def hidden(self) -> int:
        return self.count - len(self.rows)


@dataclass(frozen=True)
class Inbox:
    needs_you: Section
    questions: list[Thread]
    stuck: list[Task]
    stuck_count: int
    others: list[Section]
    groups: list[Group]
    single_identity: bool
    repository: Repository

    @property
    def has_agents(self) -> bool:
        return not all(each.is_human for each in access.members(self.repository))


_FOR_HUMANS = Q(state=BranchState.PROPOSED, is_blocked=False, route=Route.HUMAN)
# This ignores the route. An agent that asks for its inbox counts as present, so these branches are
# routed to agents already, or will be within seconds.
_FOR_AGENTS = Q(state=BranchState.PROPOSED, is_blocked=False, why_only_a_human="")
_TITLES = {
    "needs-you": "Needs you",
    "blocked": "Blocked",
    "landing": "Landing",
    "other-reviewers": "Waiting for another reviewer",
    "with-agents": "With agents",
}


def load(repository: Repository, viewer: Identity, expanded: str = "") -> Inbox:
    order, sorted_out = review_order.load(repository), _by_section(repository, viewer)
    shown = {
        key: order.sort(ids)[: None if key == expanded else ROWS_SHOWN]
        for key, ids in sorted_out.items()
    }
    rows = inbox_rows.load(repository, list(chain(*shown.values())), order)
    needs_you, *others = (
        Section(key, title, len(sorted_out[key]), [rows[pk] for pk in shown[key] if pk in rows])
        for key, title in _TITLES.items()
    )
    return Inbox(
        needs_you,
        _questions(repository, viewer, sorted_out["needs-you"]),
        *_stuck(repository, viewer),
        others,
        _running_groups(repository),
        any(row.is_for_want_of_agents for row in rows.values()),
        repository,
    )


def _running_groups(repository: Repository) -> list[Group]:
    if not _any_running_group(repository.pk):
        return []
    running = groups.with_progress(repository).filter(settled_at=None)
    return list(running.prefetch_related(*fetched("task__flag_list")))


@prepared_exists
def _any_running_group(repository: int) -> QuerySet[Group]:
    return Group.objects.filter(repository=repository, settled_at=None)


def _stuck(repository: Repository, viewer: Identity) -> tuple[list[Task], int]:
    """Returns the oldest of the stuck tasks that the viewer may reassign, and their number."""
    may_reassign_any = access.actor_in(repository, viewer).is_human_reviewer
    stuck = _stuck_tasks(repository.pk)
    ids = sorted(pk for pk, requester in stuck if may_reassign_any or requester == viewer.pk)
    if not ids:
        return [], 0
    tasks = Task.objects.filter(pk__in=ids[:ROWS_SHOWN]).select_related("requester")
    return list(tasks.prefetch_related(*fetched_lists("after_list"))), len(ids)


def _questions(
    repository: Repository, viewer: Identity, to_decide: Collection[int]
) -> list[Thread]:
    """Returns the threads in which an agent waits for a human reviewer, oldest first.

    An answer on work that the viewer is about to decide is left out, as that page shows it.
    """
    if not (access.actor_in(repository, viewer).is_human_reviewer and _any_question(repository.pk)):
        return []
    waiting = threads.with_comments(repository).filter(awaits_human=True)[:QUESTIONS_SHOWN]
    return [each for each in waiting if each.has_question or each.newest_branch_id not in to_decide]


@prepared_exists
def _any_question(repository: int) -> QuerySet[Thread]:
    return Thread.objects.filter(repository=repository, awaits_human=True)


def queue(repository: Repository, viewer: Identity) -> list[int]:
    """Returns the ids of the branches that need the viewer, in the order for reviewing them."""
    return review_order.load(repository).sort(_by_section(repository, viewer)["needs-you"])


def awaiting(repository: Repository, viewer: Identity) -> QuerySet[Branch]:
    """Returns the branches that await the decision of the viewer, a human or an agent."""
    branches = listings.branches(repository)
    if not _reviews_in(repository, viewer):
        return branches.none()
    ready = _FOR_HUMANS if viewer.is_human else _FOR_AGENTS
    return branches.filter(ready & ~_barred(viewer.pk, viewer.principal), group=None)


def asking(repository: Repository, viewer: Identity) -> QuerySet[Branch]:
    """Returns the live branches on whose task an agent waits for the viewer's answer."""
    branches = listings.branches(repository).filter(state__in=LIVE, task__asked_at__isnull=False)
    return branches if access.actor_in(repository, viewer).is_human_reviewer else branches.none()


def undecided(repository: int, for_humans: bool) -> frozenset[int]:
    """Returns the ids of the revisions that are ready for any human's decision, or any agent's."""
    return frozenset((_ready_for_humans if for_humans else _ready_for_agents)(repository))


@prepared
def _ready_for_humans(repository: int) -> QuerySet[Branch, Any]:
    return _revisions(repository, _FOR_HUMANS)


@prepared
def _ready_for_agents(repository: int) -> QuerySet[Branch, Any]:
    return _revisions(repository, _FOR_AGENTS)


def _revisions(repository: int, ready: Q) -> QuerySet[Branch, Any]:
    branches = Branch.objects.filter(ready, repository=repository, group=None)
    return branches.order_by().values_list("revision", flat=True)


def counts(viewer: Identity, repositories: Iterable[Repository]) -> dict[int, int]:
    """Counts the tasks that need the viewer's decision, answer or help, by repository id.

    Omits repositories with none.
    """
    waiting = Counter(dict(_counts(viewer.pk, viewer.principal)))
    waiting.update(dict(_asking(viewer.pk, viewer.principal)))
    waiting.update(dict(_parked()))
    waiting.update(dict(_stranded()))
    return {
        each.pk: waiting[each.pk]
        for each in repositories
        if each.pk in waiting and _reviews_in(each, viewer)
    }


def _reviews_in(repository: Repository, viewer: Identity) -> bool:
    return Role.REVIEWER in access.actor_in(repository, viewer).roles and not repository.is_archived


def _by_section(repository: Repository, viewer: Identity) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {key: [] for key in _TITLES}
    for pk, key in _sections(repository.pk, viewer.pk, viewer.principal):
        found[key].append(pk)
    if not _reviews_in(repository, viewer):
        found["other-reviewers"] += found["needs-you"]
        found["needs-you"] = []
    return found


@prepared
def _sections(repository: int, viewer: int, principal: str) -> QuerySet[Branch, tuple[int, str]]:
    section = Case(
        When(state=BranchState.APPROVED, then=Value("landing")),
        When(is_blocked=True, then=Value("blocked")),
        When(_FOR_HUMANS & _barred(viewer, principal), then=Value("other-reviewers")),
        When(_FOR_HUMANS, then=Value("needs-you")),
        default=Value("with-agents"),
    )
    live = Branch.objects.filter(repository=repository, state__in=LIVE, group=None)
    return live.order_by("proposed_at", "pk").values_list("pk", section)


@prepared
def _counts(viewer: int, principal: str) -> QuerySet[Branch, Any]:
    needing = Branch.objects.filter(_FOR_HUMANS & ~_barred(viewer, principal))
    return needing.order_by().values_list("repository").annotate(Count("pk"))


@prepared
def _asking(viewer: int, principal: str) -> QuerySet[Task, Any]:
    """Counts, by repository, the tasks with a question whose work does not await the viewer too."""
    needing = Branch.objects.filter(_FOR_HUMANS & ~_barred(viewer, principal), task=OuterRef("pk"))
    asking = Task.objects.filter(~Exists(needing), asked_at__isnull=False)
    return asking.order_by().values_list("repository").annotate(Count("pk"))


@prepared
def _stuck_tasks(repository: int) -> QuerySet[Task, Any]:
    """Selects each kind by its own index. One condition for both would read every task."""
    own = Task.objects.filter(repository=repository).order_by().values_list("pk", "requester")
    return own.filter(state=TaskState.PARKED).union(own.filter(STUCK, is_stranded=True))


@prepared
def _parked() -> QuerySet[Task, Any]:
    # Naming the repositories lets the database use its index by repository and state.
    parked = Task.objects.filter(repository__in=Repository.objects.all(), state=TaskState.PARKED)
    return parked.order_by().values_list("repository").annotate(Count("pk"))


@prepared
def _stranded() -> QuerySet[Task, Any]:
    stranded = Task.objects.filter(is_stranded=True, state=TaskState.OPEN)
    return stranded.order_by().values_list("repository").annotate(Count("pk"))


def _barred(viewer: int, principal: str) -> Q:
    """Selects the branches that the viewer may not promote, or has approved already."""
    wrote = Party.objects.filter(principal=principal, side=Party.Side.AUTHOR).values("branch")
    strict = Repository.objects.filter(requester_may_promote=False).values("pk")
    asked = Task.objects.filter(repository__in=strict, state=TaskState.IN_FLIGHT, requester=viewer)
    endorsed = Endorsement.objects.filter(
        revision=OuterRef("revision"), reviewer__principal=principal, stands=True
    )
    return Q(pk__in=wrote) | Q(task__in=asked.values("pk")) | Q(Exists(endorsed))
