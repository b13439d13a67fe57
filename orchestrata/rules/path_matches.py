"""How many of trunk's files a pattern matches, and what one that matches none may have meant."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, takewhile

from orchestrata.rules import paths
from orchestrata.rules.errors import Invalid

# Only this many of a task's paths are counted: the author chooses how many there are, and each glob
# costs a pass over trunk's files.
TASK_PATHS_COUNTED = 20
# Of trunk's folders that share a name, this many are tried as the place that a pattern meant.
FOLDERS_TRIED = 20
# A guess drops at most this many of a pattern's leading folders.
FOLDERS_DROPPED = 3


@dataclass(frozen=True)
class Match:
    pattern: str
    files: int
    suggestion: str | None = None

    @property
    def sentence(self) -> str:
        if self.suggestion:
            return f"{self.pattern} matches no file on trunk. Did you mean {self.suggestion}?"
        return f"{self.pattern} matches {self.amount}."

    @property
    def amount(self) -> str:
        return f"{self.files:,} file{'s' * (self.files != 1)}" if self.files else "no file yet"


class Questioned(Invalid):
    """Some patterns look like slips. Whoever typed them may mend them, or keep them as typed."""

    def __init__(self, doubts: Mapping[str, Sequence[Match]]) -> None:
        self.doubts = doubts
        sentences = (match.sentence for matches in doubts.values() for match in matches)
        super().__init__(next(iter(doubts)), " ".join(sentences))


class Files:
    """The files of one tree."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = sorted(map(paths.composed, names))

    def has(self, name: str) -> bool:
        """Whether a file or folder has exactly this name."""
        return bool(name := name.strip("/")) and bool(self._within(name))

    def match(self, pattern: str) -> Match:
        if count := self._count(pattern):
            return Match(pattern, count)
        return Match(pattern, 0, self._suggestion(pattern))

    def _count(self, pattern: str) -> int:
        return len(paths.matching([pattern], self._within(paths.confined_to(pattern))))

    def _within(self, name: str) -> list[str]:
        if not name:
            return self._names
        # "0" is the character after "/".
        at, start, end = (bisect_left(self._names, name + last) for last in ("", "/", "0"))
        return [name] * (self._names[at : at + 1] == [name]) + self._names[start:end]

    def _suggestion(self, pattern: str) -> str | None:
        respelt = self._respelt(pattern)
        if respelt != pattern and self._would_match(respelt):
            return respelt
        words = pattern.split()
        if len(words) > 1 and any(map(self.has, words)):
            return ", ".join(words)
        guesses = chain(
            self._variants(pattern), self._other_extensions(respelt), self._elsewhere(pattern)
        )
        if guess := next(filter(self._would_match, guesses), None):
            return guess
        # A new file in a misspelt folder matches nothing even when the folder is put right.
        return respelt if respelt != pattern and not paths.is_glob(pattern) else None

    def _would_match(self, guess: str) -> bool:
        """Whether the guess matches a file. Built from trunk's names, it may be an invalid glob."""
        try:
            return any(map(self._count, paths.clean_patterns("paths", [guess])))
        except Invalid:
            return False

    def _respelt(self, pattern: str) -> str:
        """Returns the pattern with each misspelt leading part changed to a near name on trunk."""
        parts = pattern.lstrip("/").split("/")
        for index, part in enumerate(list(takewhile(lambda p: p and not paths.is_glob(p), parts))):
            folder = "".join(f"{above}/" for above in parts[:index])
            if not self.has(folder + part):
                inside = self._within(folder.rstrip("/"))
                names = {name[len(folder) :].partition("/")[0] for name in inside}
                if not (near := _nearest(part, names)):
                    break
                parts[index] = near
        return "/" * pattern.startswith("/") + "/".join(parts)

    def _variants(self, pattern: str) -> Iterator[str]:
        stem, dot, extension = pattern.rpartition(".")
        if dot and stem.endswith("*") and (near := _nearest(extension, self._extensions)):
            yield f"{stem}.{near}"
        if "{" in pattern:
            yield pattern.replace("{", "").replace("}", "")
        if self.has(pattern.strip("[]")):
            yield pattern.strip("[]")
        if "*" in pattern:
            yield from {pattern.lower(), pattern.upper()} - {pattern}
        # In .gitignore a bare name matches at any depth, and here only at the root.
        elif pattern.strip("/") in self._places:
            yield f"**/{pattern}"

    def _other_extensions(self, pattern: str) -> Iterator[str]:
        """The files that differ only in extension, as `CHANGES.md` does from `CHANGES.rst`."""
        folder, slash, name = pattern.lstrip("/").rpartition("/")
        if not name or paths.is_glob(pattern):
            return
        start = folder + slash
        wanted = paths.folded(_stem(name))
        for other in (each[len(start) :] for each in self._within(folder)):
            if "/" not in other and other != name and paths.folded(_stem(other)) == wanted:
                yield start + other

    def _elsewhere(self, pattern: str) -> Iterator[str]:
        """Yields guesses that put the pattern in another folder.

        They add, drop or change leading folders, or add inner folders.
        """
        parts, end = pattern.strip("/").split("/"), "/" * pattern.endswith("/")
        if len(parts) == 1:
            return
        if not self.has(parts[0]):
            # One name alone says too little: any new folder may have its own README.md.
            for first in range(min(len(parts) - 1, FOLDERS_DROPPED + 1)):
                yield from self._ending_in("/".join(parts[first:]) + end)
        # A name that trunk has in several folders, such as `__init__.py`, is probably a new file.
        places = self._places.get(parts[-1], [])
        if len(places) == 1 and _has_in_order(places[0].split("/")[:-1], parts[:-1]):
            yield places[0] + end

    def _ending_in(self, tail: str) -> Iterator[str]:
        """Patterns that put `tail` below each folder of trunk that has its first part."""
        first, _, rest = tail.partition("/")
        name = first if first in self._places else _nearest(first, self._folder_names) or first
        placed = [f"{place}/{rest}" for place in islice(self._places.get(name, []), FOLDERS_TRIED)]
        if len(exact := list(filter(self._would_match, placed))) > 1:
            yield f"**/{name}/{rest}"
        yield from exact
        for respelt in map(self._respelt, placed):
            yield respelt
            yield from self._other_extensions(respelt)

    @cached_property
    def _places(self) -> dict[str, list[str]]:
        """The full path of every file and folder, by its last part."""
        found, seen = defaultdict(list), set()
        for path in self._names:
            while path and path not in seen:
                seen.add(path)
                folder, _, name = path.rpartition("/")
                found[name].append(path)
                path = folder
        return dict(found)

    @cached_property
    def _folder_names(self) -> set[str]:
        folders = {name.rpartition("/")[0] for name in self._names}
        return {part for folder in folders for part in folder.split("/") if part}

    @cached_property
    def _extensions(self) -> set[str]:
        return {part.rpartition(".")[2] for part in self._places if "." in part}


