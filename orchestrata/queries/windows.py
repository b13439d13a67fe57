"""Which stretches of a changed file a page shows, and which it leaves as gaps."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from orchestrata.git.diffs import HunkOutline
from orchestrata.rules.lines import Span, joined


@dataclass(frozen=True)
class Window:
    """Lines to show beside a file's hunks. The spans hold line numbers, which count from 1."""

    old: tuple[Span, ...] = ()
    new: tuple[Span, ...] = ()
    # Whether to leave out the hunks that have none of the `old` lines.
    is_exclusive: bool = False
    # Old lines to set off from the other unchanged ones.
    stressed: tuple[Span, ...] = ()

    def with_lines(self, *, old: Iterable[Span] = (), new: Iterable[Span] = ()) -> "Window":
        return replace(self, old=(*self.old, *old), new=(*self.new, *new))


@dataclass(frozen=True)
class Gap:
    """Lines that are not shown, by their numbers in the new version."""

    lines: Span
    has_changes: bool = False

    @property
    def length(self) -> int:
        return self.lines.end - self.lines.start


def arrange(hunks: Sequence[HunkOutline], length: int, window: Window) -> list[HunkOutline | Gap]:
    """Lays out a file whose new version has `length` lines, as hunks and the gaps between them."""
    blocks: list[HunkOutline | Gap] = []
    for block in _blocks(hunks, length, window):
        if isinstance(block, Gap) and blocks and isinstance(last := blocks[-1], Gap):
            blocks[-1] = Gap(Span(last.lines.start, block.lines.end), has_changes=True)
        else:
            blocks.append(block)
    return blocks


def _blocks(
    hunks: Sequence[HunkOutline], length: int, window: Window
) -> Iterator[HunkOutline | Gap]:
    old_at = new_at = 1
    for hunk in hunks:
        yield from _unchanged(Span(new_at, hunk.new_start), old_at - new_at, window)
        # Git numbers an empty side by the line before it.
        old_at = max(1, hunk.old_start) + hunk.old_length
        new_at = max(1, hunk.new_start) + hunk.new_length
        is_wanted = any(map(Span(hunk.old_start, old_at).overlaps, window.old))
        is_shown = is_wanted or not window.is_exclusive
        yield hunk if is_shown else Gap(Span(hunk.new_start, new_at), has_changes=True)
    yield from _unchanged(Span(new_at, length + 1), old_at - new_at, window)


def _unchanged(stretch: Span, to_old: int, window: Window) -> Iterator[HunkOutline | Gap]:
    """Yields the parts of an unchanged stretch. Adding `to_old` gives a line's old number."""
    wanted = [*window.new, *(Span(start - to_old, end - to_old) for start, end in window.old)]
    at = stretch.start
    for start, end in joined(wanted):
        start, end = max(start, stretch.start), min(end, stretch.end)
        if start < end:
            if at < start:
                yield Gap(Span(at, start))
            yield HunkOutline(start + to_old, start, " " * (end - start))
            at = end
    if at < stretch.end:
        yield Gap(Span(at, stretch.end))
