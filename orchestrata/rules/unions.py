"""Merging a list, such as a changelog, in which changes that only sit side by side do not clash."""

from collections.abc import Sequence
from enum import Enum, auto

from orchestrata.rules import sections
from orchestrata.rules.edits import Hunk, Lines


class Keep(Enum):
    """Which changes are both kept where two sides meet. Each level includes the one above it."""

    # Two insertions, and whatever stands beside a deletion.
    INSERTIONS = auto()
    # Any two changes that share no line. A rollback needs this to take out only its own lines.
    NEIGHBOURS = auto()
    # Both versions of a line, as git does for `merge=union`.
    EVERYTHING = auto()


def merge(base: Lines, ours: Sequence[Hunk], theirs: Sequence[Hunk], keep: Keep) -> Lines | None:
    """Returns `base` with the hunks of both sides applied, or None if they conflict."""
    if any(_clash(one, other, keep) for one in ours for other in theirs):
        return None
    removed = {index for hunk in (*ours, *theirs) for index in range(hunk.start, hunk.end)}
    removed -= _headings_in_use(base, ours, theirs)
    our_lines, their_lines = ({hunk.start: hunk for hunk in side} for side in (ours, theirs))
    merged: list[bytes] = []
    for index in range(len(base) + 1):
        merged += _both(our_lines.get(index), their_lines.get(index))
        if index < len(base) and index not in removed:
            merged.append(base[index])
    return merged


def _clash(one: Hunk, other: Hunk, keep: Keep) -> bool:
    if keep is Keep.EVERYTHING or one == other or one.end < other.start or other.end < one.start:
        return False
    if max(one.start, other.start) < min(one.end, other.end):
        return bool(one.added or other.added)
    # An entry beside a changed line may no longer belong there, as under a heading just released.
    rewrites = any(hunk.removed and hunk.added for hunk in (one, other))
    return keep is Keep.INSERTIONS and rewrites and bool(one.added and other.added)


def _both(ours: Hunk | None, theirs: Hunk | None) -> Lines:
    if ours is None or theirs is None or ours == theirs:
        either = ours or theirs
        return either.added if either else ()
    if ours.removed and not theirs.removed:
        # The insertion stood before the line that the other side replaced.
        ours, theirs = theirs, ours
    return sections.combined(ours.added, theirs.added)


def _headings_in_use(base: Lines, ours: Sequence[Hunk], theirs: Sequence[Hunk]) -> set[int]:
    """Returns the indexes of headings that one side deletes and the other puts entries under."""
    return {
        deletion.start + index
        for deletions, insertions in ((ours, theirs), (theirs, ours))
        for deletion in deletions
        for insertion in insertions
        if deletion.start < insertion.start <= deletion.end and not deletion.added
        for index in sections.headings_over(base[deletion.start : insertion.start], insertion.added)
    }
