"""Where a branch's change and trunk's meet in one file.

That decides whether a review still holds after a re-base, and whether the re-base can wait.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrata.rules import lines
from orchestrata.rules.edits import Hunk
from orchestrata.rules.lines import Span

# The lines around a change that a diff shows, and so that its reviewer read.
CONTEXT_LINES = 3


@dataclass(frozen=True)
class Side:
    """One of two changes to the same file. `functions` are the old lines of those it touches."""

    hunks: Sequence[Hunk]
    functions: Sequence[Span] = ()


def touched_functions(
    hunks: Sequence[Hunk], before: Sequence[Span], after: Sequence[Span]
) -> list[Span]:
    """Returns the old lines of each function that the hunks change.

    Both versions' functions are needed, because only the new version shows that a line added at
    the end of a function belongs to it.
    """
    undoing = lines.inverted(hunks)
    grown = (
        lines.shifted_span(undoing, function)
        for function in after
        if any(map(function.overlaps, undoing))
    )
    changed = (function for function in before if any(map(function.overlaps, hunks)))
    return sorted({span for span in (*changed, *grown) if span.start < span.end})


def meetings(own: Side, trunk: Side, *, is_list: bool) -> list[Span]:
    """Returns the old lines in which trunk changed something that the branch's change rests on.

    A change rests on the functions that it touches and, outside any function, on the three lines
    on each side. In a list such as a changelog, trunk's insertions never count.
    """
    theirs = [lines.span_of(hunk) for hunk in trunk.hunks if hunk.removed or not is_list]
    shared = (ours for ours in own.functions if any(map(ours.overlaps, trunk.functions)))
    near = (ours for ours in _ground(own) if any(map(ours.overlaps, theirs)))
    return lines.joined([*shared, *near])


def _ground(own: Side) -> Iterator[Span]:
    yield from own.functions
    for hunk in own.hunks:
        if not any(function.covers(hunk) for function in own.functions):
            yield lines.span_of(hunk).widened(CONTEXT_LINES)


def are_same_lines(one: Sequence[Hunk], other: Sequence[Hunk]) -> bool:
    """Whether two changes remove and add the very same lines, wherever in the file they stand.

    They differ if trunk has already made part of the change.
    """

    def changed(hunks: Sequence[Hunk]) -> tuple[Counter[bytes], Counter[bytes]]:
        removed = Counter(line for hunk in hunks for line in hunk.removed)
        return removed, Counter(line for hunk in hunks for line in hunk.added)

    return changed(one) == changed(other)


def may_conflict(own: Sequence[Span], trunk: Sequence[Span], *, is_list: bool) -> bool:
    """Whether a merge of changes to these old lines could conflict.

    Git only rejects changes that adjoin, but its merge may align repeated lines otherwise than our
    diff did, so this keeps a margin.
    """
    if is_list and all(span.start == span.end for span in (*own, *trunk)):
        return False
    return any(ours.widened(CONTEXT_LINES).overlaps(theirs) for ours in own for theirs in trunk)
