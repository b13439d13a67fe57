"""Recording what a rewrite of trunk's history did to the promotions that it left out."""

from collections.abc import Sequence

from orchestrata import facts
from orchestrata.actions.steps import branches, moves, pins, preconditions, rollbacks
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.models import Branch, EventKind, Identity, Move, Notice
from orchestrata.rules.halts import Displaced, Survival
from orchestrata.rules.subjects import Subject


@needs_lock
def apply(rewrite: Move, displaced: Sequence[Displaced], operator: Identity | None) -> None:
    """Rolls back the promotions whose change is gone, and tells the rest their commit is lost."""
    gone = []
    for each in displaced:
        branch = facts.branches.one(rewrite.repository, each.branch)
        if each.survival is Survival.NONE:
            gone.append(branch)
        else:
            _note_survivor(rewrite, branch, each)
    _retract(rewrite, gone, operator)


def _note_survivor(rewrite: Move, branch: Branch, displaced: Displaced) -> None:
    summary = displaced.report(rewrite.repository.trunk, branch.commit)
    record(
        EventKind.BRANCH_REWRITTEN, branch, summary, commit=rewrite.commit, paths=displaced.paths
    )
    branches.notify(branch, Notice.Kind.REWRITTEN, summary, paths=displaced.paths)


def _retract(rewrite: Move, gone: Sequence[Branch], operator: Identity | None) -> None:
    """Counts the branches as rolled back by the rewrite, and breaks the pins that rest on them."""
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
