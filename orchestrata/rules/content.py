"""The gate's last guard, which judges a revision by its lines and not by git's ancestry.

It asks whether the revision erases a move (`erasure.py`), lacks some of its own work
(`completeness.py`), or has in it the work of another branch that is not on trunk (`traces.py`).
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, Self

from orchestrata.rules import completeness, erasure
from orchestrata.rules.completeness import Lack
from orchestrata.rules.erasure import Undo
from orchestrata.rules.refusals import Refusal
from orchestrata.rules.wording import listed


class Veto(StrEnum):
    """Whether a human has said no to a branch's work, and how."""

    NONE = ""
    TURNED_DOWN = auto()
    ROLLED_BACK = auto()


@dataclass(frozen=True)
class Source:
    """A branch whose work a revision contains or replaces."""

    branch: int
    veto: Veto
    # The files and state keys in which the source's lines were recognised.
    places: tuple[str, ...] = ()
    # Whether the revision's commits, parent or task show that it continues the source.
    is_continued: bool = False

    def as_json(self) -> dict[str, Any]:
        return {
            "branch": self.branch,
            "veto": self.veto.value,
            "places": list(self.places),
            "is_continued": self.is_continued,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        places = tuple(stored["places"])
        return cls(stored["branch"], Veto(stored["veto"]), places, stored["is_continued"])


@dataclass(frozen=True)
class Content:
    """All that the content guard found out about one revision."""

    undone: Sequence[Undo] = ()
    lacks: Sequence[Lack] = ()
    sources: Sequence[Source] = ()
    # The latest moves that the revision reverses whole, as its task may well have asked.
    taken_back: Sequence[Undo] = ()
    # The moves whose work in some files the revision replaces, as either an edit or a stale copy
    # would.
    in_doubt: Sequence[Undo] = ()


def findings(branch: int, content: Content) -> Iterator[Refusal]:
    yield from erasure.findings(branch, content.undone)
    yield from completeness.findings(branch, content.lacks)


def why_only_a_human(branch: int, content: Content) -> str:
    """Returns why the revision's content needs a human promoter, or "" if it does not.

    A human's no holds until a human lifts it, and only a human may take landed work back.
    """
    for source in content.sources:
        if source.veto is Veto.ROLLED_BACK:
            return f"it brings back work of #{source.branch}, which was rolled back"
        if source.veto is Veto.TURNED_DOWN and source.branch == branch:
            return "a human has asked for changes to it"
        if source.veto is Veto.TURNED_DOWN:
            return f"it goes on with work of #{source.branch}, which a human turned down"
    for undo in content.taken_back:
        return f"it takes back all that {undo} did"
    for undo in content.in_doubt:
        return f"it keeps nothing of what {undo} did to {listed(undo.paths)}, as a stale copy would"
    return ""
