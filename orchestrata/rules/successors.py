"""Which later changes have built on a promotion's lines, so that its rollback would reach them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from orchestrata.rules.blame import Change, Encounter, Mark
from orchestrata.rules.edits import distinctive


@dataclass
class Successor:
    """The files in which one later change has met the promotion's hunks."""

    change: Change
    # It has put lines of its own in their place, which a revert would erase or conflict with.
    rewrote: set[str] = field(default_factory=set)
    # It has only removed them, or put back what they replaced.
    undid: set[str] = field(default_factory=set)
    # It has left them alone and changed the lines next to them, which git may call a conflict.
    adjoins: set[str] = field(default_factory=set)


def of(marks: Iterable[Mark]) -> list[Successor]:
    """Oldest first, given the marks of one promotion."""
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


def _changes(mark: Mark, met: Encounter) -> bool:
    """Removing only a blank line or a bracket of the hunk is left for git to judge."""
    significant = distinctive([*mark.hunk.added, *met.removed])
    return met.brings_back or not set(met.removed).isdisjoint(significant)
