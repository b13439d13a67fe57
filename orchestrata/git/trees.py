"""What differs between two trees, read raw so that no name or setting can hide a change."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import pygit2
from pygit2.enums import AttrCheck, FileMode, ObjectType

from orchestrata.git import process
from orchestrata.git.process import text
from orchestrata.git.repository import EMPTY_TREE, NO_OBJECT, GitRepository
from orchestrata.rules.paths import folded

DIFF_TREE = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none")
_FROM_COMMIT = AttrCheck.INDEX_ONLY | AttrCheck.NO_SYSTEM | AttrCheck.INCLUDE_COMMIT


@dataclass(frozen=True)
class TreeEntry:
    mode: str = "000000"
    id: str = NO_OBJECT

    @property
    def exists(self) -> bool:
        return self.id != NO_OBJECT

    @property
    def is_symlink(self) -> bool:
        return self.mode == "120000"

    @property
    def is_folder(self) -> bool:
        return self.mode == "040000"

    @property
    def is_submodule(self) -> bool:
        return self.mode == "160000"


@dataclass(frozen=True)
class TreeChange:
    path: str
    before: TreeEntry
    after: TreeEntry


def changes(git: GitRepository, old: str, new: str) -> list[TreeChange]:
    """Returns every changed file, mode and submodule pointer. A rename shows as both its names."""
    found: list[TreeChange] = []
    folders: list[tuple[str, Any, Any]] = [
        ("", git.objects[git.tree_of(old)], git.objects[git.tree_of(new)])
    ]
    while folders:
        folder, before, after = folders.pop()
        ours, theirs = _raw_listing(before), _raw_listing(after)
        for name in ours.keys() | theirs.keys():
            was, now = ours.get(name), theirs.get(name)
            if (
                was is not None
                and now is not None
                and (was.id, was.filemode) == (now.id, now.filemode)
            ):
                continue
            if isinstance(was, pygit2.Tree) or isinstance(now, pygit2.Tree):
                folders.append((f"{folder}{text(name)}/", was, now))
            if (files := (_file(was), _file(now))) != (TreeEntry(), TreeEntry()):
                found.append(TreeChange(folder + text(name), *files))
    return sorted(found, key=attrgetter("path"))


def changed_paths(git: GitRepository, old: str, new: str) -> set[str]:
    return {change.path for change in changes(git, old, new)}


def _file(found: pygit2.Object | None) -> TreeEntry:
    is_file = found is not None and not isinstance(found, pygit2.Tree)
    return (
        TreeEntry(f"{found.filemode:06o}", str(found.id))
        if found is not None and is_file
        else TreeEntry()
    )


def entry(git: GitRepository, commit_or_tree: str, path: str) -> TreeEntry:
    tree = git.objects[commit_or_tree].peel(pygit2.Tree)
    try:
        found = tree[_spelled_in(tree, path)]
    except KeyError:
        return TreeEntry()
    return TreeEntry(f"{found.filemode:06o}", str(found.id))


def attribute(git: GitRepository, commit: str, path: str, name: str) -> bool | str | None:
    """Returns what the commit's own `.gitattributes` files say of a path."""
    return git.objects.get_attr(process.raw_name(path), name, _FROM_COMMIT, commit)


def with_entry(git: GitRepository, tree: str, path: str, file: TreeEntry) -> str:
    """Returns a copy of the tree with `path` set to `file`, or removed if `file` does not exist."""
    name, _, rest = path.partition("/")
    old, new = entry(git, tree, name), file
    if rest:
        folder = with_entry(git, old.id if old.is_folder else EMPTY_TREE, rest, file)
        new = TreeEntry() if folder == EMPTY_TREE else TreeEntry("040000", folder)
    parent = git.objects[tree].peel(pygit2.Tree)
    listed = {raw: (int(each.filemode), each.id.raw) for raw, each in _raw_listing(parent).items()}
    raw_name = os.fsencode(_spelled_in(parent, name))
    if new.exists:
        listed[raw_name] = int(new.mode, 8), bytes.fromhex(new.id)
    elif old.exists and (old.is_folder or not rest):
        del listed[raw_name]
    return _write_tree(git, listed)


def _write_tree(git: GitRepository, entries: dict[bytes, tuple[int, bytes]]) -> str:
    """Writes a tree object in git's raw format, as pygit2's TreeBuilder takes only UTF-8 names."""
    order = sorted(entries, key=lambda name: name + b"/" * (entries[name][0] == FileMode.TREE))
    raw = b"".join(b"%o %b\0%b" % (entries[name][0], name, entries[name][1]) for name in order)
    return str(git.objects.write(ObjectType.TREE, raw))


def _spelled_in(tree: pygit2.Tree, path: str) -> str:
    """Returns the path as pygit2 must look it up, with the escapes of `process.text` undone.

    A path that the tree has as written only looks escaped, and is returned unchanged.
    """
    return path if "\\x" not in path or path in tree else os.fsdecode(process.raw_name(path))


def listing(git: GitRepository, tree: str, folder: str) -> list[str]:
    """Returns the paths directly inside a folder. The root is "."."""
    if folder == ".":
        return list(_listing(git.objects[tree]))
    found = entry(git, tree, folder)
    return (
        [f"{folder}/{name}" for name in _listing(git.objects[found.id])] if found.is_folder else []
    )


def parse_raw_header(raw_header: bytes) -> tuple[TreeEntry, TreeEntry]:
    """Parses the header of a `git diff-tree --raw` record into the old and the new entry."""
    old_mode, new_mode, old_id, new_id, _status = raw_header.decode().lstrip(":").split()
    return TreeEntry(old_mode, old_id), TreeEntry(new_mode, new_id)


def collisions(git: GitRepository, old: str, new: str) -> Iterator[tuple[str, str]]:
    """Yields each path that `new` adds, with a sibling differing only by case or Unicode form."""
    roots = [_listing(git.objects[tree].peel(pygit2.Tree)) for tree in (old, new)]
    folders = [("", roots[0], roots[1])]
    while folders:
        folder, before, after = folders.pop()
        yield from _colliding(folder, after.keys() - before.keys(), list(after))
        for name, entry in after.items():
            was = before.get(name)
            if isinstance(entry, pygit2.Tree) and (was is None or was.id != entry.id):
                folders.append((f"{folder}{name}/", _listing(was), _listing(entry)))


def _colliding(folder: str, added: set[str], names: list[str]) -> Iterator[tuple[str, str]]:
    alike = defaultdict(list)
    for name in sorted(names, key=added.__contains__) if added else ():
        alike[folded(name)].append(name)
    for first, *others in alike.values():
        yield from ((folder + name, folder + first) for name in others if name in added)


def _listing(tree: pygit2.Object | None) -> dict[str, pygit2.Object]:
    return {text(name): entry for name, entry in _raw_listing(tree).items()}


def _raw_listing(tree: pygit2.Object | None) -> dict[bytes, pygit2.Object]:
    return {each.raw_name or b"": each for each in tree} if isinstance(tree, pygit2.Tree) else {}
