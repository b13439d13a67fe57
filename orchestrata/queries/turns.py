"""The order in which proposals are best reviewed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from orchestrata.models import Pin, Precondition, Repository, Write
from orchestrata.rules import paths
from orchestrata.rules.refusals import Code
from orchestrata.rules.states import LIVE, BranchState


@dataclass(frozen=True)
class Turns:
    unblocks: Counter[int]
    # For a proposal, the approved branch whose landing will make it stale.
    behind: dict[int, int]

    def sort(self, oldest_first: Iterable[int]) -> list[int]:
        return sorted(oldest_first, key=lambda pk: (pk in self.behind, -self.unblocks[pk]))


def turn_order(repository: Repository) -> Turns:
    live = repository.branches.filter(state__in=LIVE)
    pinned = set(Pin.objects.held().filter(provider__in=live).values_list("provider", "dependent"))
    dangling = {
        (provider, dependent)
        for dependent, blockers in live.filter(is_blocked=True).values_list("pk", "blockers")
        for blocker in blockers
        if blocker["code"] == Code.DANGLING_DEPENDENCY
        for provider in blocker["branches"]
    }
    unblocks = Counter(provider for provider, _ in pinned | dangling)
    behind = _about_to_go_stale(repository, waiting={dependent for _, dependent in pinned})
    return Turns(unblocks, {pk: by for pk, by in behind.items() if (by, pk) not in pinned})


def _about_to_go_stale(repository: Repository, waiting: set[int]) -> dict[int, int]:
    """One that waits for a provider is not about to land: it may be waiting for this very one."""
    approved = repository.branches.filter(state=BranchState.APPROVED).exclude(pk__in=waiting)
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
