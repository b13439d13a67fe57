"""A change as unified patches, in pages that fit a model's context."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from orchestrata.git.diffs import FileDiff
from orchestrata.git.process import text
from orchestrata.git.repository import GitRepository
from orchestrata.models import Repository
from orchestrata.queries import changes
from orchestrata.queries.comparisons import View
from orchestrata.rules import paths
from orchestrata.rules.errors import Invalid

PAGE_CHARACTERS = 40_000
# A cursor is a file's index times this, plus the characters of its patch that were already sent.
_CURSORS_PER_FILE = 2**28


@dataclass(frozen=True)
class Patch:
    """A file's patch or, if that is longer than a page, one part of it."""

    file: FileDiff
    text: str
    remarks: list[str]
    is_generated: bool
    is_continued: bool


def page(
    repository: Repository, view: View, *, under: str, cursor: int, most: int
) -> tuple[list[Patch], int | None]:
    """Returns the patches from `cursor` on, and the next page's cursor or None.

    With `under`, only that file or the files in that folder are included.
    """
    git, room, found = repository.git, PAGE_CHARACTERS, list[Patch]()
    first, sent = divmod(cursor, _CURSORS_PER_FILE)
    for index, file in changes.listed(git, view.old, view.new, view.only):
        names = {*paths.lineage(file.path), *paths.lineage(file.old_path)}
        if index < first or (under and under not in names):
            continue
        start, remarks = sent if index == first else 0, list(changes.remarks(git, file))
        if (size := changes.size(git, file)) > changes.MAX_FILE_BYTES:
            remarks.append(f"Too large to show: {size:,} bytes. Fetch it with git.")
        rest = _patch(git.path, file)[start:] if size <= changes.MAX_FILE_BYTES else ""
        if found and (len(rest) > room or len(found) == most):
            return found, index * _CURSORS_PER_FILE
        part = rest if len(rest) <= room else rest[: rest.rfind("\n", 0, room) + 1 or room]
        is_generated = bool(changes.generated_kind(repository, file))
        found.append(Patch(file, part, remarks, is_generated, is_continued=bool(start)))
        if len(part) < len(rest):
            return found, index * _CURSORS_PER_FILE + start + len(part)
        room -= len(part)
    if under and not (found or cursor):
        raise Invalid(
            "path", f"No file at or under {under!r} differs. Leave it out to see which do."
        )
    return found, None


# The pages of one long file are asked for in a row, so a few patches are enough to keep.
@lru_cache(maxsize=4)
def _patch(repository: Path, file: FileDiff) -> str:
    if file.is_binary:
        return ""
    return text(b"".join(_lines(changes.Versions(GitRepository(repository), file))))


def _lines(versions: changes.Versions) -> Iterator[bytes]:
    before, after = versions.before.split(b"\n"), versions.new_lines
    for hunk in versions.hunks:
        ranges = f"-{hunk.old_start},{hunk.old_length} +{hunk.new_start},{hunk.new_length}"
        yield f"@@ {ranges} @@ {versions.heading(hunk.new_start)}".rstrip().encode() + b"\n"
        old_at, new_at = hunk.old_start, hunk.new_start
        for sign in hunk.signs:
            content, number = (before, old_at) if sign == "-" else (after, new_at)
            yield sign.encode() + content[number - 1] + b"\n"
            if number == len(content):
                yield b"\\ No newline at end of file\n"
            old_at, new_at = old_at + (sign != "+"), new_at + (sign != "-")
