"""Judging a test file by its lines alone, where there is no syntax tree to go by."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrata.rules.comments import Side
from orchestrata.rules.concern_lists import Finding
from orchestrata.rules.concerns import ConcernKind, Place
from orchestrata.rules.weakening import REMOVES

Lines = Sequence[tuple[int, str]]

_TEST = re.compile(
    r"#\[(?:\w+::)?(?:test|rstest)\b|@(?:Test|ParameterizedTest|test)\b|\[(?:Fact|Theory|Test)"
    r"|TEST(?:_[FP]|_CASE)?\(|(?:it|test|specify|scenario)[ (]{1,2}[\"']|Scenario\b"
    r"|(?:public )?(?:def|func|function|void) [tT]est"
)
_SKIP = re.compile(
    r"#\[ignore|@(?:Ignore|Disabled)|\[Ignore|\[\w+\(Skip|x(?:it|describe|context)\b|GTEST_SKIP"
    r"|(?:skip|pending)(?:$|[ (]{1,2}[\"'])|.{0,30}(?:markTestSkipped|XCTSkip|DISABLED_\w+\))"
    r"|@?[\w.]{1,30}\.(?:skip|skipif|xfail|only|Skip|Skipf)\b"
)
_ASSERTION = re.compile(
    r"(?:\$this->|self::|Assertions\.)?(?:assert|Assert|XCTAssert|ASSERT_|EXPECT_|expect\b|refute)"
)


@dataclass(frozen=True)
class LineChange:
    """The lines, without indentation, that one file loses and gains."""

    path: str
    lost: Lines
    gained: Lines
    # Why a file in a supported language has no syntax tree, or "" for another language.
    trouble: str = ""
    is_deleted_test: bool = False


def findings(changes: Sequence[LineChange]) -> Iterator[Finding]:
    arrived = Counter(line for change in changes for _, line in change.gained)
    left = Counter(line for change in changes for _, line in change.lost)
    for change in changes:
        lost, gained = _unmoved(change.lost, arrived), _unmoved(change.gained, left)
        removed = _excess(_TEST, lost, gained)
        if change.trouble and lost:
            phrase = f"Removes lines from {{path}}, which is {change.trouble} to read for tests"
            yield Finding(
                ConcernKind.TEST_REMOVED, Place(change.path, lost[0][0], Side.OLD), phrase
            )
        elif change.is_deleted_test and len(lost) * 2 > len(change.lost):
            place = Place(change.path, None, Side.OLD)
            yield Finding(ConcernKind.TEST_REMOVED, place, "Removes the test file {path}")
        elif removed:
            yield from _each(ConcernKind.TEST_REMOVED, change, removed, Side.OLD, "test")
        else:
            dropped = _excess(_ASSERTION, lost, gained)
            yield from _each(ConcernKind.ASSERTION_REMOVED, change, dropped, Side.OLD, "assertion")
        skips = _excess(_SKIP, gained, lost)
        yield from _each(ConcernKind.TEST_SKIPPED, change, skips, Side.NEW, "skip")


def _unmoved(lines: Lines, elsewhere: Counter[str]) -> Lines:
    found = []
    for number, line in lines:
        elsewhere[line] -= 1
        if elsewhere[line] < 0:
            found.append((number, line))
    return found


def _excess(pattern: re.Pattern[str], ours: Lines, theirs: Lines) -> Lines:
    matching = [(number, line) for number, line in ours if pattern.match(line)]
    return matching[sum(1 for _, line in theirs if pattern.match(line)) :]


def _each(
    kind: ConcernKind, change: LineChange, lines: Lines, side: Side, noun: str
) -> Iterator[Finding]:
    phrase = REMOVES if side is Side.OLD else "Adds {count} to {path}"
    for number, line in lines:
        yield Finding(kind, Place(change.path, number, side), phrase, noun, line)
