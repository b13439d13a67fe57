"""What a change would do to landed work, and the pins that it will leave when it lands."""

from collections.abc import Collection, Iterator, Sequence

from django.db.models import QuerySet

from orchestrata.facts import staleness, twins
from orchestrata.facts.provenance import Ground
from orchestrata.git import merges, trees
from orchestrata.models import Branch, Move, Pin, Repository
from orchestrata.models.prepared import prepared
from orchestrata.rules import pins
from orchestrata.rules.pins import PinKind, Tie
from orchestrata.rules.predicates import Predicate
from orchestrata.rules.provenance import Breakage, Standing, Undo
from orchestrata.rules.states import BranchState
from orchestrata.rules.subjects import Subject

# Databases limit the parameters of one query.
_DIGESTS_AT_ONCE = 5000
_DIGESTS_ONE_BY_ONE = 4


def binding(repository: Repository, subjects: Collection[Subject]) -> Iterator[Pin]:
    """The pinned preconditions on these subjects that must stay true."""
    digests = [subject.digest for subject in subjects]
    if len(digests) <= _DIGESTS_ONE_BY_ONE:
        yield from (pin for digest in digests for pin in _binding_one(repository.pk, digest))
        return
    held = Pin.objects.held().filter(repository=repository, once=False)
    for start in range(0, len(digests), _DIGESTS_AT_ONCE):
        yield from held.filter(digest__in=digests[start : start + _DIGESTS_AT_ONCE])


@prepared
def _binding_one(repository: int, digest: str) -> QuerySet[Pin]:
    return Pin.objects.held().filter(repository=repository, digest=digest, once=False)


def breakages(ground: Ground, subjects: Collection[Subject]) -> Iterator[Breakage]:
    for pin in binding(ground.after.repository, subjects):
        predicate = Predicate(pin.encoded)
        if not ground.after.holds(predicate) and ground.before.holds(predicate):
            yield Breakage(pin.pk, pin.dependent_id, predicate, ground.after.describe(predicate))


def undone(branch: Branch, ground: Ground, changed: Collection[str]) -> Iterator[Undo]:
    git = branch.repository.git

    def redone(move: Move, onto: str) -> tuple[set[str], bool]:
        merge = merges.replay(git, before=move.parent, after=move.commit, onto=onto)
        return {change.path for change in trees.changes(git, onto, merge.tree)}, not merge.conflicts

    for move in (
        staleness.moves_on_written_files(branch, since=branch.dispatch_move) if changed else ()
    ):
        if (
            move.branch
            and move.branch.state == BranchState.PROMOTED
            and move.branch not in ground.carried
        ):
            missing, clean = redone(move, ground.after.tree)
            missing.intersection_update(changed)
            if clean and missing and (erased := missing - redone(move, ground.before.tree)[0]):
                yield Undo(move.branch.pk, tuple(sorted(erased)))


def ties(
    branch: Branch, tree: str, standings: Sequence[Standing], carried: Sequence[Branch]
) -> list[Tie]:
    return [
        *(pins.carried(owner.pk) for owner in carried),
        *twins.same_changes(branch, tree, carried),
        *(
            Tie(
                PinKind.PRECONDITION,
                next(iter(standing.providers), None),
                f"Needs {standing.predicate}",
                standing.predicate.encoded,
                standing.once,
            )
            for standing in standings
        ),
    ]
