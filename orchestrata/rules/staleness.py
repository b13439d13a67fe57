"""Whether trunk has moved inside what a piece of work rests on."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from orchestrata.rules import paths
from orchestrata.rules.subjects import Subject, keys_in, paths_in
from orchestrata.rules.wording import listed, numbered


@dataclass(frozen=True)
class SubjectChange:
    """One file or state key that one move of trunk changed."""

    move: int
    subject: Subject
    branch: int | None = None


@dataclass(frozen=True)
class Impact:
    """An impact set: the path patterns and exact subjects that work rests on, less quiet paths."""

    patterns: Sequence[str] = ()
    subjects: Collection[Subject] = field(default_factory=frozenset)
    quiet: Sequence[str] = ()

    def within(self, touches: Sequence[SubjectChange]) -> list[SubjectChange]:
        """Returns the changes that fall inside the impact set."""
        files = paths_in(touch.subject for touch in touches)
        covered = {Subject.file(path) for path in paths.matching(self.patterns, files)}
        quiet = {Subject.file(path) for path in paths.matching(self.quiet, files)}
        return [
            touch
            for touch in touches
            if (touch.subject in covered or touch.subject in self.subjects)
            and touch.subject not in quiet
        ]


@dataclass(frozen=True)
class Seen:
    """The last move that a branch has taken into account, for each kind of subject."""

    paths: int
    read_keys: int
    written_keys: int


@dataclass(frozen=True)
class Drift:
    """What trunk changed inside an impact set. It is falsy if nothing did, the fast path."""

    moves: tuple[int, ...] = ()
    branches: tuple[int, ...] = ()
    paths: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    # State keys that both trunk and the branch wrote.
    overwritten: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    # Providers whose work has changed since the branch was built on it.
    providers: tuple[int, ...] = ()
    # Names in the code that the branch uses, and that trunk has removed.
    names: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.moves or self.conflicts or self.providers)

    def __or__(self, other: Self) -> Self:
        return type(self)(
            **{
                name: tuple(sorted({*ours, *vars(other)[name]}))
                for name, ours in vars(self).items()
            }
        )

    @classmethod
    def of(cls, touches: Sequence[SubjectChange], written: Collection[Subject] = ()) -> Self:
        subjects = {touch.subject for touch in touches}
        return cls(
            moves=tuple(sorted({touch.move for touch in touches})),
            branches=tuple(sorted({touch.branch for touch in touches if touch.branch})),
            paths=paths_in(subjects),
            keys=keys_in(subjects),
            overwritten=keys_in(subjects.intersection(written)),
        )

    def with_conflicts(self, conflicts: Iterable[str]) -> Self:
        return replace(self, conflicts=tuple(conflicts))

    @property
    def needs_author(self) -> bool:
        """Whether the branch must go back to its author. The server re-bases any other drift."""
        return bool(self.conflicts or self.overwritten)

    @property
    def all_paths(self) -> tuple[str, ...]:
        return tuple(sorted({*self.paths, *self.conflicts}))

    @property
    def all_branches(self) -> tuple[int, ...]:
        return tuple(sorted({*self.branches, *self.providers}))

    def sentence(self) -> str:
        parts = []
        if self.moves:
            source = f" through {numbered(self.branches)}" if self.branches else ""
            parts.append(f"Trunk changed {listed((*self.paths, *self.keys))}{source}.")
        if self.names:
            parts.append(f"Inferred from the code: it uses {listed(self.names)}, now removed.")
        if self.providers:
            parts.append(f"The work of {numbered(self.providers)}, which it rests on, changed.")
        if self.conflicts:
            parts.append(f"It conflicts with trunk in {listed(self.conflicts)}.")
        return " ".join(parts)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{name: tuple(values) for name, values in stored.items()})


def drift(
    impact: Impact, written: Collection[Subject], touches: Iterable[SubjectChange], seen: Seen
) -> Drift:
    """Returns what trunk changed inside the impact set in the moves that a branch has not seen."""

    def last_seen(subject: Subject) -> int:
        if subject.is_file:
            return seen.paths
        return seen.written_keys if subject in written else seen.read_keys

    unseen = [touch for touch in touches if touch.move > last_seen(touch.subject)]
    return Drift.of(impact.within(unseen), written)
