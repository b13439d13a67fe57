"""Finding the submodules and LFS pointers that a change leaves leading nowhere."""

from collections.abc import Iterator
from functools import partial

from orchestrata.analysis import blobs
from orchestrata.git import diffs, trees
from orchestrata.git.repository import GitRepository
from orchestrata.git.trees import TreeChange, TreeEntry
from orchestrata.rules import pointers
from orchestrata.rules.concern_lists import Finding, whole_file
from orchestrata.rules.concerns import ConcernKind, Place

_memory = blobs.Memory(16_384)


def broken(git: GitRepository, old: str, new: str, changes: list[TreeChange]) -> list[Finding]:
    return [*_submodules(git, old, new, changes), *_lfs(git, old, new, changes)]


def _submodules(
    git: GitRepository, old: str, new: str, changes: list[TreeChange]
) -> Iterator[Finding]:
    links = {change.path: change.after for change in changes if change.after.is_submodule}
    if not links and all(change.path != ".gitmodules" for change in changes):
        return
    was, now = (pointers.submodule_urls(_file(git, tree, ".gitmodules")) for tree in (old, new))
    for path in sorted({*links, *(path for path in was | now if was.get(path) != now.get(path))}):
        link = links.get(path) or _entry(git, new, path)
        fault = pointers.submodule_fault(now.get(path))
        if fault and link.is_submodule:
            identity = f"{link.id} {now.get(path)}"
            if path in links:
                yield _finding(Place(path), f"The submodule {{path}} {fault}", identity)
            else:
                place = whole_file(".gitmodules", exists=_entry(git, new, ".gitmodules").exists)
                yield _finding(place, f"A submodule {fault}", f"{path} {identity}", path)


def _lfs(git: GitRepository, old: str, new: str, changes: list[TreeChange]) -> Iterator[Finding]:
    known = {change.before.id for change in changes}
    for change in changes:
        if change.path == ".lfsconfig" and _has_server(git, old) and not _has_server(git, new):
            place = whole_file(change.path, exists=change.after.exists)
            yield _finding(place, "{path} no longer names an LFS server", change.after.id)
        if change.after.id in known:
            continue
        if pointer := _memory.recall(change.after, partial(_pointer, git, change.after)):
            place = Place(change.path, 1)
            if not pointers.is_well_formed(pointer):
                yield _finding(place, "The LFS pointer {path} is malformed", change.after.id)
            elif not _has_server(git, new):
                phrase = "The LFS pointer {path} has no server: .lfsconfig names none"
                yield _finding(Place(change.path), phrase, change.after.id)


def _pointer(git: GitRepository, entry: TreeEntry) -> str:
    is_small = diffs.size(git, entry) <= pointers.LFS_POINTER_BYTES
    return text if is_small and pointers.is_lfs_pointer(text := blobs.text(git, entry)) else ""


def _has_server(git: GitRepository, tree: str) -> bool:
    return pointers.names_lfs_server(_file(git, tree, ".lfsconfig"))


def _entry(git: GitRepository, tree: str, path: str) -> TreeEntry:
    """Looks up a path that an author typed, and that may not be a valid one."""
    try:
        return trees.entry(git, tree, path)
    except ValueError:
        return TreeEntry()


def _file(git: GitRepository, tree: str, path: str) -> str:
    entry = trees.entry(git, tree, path)
    return "" if entry.is_folder else blobs.text(git, entry)


def _finding(place: Place, phrase: str, identity: str, name: str = "") -> Finding:
    return Finding(ConcernKind.BROKEN_POINTER, place, phrase, name=name, identity=identity)
