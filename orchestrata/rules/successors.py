"""Which later changes have built on a promotion's lines, so that its rollback would reach them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from orchestrata.rules.blame import Change, Encounter, Mark
from orchestrata.rules.edits import Edit, distinctive


@dataclass
class Successor:
    """The files in which one later change has met the promotion's hunks."""

    change: Change
    # Files where the change replaced the promotion's lines with its own, which a revert would erase
    # or conflict with.
    rewrote: set[str] = field(default_factory=set)
    # Files where the change only removed the promotion's lines, or put back what they replaced.
    undid: set[str] = field(default_factory=set)
    # Files where the change touched only neighbouring lines, which git may call a conflict.
    adjoins: set[str] = field(default_factory=set)


def of(marks: Iterable[Mark]) -> list[Successor]:
    """Returns the later changes that met the marks of one promotion, oldest first."""
    found: dict[int, Successor] = {}
    for mark in marks:
        for met in mark.lasting_encounters():
            successor = found.setdefault(met.change.number, Successor(met.change))
            if not _changes(mark, met):
                successor.adjoins.add(mark.path)
            elif set(met.hunk.added) <= set(mark.hunk.removed):
                successor.undid.add(mark.path)
            else:
                successor.rewrote.add(mark.path)
    return [found[number] for number in sorted(found)]


def renamed(edits: Iterable[Edit], changes: Iterable[Change], after: int) -> dict[str, Edit]:
    """Follows the edited files through the changes after a move, which must come oldest first.

    Returns each edit whose file lives on under another name, by that name.
    """
    living = {edit.path: edit for edit in edits if edit.after}
    for change in (each for each in changes if each.number > after):
        met = [(later, living.pop(later.old_path, None)) for later in change.edits]
        living |= {later.path: edit for later, edit in met if edit and later.after}
    return {name: edit for name, edit in living.items() if name != edit.path}


def _changes(mark: Mark, met: Encounter) -> bool:
    """Whether the later hunk removes a distinctive line of the mark, or restores what it removed.

    Removing only a blank line or a bracket of the mark's hunk is left for git to judge.
    """
    significant = distinctive([*mark.hunk.added, *met.removed])
    return met.brings_back or not set(met.removed).isdisjoint(significant)
