"""Ending a halt: an operator adopts only a commit that they were shown."""

from dataclasses import dataclass, field
from enum import StrEnum

from orchestrata.rules.errors import Invalid
from orchestrata.rules.wording import counted, listed, numbered

SHORTEST_ID = 7


@dataclass(frozen=True)
class OutsideCommit:
    id: str
    author: str
    subject: str


class Survival(StrEnum):
    """How much of a promotion's change a rewritten trunk still has."""

    NONE = "none"
    PART = "part"
    WHOLE = "whole"


@dataclass(frozen=True)
class Displaced:
    """A promotion whose commit a rewrite of trunk's history leaves out."""

    branch: int
    title: str
    survival: Survival
    # The files in which its change is undone, the keys that it wrote, and its pinned dependents.
    paths: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    dependents: list[int] = field(default_factory=list)

    @property
    def consequence(self) -> str:
        """What a resume will do to a promotion that loses all or part of its change."""
        if self.survival is Survival.NONE:
            said, writes = "Its whole change is gone.", "are retracted"
        else:
            said, writes = f"It loses changes in {listed(self.paths)}.", "stay"
        if self.keys:
            said += f" Its writes to {listed(self.keys)} {writes}."
        if self.dependents:
            said += f" {numbered(self.dependents)} rest{'s' * (len(self.dependents) == 1)} on it."
        return said

    def report(self, trunk: str, commit: str) -> str:
        """Returns the event summary for a promotion that stays promoted after the rewrite.

        `commit` is the commit that the promotion landed as.
        """
        said = f"The history of {trunk} was rewritten, and no longer has commit {commit:.10}."
        if self.survival is Survival.WHOLE:
            return f"{said} That did not undo the change of #{self.branch}, which stays promoted."
        return (
            f"{said} Only part of #{self.branch} is left: it lost changes in "
            f"{listed(self.paths)}. It stays promoted{', with its state writes' * bool(self.keys)}."
        )


@dataclass(frozen=True)
class Adoption:
    """Where a resume puts trunk, the commits that trunk gains and loses, and what that costs."""

    commit: str
    gained: int
    lost: int
    newest: list[OutsideCommit]
    displaced: list[Displaced]

    @property
    def rolled_back(self) -> list[Displaced]:
        return [each for each in self.displaced if each.survival is Survival.NONE]

    @property
    def partly_kept(self) -> list[Displaced]:
        return [each for each in self.displaced if each.survival is Survival.PART]

    @property
    def losses(self) -> list[tuple[str, list[Displaced]]]:
        """The promotions that lose something, under a heading for each outcome."""
        outcomes = (
            ("rolls back {}", self.rolled_back),
            ("keeps {} only in part", self.partly_kept),
        )
        return [
            (f"Resuming {verb.format(counted(len(group), 'promotion'))}", group)
            for verb, group in outcomes
            if group
        ]

    @property
    def spared(self) -> str:
        """A sentence about the promotions that lose nothing. Blank if no commit is lost."""
        if whole := [each.branch for each in self.displaced if each.survival is Survival.WHOLE]:
            return f"Still promoted, as the rewrite undoes none of the change: {numbered(whole)}."
        return "No promotion is affected." if self.lost and not self.displaced else ""

    @property
    def left_out(self) -> int:
        return self.gained - len(self.newest)

    @property
    def sentence(self) -> str:
        if not (self.gained or self.lost):
            return f"Trunk goes back to {self.commit:.10}, where the gate left it."
        changes = [
            *(
                [f"gains {counted(self.gained, 'commit')} from outside the gate"]
                if self.gained
                else []
            ),
            *([f"loses {counted(self.lost, 'commit')} from its history"] if self.lost else []),
        ]
        return f"At {self.commit:.10}, trunk {', and '.join(changes)}."


class NotAsShown(Invalid):
    def __init__(self, adoption: Adoption) -> None:
        self.adoption = adoption
        super().__init__(
            "commit",
            f"Nothing was adopted, as trunk is at {adoption.commit:.10} and not at the commit "
            "that was named. Look at its commits, then resume again.",
        )


def require_halted(name: str, halted: str) -> None:
    if not halted:
        raise Invalid("name", f"{name} is not halted, so there is nothing to resume.")


def may_adopt(found: str, *, shown: str, tip: str) -> bool:
    """Whether a resume may adopt `found`, given the commit id or prefix that the operator saw.

    The gate's own `tip` is always allowed, since going back to it adopts nothing.
    """
    return found == tip or (len(shown) >= SHORTEST_ID and found.startswith(shown.lower()))
