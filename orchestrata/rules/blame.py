"""Following each hunk of trunk's history through the changes that come after it.

Git's ancestry cannot say whether a change is still in effect, because squashes, rollbacks and
resets all break the link between a commit and its content. This follows the lines themselves.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain

from orchestrata.rules.edits import Edit, Hunk

# Where lines repeat, two diffs can place the same hunk a few lines apart.
_SLACK = 3


@dataclass(frozen=True, eq=False)
class Change:
    """What one move of trunk did to some files. Number 0 is a change that has not landed."""

    edits: Sequence[Edit]
    number: int = 0
    # The branch that the move promoted or rolled back. None for a commit from outside the gate.
    branch: int | None = None
    # For a rollback, the number of the promotion that it undid.
    undoes: int = 0
    is_rolled_back: bool = False

    @property
    def is_promotion(self) -> bool:
        return bool(self.branch and not self.undoes)

    @property
    def paths(self) -> set[str]:
        return {path for edit in self.edits for path in (edit.old_path, edit.path)}


@dataclass(frozen=True)
class Encounter:
    """A later hunk that overlaps a mark or stands right beside it."""

    change: Change
    edit: Edit
    hunk: Hunk
    # The mark's lines that the later hunk removes.
    removed: Sequence[bytes]
    # Whether the later hunk adds again what the mark had removed.
    brings_back: bool


@dataclass(eq=False)
class Mark:
    """One hunk of a change, with all that has happened to its lines since.

    A mark "holds" the lines that its hunk added, and any later lines that replace them.
    """

    change: Change
    edit: Edit
    hunk: Hunk
    # For each line that the hunk removed, the marks that held that line.
    displaced: dict[bytes, tuple["Mark", ...]]
    # Whether the hunk only puts the place back as it was before an earlier mark.
    reverses: bool = False
    encounters: list[Encounter] = field(default_factory=list)

    @property
    def path(self) -> str:
        return self.edit.path

    def lasting_encounters(self) -> list[Encounter]:
        """Returns the encounters, less later rolled-back promotions and their rollbacks."""
        return [
            each
            for each in self.encounters
            if not each.change.is_rolled_back and each.change.undoes <= self.change.number
        ]


class _File:
    """The blame of one file.

    For each line, `holders` has the marks that hold the line, and `removals` has the marks that
    removed lines just before it.
    """

    def __init__(self, length: int) -> None:
        self.holders: list[tuple[Mark, ...]] = [()] * length
        self.removals: list[tuple[Mark, ...]] = [()] * (length + 1)

    def apply(self, change: Change, edit: Edit, hunk: Hunk) -> Mark:
        start, end = hunk.start, hunk.end
        displaced = dict(zip(hunk.removed, self.holders[start:end], strict=False))
        mark = Mark(change, edit, hunk, displaced)
        revived = self._meet(mark)
        mark.reverses = bool(revived) or (not hunk.added and any(displaced.values()))
        # A line that replaces another is held by whoever held that one, and by its own mark.
        heirs = (mark, *dict.fromkeys(chain(*self.holders[start:end])))
        self.holders[start:end] = [
            (mark, *revived[line]) if line in revived else heirs for line in hunk.added
        ]
        gone = (*chain(*self.removals[start:end]), *([mark] if hunk.removed else []))
        self.removals[start:end] = [()] * len(hunk.added)
        self.removals[start] += gone
        return mark

    def _meet(self, new: Mark) -> dict[bytes, tuple[Mark, ...]]:
        """Records the new mark as an encounter on the marks around it.

        Returns the former holders of each removed line that the new mark brings back.
        """
        hunk = new.hunk
        revived: dict[bytes, tuple[Mark, ...]] = {}
        taken = defaultdict(list)
        for line, holders in zip(hunk.removed, self.holders[hunk.start : hunk.end], strict=False):
            for mark in holders:
                taken[mark].append(line)
        beside = {
            *chain(*self.holders[max(hunk.start - 1, 0) : hunk.end + 1]),
            *chain(*self.removals[hunk.start : hunk.end + 1]),
        }
        near = set(chain(*self.removals[max(hunk.start - _SLACK, 0) : hunk.end + _SLACK + 1]))
        for mark in beside | near:
            brings_back = mark in near and hunk.brings_back(mark.hunk)
            if mark.change is not new.change and (brings_back or mark in beside):
                met = Encounter(new.change, new.edit, hunk, taken[mark], brings_back)
                mark.encounters.append(met)
                for line, holders in mark.displaced.items() if brings_back else ():
                    # Several marks may have removed one line, and a set has no order to pick by.
                    revived[line] = tuple(dict.fromkeys([*revived.get(line, ()), *holders]))
        return revived


class Blame:
    """Replays changes to build a mark for each of their hunks.

    The changes must come oldest first, and must be all the changes to their files in that period.
    """

    def __init__(self, changes: Iterable[Change]) -> None:
        self.marks: list[Mark] = []
        self._files: dict[str, _File] = {}
        for change in changes:
            self.apply(change)

    def apply(self, change: Change) -> None:
        for edit in change.edits:
            file = self._files.setdefault(edit.old_path, _File(len(edit.before)))
            # Apply the hunks from the end of the file, so that none shifts the position of the
            # next.
            marks = [file.apply(change, edit, hunk) for hunk in reversed(edit.hunks)]
            self.marks += marks
            if edit.path != edit.old_path:
                self._rename(change, edit, marks[-1])

    def holders(self) -> set[Mark]:
        """Returns the marks that hold a line of any file."""
        return {mark for file in self._files.values() for mark in chain(*file.holders)}

    def held_lines(self, edits: Iterable[Edit]) -> dict[Mark, list[bytes]]:
        """Returns the lines that each mark holds in the files that the edits would change."""
        held = defaultdict(list)
        for edit in edits:
            holders = self._files[edit.old_path].holders if edit.old_path in self._files else []
            for line, marks in zip(edit.before, holders, strict=False):
                for mark in marks:
                    held[mark].append(line)
        return held

    def _rename(self, change: Change, edit: Edit, name_mark: Mark) -> None:
        """Moves a file's blame to its new name.

        The rename counts as creating a file at the new name and removing one at the old name.
        """
        if vacant := self._files.get(edit.path):
            vacant.apply(change, edit, Hunk(0, (), edit.after))
        self._files[edit.path] = self._files[edit.old_path]
        self._files[edit.old_path] = _File(0)
        self._files[edit.old_path].removals[0] = (name_mark,)
