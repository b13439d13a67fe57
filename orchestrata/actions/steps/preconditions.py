"""Keeping a branch's rows in the preconditions table."""

from collections.abc import Sequence

from orchestrata import facts
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.models import Branch, Precondition, Repository
from orchestrata.rules.predicates import Predicate
from orchestrata.rules.provenance import Standing


def declared(branch: Branch) -> set[Predicate]:
    return {row.predicate for row in branch.precondition_list}


@needs_lock
def declare(branch: Branch, predicates: Sequence[Predicate]) -> bool:
    """Replaces the branch's preconditions. Returns whether that changed anything."""
    if declared(branch) == set(predicates):
        return False
    branch.preconditions.all().delete()
    for predicate in predicates:
        row = Precondition(repository=branch.repository, branch=branch, encoded=predicate.encoded)
        row.subject = predicate.subject
        row.save()
    branch.forget("precondition_list")
    return True


@needs_lock
def note(branch: Branch, standings: Sequence[Standing]) -> None:
    """Stores on each of the branch's preconditions who supplies it, and what value was found."""
    for standing in standings:
        branch.preconditions.filter(encoded=standing.predicate.encoded).update(
            provenance=standing.provenance, providers=standing.providers, found=standing.found
        )


@needs_lock
def rejudge(repository: Repository, *, after_move: int) -> None:
    """Updates the stored standing of promoted branches' preconditions after trunk has moved.

    Only those with a released or broken pin need it, as nothing keeps them true any more.
    """
    for pin in facts.pins.lapsed_on_moves(repository, after_move):
        note(pin.dependent, [facts.provenance.after_landing(repository, pin)])
