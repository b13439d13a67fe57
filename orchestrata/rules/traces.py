"""Recognising work that has not landed by its lines, whatever commits now carry them.

A trace is the hash of one line of a hunk. A revision that adds enough of a hunk's lines has that
hunk, although it was squashed, cherry-picked, re-indented or moved to another file on the way.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import pairwise

from orchestrata.rules.edits import HASH, MODE, NAME, Edit, Hunk, telling

MAX_TRACES_OF_HUNK, MAX_TRACES = 32, 10_000
# This many lines of a hunk identify it in its own file, however long it is.
_ENOUGH_LINES = 4
# In another file, less than this could be anyone's.
_ENOUGH_BYTES = 60

# Parallel work adds the same imports, brackets and empty files all the time.
_COMMONPLACE = re.compile(rb"\s*(import\b|from \S+ import\b|#include\b|use \w+::|[^\w\x80-\xff]*$)")


@dataclass(frozen=True)
class LineHash:
    digest: int
    path: str
    # What the traces of one hunk share, and how many of them there are.
    hunk: int
    size: int


@dataclass(frozen=True)
class Sighting:
    """One line of a revision, and the file that has it."""

    path: str
    line: bytes = b""


def of_edits(edits: Iterable[Edit]) -> list[LineHash]:
    """The traces by which to know these edits again."""
    distinctive: list[list[LineHash]] = []
    commonplace: list[list[LineHash]] = []
    for edit in edits:
        repeated = set(edit.before)
        for hunk, lines in _hunks(edit):
            # A line that the file has already says something only together with its neighbour.
            digests = {line: second if line in repeated else first for line, first, second in lines}
            rare = [digest for line, digest in digests.items() if not _is_commonplace(line, hunk)]
            (distinctive if rare else commonplace).append(
                _sample(edit, rare or [*digests.values()])
            )
    hunks = distinctive or commonplace
    if sum(map(len, hunks)) > MAX_TRACES:
        hunks = [[LineHash(first.digest, first.path, first.hunk, 1)] for first, *_ in hunks]
    return [trace for traces in hunks[:MAX_TRACES] for trace in traces]


def of_state(writes: Mapping[str, str]) -> list[LineHash]:
    digests = {key: _digest(b"=", key.encode(), value.encode()) for key, value in writes.items()}
    return [LineHash(digest, key, digest, 1) for key, digest in digests.items()]


def sightings(edits: Iterable[Edit], writes: Mapping[str, str]) -> dict[int, list[Sighting]]:
    """Every trace that a revision could match, by its digest."""
    found = defaultdict(list)
    for edit in edits:
        for _, lines in _hunks(edit):
            for line, *digests in lines:
                for digest in set(digests):
                    found[digest].append(Sighting(edit.path, line))
    for trace in of_state(writes):
        found[trace.digest].append(Sighting(trace.path))
    return found


def recognised(
    traces: Iterable[LineHash],
    seen: Mapping[int, Sequence[Sighting]],
    is_same_file: Callable[[str, str], bool],
) -> set[str]:
    """The paths and keys at which a revision has a hunk of the branch that left these traces."""
    matched: defaultdict[tuple[LineHash, str], set[bytes]] = defaultdict(set)
    for trace in traces:
        for sighting in seen[trace.digest]:
            matched[replace(trace, digest=0), sighting.path].add(sighting.line)
    found = set()
    for (hunk, path), lines in matched.items():
        is_most = 2 * len(lines) >= hunk.size
        if (is_most and _is_unmistakable(lines)) or (
            (is_most or len(lines) >= _ENOUGH_LINES) and is_same_file(hunk.path, path)
        ):
            found.add(path)
    return found


def _is_unmistakable(lines: Collection[bytes]) -> bool:
    is_long = len(lines) > 1 and sum(len(line.strip()) for line in lines) >= _ENOUGH_BYTES
    return is_long or any(line.startswith(HASH) for line in lines)


def _hunks(edit: Edit) -> Iterator[tuple[Hunk, list[tuple[bytes, int, int]]]]:
    """Each hunk's telling lines, with a line's digest by itself and with the line before it.

    A hunk that only removes is known as a whole, since any edit removes some line.
    """
    for hunk in edit.hunks:
        if not hunk.added:
            removed = hunk.removed if edit.after else hunk.removed[:1]
            digest = _digest(b"-", *removed)
            yield hunk, [(b"-", digest, digest)]
            continue
        wanted = set(telling(hunk.added))
        above = [b"", *edit.before[max(hunk.start - 1, 0) : hunk.start]][-1]
        yield (
            hunk,
            [
                (line, _digest(b"+", line), _digest(b"+", previous, line))
                for previous, line in pairwise([above, *hunk.added])
                if line in wanted
            ],
        )


def _is_commonplace(line: bytes, hunk: Hunk) -> bool:
    if not hunk.added:
        return all(map(_COMMONPLACE.match, telling(hunk.removed)))
    is_empty_file = line.startswith((NAME, MODE)) and not hunk.removed
    return is_empty_file or bool(_COMMONPLACE.match(line))


def _sample(edit: Edit, digests: Sequence[int]) -> list[LineHash]:
    chosen = sorted(set(digests))[:MAX_TRACES_OF_HUNK]
    hunk = _digest(edit.path.encode(), str(chosen).encode())
    return [LineHash(digest, edit.path, hunk, len(chosen)) for digest in chosen]


def _digest(*parts: bytes) -> int:
    """Ignores spacing, and fits a database's 64-bit integer."""
    text = b"\n".join(b" ".join(part.split()) for part in parts)
    return int.from_bytes(blake2b(text, digest_size=8).digest(), signed=True)
