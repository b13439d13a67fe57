"""Following a line, or a span of lines, from one version of a file to the next."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from orchestrata.rules.edits import Hunk


class Span(NamedTuple):
    """The lines from index `start` up to `end`. An empty span is the gap before line `start`."""

    start: int
    end: int

    def overlaps(self, other: "Span | Hunk") -> bool:
        """Whether the two share a line, or one is a gap between two lines of the other."""
        return self.start < other.end and other.start < self.end

    def covers(self, other: "Span | Hunk") -> bool:
        return self.start <= other.start and other.end <= self.end

    def widened(self, lines: int) -> "Span":
        return Span(self.start - lines, self.end + lines)


def span_of(hunk: Hunk) -> Span:
    return Span(hunk.start, hunk.end)


def joined(spans: Iterable[Span]) -> list[Span]:
    """Returns the spans in order, with those that overlap or adjoin made one."""
    found: list[Span] = []
    for span in sorted(spans):
        if found and span.start <= found[-1].end:
            found[-1] = Span(found[-1].start, max(found[-1].end, span.end))
        else:
            found.append(span)
    return found


def inverted(hunks: Iterable[Hunk]) -> list[Hunk]:
    """Returns the hunks that undo these. Their positions are those of the added lines."""
    found, shift = [], 0
    for hunk in hunks:
        found.append(Hunk(hunk.start + shift, hunk.added, hunk.removed))
        shift += len(hunk.added) - len(hunk.removed)
    return found


def removing(hunks: Iterable[Hunk], index: int) -> Hunk | None:
    """Returns the hunk that removes the line at `index`, if one does."""
    return next((hunk for hunk in hunks if hunk.start <= index < hunk.end), None)


def shifted(hunks: Iterable[Hunk], index: int) -> int:
    """Returns a line's index after the hunks. A removed line gives the start of its replacement."""
    shift = 0
    for hunk in hunks:
        if index < hunk.end:
            return min(index, hunk.start) + shift
        shift += len(hunk.added) - len(hunk.removed)
    return index + shift


def shifted_span(hunks: Sequence[Hunk], span: Span) -> Span:
    """Returns where a span that is not empty stands after the hunks, with its replaced lines."""
    last = span.end - 1
    replaced = removing(hunks, last)
    length = len(replaced.added) if replaced else 1
    return Span(shifted(hunks, span.start), shifted(hunks, last) + length)
