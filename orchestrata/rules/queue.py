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
    branch: int
    impact: Impact
    writes: Collection[Subject]
    reads: Collection[Subject]
    providers: Collection[int]
    # Words of the names in the code that it removes, and that it uses.
    removes: frozenset[str] = frozenset()
    uses: frozenset[str] = frozenset()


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
    """An earlier branch whose landing could change the gate's answer for the later one."""
    for other in earlier:
        if any(subject in other.reads for subject in later.writes) or later.removes & other.uses:
            return other.branch
        if other.branch in later.providers:
            continue
        spellings = paths.Spellings(paths_in(other.writes))
        if (
            later.impact.within([SubjectChange(0, subject) for subject in other.writes])
            or any(subject in other.writes for subject in later.reads)
            or later.uses & other.removes
            or any(map(spellings.clash_with, paths_in(later.writes)))
        ):
            return other.branch
    return None


def next_step(trees: Sequence[CheckState | None]) -> Next:
    """`trees[n]` is how the checks stand on trunk with the first n + 1 branches.

    Nothing else is remembered. A half that passes lands, the tree that failed is then still the
    tip of what remains, and so the search goes on from the results alone.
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
