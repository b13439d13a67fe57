"""Which names an identity has had.

An event's hash and a commit's trailer hold the name that the actor had at the time. They identify
the actor only because every rename is itself an event, and no name passes to another identity.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from orchestrata.rules.errors import Invalid


@dataclass(frozen=True)
class Rename:
    identity: int
    old: str
    new: str

    def as_json(self) -> dict[str, Any]:
        """The stored form, which is the `data` of an `identity.changed` event."""
        return {"identity": self.new, "identity_id": self.identity, "former_name": self.old}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(stored["identity_id"], stored["former_name"], stored["identity"])


class NameHistory:
    """Every identity's current name, by id, and the recorded renames, oldest first."""

    def __init__(self, current: Mapping[int, str], renames: Sequence[Rename]) -> None:
        self._current, self._renames = current, renames
        self._held = defaultdict(set, {pk: {name} for pk, name in current.items()})
        for rename in renames:
            self._held[rename.identity] |= {rename.old, rename.new}

    def held_by(self, identity: int) -> set[str]:
        return self._held.get(identity, set())

    def require_never_given_up(self, name: str, *, except_by: int | None = None) -> None:
        for rename in self._renames:
            if rename.old.lower() == name.lower() and rename.identity != except_by:
                detail = f"The history knows another identity as {name!r}. Choose another name."
                raise Invalid("name", detail)

    def faults(self) -> Iterator[str]:
        for pk, name in {rename.identity: rename.new for rename in self._renames}.items():
            if self._current.get(pk) != name:
                yield f"identity {pk} was last renamed to {name}, but no longer has that name."
        holders: dict[str, int] = {}
        for pk, names in sorted(self._held.items()):
            for name in sorted({each.lower() for each in names}):
                if holders.setdefault(name, pk) != pk:
                    yield f"identities {holders[name]} and {pk} have both had the name {name}."
