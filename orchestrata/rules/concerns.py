"""Facts about a change that a reviewer must not miss, and which of them need a human."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, Self

from orchestrata.rules.comments import Side
from orchestrata.rules.refusals import Code, Refusal, accept_token
from orchestrata.rules.wording import listed, spoken


class ConcernKind(StrEnum):
    """Concerns are shown in this order. Revisions and events store the values."""

    SECRET = auto()
    BROKEN_POINTER = auto()
    TEST_REMOVED = auto()
    TEST_SKIPPED = auto()
    ASSERTION_REMOVED = auto()
    CI_CHANGED = auto()
    OUT_OF_SCOPE = auto()

    @property
    def label(self) -> str:
        return "CI changed" if self is ConcernKind.CI_CHANGED else spoken(self).capitalize()


# What a change does, to follow "it" in a sentence.
_DOES = {
    ConcernKind.SECRET: "adds a secret",
    ConcernKind.BROKEN_POINTER: "adds a pointer that leads nowhere",
    ConcernKind.TEST_REMOVED: "removes tests",
    ConcernKind.TEST_SKIPPED: "skips tests",
    ConcernKind.ASSERTION_REMOVED: "removes assertions",
    ConcernKind.CI_CHANGED: "changes how tests are run",
    ConcernKind.OUT_OF_SCOPE: "changes files outside its task",
}
# The kinds that refuse a revision until a human accepts them, each with its refusal's hint.
_HINTS = {
    ConcernKind.SECRET: (
        "Take it out, and revoke it: it stays in the pushed commits. If it protects nothing, a "
        "human may accept it."
    ),
    ConcernKind.BROKEN_POINTER: "Mend or remove the pointer. A human may accept it as it is.",
}
MAY_BE_QUIET = [kind for kind in ConcernKind if kind not in _HINTS]


@dataclass(frozen=True)
class Place:
    """A line of a file on one side of a diff, or the whole file if `line` is None."""

    path: str
    line: int | None = None
    side: Side = Side.NEW


@dataclass(frozen=True)
class Concern:
    """One fact about a change, as a sentence, and where in the diff it stands."""

    kind: ConcernKind
    detail: str
    places: tuple[Place, ...]
    # For a kind that needs accepting, a digest of the thing itself. Unlike `detail`, it stays the
    # same when lines move, so that an acceptance outlives a re-base but covers nothing new.
    digest: str = ""

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(place.path for place in self.places))

    @property
    def needs_accepting(self) -> bool:
        return self.kind in _HINTS

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind.value,
            "detail": self.detail,
            "places": [[place.path, place.line, place.side.value] for place in self.places],
            "digest": self.digest,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        places = tuple(Place(path, line, Side(side)) for path, line, side in stored["places"])
        return cls(ConcernKind(stored["kind"]), stored["detail"], places, stored["digest"])


def in_order(concerns: Iterable[Concern]) -> list[Concern]:
    order = list(ConcernKind)
    return sorted(concerns, key=lambda concern: order.index(concern.kind))


def findings(branch: int, concerns: Iterable[Concern]) -> Iterator[Refusal]:
    """Yields a refusal for each secret and broken pointer."""
    for concern in concerns:
        if concern.needs_accepting:
            code = Code(concern.kind)
            yield Refusal(
                code,
                concern.detail,
                _HINTS[concern.kind],
                paths=tuple(concern.paths),
                accept=accept_token(code, branch, concern.paths, concern.digest),
            )


def are_alike(one: Iterable[Concern], other: Iterable[Concern]) -> bool:
    """Whether two revisions raise the same concerns, on whichever lines."""

    def essence(concerns: Iterable[Concern]) -> list[tuple[str, list[str], str]]:
        return [(concern.kind, concern.paths, concern.digest) for concern in concerns]

    return essence(one) == essence(other)


def why_only_a_human(concerns: Iterable[Concern], quiet: Collection[str]) -> str:
    """Returns what the change does that needs a human promoter, or "" if nothing does."""
    kinds = dict.fromkeys(concern.kind for concern in concerns if concern.kind not in quiet)
    return f"it {listed(_DOES[kind] for kind in kinds)}" if kinds else ""
