"""A change to one file, as the hunks of lines that it removes and adds.

A file is a list of lines under two header lines, which hold its name and its mode. A binary file
has one more, which holds its hash. So creating, deleting and renaming a file are hunks like any
other, and the rules that judge content need no cases for them.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

Lines = Sequence[bytes]

# The prefixes of the header and hash lines. Text has no NUL, so no real line can pass for one.
NAME, MODE, HASH = b"\0name ", b"\0mode ", b"\0hash "
HEADER_LENGTH = 2
# Two files can share fewer bytes than this by chance, so such text says nothing of its origin.
COINCIDENCE_BYTES = 4

_WORD = re.compile(rb"[\w\x80-\xff]")


@dataclass(frozen=True)
class Hunk:
    """Replaces `removed`, which begins at index `start` of the old lines, with `added`."""

    start: int
    removed: Lines
    added: Lines

    @property
    def end(self) -> int:
        return self.start + len(self.removed)

    def brings_back(self, earlier: "Hunk") -> bool:
        """Whether this adds again most of what the earlier hunk removed."""
        return _has_half(self.added, earlier._distinctive_removed)

    @cached_property
    def _distinctive_removed(self) -> set[bytes]:
        return set(distinctive(self.removed))


@dataclass(frozen=True)
class Edit:
    """A change to one file. `before` is empty for a new file, and `after` for a deleted one."""

    old_path: str
    path: str
    before: Lines
    after: Lines
    hunks: Sequence[Hunk]


class LineChange(NamedTuple):
    """One line added to or removed from a file, wherever in the file that happened."""

    path: str
    line: bytes
    is_added: bool

    @property
    def opposite(self) -> "LineChange":
        return self._replace(is_added=not self.is_added)


def distinctive(lines: Lines) -> list[bytes]:
    """Returns the lines by which a hunk can be recognised: those that have words.

    Blank lines, lone brackets and a file's header turn up in any change, so they count only in a
    hunk that has nothing else.
    """
    content = [line for line in lines if not line.startswith((NAME, MODE))]
    return list(filter(_WORD.search, content)) or content or list(lines)


def is_most_of(part: Iterable[bytes], whole: Lines) -> bool:
    """Whether `part` has at least half of the distinctive lines of `whole`."""
    return _has_half(part, set(distinctive(whole)))


def _has_half(part: Iterable[bytes], wanted: set[bytes]) -> bool:
    return bool(wanted) and 2 * len(wanted.intersection(part)) >= len(wanted)


def digest_of(path: str, hunks: Iterable[Hunk]) -> str:
    """Hashes a file's change without its line numbers, so that a re-base leaves the hash alone."""
    changed = [(list(hunk.removed), list(hunk.added)) for hunk in hunks]
    return sha256(ascii((path, changed)).encode()).hexdigest()


def line_changes(edits: Iterable[Edit]) -> Iterator[LineChange]:
    for edit in edits:
        for hunk in edit.hunks:
            yield from (LineChange(edit.path, line, False) for line in hunk.removed)
            yield from (LineChange(edit.path, line, True) for line in hunk.added)


class Moved:
    """The lines that a change adds. A removed line that is among them was moved, not dropped."""

    def __init__(self, changes: Iterable[LineChange]) -> None:
        added = (change.line.strip() for change in changes if change.is_added)
        self._added = {line for line in added if len(line) >= COINCIDENCE_BYTES}

    def __contains__(self, line: bytes) -> bool:
        return not line.startswith((NAME, MODE)) and line.strip() in self._added

    def has_most_of(self, lines: Lines) -> bool:
        return is_most_of((line for line in lines if line in self), lines)


class Renames:
    """Groups the names that each file has gone by."""

    def __init__(self, edits: Iterable[Edit]) -> None:
        self._groups: dict[str, set[str]] = {}
        self._newest: dict[str, str] = {}
        for edit in edits:
            if edit.old_path != edit.path:
                group = self.names(edit.old_path) | self.names(edit.path)
                self._groups |= dict.fromkeys(group, group)
                self._newest |= dict.fromkeys(group, edit.path)

    def names(self, path: str) -> set[str]:
        return self._groups.get(path, {path})

    def one_name(self, path: str) -> str:
        """Returns the file's newest name."""
        return self._newest.get(path, path)

    def unify(self, changes: Iterable[LineChange]) -> set[LineChange]:
        """Returns the changes under each file's newest name, so that commits can be compared."""
        return {change._replace(path=self.one_name(change.path)) for change in changes}
