"""What trunk's moves did to some files, line by line."""

from collections.abc import Callable, Collection, Iterable

from django.db.models import QuerySet

from orchestrata.git import edits
from orchestrata.models import Move, Repository
from orchestrata.models.prepared import in_batches
from orchestrata.rules.blame import Change
from orchestrata.rules.states import BranchState
from orchestrata.rules.subjects import Subject


def on_files(
    repository: Repository, paths: Iterable[str], *, after: int, until: int | None = None
) -> list[Change]:
    """Returns what each move in a range did to the files, oldest first.

    The files are followed through renames, backwards and forwards.
    """
    return through_renames(
        repository, paths, lambda names: touching(repository, names, after=after, until=until)
    )


def through_renames(
    repository: Repository, paths: Iterable[str], find: Callable[[set[str]], list[Move]]
) -> list[Change]:
    """Returns what the moves that `find` gives did to the files, under any of their names."""
    names = set(paths)
    while True:
        found = [_change(repository, move, names) for move in find(names)]
        if not (renamed := {path for change in found for path in change.paths} - names):
            return found
        names |= renamed


def touching(
    repository: Repository, paths: Collection[str], *, after: int, until: int | None = None
) -> list[Move]:
    """Returns the moves after `after`, up to and including `until`, that changed any of `paths`."""
    until = repository.last_move if until is None else until
    if after >= until:
        return []
    touches = repository.touches.filter(number__range=(after + 1, until))
    moves: QuerySet[Move] = Move.objects.select_related("branch")
    found = {
        move.number: move
        for digests in in_batches(Subject.file(path).digest for path in paths)
        for move in moves.filter(pk__in=touches.filter(digest__in=digests).values("move"))
    }
    return [found[number] for number in sorted(found)]


def _change(repository: Repository, move: Move, paths: Collection[str]) -> Change:
    made = edits.between(repository.git, move.parent, move.commit, paths)
    if not (branch := move.branch):
        return Change(made, move.number)
    if move.kind == Move.Kind.ROLLBACK:
        return Change(made, move.number, branch.pk, undoes=branch.landed_move)
    is_rolled_back = branch.state == BranchState.ROLLED_BACK
    return Change(made, move.number, branch.pk, is_rolled_back=is_rolled_back)
