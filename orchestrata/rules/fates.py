"""What a revision does to each hunk that trunk's moves have made."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from enum import Enum, auto
from itertools import chain

from orchestrata.rules.blame import Blame, Change, Mark
from orchestrata.rules.edits import (
    Edit,
    LineChange,
    Lines,
    Moved,
    distinctive,
    is_most_of,
    line_changes,
)

_LINES_COMPARED, _BYTES_COMPARED = 30, 200


class Fate(Enum):
    KEPT = auto()
    # The hunk's lines give way to other lines, as they do in any ordinary edit.
    OVERWRITTEN = auto()
    # The place is as it was before the hunk.
    UNDONE = auto()


@dataclass(frozen=True)
class HunkFate:
    """What a revision does to one hunk of a move."""

    mark: Mark
    fate: Fate
    # The hunk's lines that the revision removes, and the lines that it adds at that place.
    removed: Lines = ()
    added: Lines = ()
    # Whether the revision has some version of the lines that the hunk removed.
    is_replacing: bool = False
    # Whether the revision adds those lines anywhere, in this file or in another.
    reappears: bool = False

    @property
    def change(self) -> Change:
        return self.mark.change

    @property
    def is_brought_back(self) -> bool:
        """Whether the revision has again the lines that the hunk removed."""
        return is_most_of(self.added, self.mark.hunk.removed)

    @property
    def is_proof(self) -> bool:
        """Whether the hunk shows that the revision has the move, and is not just older than it.

        A kept hunk that only reverses an earlier one shows nothing: older work looks the same.
        """
        return self.fate is Fate.KEPT and not self.mark.reverses

    def reversal(self) -> Iterator[list[LineChange]]:
        """Yields the two halves of undoing the hunk: removing its lines, and restoring the old."""
        hunk, path = self.mark.hunk, self.mark.path
        for lines, is_added in ((hunk.added, False), (hunk.removed, True)):
            if lines:
                yield [LineChange(path, line, is_added) for line in distinctive(lines)]

    def undone(self) -> set[LineChange]:
        """Returns the part of the hunk's reversal that the revision makes."""
        made = {False: set(self.removed), True: set(self.added)}
        return {each for each in chain(*self.reversal()) if each.line in made[each.is_added]}


def of(
    trunk: Sequence[Change],
    edits: Sequence[Edit],
    moved_after: Callable[[Change], Moved] | None = None,
) -> list[HunkFate]:
    """Returns the fate of each hunk of `trunk` that is still in effect before the revision.

    `moved_after` gives the lines that the revision can have moved out of a change. By default those
    are all the lines that the revision adds.
    """
    blame, revision, added = Blame(trunk), Change(edits), Moved(line_changes(edits))
    held, marks = blame.held_lines(edits), list(blame.marks)
    # A rollback's lines may have left with a provider and returned with it, in any file.
    holding = {*held, *(mark for mark in blame.holders() if mark.change.undoes)}
    blame.apply(revision)

    def is_moved(line: bytes, change: Change) -> bool:
        return line in added and (not moved_after or line in moved_after(change))

    return [
        _fate(mark, revision, held.get(mark, []), added, is_moved)
        for mark in marks
        if not mark.change.is_rolled_back and _stands(mark, revision, is_held=mark in holding)
    ]


def _stands(mark: Mark, revision: Change, *, is_held: bool) -> bool:
    """Whether the mark's hunk is still in effect just before the revision."""
    earlier = [each for each in mark.lasting_encounters() if each.change is not revision]
    if any(each.brings_back for each in earlier):
        return False
    lost = chain(*(each.removed for each in earlier))
    return is_held or bool(mark.hunk.removed) or not is_most_of(lost, mark.hunk.added)


def _fate(
    mark: Mark,
    revision: Change,
    held: Lines,
    anywhere: Moved,
    is_moved: Callable[[bytes, Change], bool],
) -> HunkFate:
    encounters = [each for each in mark.encounters if each.change is revision]
    removed = [line for each in encounters for line in each.removed]
    added = [line for each in encounters for line in each.hunk.added]
    is_removed = is_most_of(removed, held)
    is_back = any(each.brings_back for each in encounters) and (is_removed or not held)
    if is_back or (encounters and _reads_as_before(mark, encounters[0].edit)):
        fate = Fate.UNDONE
    elif not is_most_of((line for line in removed if not is_moved(line, mark.change)), held):
        fate = Fate.KEPT
    elif mark.hunk.removed or _resemble(removed, added):
        fate = Fate.OVERWRITTEN
    else:
        fate = Fate.UNDONE
    grown = (each.hunk for each in encounters if len(each.hunk.added) > len(each.hunk.removed))
    is_replacing = any(
        not mark.edit.after or _resemble(mark.hunk.removed, hunk.added) for hunk in grown
    )
    reappears = anywhere.has_most_of(mark.hunk.removed)
    return HunkFate(mark, fate, removed, added, is_replacing, reappears)


def _reads_as_before(mark: Mark, edit: Edit) -> bool:
    """Whether the edit puts back, in their old order, the lines that the mark only removed.

    This compares text and not hunks, because a diff can show such a change in several ways.
    """
    hunk = mark.hunk
    if hunk.added:
        return False
    passage = b"".join(mark.edit.before[max(hunk.start - 1, 0) : hunk.end + 1])
    return passage in b"".join(edit.after) and passage not in b"".join(edit.before)


def _resemble(old: Lines, new: Lines) -> bool:
    """Whether the new lines look like an edit of the old, and not like something else instead."""
    olds, news = (
        [line.strip()[:_BYTES_COMPARED] for line in distinctive(lines)[:_LINES_COMPARED]]
        for lines in (old, new)
    )
    return any(get_close_matches(line, news, n=1) for line in olds)
