"""Merging a list, such as a changelog, in which changes that only sit side by side do not clash."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto

from orchestrata.rules.edits import Hunk, Lines

_BULLETS = (b"- ", b"* ", b"+ ")


class Keep(Enum):
    """What is kept where both sides changed one place. Each keeps all that the one above does."""

    # Two insertions, and whatever stands beside a deletion.
    INSERTIONS = auto()
    # Any two changes that share no line. A rollback needs this to take out only its own lines.
    NEIGHBOURS = auto()
    # Both versions of a line, as git does for `merge=union`.
    EVERYTHING = auto()


def merge(base: Lines, ours: Sequence[Hunk], theirs: Sequence[Hunk], keep: Keep) -> Lines | None:
    """`base` with the hunks of both sides, or None if they conflict."""
    if any(_clash(one, other, keep) for one in ours for other in theirs):
        return None
    removed = {index for hunk in (*ours, *theirs) for index in range(hunk.start, hunk.end)}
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
    repeats = _repeatable(ours.added)
    news = (entry for entry in _entries(theirs.added) if entry not in repeats)
    return [*ours.added, *(line for entry in news for line in entry)]


def _repeatable(lines: Lines) -> list[list[bytes]]:
    """The entries that the other side need not say again.

    A heading is one only if it is the last, as the other side's entries will follow these lines.
    """
    entries = list(_entries(lines))
    if not any(entry[0].startswith(_BULLETS) for entry in entries):
        return entries
    headings = [entry for entry in entries if entry[0].startswith(b"#")]
    return [entry for entry in entries if entry[0].startswith(_BULLETS)] + headings[-1:]


def _entries(lines: Lines) -> Iterator[list[bytes]]:
    """Each line at the margin, with the indented and blank lines that follow it."""
    entry: list[bytes] = []
    for line in lines:
        if entry and not line[:1].isspace():
            yield entry
            entry = []
        entry.append(line)
    if entry:
        yield entry
