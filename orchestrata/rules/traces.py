"""Recognising work that has not landed by its lines, whatever commits now carry them.

A trace is the hash of one line of a hunk. A revision that adds enough of a hunk's lines has that
hunk, although it was squashed, cherry-picked, re-indented or moved to another file on the way.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import chain, pairwise

from orchestrata.rules.edits import HASH, MODE, NAME, Edit, Hunk, Moved, distinctive, line_changes

MAX_TRACES_OF_HUNK, MAX_TRACES = 32, 10_000
# This many lines of a hunk identify it in its own file, however long it is.
_ENOUGH_LINES = 4
# In another file, less than this could be anyone's.
_ENOUGH_BYTES = 60

# Parallel work adds the same imports, brackets and empty files all the time.
_COMMONPLACE = re.compile(rb"\s*(import\b|from \S+ import\b|#include\b|use \w+::|[^\w\x80-\xff]*$)")


@dataclass(frozen=True)
class LineHash:
    """A trace: the hash of one line of a hunk, or of one state write."""

    digest: int
    path: str
    # An id that the traces of one hunk share, and the number of those traces.
    hunk: int
    size: int


@dataclass(frozen=True)
class Sighting:
    """One line of a revision, and the file that has it."""

    path: str
    line: bytes = b""
    is_added: bool = True


def of_edits(edits: Iterable[Edit], *, in_full: bool = False) -> list[LineHash]:
    """Returns the traces by which these edits can be recognised later.

    `in_full` keeps more traces of each hunk. It is for work that a human said no to, which must be
    recognised even by a small part.
    """
    rare_hunks: list[list[LineHash]] = []
    common_hunks: list[list[LineHash]] = []
    for edit in edits:
        repeated = set(edit.before)
        for hunk in edit.hunks:
            for digests in _ways_to_know(edit, hunk, repeated, in_full):
                rare = [each for line, each in digests.items() if not _is_commonplace(line, hunk)]
                (rare_hunks if rare else common_hunks).append(
                    _group(edit, rare or digests.values())
                )
    hunks = rare_hunks or common_hunks
    for most in (MAX_TRACES if in_full else MAX_TRACES_OF_HUNK, MAX_TRACES_OF_HUNK, 1):
        if sum(min(len(each), most) for each in hunks) <= MAX_TRACES:
            break
    samples = (each[:most] for each in hunks[:MAX_TRACES])
    return [replace(trace, size=len(sample)) for sample in samples for trace in sample]


def of_state(writes: Mapping[str, str]) -> list[LineHash]:
    digests = {key: _digest(b"=", key.encode(), value.encode()) for key, value in writes.items()}
    return [LineHash(digest, key, digest, 1) for key, digest in digests.items()]


def sightings(edits: Sequence[Edit], writes: Mapping[str, str]) -> dict[int, list[Sighting]]:
    """Returns the digest of every trace that a revision could match, with where each one occurs."""
    found, moved = defaultdict(list), Moved(line_changes(edits))
    for edit in edits:
        repeated = set(edit.before)
        for hunk in edit.hunks:
            if hunk.added:
                ways = [_alone(hunk), _below_neighbour(edit, hunk), _as_swaps(hunk, repeated)]
                for line, digest in chain(*ways):
                    found[digest].append(Sighting(edit.path, line))
            else:
                found[_whole_removal(edit, hunk)].append(Sighting(edit.path))
            if edit.after and len(hunk.removed) > len(hunk.added):
                for line, digest in _removals(hunk):
                    if line not in moved:
                        found[digest].append(Sighting(edit.path, line, is_added=False))
    for trace in of_state(writes):
        found[trace.digest].append(Sighting(trace.path))
    return found


def recognised(
    traces: Iterable[LineHash],
    seen: Mapping[int, Sequence[Sighting]],
    is_same_file: Callable[[str, str], bool],
) -> set[str]:
    """Returns the paths and keys at which a revision has a hunk of the branch with these traces.

    `seen` is the result of `sightings` for the revision.
    """
    matched: defaultdict[tuple[LineHash, str], set[Sighting]] = defaultdict(set)
    for trace in traces:
        for sighting in seen[trace.digest]:
            matched[replace(trace, digest=0), sighting.path].add(sighting)
    found = set()
    for (hunk, path), lines in matched.items():
        is_most = 2 * len(lines) >= hunk.size
        if (is_most and _is_unmistakable([each.line for each in lines if each.is_added])) or (
            (is_most or len(lines) >= _ENOUGH_LINES) and is_same_file(hunk.path, path)
        ):
            found.add(path)
    return found


def _is_unmistakable(lines: Collection[bytes]) -> bool:
    is_long = len(lines) > 1 and sum(len(line.strip()) for line in lines) >= _ENOUGH_BYTES
    return is_long or any(line.startswith(HASH) for line in lines)


def _ways_to_know(
    edit: Edit, hunk: Hunk, repeated: Collection[bytes], in_full: bool
) -> Iterator[dict[bytes, int]]:
    """Yields each way to recognise the hunk, as a map from its lines to their digests.

    A match in any one of the ways is enough.
    """
    if not hunk.added:
        # Any edit removes some line, so a removal is as a rule known only as a whole.
        yield {b"": _whole_removal(edit, hunk)}
        if in_full and edit.after:
            yield dict(_removals(hunk))
        return
    # A line that the file already has identifies the hunk only when paired with another line.
    alone = dict(_alone(hunk))
    yield alone | {line: each for line, each in _below_neighbour(edit, hunk) if line in repeated}
    if swaps := dict(_as_swaps(hunk, repeated)):
        yield alone | swaps


def _alone(hunk: Hunk) -> Iterator[tuple[bytes, int]]:
    return ((line, _digest(b"+", line)) for line in distinctive(hunk.added))


def _below_neighbour(edit: Edit, hunk: Hunk) -> Iterator[tuple[bytes, int]]:
    wanted = set(distinctive(hunk.added))
    above = edit.before[hunk.start - 1] if hunk.start else b""
    for previous, line in pairwise([above, *hunk.added]):
        if line in wanted:
            yield line, _digest(b"+", previous, line)


def _as_swaps(hunk: Hunk, repeated: Collection[bytes]) -> Iterator[tuple[bytes, int]]:
    """Yields each added line that the file has elsewhere, hashed with the line that it replaces."""
    wanted = set(distinctive(hunk.added))
    for old, line in zip(hunk.removed, hunk.added, strict=False):
        if line in wanted and line in repeated:
            yield line, _digest(b"~", old, line)


def _removals(hunk: Hunk) -> Iterator[tuple[bytes, int]]:
    return ((line, _digest(b"--", line)) for line in distinctive(hunk.removed))


def _whole_removal(edit: Edit, hunk: Hunk) -> int:
    return _digest(b"-", *(hunk.removed if edit.after else hunk.removed[:1]))


def _is_commonplace(line: bytes, hunk: Hunk) -> bool:
    if not line:
        return all(map(_COMMONPLACE.match, distinctive(hunk.removed)))
    is_empty_file = line.startswith((NAME, MODE)) and not hunk.removed
    return is_empty_file or bool(_COMMONPLACE.match(line))


def _group(edit: Edit, digests: Iterable[int]) -> list[LineHash]:
    ordered = sorted(set(digests))
    hunk = _digest(edit.path.encode(), str(ordered).encode())
    return [LineHash(digest, edit.path, hunk, len(ordered)) for digest in ordered]


def _digest(*parts: bytes) -> int:
    """Hashes the parts, ignoring spacing, to a number that fits a database's 64-bit integer."""
    text = b"\n".join(b" ".join(part.split()) for part in parts)
    return int.from_bytes(blake2b(text, digest_size=8).digest(), signed=True)
