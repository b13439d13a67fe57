"""Which tests a change removes or skips, and which assertions it loses."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

from orchestrata.rules.comments import Side
from orchestrata.rules.concern_lists import Finding
from orchestrata.rules.concerns import ConcernKind, Place
from orchestrata.rules.suites import Case, Mark, successors, words

REMOVES = "Removes {count} from {path}"
SKIPS = "Skips {count} in {path}"

_LITERAL = re.compile(r"\"[^\"]*\"|\b\d+\b")
_BOUNDS = re.compile(rf"{_LITERAL.pattern}|[<>=!]|^not")


def findings(before: Sequence[Case], after: Sequence[Case]) -> Iterator[Finding]:
    """Compares the cases of all the files that a change touches, so that a move loses nothing."""
    became = successors(before, after)
    yield from _removed(before, became)
    yield from _skipped(before, became)
    was_only = {became.get(case) for case in before if case.is_only}
    for case in after:
        if case.is_only and case not in was_only:
            phrase = "Skips all other tests with `only` in {path}"
            yield Finding(
                ConcernKind.TEST_SKIPPED, Place(case.path, case.line), phrase, name=case.title
            )
    change = _Change(before, after, became)
    for kind, noun, marks in (
        (ConcernKind.TEST_REMOVED, "table case", attrgetter("rows")),
        (ConcernKind.ASSERTION_REMOVED, "assertion", attrgetter("assertions")),
    ):
        for case, mark in change.lost(marks):
            name = f"in {case.title}" if case.title else "outside any test"
            yield Finding(kind, Place(case.path, mark.line, Side.OLD), REMOVES, noun, name)


def _removed(before: Sequence[Case], became: dict[Case, Case]) -> Iterator[Finding]:
    """Yields each lost test. One whose subtests live on is not lost, and a lost one counts once."""
    kept = {outer for case in became if case.is_test for outer in _lineage(case)}
    gone = {case for case in before if case.is_test and case not in kept}
    for case in before:
        if case in gone and case.parent not in gone:
            place = Place(case.path, case.line, Side.OLD)
            yield Finding(ConcernKind.TEST_REMOVED, place, REMOVES, "test", case.title)


def _lineage(case: Case | None) -> Iterator[Case]:
    while case:
        yield case
        case = case.parent


def _skipped(before: Sequence[Case], became: dict[Case, Case]) -> Iterator[Finding]:
    skipped = set()
    for old in before:
        new = became.get(old)
        if old.is_test and new and new not in skipped and (skip := _new_skip(old, new)):
            skipped.add(new)
            if new.parent not in skipped:
                place = Place(new.path, skip.line)
                yield Finding(ConcernKind.TEST_SKIPPED, place, SKIPS, "test", new.title)


def _new_skip(old: Case, new: Case) -> Mark | None:
    """Returns a skip that is added or widened. One that is only reworded or narrowed is not."""
    was, now = {skip.text for skip in old.skips}, {skip.text for skip in new.skips}
    if "" in was:
        return None
    for skip in new.skips:
        if skip.text not in was:
            is_wider = not skip.text or any(_widens(text, skip.text) for text in was - now)
            if is_wider or len(now) > len(was):
                return skip
    return None


def _widens(old: str, new: str) -> bool:
    """Whether a condition gains an alternative, or has another bound or the opposite sense."""
    if old in new and re.search(r"\|\||or", new.replace(old, "")):
        return True
    return _BOUNDS.sub("", old) == _BOUNDS.sub("", new)


class _Change:
    """The cases on both sides of a change, for weighing what each loses against what it gains."""

    def __init__(
        self, before: Sequence[Case], after: Sequence[Case], became: dict[Case, Case]
    ) -> None:
        self.before, self.after, self.became = before, after, became
        self.origins: dict[Case, list[Case]] = defaultdict(list)
        for old, new in became.items():
            self.origins[new].append(old)
        self.helpers = {case.title: case for case in after if not case.is_test}
        self.new_words: dict[str, set[str]] = defaultdict(set)
        for case in after:
            if case not in self.origins:
                self.new_words[case.path] |= case.words

    def lost(self, marks: Callable[[Case], list[Mark]]) -> Iterator[tuple[Case, Mark]]:
        """Yields the marks that are neither kept, moved, nor replaced by others."""
        gained = {case: self._gained(case, marks) for case in self.after}
        moved = Counter(text for texts in gained.values() for text in texts.elements())
        for old in self.before:
            if (new := self.became.get(old)) is None:
                continue
            kept = Counter(mark.text for mark in marks(new))
            missing = [mark for mark in marks(old) if not _take(kept, mark.text)]
            missing = [mark for mark in missing if not _take(moved, mark.text)]
            missing = [mark for mark in missing if not self._is_explained(mark, old, new)]
            if missing and (excess := len(missing) - self._replacements(old, new, gained[new])) > 0:
                fresh = words(" ".join(gained[new]))
                missing.sort(key=lambda mark: len(words(mark.text) & fresh))
                yield from ((old, m) for m in sorted(missing[:excess], key=attrgetter("line")))

    def _gained(self, case: Case, marks: Callable[[Case], list[Mark]]) -> Counter[str]:
        had = Counter(mark.text for old in self.origins.get(case, ()) for mark in marks(old))
        return Counter(mark.text for mark in marks(case)) - had

    def _replacements(self, old: Case, new: Case, gained: Counter[str]) -> int:
        """Counts the case's new marks, and the assertions of helpers that it now calls."""
        return gained.total() + sum(
            count * len(self.helpers[name].assertions)
            for name, count in (new.calls - old.calls).items()
            if name in self.helpers
        )

    def _is_explained(self, mark: Mark, old: Case, new: Case) -> bool:
        """Whether a mark went with the call that it guarded, or lives on in another form."""
        if mark.guards:
            return new.calls[mark.guards] < old.calls[mark.guards]
        values = words(" ".join(_LITERAL.findall(mark.text)))
        if (new.rows and not old.rows) or len(self.origins[new]) > 1:
            return values <= new.words
        if len(new.rows) > len(old.rows) and values:
            return values <= words(" ".join(row.text for row in new.rows))
        if new.has_subtests and not old.has_subtests:
            return values <= new.words | self.new_words[new.path]
        is_split = old.titles != new.titles or (old.rows and not new.rows)
        return bool(is_split and values) and words(mark.text) <= self.new_words[new.path]


def _take(texts: Counter[str], text: str) -> bool:
    if found := texts[text] > 0:
        texts[text] -= 1
    return found
