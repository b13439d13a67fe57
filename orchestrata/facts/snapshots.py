"""Trunk as it is or as it would be, for predicates to be read on."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from orchestrata.analysis.secrets import masked
from orchestrata.facts import state
from orchestrata.git import diffs, trees
from orchestrata.git.repository import GitRepository
from orchestrata.models import Repository
from orchestrata.rules import documents
from orchestrata.rules.predicates import Predicate, Reading

MAX_READ_BYTES = 4 * 1024**2


@dataclass(frozen=True)
class Snapshot:
    """A tree and a key-value state, on which predicates are read.

    The state is the committed one, less the writes of the branches in `without`, plus the `pending`
    values. `files` stand in for the tree's own at those paths.
    """

    repository: Repository
    tree: str
    pending: Mapping[str, str] = field(default_factory=dict)
    without: Collection[int] = ()
    files: Mapping[str, trees.TreeEntry] = field(default_factory=dict)

    def holds(self, predicate: Predicate) -> bool:
        return predicate.holds(self.read(predicate))

    def describe(self, predicate: Predicate) -> str:
        return masked(predicate.describe(self.read(predicate)))

    def read(self, predicate: Predicate) -> Reading:
        name = predicate.subject.name
        if not predicate.subject.is_file:
            return reading_of(self.encoded(name))
        git = self.repository.git
        entry = self.files.get(name) or trees.entry(git, self.tree, name)
        try:
            return _read_file(git, entry, predicate)
        except documents.Unreadable as error:
            return Reading(problem=f"{name} {error}")

    def encoded(self, key: str) -> str:
        """Returns the key's value as JSON text, or an empty string if it has none."""
        if key in self.pending:
            return self.pending[key]
        write = state.committed(self.repository, key, self.without)
        return write.encoded if write else ""


def trunk(repository: Repository) -> Snapshot:
    return Snapshot(repository, repository.tip)


def reading_of(encoded: str) -> Reading:
    return Reading(True, json.loads(encoded)) if encoded else Reading()


def _read_file(git: GitRepository, entry: trees.TreeEntry, predicate: Predicate) -> Reading:
    if entry.is_folder:
        raise documents.Unreadable("is a folder, not a file")
    if not entry.exists or (predicate.test == "exists" and not predicate.at):
        return Reading(entry.exists)
    if entry.is_symlink or entry.is_submodule:
        raise documents.Unreadable("is a symbolic link or submodule, which is never followed")
    if diffs.size(git, entry) > MAX_READ_BYTES:
        raise documents.Unreadable(f"is over {MAX_READ_BYTES:,} bytes, the limit for reading")
    if not predicate.at:
        return Reading(True, diffs.content(git, entry).decode("utf-8-sig", errors="replace"))
    parsed = _parsed(git.path, entry, documents.format_of(predicate.subject.name))
    if isinstance(parsed, str):
        raise documents.Unreadable(parsed)
    return predicate.inside(parsed)


@lru_cache(maxsize=64)
def _parsed(repository: Path, entry: trees.TreeEntry, form: str) -> documents.Document | str:
    """Returns the document, or why it is unreadable, since an exception would not be cached."""
    content = diffs.content(GitRepository(repository), entry)
    try:
        return documents.Document(documents.parse(form, content))
    except documents.Unreadable as error:
        return str(error).replace("\0", "\\0")
