"""The source files of one tree, and where an import leads in it."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path, PurePosixPath

from orchestrata.analysis import javascript, languages, python
from orchestrata.analysis.outline import Outline
from orchestrata.git import diffs, process, trees
from orchestrata.git.repository import GitRepository
from orchestrata.git.trees import TreeEntry

MAX_MENTIONS = 200


class Outside:
    """Marks an import of something outside the repository, such as a standard module."""


class Sources:
    """Cached access to the files of one tree and their outlines.

    `overlay` maps paths to versions that take the place of the tree's own.
    """

    def __init__(
        self, git: GitRepository, tree: str, overlay: Mapping[str, TreeEntry] | None = None
    ) -> None:
        self.git, self.tree, self._overlay = git, git.tree_of(tree), overlay or {}
        self._entries = dict(self._overlay)
        self._outlines: dict[str, Outline | None] = {}
        self._contents: dict[str, bytes] = {}
        self._packages: dict[str, list[str]] = {}

    def entry(self, path: str) -> TreeEntry:
        if path not in self._entries:
            self._entries[path] = trees.entry(self.git, self.tree, path)
        return self._entries[path]

    def has_file(self, path: str) -> bool:
        return self.entry(path).exists and not self.entry(path).is_folder

    def outline(self, path: str) -> Outline | None:
        if path not in self._outlines:
            found = languages.outline(self.git, path, self.entry(path))
            self._outlines[path] = found if isinstance(found, Outline) else None
        return self._outlines[path]

    def content(self, path: str) -> bytes:
        if path not in self._contents:
            self._contents[path] = diffs.content(self.git, self.entry(path))
        return self._contents[path]

    def package(self, folder: str) -> list[str]:
        """Returns the Go files in a folder. They form one package, and so share their names."""
        if folder not in self._packages:
            laid = (path for path in self._overlay if str(PurePosixPath(path).parent) == folder)
            paths = sorted({*trees.listing(self.git, self.tree, folder), *laid})
            self._packages[folder] = [p for p in paths if p.endswith(".go") and self.has_file(p)]
        return self._packages[folder]

    def mentioning(self, word: str, family: str) -> list[str] | None:
        """Returns the family's files that may have the word, or None if over `MAX_MENTIONS` do.

        The overlay's files are included without being searched.
        """
        found = _grep(self.git.path, self.tree, word, family)
        laid = [p for p in self._overlay if languages.family_of(p) == family and self.has_file(p)]
        return None if len(found) > MAX_MENTIONS else sorted({*found, *laid})

    def module(self, importer: str, spec: str) -> str | type[Outside] | None:
        """Returns the file that an import leads to, or the folder with a slash after it.

        The result is `Outside` if the import cannot be from this repository, and None if it could
        be but the tree lacks it.
        """
        family = languages.family_of(importer)
        if family == "go":
            return self._go_package(importer, spec)
        stems = list((python if family == "python" else javascript).modules(importer, spec))
        found = (self.module_at(stem, family) for stem in stems)
        by_precedence = sorted(filter(None, found), key=lambda each: each.endswith("/"))
        return by_precedence[0] if by_precedence else None if stems else Outside

    def module_at(self, stem: str, family: str) -> str | None:
        is_python = family == "python"
        index, suffixes = (
            ("__init__", (".py", ".pyi")) if is_python else ("index", ("", *javascript.SUFFIXES))
        )
        stems = [str(PurePosixPath(stem, index)), stem][:: 1 if is_python else -1]
        for path in (each + suffix for each in stems for suffix in suffixes):
            if self.has_file(path):
                return path
        laid = any(path.startswith(f"{stem}/") and self.has_file(path) for path in self._overlay)
        return f"{stem}/" if is_python and (laid or self.entry(stem).is_folder) else None

    def _go_package(self, importer: str, spec: str) -> str | type[Outside] | None:
        folders = list(self._go_folders(importer, spec))
        files = (path for folder in folders for path in self.package(folder))
        return next(files, None if folders else Outside)

    def _go_folders(self, importer: str, spec: str) -> Iterator[str]:
        for root in PurePosixPath(importer).parents:
            if self.has_file(manifest := str(root / "go.mod")):
                declared = re.search(
                    rb"^module\s+\"?([^\s\"]+)", self.content(manifest), re.MULTILINE
                )
                name = process.text(declared[1]) if declared else ""
                if f"{spec}/".startswith(f"{name}/"):
                    yield str(root / spec.removeprefix(name).lstrip("/"))
                return
        parts = spec.split("/")
        yield from ("/".join(parts[start:]) for start in range(1, len(parts)))


@lru_cache(maxsize=1024)
def _grep(repository: Path, tree: str, word: str, family: str) -> list[str]:
    kinds = (f"*{suffix}" for suffix in languages.suffixes(family))
    found = process.run(repository, "grep", "-lzwF", "-e", word, tree, "--", *kinds, ok=(0, 1))
    return [process.text(path).partition(":")[2] for path in found.stdout.split(b"\0") if path]
