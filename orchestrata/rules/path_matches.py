"""How many of trunk's files a pattern matches, and what one that matches none may have meant."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from orchestrata.rules import paths
from orchestrata.rules.errors import Invalid

# A task's author chooses its paths, and each glob costs a pass over trunk's files.
TASK_PATHS_COUNTED = 20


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
        # A new file in a misspelt folder matches nothing even when the folder is put right.
        if respelt != pattern and (not paths.is_glob(pattern) or self._would_match(respelt)):
            return respelt
        words = pattern.split()
        if len(words) > 1 and any(map(self.has, words)):
            return ", ".join(words)
        return next(filter(self._would_match, self._variants(pattern)), None)

    def _would_match(self, guess: str) -> bool:
        """A guess borrows from trunk's names, so it may be no valid glob."""
        try:
            return any(map(self._count, paths.clean_patterns("paths", [guess])))
        except Invalid:
            return False

    def _respelt(self, pattern: str) -> str:
        """With each leading part changed to the name on trunk that it nearly is."""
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
        elif pattern.strip("/") in self._parts:
            yield f"**/{pattern}"

    @cached_property
    def _parts(self) -> set[str]:
        return {part for name in self._names for part in name.split("/")}

    @cached_property
    def _extensions(self) -> set[str]:
        return {part.rpartition(".")[2] for part in self._parts if "." in part}


def require_plausible(added: Mapping[str, Iterable[str]], files: Files) -> None:
    """Question a pattern that narrowly misses. One that resembles nothing is for new files."""
    doubts = {
        field: doubted
        for field, patterns in added.items()
        if (doubted := [match for match in map(files.match, patterns) if match.suggestion])
    }
    if doubts:
        raise Questioned(doubts)


def _nearest(typed: str, names: Iterable[str]) -> str | None:
    wanted = paths.folded(typed)
    others = sorted((paths.folded(name), name) for name in names if name != typed)
    same = (name for folded, name in others if folded == wanted)
    slips = (name for folded, name in others if _is_one_slip(wanted, folded))
    return next(same, None) or next(slips, None)


def _is_one_slip(one: str, other: str) -> bool:
    """Two characters swapped, or one added, dropped or changed. Numbered names differ by design."""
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
