"""The files that differ between two trees, as both the pages and the API read them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from orchestrata.facts import texts
from orchestrata.git import diffs, trees
from orchestrata.git.diffs import FileDiff, HunkOutline
from orchestrata.git.process import text
from orchestrata.git.repository import GitRepository
from orchestrata.models import Repository
from orchestrata.rules import generated
from orchestrata.rules.rebases import CONTEXT_LINES

MAX_FILE_BYTES = 20 * 1024**2

# Git's own rule for the line that names a hunk, and how far back to look for one.
_HEADING, _HEADING_LINES = re.compile(rb"[A-Za-z_$]"), 2000


def listed(
    git: GitRepository, old: str, new: str, only: Collection[str] | None = None
) -> list[tuple[int, FileDiff]]:
    """Returns the changed files, or those among `only`, each with its index in the whole diff."""
    return [
        (index, file)
        for index, file in enumerate(_files(git.path, old, new))
        if only is None or file.path in only or file.old_path in only
    ]


@lru_cache(maxsize=32)
def _files(repository: Path, old: str, new: str) -> list[FileDiff]:
    return diffs.files(GitRepository(repository), old, new)


def size(git: GitRepository, file: FileDiff) -> int:
    return max(diffs.size(git, file.before), diffs.size(git, file.after))


def generated_kind(repository: Repository, file: FileDiff) -> str:
    """Returns "lock file" or "generated file" if a tool wrote the file, and otherwise ""."""
    git, tip = repository.git, repository.tip
    on_trunk = trees.entry(git, tip, file.old_path)
    is_readable = not on_trunk.is_folder and diffs.size(git, on_trunk) <= MAX_FILE_BYTES
    start = diffs.content(git, on_trunk)[: generated.MARKER_BYTES] if is_readable else b""
    attribute = trees.attribute(git, tip, file.path, "linguist-generated")
    return generated.kind_of(file.path, attribute, start)


def remarks(git: GitRepository, file: FileDiff) -> Iterator[str]:
    """Yields what changed about the file other than its lines."""
    before, after = file.before, file.after
    if file.path != file.old_path:
        yield f"Renamed from {file.old_path}"
    if before.is_submodule or after.is_submodule:
        was, now = (e.id[:10] if e.is_submodule else "none" for e in (before, after))
        yield f"Submodule pointer: {was} → {now}"
    elif after.is_symlink:
        yield f"Symbolic link to {text(texts.content(git, after)[:500])}"
    elif before.is_symlink:
        yield "Was a symbolic link"
    elif after.exists and (before.mode == "100755") != (after.mode == "100755"):
        yield "Made executable" if after.mode == "100755" else "No longer executable"
    if file.is_binary:
        yield f"Binary file: {diffs.size(git, before):,} → {diffs.size(git, after):,} bytes"
    elif after.exists and not after.is_submodule and not diffs.size(git, after):
        yield "Empty file"


@dataclass
class Versions:
    """Both versions of a text file, with secrets hidden, and the hunks between the real ones."""

    git: GitRepository
    file: FileDiff

    @cached_property
    def before(self) -> bytes:
        return texts.content(self.git, self.file.before)

    @cached_property
    def after(self) -> bytes:
        return texts.content(self.git, self.file.after)

    @cached_property
    def hunks(self) -> list[HunkOutline]:
        before, after = (diffs.content(self.git, e) for e in (self.file.before, self.file.after))
        return diffs.hunks(before, after, CONTEXT_LINES)

    @cached_property
    def new_lines(self) -> list[bytes]:
        return self.after.split(b"\n")

    @property
    def new_length(self) -> int:
        return len(self.new_lines) - (not self.new_lines[-1])

    def heading(self, line: int) -> str:
        """Returns the nearest line above a new line that starts a definition."""
        above = reversed(self.new_lines[max(0, line - _HEADING_LINES) : max(0, line - 1)])
        return text(next(filter(_HEADING.match, above), b"")[:80]).strip()
