"""The order in which proposals are best reviewed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from orchestrata.models import Branch, Pin, Precondition, Repository, Write
from orchestrata.models.prepared import prepared
from orchestrata.rules import paths
from orchestrata.rules.refusals import Code
from orchestrata.rules.states import LIVE, BranchState


@dataclass(frozen=True)
class ReviewOrder:
    """Sorts proposals: those about to go stale last, and otherwise by how many wait for each."""

    unblocks: Counter[int]
    # For a proposal, the approved branch whose landing will make it stale.
    behind: dict[int, int]

    def sort(self, oldest_first: Iterable[int]) -> list[int]:
        if not self.unblocks and not self.behind:
            return list(oldest_first)
        return sorted(oldest_first, key=lambda pk: (pk in self.behind, -self.unblocks[pk]))


def load(repository: Repository) -> ReviewOrder:
    pinned = set(_pinned(repository.pk))
    dangling = {
        (provider, dependent)
        for dependent, blockers in _blocked(repository.pk)
        for blocker in blockers
        if blocker["code"] == Code.DANGLING_DEPENDENCY
        for provider in blocker["branches"]
    }
    unblocks = Counter(provider for provider, _ in pinned | dangling)
    # An approved branch that is pinned to a live provider is not about to land: it may be waiting
    # for the very proposal that it would hold back.
    landing = set(_approved(repository.pk)) - {dependent for _, dependent in pinned}
    behind = _about_to_go_stale(repository, landing) if landing else {}
    return ReviewOrder(unblocks, {pk: by for pk, by in behind.items() if (by, pk) not in pinned})


@prepared
def _pinned(repository: int) -> QuerySet[Pin, tuple[int, int]]:
    live = Branch.objects.filter(repository=repository, state__in=LIVE)
    return (
        Pin.objects.held()
        .filter(provider__in=live)
        .order_by()
        .values_list("provider__pk", "dependent")
    )


@prepared
def _blocked(repository: int) -> QuerySet[Branch, tuple[int, Any]]:
    blocked = Branch.objects.filter(
        repository=repository, is_blocked=True, state=BranchState.PROPOSED
    )
    return blocked.order_by().values_list("pk", "blockers")


@prepared
def _approved(repository: int) -> QuerySet[Branch, int]:
    approved = Branch.objects.filter(repository=repository, state=BranchState.APPROVED)
    return approved.order_by().values_list("pk", flat=True)


def _about_to_go_stale(repository: Repository, approved: set[int]) -> dict[int, int]:
    writes = Write.objects.filter(branch__in=approved)
    if not (landing := list(writes.values_list("digest", "name", "branch"))):
        return {}
    quiet = set(paths.matching(repository.quiet_paths, (name for _, name, _ in landing)))
    by_digest = {digest: branch for digest, name, branch in landing if name not in quiet}
    proposed = repository.branches.filter(state=BranchState.PROPOSED)
    return {
        branch: by_digest[digest]
        for rows in (Write.objects, Precondition.objects)
        for branch, digest in rows.filter(
            branch__in=proposed, digest__in=writes.values("digest")
        ).values_list("branch", "digest")
        if digest in by_digest
    }
