"""Reading what differs between two trees into the hunks that the rules judge."""

from collections.abc import Collection
from functools import lru_cache
from io import BytesIO
from pathlib import Path

import pygit2
from pygit2.enums import DiffOption

from orchestrata.git import diffs, trees
from orchestrata.git.repository import GitRepository
from orchestrata.git.trees import TreeChange, TreeEntry
from orchestrata.rules.edits import (
    COINCIDENCE_BYTES,
    HASH,
    HEADER_LENGTH,
    MODE,
    NAME,
    Edit,
    Hunk,
    Lines,
)

# A larger file is compared as a whole, as a binary file is.
MAX_TEXT_BYTES = 8 * 1024**2


def between(
    git: GitRepository, old: str, new: str, only: Collection[str] | None = None
) -> list[Edit]:
    """Returns an edit for each file that differs between two trees, following renames.

    With `only`, a file is included only if its old or new path is listed.
    """
    changes = {change.path: change for change in trees.changes(git, old, new)}
    comes = any(not change.before.exists for change in changes.values())
    goes = any(not change.after.exists for change in changes.values())
    renamed = _renames(git.path, git.tree_of(old), git.tree_of(new)) if comes and goes else {}
    pairs = {path: path for path in changes.keys() - renamed.values()} | renamed
    return [
        _edit(git, was, now, changes[was].before, changes[now].after)
        for was, now in sorted(pairs.items())
        if only is None or was in only or now in only
    ]


def of_change(git: GitRepository, change: TreeChange) -> Edit:
    """Returns the edit of one path, without looking for a rename."""
    return _edit(git, change.path, change.path, change.before, change.after)


def of_file(git: GitRepository, file: diffs.FileDiff) -> Edit:
    return _edit(git, file.old_path, file.path, file.before, file.after)


def lines_at(git: GitRepository, tree: str, path: str) -> Lines:
    """Returns a file's lines as an `Edit` has them, under the header lines. Empty if no file."""
    entry = trees.entry(git, tree, path)
    return () if entry.is_folder else _lines(git, path, entry)


def text_lines(git: GitRepository, entry: TreeEntry) -> list[bytes] | None:
    """Returns a file's lines with their line breaks, or None if it is not text or is too large."""
    if entry.is_submodule or diffs.size(git, entry) > MAX_TEXT_BYTES:
        return None
    content = diffs.content(git, entry)
    return None if b"\0" in content else BytesIO(content).readlines()


def with_last_break(lines: list[bytes]) -> list[bytes]:
    """Returns the lines with a line break added to the last one, if it lacks one.

    Appending to the file then does not count as changing its last line.
    """
    if not lines or lines[-1].endswith(b"\n"):
        return lines
    return [*lines[:-1], lines[-1] + (b"\r\n" if lines[0].endswith(b"\r\n") else b"\n")]


def hunks(before: Lines, after: Lines, *, offset: int = 0) -> list[Hunk]:
    """Returns the hunks that turn `before` into `after`, with `offset` added to each start.

    The lines must include their line breaks.
    """
    patch = pygit2.Patch.create_from(
        b"".join(before), b"".join(after), flag=DiffOption.FORCE_TEXT, context_lines=0
    )
    found = []
    for hunk in patch.hunks:
        # Git counts from 1, but names an empty range by the line before it.
        old, new = hunk.old_start - bool(hunk.old_lines), hunk.new_start - bool(hunk.new_lines)
        removed, added = before[old : old + hunk.old_lines], after[new : new + hunk.new_lines]
        found.append(Hunk(old + offset, removed, added))
    return found


@lru_cache(maxsize=1024)
def _renames(repository: Path, old: str, new: str) -> dict[str, str]:
    git = GitRepository(repository)
    return {
        file.old_path: file.path
        for file in diffs.files(git, old, new)
        if file.old_path != file.path and diffs.size(git, file.before) >= COINCIDENCE_BYTES
    }


def _edit(git: GitRepository, old_path: str, path: str, was: TreeEntry, now: TreeEntry) -> Edit:
    before, after = _lines(git, old_path, was), _lines(git, path, now)
    if not (before and after):
        return Edit(old_path, path, before, after, [Hunk(0, before, after)])
    headers = [
        Hunk(index, [before[index]], [after[index]])
        for index in range(HEADER_LENGTH)
        if before[index] != after[index]
    ]
    content = hunks(before[HEADER_LENGTH:], after[HEADER_LENGTH:], offset=HEADER_LENGTH)
    return Edit(old_path, path, before, after, headers + content)


def _lines(git: GitRepository, path: str, entry: TreeEntry) -> Lines:
    if not entry.exists:
        return ()
    content = text_lines(git, entry)
    body = [HASH + entry.id.encode()] if content is None else content
    return [NAME + path.encode(), MODE + entry.mode.encode(), *with_last_break(body)]
