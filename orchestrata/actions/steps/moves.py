"""Numbering trunk's moves, and indexing what each one touched."""

from collections.abc import Iterable

from orchestrata import facts
from orchestrata.actions.steps import inference, stale
from orchestrata.actions.steps.jobs import mark_due
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.git import trees
from orchestrata.models import Branch, Identity, Move, Repository, Touch
from orchestrata.rules.subjects import Subject


@needs_lock
def advance(
    repository: Repository,
    kind: Move.Kind,
    commit: str,
    *,
    branch: Branch | None = None,
    actor: Identity | None = None,
    reason: str = "",
    keys: Iterable[str] = (),
) -> tuple[Move, list[Subject]]:
    """Records that trunk now stands at `commit`, and marks the affected branches due or stale.

    Returns the new move, and the files and state keys that it touched.
    """
    move = repository.moves.create(
        number=repository.last_move + 1,
        kind=kind,
        parent=repository.tip,
        commit=commit,
        branch=branch,
        actor=actor,
        reason=reason,
    )
    changes = trees.changes(repository.git, move.parent, commit)
    subjects = [*(Subject.file(change.path) for change in changes), *map(Subject.state, keys)]
    add_touches(move, subjects)
    inference.index_move(move)
    repository.update(tip=commit, last_move=move.number)
    affected = facts.affected.by(move, changes, subjects)
    stale.mark(repository, affected.stale)
    if affected.due:
        mark_due(repository, Branch.objects.filter(pk__in=affected.due))
    return move, subjects


@needs_lock
def add_touches(move: Move, subjects: Iterable[Subject]) -> None:
    Touch.objects.bulk_create((_touch(move, subject) for subject in subjects), batch_size=1000)


def _touch(move: Move, subject: Subject) -> Touch:
    touch = Touch(repository_id=move.repository_id, move=move, number=move.number)
    touch.subject = subject
    return touch
