"""Which approved branches may be checked together."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from orchestrata.rules import paths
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
