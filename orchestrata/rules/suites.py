"""The tests in a file as plain values, and which test of a change became which."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

# How much of a test's vocabulary must turn up in another for that to be its successor.
_ALIKE = 0.7
_ALIKE_WITH_A_LIKE_NAME = 0.4
# Pairs of tests that one change may compare. The tests that are left over count as removed.
_MAX_COMPARISONS = 50_000
_WORD = re.compile(r"\w+")
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


@dataclass(frozen=True, slots=True)
class Mark:
    """An assertion, a table's row or a skip. `text` ignores layout, and tells it from others."""

    line: int
    text: str
    # For an assertion that only says that a call did not fail, the name of what was called.
    guards: str = ""


@dataclass(eq=False, slots=True)
class Case:
    """A test, or a helper or group beside tests. Its marks and words leave out its subtests'."""

    path: str
    title: str
    line: int
    is_test: bool
    parent: "Case | None" = None
    assertions: list[Mark] = field(default_factory=list)
    rows: list[Mark] = field(default_factory=list)
    # Includes what its groups, its file and the helpers that it calls skip. A text of "" is always.
    skips: list[Mark] = field(default_factory=list)
    calls: Counter[str] = field(default_factory=Counter)
    words: frozenset[str] = frozenset()
    has_subtests: bool = False
    # Whether it asks the runner to pass over all other tests.
    is_only: bool = False

    @property
    def titles(self) -> tuple[str, ...]:
        return (*self.parent.titles, self.title) if self.parent else ()


def words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text))


def successors(before: Sequence[Case], after: Sequence[Case]) -> dict[Case, Case]:
    """Maps each case to the one that it became. Several may have become one."""
    found: dict[Case, Case] = {}
    keys: list[Callable[[Case], Hashable]] = [
        lambda case: (case.path, case.titles, case.words),
        lambda case: (case.titles, case.words),
        lambda case: (case.title, case.words),
        lambda case: (case.path, case.titles),
        lambda case: (case.words, len(case.assertions)) if case.assertions else case,
        lambda case: case.titles or case,
    ]
    for key in keys:
        taken = set(found.values())
        free = defaultdict(list)
        for case in reversed(after):
            if case not in taken:
                free[case.is_test, key(case)].append(case)
        for case in before:
            if case not in found and (alike := free.get((case.is_test, key(case)))):
                found[case] = alike.pop()
    return found | _rewritten(before, after, found)


def _rewritten(
    before: Sequence[Case], after: Sequence[Case], found: dict[Case, Case]
) -> dict[Case, Case]:
    """Finds the successors of tests that were edited as well as renamed, split or merged."""
    lost = [case for case in before if case.is_test and case not in found]
    if not lost:
        return {}
    was = {new: old.words for old, new in found.items()}
    called = {name for case in after for name in case.calls}
    running = [c for c in after if c.is_test or c.has_subtests or c.title in called]
    grown = [case for case in running if case.words - was.get(case, frozenset())]
    # A word that many of a file's tests use says little about any one of them.
    uses = Counter((case.path, word) for case in before for word in case.words)
    rewritten = {}
    for old in lost[: _MAX_COMPARISONS // (len(grown) + 1)]:
        weights = {word: uses[old.path, word] ** -0.5 for word in old.words}
        scores = [(_likeness(old, new, was.get(new), weights), new) for new in grown]
        score, best = max(scores, key=lambda pair: pair[0], default=(0, old))
        parts = [new for _, new in scores if new.is_test and new not in was and _is_part(new, old)]
        together = frozenset[str]().union(*(part.words for part in parts))
        if score >= _ALIKE:
            rewritten[old] = best
        elif _share(weights, together) >= _ALIKE:
            rewritten[old] = parts[0]
    return rewritten


def _likeness(old: Case, new: Case, had: frozenset[str] | None, weights: dict[str, float]) -> float:
    if had is not None:
        # A test that was already there is a successor only by what it gains.
        missing = {word: weight for word, weight in weights.items() if word not in had}
        return _share(missing, new.words) - 0.01
    share = _share(weights, new.words)
    if not new.is_test or share < _ALIKE_WITH_A_LIKE_NAME:
        return share - 0.02
    ours, theirs = _name_parts(old), _name_parts(new)
    shared = len(ours & theirs) / max(len(ours | theirs), 1)
    return share + (_ALIKE - _ALIKE_WITH_A_LIKE_NAME) * min(shared * 1.5, 1)


def _is_part(new: Case, old: Case) -> bool:
    return len(new.words & old.words) >= _ALIKE * len(new.words)


def _share(weights: dict[str, float], present: frozenset[str]) -> float:
    kept = sum(weight for word, weight in weights.items() if word in present)
    return kept / (sum(weights.values()) or 1)


def _name_parts(case: Case) -> set[str]:
    return {part.lower() for part in _NAME_PART.findall(case.title)} - {"test", "should"}
