"""Ending a halt: an operator adopts only a commit that they were shown."""

from dataclasses import dataclass

from orchestrata.rules.errors import Invalid

SHORTEST_ID = 7


@dataclass(frozen=True)
class OutsideCommit:
    id: str
    author: str
    subject: str


@dataclass(frozen=True)
class Adoption:
    """Where a resume puts trunk, and how many commits trunk's history gains and loses by it."""

    commit: str
    gained: int
    lost: int
    newest: list[OutsideCommit]

    @property
    def left_out(self) -> int:
        return self.gained - len(self.newest)

    @property
    def sentence(self) -> str:
        if not (self.gained or self.lost):
            return f"Trunk goes back to {self.commit:.10}, where the gate left it."
        changes = [
            *([f"gains {_commits(self.gained)} from outside the gate"] if self.gained else []),
            *([f"loses {_commits(self.lost)} from its history"] if self.lost else []),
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
    """Going back to the gate's own tip adopts nothing, so that needs no look."""
    return found == tip or (len(shown) >= SHORTEST_ID and found.startswith(shown.lower()))


def _commits(count: int) -> str:
    return f"{count:,} commit{'s' * (count != 1)}"
