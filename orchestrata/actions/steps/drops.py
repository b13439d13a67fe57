"""Retracting the promotions whose changes a rewrite of trunk's history has taken away."""

from collections.abc import Sequence

from orchestrata import facts
from orchestrata.actions.steps import moves, pins, preconditions, rollbacks
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.models import Branch, EventKind, Identity, Move
from orchestrata.rules.subjects import Subject


@needs_lock
def retract(rewrite: Move, gone: Sequence[Branch], operator: Identity | None) -> None:
    """They count as rolled back by that move. What rested on them has its pins broken."""
    repository, keys = rewrite.repository, set[str]()
    for branch in gone:
        keys.update(facts.state.written_by(branch))
        summary = f"{branch} is no longer on {repository.trunk}, as its history was rewritten."
        record(EventKind.BRANCH_ROLLED_BACK, branch, summary, commit=rewrite.commit, dropped=True)
        rollbacks.retract(branch, rewrite, operator, summary)
    subjects = [Subject.state(key) for key in sorted(keys)]
    moves.add_touches(rewrite, subjects)
    pins.break_unmet(repository, subjects, "after a rewrite of trunk")
    for branch in gone:
        pins.break_stranded(branch)
    rollbacks.update_related(repository, gone)
    preconditions.rejudge(repository, after_move=rewrite.number - 1)
