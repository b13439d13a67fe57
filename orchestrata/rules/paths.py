"""Path patterns: files, folders and gitignore-style globs, from the repository's root."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from pathspec import GitIgnoreSpec

from orchestrata.rules import typed_paths
from orchestrata.rules.errors import Invalid

MAX_PATTERNS = 5000
MAX_LENGTH = 4096
# Matching backtracks, so each further star multiplies the worst case.
MAX_STARS = 6
# More than the longest list, which would otherwise push itself out of the caches on every use.
_CACHED_PATTERNS = 2 * MAX_PATTERNS

_WILDCARD = re.compile(r"[*?\[]")
_WINDOWS_SEPARATOR = re.compile(r"\\(?![?\[\]])")


def clean_patterns(
    field: str, lines: Iterable[str], exists: Callable[[str], bool] = lambda _name: False
) -> list[str]:
    """Splits typed lines into validated, normalised patterns, without repeats.

    A line for which `exists` is true is the name of a real file or folder, and is not split.
    """
    cleaned: dict[str, None] = {}
    for line in dict.fromkeys(lines):
        if exists(composed(line).strip()):
            cleaned[_clean(field, line)] = None
        else:
            cleaned |= {typed_paths.quoted(field, each): None for each in _read(field, line)}
        if len(cleaned) > MAX_PATTERNS:
            raise Invalid(field, f"Name at most {MAX_PATTERNS:,} paths. Use folders or globs.")
    return list(cleaned)


def as_saved_today(stored: str, exists: Callable[[str], bool]) -> list[str]:
    """Returns the patterns that a stored line would become if it were saved now.

    A stored line may hold several patterns, unsplit. A line that is not valid is returned whole.
    """
    try:
        return clean_patterns("paths", [stored], exists)
    except Invalid:
        return [stored]


def _read(field: str, line: str) -> list[str]:
    _require_one_line(field, line.strip())
    return [_clean(field, each) for each in typed_paths.split(field, line)]


@lru_cache(maxsize=_CACHED_PATTERNS)
def _meanings(stored: str) -> tuple[str, ...]:
    """Returns the patterns that a stored line covers: the line itself, and those it splits into.

    The two differ for a name with a comma, and for several patterns that were stored as one line.
    """
    try:
        return tuple(dict.fromkeys([stored, *_read("paths", stored)]))
    except Invalid:
        return (stored,)


def clean_file(field: str, typed: str) -> str:
    """Validates and normalises the path of one file. No character in it is a wildcard."""
    path = typed.strip().replace("\\", "/")
    if path.endswith("/") or not (parts := _parts(field, typed, path)):
        raise Invalid(field, f"{typed!r} is a folder. Name a file in it.")
    return "/".join(parts)


def _require_one_line(field: str, path: str) -> None:
    if not path or len(path) > MAX_LENGTH or "\0" in path or "\n" in path:
        raise Invalid(field, f"Each path must be one line of 1 to {MAX_LENGTH:,} characters.")


def _parts(field: str, typed: str, path: str) -> list[str]:
    _require_one_line(field, path)
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if ".." in parts:
        raise Invalid(field, f"{typed!r} has '..' in it. Start from the repository's root.")
    return parts


def _clean(field: str, typed: str) -> str:
    pattern = _WINDOWS_SEPARATOR.sub("/", composed(typed).strip())
    parts = _parts(field, typed, pattern)
    if pattern.startswith("!"):
        raise Invalid(field, f"{typed!r} is a negation. List what to include.")
    if len(re.findall(r"\*+", pattern)) > MAX_STARS:
        raise Invalid(field, f"{typed!r} has more than {MAX_STARS} stars. Simplify it.")
    if not parts:
        return "**"
    # Without a leading slash, a glob of one part matches at every depth.
    anchored = len(parts) == 1 and is_glob(pattern) and pattern.startswith(("/", "./"))
    cleaned = "/" * anchored + "/".join(parts) + "/" * pattern.endswith("/")
    try:
        _glob(cleaned)
    except (ValueError, re.error) as error:
        raise Invalid(field, f"{typed!r} is not a valid glob.") from error
    return cleaned


def matching(patterns: Iterable[str], paths: Iterable[str]) -> list[str]:
    """Returns the paths that any pattern covers. A glob also covers a file of that very name."""
    patterns = [each for pattern in patterns for each in _meanings(pattern)]
    names = {pattern.strip("/") for pattern in patterns}
    globs = [_glob(pattern) for pattern in patterns if is_glob(pattern)]

    def covered(path: str) -> bool:
        # A glob's regular expression stops at a line break, which would let a path slip by.
        one_line = path.replace("\n", " ")
        return not names.isdisjoint(lineage(path)) or any(g.match_file(one_line) for g in globs)

    return [path for path in paths if covered(composed(path))] if patterns else []


def overlapping(ours: Iterable[str], theirs: Iterable[str]) -> list[str]:
    """Returns the patterns in `ours` that could cover a file that a pattern in `theirs` covers."""
    theirs = [each for pattern in theirs for each in _meanings(pattern)]
    names = {pattern.strip("/") for pattern in theirs}
    folders = {folder for name in names for folder in lineage(name)}
    globs = [pattern for pattern in theirs if is_glob(pattern)]

    def overlaps(pattern: str) -> bool:
        name = pattern.strip("/")
        if name in folders or not names.isdisjoint(lineage(name)):
            return True
        if is_glob(pattern):
            return any(_glob_overlaps(pattern, other) for other in theirs)
        return any(_glob_overlaps(glob, pattern) for glob in globs)

    return [pattern for pattern in ours if any(map(overlaps, _meanings(pattern)))]


def confined_to(pattern: str) -> str:
    """Returns the file or folder outside which the pattern matches nothing. "" is the root."""
    first, *others = (_confined_to(each) for each in _meanings(pattern))
    return next((name for name in lineage(first) if all(name in lineage(o) for o in others)), "")


def _confined_to(pattern: str) -> str:
    if not is_glob(pattern):
        return pattern.strip("/")
    return _fixed_prefix(pattern).partition("\\")[0].rpartition("/")[0]


def lineage(path: str) -> Iterator[str]:
    """Yields the path, and then each folder above it."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def folded(name: str) -> str:
    """Folds case and Unicode form, so that names which a file system may treat as one are equal."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


class Spellings:
    """A set of paths and their folders, for finding clashes of letter case or Unicode form."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._exact = {name for path in paths for name in lineage(path)}
        self._folded = {folded(name) for name in self._exact}

    def clash_with(self, path: str) -> bool:
        """Whether the path, or a folder above it, is another spelling of a name in the set."""
        return any(n not in self._exact and folded(n) in self._folded for n in lineage(path))


def _glob_overlaps(glob: str, other: str) -> bool:
    prefix = _fixed_prefix(glob)
    if is_glob(other):
        return prefix.startswith(_fixed_prefix(other)) or _fixed_prefix(other).startswith(prefix)
    may_be_folder = "." not in other.rpartition("/")[2][1:]
    return _glob(glob).match_file(other) or (may_be_folder and other.startswith(prefix))


def _fixed_prefix(glob: str) -> str:
    if "/" not in glob.rstrip("/"):
        return ""
    return _WILDCARD.split(glob, maxsplit=1)[0].lstrip("/")


def is_glob(pattern: str) -> bool:
    return bool(_WILDCARD.search(pattern))


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


@lru_cache(maxsize=_CACHED_PATTERNS)
def _glob(pattern: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines([f"\\{pattern}" if pattern.startswith("#") else pattern])
