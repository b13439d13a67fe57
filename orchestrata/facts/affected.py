"""The live branches whose verdict a move of trunk may change, found without any merge."""

from collections.abc import Collection, Iterator
from typing import Any

from django.db.models import Q, QuerySet

from orchestrata.facts import tasks as task_facts
from orchestrata.git import trees
from orchestrata.models import (
    Branch,
    Move,
    NameChange,
    Precondition,
    Touch,
    Usage,
    Write,
)
from orchestrata.models.prepared import prepared
from orchestrata.rules import paths, scope_index
from orchestrata.rules.states import LIVE, WriteStatus
from orchestrata.rules.subjects import Subject, SubjectKind, paths_in


def by(move: Move, subjects: Collection[Subject]) -> QuerySet[Branch] | None:
    """Returns the branches that the gate should judge again after the move, or None for none.

    The answer may include too many, as each is then judged exactly, but never too few.
    """
    repository = move.repository
    if paths.matching(repository.barrier_paths, paths_in(subjects)):
        return repository.branches.all()
    tasks = task_facts.scopes_of_live_tasks(repository).meeting(scope_index.of_subjects(subjects))
    branches = set(_sharing_a_subject(repository.pk, move.number))
    branches.update(_spelling_its_folders_otherwise(move, paths_in(subjects)))
    if move.branch:
        tasks.discard(move.branch.task_id)
        branches.discard(move.branch.pk)
    return (
        Branch.objects.filter(Q(pk__in=branches) | Q(task__in=tasks)) if tasks or branches else None
    )


def _spelling_its_folders_otherwise(move: Move, files: Collection[str]) -> Iterator[int]:
    """Yields the branches with a path that clashes with one of the move's folders.

    Two names clash if they differ only by letter case or Unicode form. The search runs only if the
    move added or removed a folder.
    """
    git = move.repository.git
    folders = {folder for path in files for folder in paths.lineage(path.rpartition("/")[0])}
    if any(
        trees.entry(git, move.parent, each).exists != trees.entry(git, move.commit, each).exists
        for each in folders
    ):
        spellings = paths.Spellings(folders)
        pending = move.repository.writes.filter(
            kind=SubjectKind.FILE, status=WriteStatus.SPECULATIVE
        )
        yield from (
            pk for pk, name in pending.values_list("branch", "name") if spellings.clash_with(name)
        )


@prepared
def _sharing_a_subject(repository: int, move: int) -> QuerySet[Any, int]:
    """The ids of branches that write or need a subject of the move, or use a name that it changed.

    Incomplete branches are always included, because any move may complete them.
    """
    touches = Touch.objects.filter(repository=repository, number=move)
    words = NameChange.objects.filter(repository=repository, move=move).values("word")
    live = {"repository": repository, "branch__state__in": LIVE}
    first, *others = (
        rows.order_by().values_list("branch__pk", flat=True)
        for rows in (
            Write.objects.filter(
                likeness__in=touches.values("likeness"),
                status=WriteStatus.SPECULATIVE,
                repository=repository,
            ),
            Precondition.objects.filter(digest__in=touches.values("digest"), **live),
            Usage.objects.filter(word__in=words, **live),
        )
    )
    incomplete = Branch.objects.filter(repository=repository, is_incomplete=True)
    return first.union(*others, incomplete.order_by().values_list("pk", flat=True))
