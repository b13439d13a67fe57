"""What the inbox says of each branch, as plain values that are cheap to read and to compare."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.utils.text import capfirst

from orchestrata.models import Branch, Endorsement, Flag, Identity, Repository
from orchestrata.queries.review_order import ReviewOrder
from orchestrata.rules.concerns import ConcernKind
from orchestrata.rules.routing import SINGLE_IDENTITY
from orchestrata.rules.states import IN_REVIEW, UNCLAIMED, BranchState, TaskState, shown_as
from orchestrata.rules.tasks import title_of
from orchestrata.rules.wording import counted

SUMMARY_SHOWN = 160

_COLUMNS = (
    *("id", "state", "summary", "created_at", "proposed_at", "lease_expires_at", "assignee"),
    *("unclaimed", "blockers", "is_blocked", "is_stale", "route_reason"),
    *("adopted_from", "lands_through", "revision", "revision__number", "revision__authored"),
    *("revision__files", "revision__additions", "revision__deletions"),
    *("revision__state_writes", "revision__concerns"),
    *("task", "task__requirement", "task__state", "task__open_threads", "task__asked_at"),
)


@dataclass(frozen=True)
class Pill:
    tone: str
    icon: str
    words: str


@dataclass(frozen=True)
class InboxRow:
    branch: int
    revision: int | None
    title: str
    state: str
    is_blocked: bool
    pills: tuple[Pill, ...]
    note: str
    files: int
    additions: int
    deletions: int
    keys: int
    unblocks: int
    # Whether "select all" must leave the row out: it has a concern, or a question waits.
    needs_reading: bool
    # Whether it came to a human only because no reviewer agent is connected.
    is_for_want_of_agents: bool
    since: datetime
    lease_ends: datetime | None
    authors: tuple[Identity, ...] = field(compare=False)


def load(repository: Repository, ids: Collection[int], order: ReviewOrder) -> dict[int, InboxRow]:
    if not ids:
        return {}
    branches = list(Branch.objects.filter(pk__in=ids).order_by().values_list(*_COLUMNS, named=True))
    authors, flags = _authors(branches), _flags(branches)
    approvals = _approvals(branches) if repository.required_approvals > 1 else Counter[int]()
    rows = {}
    for each in branches:
        concerns = list(
            dict.fromkeys(ConcernKind(c["kind"]) for c in each.revision__concerns or ())
        )
        is_working, unblocks = each.state == BranchState.WORKING, order.unblocks[each.id]
        state = shown_as(each.state, unclaimed=each.unclaimed)
        pills = [*_warnings(each, flags[each.task], concerns), *_talk(each)]
        if each.state == BranchState.PROPOSED and (given := approvals[each.revision]):
            words = f"{given} of {repository.required_approvals} approvals"
            pills.append(Pill("good", "check", words))
        if unblocks:
            pills.append(Pill("info", "pin", f"Unblocks {unblocks}"))
        has_lease = is_working and not (each.is_blocked or each.unclaimed or each.adopted_from)
        rows[each.id] = InboxRow(
            branch=each.id,
            revision=each.revision__number,
            title=title_of(each.task__requirement),
            state=state,
            is_blocked=each.is_blocked,
            pills=tuple(pills),
            note=" · ".join(_note(each, order.behind.get(each.id))),
            files=each.revision__files or 0,
            additions=each.revision__additions or 0,
            deletions=each.revision__deletions or 0,
            keys=len(each.revision__state_writes or ()),
            unblocks=unblocks,
            needs_reading=bool(each.task__asked_at or {*concerns} - {*repository.quiet_concerns}),
            is_for_want_of_agents=each.route_reason == SINGLE_IDENTITY,
            since=each.proposed_at or each.created_at,
            lease_ends=each.lease_expires_at if has_lease else None,
            authors=() if state == UNCLAIMED else authors[each.id],
        )
    return rows


def _authors(branches: list[Any]) -> dict[int, tuple[Identity, ...]]:
    """Returns each branch's authors by name, or its assignee while it has none."""
    links = Branch.authors.through.objects.filter(branch__in=[each.id for each in branches])
    written = defaultdict(list)
    for branch, author in links.order_by("identity__name").values_list("branch", "identity"):
        written[branch].append(author)
    ids = {each.id: written[each.id] or [each.assignee] for each in branches}
    known = Identity.objects.in_bulk({author for authors in ids.values() for author in authors})
    return {branch: tuple(known[each] for each in authors) for branch, authors in ids.items()}


def _flags(branches: list[Any]) -> Counter[int]:
    flags = Flag.objects.filter(task__in=[each.task for each in branches])
    return Counter(task for task, _ in set(flags.values_list("task", "text")))


def _approvals(branches: list[Any]) -> Counter[int]:
    given = Endorsement.objects.filter(revision__in=[each.revision for each in branches])
    return Counter(given.filter(stands=True).values_list("revision", flat=True))


def _warnings(branch: Any, flags: int, concerns: list[ConcernKind]) -> Iterator[Pill]:
    if flags:
        yield Pill("warn", "flag", counted(flags, "flag"))
    elif branch.blockers and not (branch.is_blocked or concerns):
        may_accept = branch.blockers[0].get("accept")
        yield Pill("warn", "warning", "Needs accepting" if may_accept else "Refused upstream")
    if branch.state in IN_REVIEW:
        yield from (Pill("bad", "warning", kind.label) for kind in concerns)


def _talk(branch: Any) -> Iterator[Pill]:
    if branch.task__asked_at:
        yield Pill("info", "comment", "Has a message for you")
    elif branch.task__open_threads:
        yield Pill("neutral", "comment", f"{branch.task__open_threads} open")


def _note(branch: Any, behind: int | None) -> Iterator[str]:
    if branch.is_blocked:
        yield from (each["detail"] for each in branch.blockers[:1])
    elif branch.state == BranchState.WORKING:
        yield _working(branch)
    elif branch.state == BranchState.APPROVED:
        yield "Approved, and waiting to land"
        if (pull := branch.lands_through) and pull.get("waits_for"):
            yield f"Pull request {pull['number']}: {pull['waits_for']}"
    elif behind:
        yield f"Waits its turn: #{behind} is about to change what it rests on"
    else:
        yield from filter(None, _proposed(branch))


def _working(branch: Any) -> str:
    if branch.unclaimed:
        is_parked = branch.task__state == TaskState.PARKED
        return f"Has work on it, and {'is parked' if is_parked else 'waits to be claimed'}"
    if branch.adopted_from:
        return f"Being worked on in pull request {branch.adopted_from['number']}"
    return "Working"


def _proposed(branch: Any) -> Iterator[str]:
    is_rebase = branch.revision__authored < branch.revision__number
    if branch.is_stale:
        yield "Trunk has moved under it"
    if branch.revision__authored > 1:
        yield "Revised by its author" + ", then re-based" * is_rebase
    elif is_rebase:
        yield "Re-based"
    yield capfirst(branch.route_reason)
    yield branch.summary[:SUMMARY_SHOWN]
