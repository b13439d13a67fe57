"""Hard edges from a provider to a dependent: who may make and release them, and their order."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from graphlib import TopologicalSorter

from orchestrata.rules.assignments import Assignment, require_may_end, require_may_write
from orchestrata.rules.errors import Refused
from orchestrata.rules.groups import never_alone
from orchestrata.rules.identities import Actor, require_human_reviewer
from orchestrata.rules.inference import Evidence, by_branch, said
from orchestrata.rules.refusals import Code, Refusal
from orchestrata.rules.states import LIVE, BranchState, PinState
from orchestrata.rules.wording import spoken


class PinKind(StrEnum):
    PLAIN = auto()
    CARRIED = auto()
    SAME_CHANGE = auto()
    PRECONDITION = auto()
    INFERRED = auto()


@dataclass(frozen=True)
class PlannedPin:
    """A pin that is yet to be recorded."""

    kind: str
    provider: int | None
    reason: str
    # For a precondition pin, the predicate as JSON text.
    encoded: str = ""
    once: bool = False


def carried(provider: int) -> PlannedPin:
    return PlannedPin(PinKind.CARRIED, provider, f"Built on commits of #{provider}")


def inferred_pins(supplied: Sequence[Evidence], declared: Iterable[PlannedPin]) -> list[PlannedPin]:
    """Plans an inferred pin to each supplying branch that no declared pin already names."""
    pinned = {planned.provider for planned in declared}
    return [
        PlannedPin(PinKind.INFERRED, provider, f"Inferred from the code: uses {said(uses)}")
        for provider, uses in by_branch(supplied)
        if provider not in pinned
    ]


def takes_over(planned: PlannedPin, standing: PinKind) -> bool:
    """Whether a planned pin updates the held pin to the same provider, of kind `standing`.

    A planned pin updates a pin of its own kind, or a plain one. An inferred pin never updates a
    plain one, because a guess from the code must not replace a pin that someone asked for.
    """
    return planned.kind == standing or (
        standing is PinKind.PLAIN and planned.kind != PinKind.INFERRED
    )


def require_may_pin(actor: Actor, dependent: Assignment) -> None:
    """Raises unless the actor may write to the dependent branch, or is a human reviewer.

    A reviewer may pin because a pin adds no work, and so makes nobody an author.
    """
    (require_may_end if actor.is_human_reviewer else require_may_write)(actor, dependent)


def require_pinnable(dependent: int, provider: Assignment, its_providers: Collection[int]) -> None:
    """Raises if the pin would close a cycle, or the provider is a group member or cannot land.

    A provider that has already landed is fine.
    """
    if dependent == provider.branch or dependent in its_providers:
        waits = (
            "itself" if dependent == provider.branch else f"#{provider.branch}, which waits for it"
        )
        raise Refused(
            Refusal(
                Code.PIN_CYCLE,
                f"#{dependent} cannot wait for {waits}.",
                "Release a pin in the cycle, or do the work on one branch.",
                branches=(provider.branch,),
            )
        )
    if provider.group:
        raise Refused(never_alone(provider.branch, provider.group))
    if provider.state not in (*LIVE, BranchState.PROMOTED):
        raise Refused(
            Refusal(
                Code.WRONG_STATE,
                f"#{provider.branch} is {spoken(provider.state)}, so it provides nothing.",
                "Pin a branch that is live or promoted.",
                branches=(provider.branch,),
            )
        )


def require_may_release(actor: Actor, pin: int, state: PinState, dependent: Assignment) -> None:
    if actor.name != dependent.assignee or dependent.state not in LIVE:
        require_human_reviewer(actor, "release this pin")
    if state is not PinState.HELD:
        raise Refused(
            Refusal(Code.WRONG_STATE, f"Pin {pin} is already {state}.", "It holds nothing back.")
        )


def providers_first(dependent: int, edges: Iterable[tuple[int, int]]) -> list[int]:
    """Returns every branch that `dependent` rests on, directly or not, in an order for landing.

    `edges` are (dependent, provider) pairs.
    """
    providers_of = defaultdict(list)
    for waiting, provider in edges:
        providers_of[waiting].append(provider)
    return list(TopologicalSorter(_reachable(dependent, providers_of)).static_order())[:-1]


def _reachable(start: int, graph: Mapping[int, list[int]]) -> dict[int, list[int]]:
    reached: dict[int, list[int]] = {}
    pending = [start]
    while pending:
        if (node := pending.pop()) not in reached:
            reached[node] = graph.get(node, [])
            pending += reached[node]
    return reached
