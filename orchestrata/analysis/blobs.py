"""Reading a blob as text, and remembering what was found in it."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar, cast

from orchestrata.git import diffs
from orchestrata.git.repository import GitRepository
from orchestrata.git.trees import TreeEntry

T = TypeVar("T")


def text(git: GitRepository, entry: TreeEntry) -> str:
    return decoded(diffs.content(git, entry))


def decoded(content: bytes) -> str:
    """Returns a file's text without its byte order mark, and with plain line breaks."""
    is_wide = content.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    return content.decode("utf-16" if is_wide else "utf-8-sig", "replace").replace("\r\n", "\n")


def lines_only_in(ours: str, theirs: str) -> list[tuple[int, str]]:
    """Returns the numbered lines that `ours` has more often than `theirs`, ignoring indentation.

    Unlike a diff, this takes linear time on any input, and a line that only moved is not listed.
    """
    spare = Counter(map(str.strip, theirs.split("\n")))
    found = []
    for number, line in enumerate(map(str.strip, ours.split("\n")), 1):
        if spare[line]:
            spare[line] -= 1
        elif line:
            found.append((number, line))
    return found


class Memory:
    """The latest results of a function of blobs, which is the same in every repository.

    `lru_cache` alone would need the repository's handle in its key, and would keep it open.
    """

    def __init__(self, size: int) -> None:
        self._slot: Callable[[Hashable], list[Any]] = lru_cache(size)(lambda _key: [])

    def recall(self, key: Hashable, find: Callable[[], T]) -> T:
        if not (slot := self._slot(key)):
            slot.append(find())
        return cast(T, slot[0])
