"""The packages, modules and source roots that a tree's own manifests declare."""

import configparser
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

import pygit2

from orchestrata.analysis import blobs
from orchestrata.analysis.languages import MAX_BYTES
from orchestrata.git import diffs, process
from orchestrata.git.repository import GitRepository
from orchestrata.git.trees import TreeEntry
from orchestrata.rules import documents

MAX_MANIFESTS, MAX_DEPTH, MAX_ROOTS, MAX_STRINGS = 2000, 8, 500, 50

_PYTHON = ("pyproject.toml", "setup.cfg", "setup.py", "pytest.ini", "tox.ini")
_NAMES = {"package.json", "go.mod", *_PYTHON}
_NOT_THE_PROJECTS = {"node_modules", "vendor", "testdata", "fixtures", "__fixtures__"}
# The settings in pyproject.toml that name folders from which modules are imported.
_ROOT_SETTINGS = (
    "tool.setuptools.packages.find.where",
    "tool.setuptools.package-dir",
    "tool.pytest.ini_options.pythonpath",
    "tool.pytest.pythonpath",
    "tool.hatch.build.sources",
    "tool.hatch.build.targets.wheel.sources",
    "tool.pdm.build.package-dir",
    "tool.maturin.python-source",
    "tool.uv.build-backend.module-root",
    "tool.mypy.mypy_path",
    "tool.pyright.extraPaths",
)
_ROOT_OPTIONS = (
    ("options", "package_dir"),
    ("options.packages.find", "where"),
    ("pytest", "pythonpath"),
    ("tool:pytest", "pythonpath"),
)
# The folder that setup.py gives to `find_packages`, or as the `package_dir` of "".
_ROOT_IN_SETUP = re.compile(
    r"""(?:\bfind_\w{0,20}packages\(\s*+(?:where\s*=\s*)?|{\s*+(?:''|"")\s*:\s*)['"]([^'"]+)"""
)

Manifest = tuple[str, TreeEntry]
_documents, _folders, _declared = blobs.Memory(256), blobs.Memory(8192), blobs.Memory(32)


@dataclass
class Projects:
    """What is declared, each with the folder that it is in. The tree's root is "."."""

    go_modules: dict[str, str] = field(default_factory=dict)
    # Each package's folder and its package.json.
    npm_packages: dict[str, tuple[str, dict[str, Any]]] = field(default_factory=dict)
    python_roots: list[str] = field(default_factory=list)


def projects(git: GitRepository, tree: str) -> Projects:
    found = _manifests(git, tree, MAX_DEPTH)
    return _declared.recall(found, partial(_projects, git, found))


def document(git: GitRepository, path: str, entry: TreeEntry) -> Any:
    """Returns a parsed JSON, TOML or YAML file, or None if it is missing or cannot be read."""

    def parse() -> Any:
        form = documents.format_of(path)
        if not (form and entry.mode.startswith("100")) or diffs.size(git, entry) > MAX_BYTES:
            return None
        try:
            return documents.parse(form, diffs.content(git, entry))
        except documents.Unreadable:
            return None

    return _documents.recall((documents.format_of(path), entry), parse)


def mapping(value: Any, *keys: str) -> dict[str, Any]:
    """Returns the mapping at these keys, or an empty one if a manifest has anything else there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: Any) -> Iterator[str]:
    """Yields the strings in a value, outermost first."""
    pending = [value]
    for each in pending:
        if isinstance(each, str):
            yield each
        pending += islice((item for _, item in documents.members(each)), MAX_STRINGS - len(pending))


def joined(folder: str, *paths: str) -> str:
    return posixpath.normpath(posixpath.join(folder, *paths))


def go_module(content: str) -> str:
    declared = re.search(r'^module\s+"?([^\s"]+)', content, re.MULTILINE)
    return declared[1] if declared else ""


def _manifests(git: GitRepository, tree: str, depth: int) -> tuple[Manifest, ...]:
    """Lists a folder's manifests, outermost first. A folder that has not changed is not read."""
    return _folders.recall((tree, depth), partial(_read_folder, git, tree, depth))


def _read_folder(git: GitRepository, tree: str, depth: int) -> tuple[Manifest, ...]:
    own: list[Manifest] = []
    deeper: list[Manifest] = []
    for each in git.objects[tree].peel(pygit2.Tree):
        name = process.text(each.raw_name or b"")
        if not isinstance(each, pygit2.Tree):
            own += [(name, TreeEntry(f"{each.filemode:06o}", str(each.id)))] * (name in _NAMES)
        elif (
            depth
            and len(deeper) < MAX_MANIFESTS
            and name not in _NOT_THE_PROJECTS
            and not name.startswith(".")
        ):
            inside = _manifests(git, str(each.id), depth - 1)
            deeper += ((f"{name}/{path}", entry) for path, entry in inside)
    return (*own, *deeper)[:MAX_MANIFESTS]


def _projects(git: GitRepository, manifests: tuple[Manifest, ...]) -> Projects:
    found = Projects()
    for path, entry in manifests:
        folder, name = posixpath.dirname(path) or ".", posixpath.basename(path)
        if diffs.size(git, entry) > MAX_BYTES:
            continue
        if name == "go.mod":
            found.go_modules.setdefault(go_module(blobs.text(git, entry)), folder)
        elif name == "package.json":
            declared = mapping(document(git, path, entry))
            found.npm_packages.setdefault(str(declared.get("name")), (folder, declared))
        else:
            roots = (*_python_roots(git, path, entry), "src", ".")
            found.python_roots += (joined(folder, root) for root in roots)
    found.python_roots = list(dict.fromkeys(found.python_roots))[:MAX_ROOTS]
    return found


def _python_roots(git: GitRepository, path: str, entry: TreeEntry) -> Iterator[str]:
    if path.endswith(".toml"):
        declared = document(git, path, entry)
        find = partial(documents.Document(declared).find, exact=True)
        for setting in _ROOT_SETTINGS:
            yield from strings(find(setting.split(".")))
        for package in find(["tool", "poetry", "packages"]):
            yield from (
                str(mapping(each).get("from", ".")) for _, each in documents.members(package)
            )
        wheel = mapping(declared, "tool", "hatch", "build", "targets", "wheel")
        yield from map(posixpath.dirname, strings(wheel.get("packages")))
    elif path.endswith(".py"):
        yield from _ROOT_IN_SETUP.findall(blobs.text(git, entry))
    else:
        options = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            options.read_string(blobs.text(git, entry))
        except configparser.Error:
            return
        for section, option in _ROOT_OPTIONS:
            yield from options.get(section, option, fallback="").replace("=", " ").split()
