"""What a change would do to landed work, and the pins that it will leave when it lands."""

from collections.abc import Collection, Iterator, Sequence

from django.db.models import QuerySet

from orchestrata.facts import same_changes
from orchestrata.facts.landings import Landing
from orchestrata.facts.provenance import Ground
from orchestrata.models import Branch, Pin, Repository, Touch
from orchestrata.models.prepared import in_batches, prepared
from orchestrata.rules import pins
from orchestrata.rules.pins import PinKind, PlannedPin
from orchestrata.rules.predicates import Predicate
from orchestrata.rules.provenance import Breakage, Standing
from orchestrata.rules.states import BranchState, PinState
from orchestrata.rules.subjects import Subject

_DIGESTS_ONE_BY_ONE = 4


def binding(repository: Repository, subjects: Collection[Subject]) -> Iterator[Pin]:
    """Yields the held pins on these subjects whose preconditions must stay true."""
    digests = [subject.digest for subject in subjects]
    if len(digests) <= _DIGESTS_ONE_BY_ONE:
        yield from (pin for digest in digests for pin in _binding_one(repository.pk, digest))
        return
    held = Pin.objects.held().filter(repository=repository, once=False)
    for batch in in_batches(digests):
        yield from held.filter(digest__in=batch)


@prepared
def _binding_one(repository: int, digest: str) -> QuerySet[Pin]:
    return Pin.objects.held().filter(repository=repository, digest=digest, once=False)


def lapsed_on_moves(repository: Repository, after_move: int) -> list[Pin]:
    """Returns promoted branches' released or broken pins on subjects changed after `after_move`."""
    return _lapsed_on_moves(repository.pk, after_move)


@prepared
def _lapsed_on_moves(repository: int, after_move: int) -> QuerySet[Pin]:
    touches = Touch.objects.filter(repository=repository, number__gt=after_move)
    return Pin.objects.filter(
        repository=repository,
        digest__in=touches.values("digest"),
        state__in=[PinState.RELEASED, PinState.BROKEN],
        dependent__state=BranchState.PROMOTED,
    )


def breakages(ground: Ground, subjects: Collection[Subject]) -> Iterator[Breakage]:
    """Yields the pinned preconditions on `subjects` that the revision would make false."""
    for pin in binding(ground.after.repository, subjects):
        predicate = Predicate(pin.encoded)
        if not ground.after.holds(predicate) and ground.before.holds(predicate):
            yield Breakage(pin.pk, pin.dependent_id, predicate, ground.after.describe(predicate))


def planned(
    landing: Landing, standings: Sequence[Standing], carried: Sequence[Branch]
) -> list[PlannedPin]:
    """Returns the pins that the branch will get on landing, other than those inferred from code.

    They are for the commits that it carries, the changes that a promotion made first, and its
    preconditions.
    """
    return [
        *(pins.carried(owner.pk) for owner in carried),
        *same_changes.pins_for(landing, carried),
        *(
            PlannedPin(
                PinKind.PRECONDITION,
                next(iter(standing.providers), None),
                f"Needs {standing.predicate}",
                standing.predicate.encoded,
                standing.once,
            )
            for standing in standings
        ),
    ]
