"""What a branch rests on, and what rests on the things that it changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from orchestrata.rules.predicates import Predicate
from orchestrata.rules.refusals import Code, Refusal, accept_token
from orchestrata.rules.subjects import paths_in
from orchestrata.rules.wording import numbered


class Provenance(StrEnum):
    """Where the value that satisfies a precondition comes from. `NONE` if nothing satisfies it."""

    BASE = auto()
    COMMITTED = auto()
    OWN = auto()
    SPECULATIVE = auto()
    NONE = auto()


@dataclass(frozen=True)
class Standing:
    """The verdict on one precondition: whether it holds, and which branches make it hold."""

    predicate: Predicate
    provenance: Provenance
    providers: tuple[int, ...] = ()
    found: str = ""
    pinned: bool = False
    once: bool = False

    @property
    def dangles(self) -> bool:
        """Whether only unlanded work satisfies the precondition, with no pin to wait for it."""
        return self.provenance is Provenance.SPECULATIVE and not self.pinned


@dataclass(frozen=True)
class Breakage:
    """A promoted branch's pinned precondition, which this change would turn false."""

    pin: int
    dependent: int
    predicate: Predicate
    found: str

    def token(self, branch: int) -> str:
        return accept_token(Code.BREAKS_DEPENDENT, branch, self.pin)


@dataclass(frozen=True)
class Reliance:
    """What one branch needs from other branches, and which of their needs it would break."""

    standings: Sequence[Standing] = ()
    waiting_for: Sequence[int] = ()
    carried_unpinned: Sequence[int] = ()
    breakages: Sequence[Breakage] = ()


def findings(branch: int, reliance: Reliance) -> Iterator[Refusal]:
    for standing in reliance.standings:
        if standing.dangles:
            yield _dangling(standing)
        elif standing.provenance is Provenance.NONE:
            yield _unmet(standing)
    for owner in reliance.carried_unpinned:
        yield Refusal(
            Code.DANGLING_DEPENDENCY,
            f"Contains commits of #{owner}, and #{owner} has not landed.",
            f"Pin #{owner} to land after it, or push a head without its commits.",
            branches=(owner,),
        )
    for breakage in reliance.breakages:
        yield _breaks(branch, breakage)


def _dangling(standing: Standing) -> Refusal:
    providers = numbered(standing.providers)
    alone = len(standing.providers) == 1
    unlanded = f"provides, and {providers} has not" if alone else "provide, and none of them has"
    return Refusal(
        Code.DANGLING_DEPENDENCY,
        f"Needs {standing.predicate}, which only {providers} {unlanded} landed.",
        f"Pin {providers if alone else 'one of them'} to land after it, or wait for it to land.",
        branches=standing.providers,
        paths=paths_in([standing.predicate.subject]),
    )


def _unmet(standing: Standing) -> Refusal:
    return Refusal(
        Code.PRECONDITION_UNMET,
        f"Needs {standing.predicate}, which no branch provides: {standing.found}.",
        "Make it true on this branch or another, or propose again with other preconditions.",
        paths=paths_in([standing.predicate.subject]),
    )


def _breaks(branch: int, breakage: Breakage) -> Refusal:
    return Refusal(
        Code.BREAKS_DEPENDENT,
        f"#{breakage.dependent} landed needing {breakage.predicate}, and after this change "
        f"{breakage.found}.",
        "Keep it true, or have a human accept this, which releases the pin.",
        branches=(breakage.dependent,),
        paths=paths_in([breakage.predicate.subject]),
        accept=breakage.token(branch),
    )