def require_plausible(added: Mapping[str, Iterable[str]], files: Files) -> None:
    """Raises `Questioned` if an added pattern matches no file but narrowly misses one.

    A pattern that resembles nothing on trunk is taken to be for new files, and passes.
    """
    doubts = {
        field: doubted
        for field, patterns in added.items()
        if (doubted := [match for match in map(files.match, patterns) if match.suggestion])
    }
    if doubts:
        raise Questioned(doubts)


def _stem(name: str) -> str:
    """A file's name less its last extension. A leading dot starts no extension."""
    return name.rpartition(".")[0] or name


def _has_in_order(whole: Sequence[str], some: Sequence[str]) -> bool:
    remaining = iter(whole)
    return all(part in remaining for part in some)


def _nearest(typed: str, names: Iterable[str]) -> str | None:
    wanted = paths.folded(typed)
    others = sorted((paths.folded(name), name) for name in names if name != typed)
    same = (name for folded, name in others if folded == wanted)
    slips = (name for folded, name in others if _is_one_slip(wanted, folded))
    return next(same, None) or next(slips, None)


def _is_one_slip(one: str, other: str) -> bool:
    """Whether the names differ by one typo: two characters swapped, or one added, lost or changed.

    A difference in digits does not count, because numbered names differ by design.
    """
    if abs(len(one) - len(other)) > 1:
        return False
    stem = max(len(name.lstrip(".").partition(".")[0]) for name in (one, other))
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    while one and other and one[-1] == other[-1]:
        one, other = one[:-1], other[:-1]
    if any(map(str.isdigit, one + other)):
        return False
    swapped = len(one) == 2 and one == other[::-1]
    # Short names that differ by one character are mostly different words, as `api` and `app` are.
    return swapped or (max(len(one), len(other)) == 1 and stem >= (5 if one and other else 4))
