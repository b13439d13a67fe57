"""Which approved branches are checked together, and what to do with the results."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from orchestrata.rules import paths
from orchestrata.rules.checks import CheckState
from orchestrata.rules.staleness import Impact, SubjectChange
from orchestrata.rules.subjects import Subject, paths_in

MAX_BATCH = 64


@dataclass(frozen=True)
class Footprint:
    """What an approved branch changes and depends on, for deciding whether it can join a batch."""

    branch: int
    impact: Impact
    writes: Collection[Subject]
    reads: Collection[Subject]
    providers: Collection[int]
    # The index words of the names in the code that the branch removes, and of those that it uses.
    removes: frozenset[str] = frozenset()
    uses: frozenset[str] = frozenset()
    changes_barrier: bool = False


class Do(Enum):
    WAIT = auto()
    CHECK = auto()
    LAND = auto()
    RETURN = auto()


@dataclass(frozen=True)
class Next:
    """What to do with the first `count` branches of the batch."""

    do: Do
    count: int = 0


def in_the_way(later: Footprint, earlier: Sequence[Footprint]) -> int | None:
    """Returns the first earlier branch that keeps `later` out of its batch, or None.

    A branch does so if landing one of the two could change the gate's answer for the other. Files
    that both change are no reason by themselves: see `sharing_files`.
    """
    for other in earlier:
        if any(subject in other.reads for subject in later.writes) or later.removes & other.uses:
            return other.branch
        if other.branch in later.providers:
            continue
        spellings = paths.Spellings(paths_in(other.writes))
        if (
            other.changes_barrier
            or any(not subject.is_file for subject in _moved_under(later, other))
            or any(subject in other.writes for subject in later.reads)
            or later.uses & other.removes
            or any(map(spellings.clash_with, paths_in(later.writes)))
        ):
            return other.branch
    return None


def sharing_files(later: Footprint, earlier: Sequence[Footprint]) -> dict[Subject, int]:
    """Returns the files that `later` changes after an earlier branch does, each with that branch.

    `later` may join the batch only if its approval would survive a re-base over those changes.
    """
    return {
        subject: other.branch
        for other in earlier
        if other.branch not in later.providers
        for subject in _moved_under(later, other)
        if subject in later.writes
    }


def _moved_under(later: Footprint, other: Footprint) -> list[Subject]:
    changes = [SubjectChange(0, subject) for subject in other.writes]
    return [change.subject for change in later.impact.within(changes)]


def next_step(trees: Sequence[CheckState | None]) -> Next:
    """Decides what the queue does next with a batch, bisecting the batch after a failure.

    `trees[n]` is the state of the checks on trunk with the first n + 1 branches, or None if they
    have not been asked for. The bisection needs no other memory: when a half passes and lands, the
    tree that failed is still the tip of what remains.
    """
    failed = trees.index(CheckState.FAILED) + 1 if CheckState.FAILED in trees else None
    suspects = trees[: failed - 1] if failed else trees
    passed = [count for count, state in enumerate(suspects, 1) if state is CheckState.PASSED]
    if passed:
        return Next(Do.LAND, passed[-1])
    if failed == 1:
        return Next(Do.RETURN, 1)
    if CheckState.PENDING in suspects:
        return Next(Do.WAIT, suspects.index(CheckState.PENDING) + 1)
    if not trees:
        return Next(Do.WAIT)
    return Next(Do.CHECK, failed // 2 if failed else len(trees))
