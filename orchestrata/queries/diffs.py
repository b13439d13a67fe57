"""A change as a page shows it. What is displayed is capped, and the page says what is folded."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, zip_longest
from pathlib import Path

from orchestrata.git import diffs
from orchestrata.git.diffs import FileDiff
from orchestrata.git.process import text
from orchestrata.git.repository import GitRepository
from orchestrata.queries import highlighting

FILES_PER_PAGE = 100
FILES_OPENED = 30
LINES_OPENED = 1500
FILE_LINES_OPENED = 600
FILE_BYTES_OPENED = 300_000
CONTEXT_LINES = 3
MAX_FILE_LINES = 10_000
MAX_FILE_BYTES = 20 * 1024**2


@dataclass(frozen=True)
class Line:
    kind: str
    old: int | None
    new: int | None
    html: str
    is_cut: bool


@dataclass(frozen=True)
class ShownHunk:
    heading: str
    lines: list[Line]

    @property
    def pairs(self) -> Iterator[tuple[Line | None, Line | None]]:
        """Yields the lines as (old, new) pairs, for the side-by-side layout."""
        for unchanged, group in groupby(self.lines, lambda line: line.kind == "context"):
            lines = list(group)
            if unchanged:
                yield from zip(lines, lines, strict=True)
            else:
                removed = [line for line in lines if line.kind == "removed"]
                yield from zip_longest(removed, lines[len(removed) :])


@dataclass(frozen=True)
class File:
    index: int
    change: FileDiff
    notes: list[str]
    hunks: list[ShownHunk]
    folded: str = ""
    can_open: bool = False

    @property
    def has_cut_lines(self) -> bool:
        return any(line.is_cut for hunk in self.hunks for line in hunk.lines)

    @property
    def status(self) -> str:
        if not self.change.before.exists:
            return "added"
        if not self.change.after.exists:
            return "deleted"
        return "modified" if self.change.path == self.change.old_path else "renamed"


@dataclass(frozen=True)
class Diff:
    old: str
    new: str
    total: int
    additions: int
    deletions: int
    files: list[File]
    page: int

    @property
    def first(self) -> int:
        return (self.page - 1) * FILES_PER_PAGE + 1

    @property
    def last(self) -> int:
        return self.first + len(self.files) - 1

    @property
    def folded(self) -> int:
        return sum(bool(file.folded) for file in self.files)


def load(git: GitRepository, old: str, new: str, page: int = 1, only: Collection[str] = ()) -> Diff:
    wanted = set(only)
    changes = [
        (index, change)
        for index, change in enumerate(_changes(git.path, old, new))
        if not wanted or {change.path, change.old_path} & wanted
    ]
    page = max(1, min(page, -(-len(changes) // FILES_PER_PAGE)))
    start = (page - 1) * FILES_PER_PAGE
    files, budget = [], LINES_OPENED
    for position, (index, change) in enumerate(changes[start : start + FILES_PER_PAGE]):
        lines = change.additions + change.deletions
        room = position < FILES_OPENED and lines <= min(budget, FILE_LINES_OPENED)
        files.append(_file(git, index, change, FILE_BYTES_OPENED if room else 0, CONTEXT_LINES))
        budget -= lines if room else 0
    additions = sum(change.additions for _, change in changes)
    deletions = sum(change.deletions for _, change in changes)
    return Diff(old, new, len(changes), additions, deletions, files, page)


def one_file(
    git: GitRepository, old: str, new: str, index: int, *, whole: bool, uncut: bool
) -> File | None:
    changes, context = _changes(git.path, old, new), MAX_FILE_LINES if whole else CONTEXT_LINES
    return (
        _file(git, index, changes[index], MAX_FILE_BYTES, context, uncut=uncut)
        if index < len(changes)
        else None
    )


@lru_cache(maxsize=32)
def _changes(repository: Path, old: str, new: str) -> list[FileDiff]:
    return diffs.files(GitRepository(repository), old, new)


def _file(
    git: GitRepository,
    index: int,
    change: FileDiff,
    byte_limit: int,
    context: int,
    *,
    uncut: bool = False,
) -> File:
    size = max(diffs.size(git, change.before), diffs.size(git, change.after))
    notes = list(_notes(git, change))
    lines = change.additions + change.deletions
    if change.is_binary or not lines or not size:
        return File(index, change, notes, [])
    if size > MAX_FILE_BYTES:
        return File(
            index, change, notes, [], f"Too large to show: {size:,} bytes. Fetch it with git."
        )
    if size > byte_limit:
        folded = f"Folded: {lines:,} changed line{'s' * (lines != 1)} in {size:,} bytes."
        return File(index, change, notes, [], folded, can_open=True)
    # Uncut lines can run to megabytes, so their hunks are not cached.
    hunks, cut = (_hunks if uncut else _kept_hunks)(git.path, change, context, uncut)
    folded = f"{cut:,} more lines are not shown. Fetch the branch to read them." if cut else ""
    return File(index, change, notes, hunks, folded)


def _notes(git: GitRepository, change: FileDiff) -> Iterator[str]:
    before, after = change.before, change.after
    if change.path != change.old_path:
        yield f"Renamed from {change.old_path}"
    if before.is_submodule or after.is_submodule:
        was, now = (e.id[:10] if e.is_submodule else "none" for e in (before, after))
        yield f"Submodule pointer: {was} → {now}"
    elif after.is_symlink:
        yield f"Symbolic link to {text(diffs.content(git, after)[:500])}"
    elif before.is_symlink:
        yield "Was a symbolic link"
    elif after.exists and (before.mode == "100755") != (after.mode == "100755"):
        yield "Made executable" if after.mode == "100755" else "No longer executable"
    if change.is_binary:
        yield f"Binary file: {diffs.size(git, before):,} → {diffs.size(git, after):,} bytes"
    elif after.exists and not after.is_submodule and not diffs.size(git, after):
        yield "Empty file"


def _hunks(
    repository: Path, change: FileDiff, context: int, uncut: bool
) -> tuple[list[ShownHunk], int]:
    """The hunks that fit, and the number of lines that did not."""
    git = GitRepository(repository)
    before, after = diffs.content(git, change.before), diffs.content(git, change.after)
    old = highlighting.HighlightedFile(change.old_path, before, uncut=uncut)
    new = highlighting.HighlightedFile(change.path, after, uncut=uncut)
    hunks, room = [], MAX_FILE_LINES
    for hunk in diffs.hunks(before, after, context):
        if room > 0:
            hunks.append(ShownHunk(hunk.heading, list(_lines(hunk, hunk.signs[:room], old, new))))
        room -= len(hunk.signs)
    return hunks, max(0, -room)


_kept_hunks = lru_cache(maxsize=128)(_hunks)


def _lines(
    hunk: diffs.HunkOutline,
    signs: str,
    old: highlighting.HighlightedFile,
    new: highlighting.HighlightedFile,
) -> Iterator[Line]:
    # A side that only gives context need not be lexed.
    old_count = len(signs) - signs.count("+") if "-" in signs else 0
    before = dict(enumerate(old.lines(hunk.old_start, old_count), hunk.old_start))
    after = dict(
        enumerate(new.lines(hunk.new_start, len(signs) - signs.count("-")), hunk.new_start)
    )
    old_at, new_at = hunk.old_start, hunk.new_start
    for removed, added, context in re.findall(r"(-*)(\+*)( *)", signs):
        in_pairs = len(removed) == len(added)
        for n in range(len(removed)):
            line, other = before[old_at + n], after[new_at + n] if in_pairs else None
            yield Line("removed", old_at + n, None, line.html(other), line.is_cut)
        for n in range(len(added)):
            line, other = after[new_at + n], before[old_at + n] if in_pairs else None
            yield Line("added", None, new_at + n, line.html(other), line.is_cut)
        old_at, new_at = old_at + len(removed), new_at + len(added)
        for _ in context:
            yield Line("context", old_at, new_at, after[new_at].html(), after[new_at].is_cut)
            old_at, new_at = old_at + 1, new_at + 1
