"""The live branches whose verdict a move of trunk may change, found without any merge."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q, QuerySet

from orchestrata.facts import line_ranges, staleness
from orchestrata.facts import tasks as task_facts
from orchestrata.git import trees
from orchestrata.git.trees import TreeChange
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
from orchestrata.rules.staleness import Drift, SubjectChange
from orchestrata.rules.states import LIVE, BranchState, WriteStatus
from orchestrata.rules.subjects import Subject, SubjectKind, paths_in


@dataclass(frozen=True)
class Affected:
    """The branches that the gate must judge again now, and the proposals that only went stale."""

    due: Collection[int] = ()
    stale: Mapping[Branch, Drift] = field(default_factory=dict)


def by(move: Move, changes: Sequence[TreeChange], subjects: Collection[Subject]) -> Affected:
    """Returns the branches that the move, which made `changes` to `subjects`, may concern.

    `due` may include too many, as each is then judged exactly, but never too few.
    """
    repository = move.repository
    misspelt = set(_spelling_its_folders_otherwise(move, paths_in(subjects)))
    if (concerned := _concerned(move, subjects, misspelt)) is None:
        return Affected()
    due = set(concerned.values_list("pk", flat=True))
    if move.kind == Move.Kind.ROLLBACK:
        return Affected(due)
    touches = [SubjectChange(move.number, subject, move.branch_id) for subject in subjects]
    may_conflict = line_ranges.conflict_test(repository, changes)
    stale = {}
    clashing = {*misspelt, *_at_odds_over_folders(move, changes, concerned)}
    for branch, shared in _only_overlapping(move, concerned.exclude(pk__in=clashing)):
        ranges, task = branch.current_revision.line_ranges, branch.task
        if all(each.is_file and not may_conflict(ranges, each.name) for each in shared):
            due.discard(branch.pk)
            impact = staleness.impact(repository, task.paths, task.keys, shared)
            if not branch.is_stale and (drift := Drift.of(impact.within(touches))):
                stale[branch] = drift
    return Affected(due, stale)


def _concerned(
    move: Move, subjects: Collection[Subject], misspelt: set[int]
) -> QuerySet[Branch] | None:
    """Returns the live branches whose verdict the move may change, or None if there is none."""
    repository = move.repository
    live = repository.branches.filter(state__in=LIVE).order_by()
    if paths.matching(repository.barrier_paths, paths_in(subjects)):
        return live
    tasks = task_facts.scopes_of_live_tasks(repository).meeting(scope_index.of_subjects(subjects))
    branches = {*_sharing_a_subject(repository.pk, move.number), *misspelt}
    if move.branch:
        tasks.discard(move.branch.task_id)
        branches.discard(move.branch.pk)
    return live.filter(Q(pk__in=branches) | Q(task__in=tasks)) if tasks or branches else None


def _at_odds_over_folders(
    move: Move, changes: Sequence[TreeChange], concerned: QuerySet[Branch]
) -> Iterator[int]:
    """Yields the branches that can conflict with the move although they share no file with it.

    One has a file where the other has a folder, or the branch writes in a folder that has gone.
    """
    added = {change.path for change in changes if not change.before.exists}
    emptied = {c.path.rpartition("/")[0] for c in changes if not c.after.exists} - {""}
    gone = {
        each for each in emptied if not trees.entry(move.repository.git, move.commit, each).exists
    }
    if not (added or gone):
        return
    folders = {folder for path in added for folder in paths.lineage(path.rpartition("/")[0])}
    not_folders = added | gone
    writes = Write.objects.filter(branch__in=concerned, kind=SubjectKind.FILE)
    for branch, name in writes.values_list("branch", "name"):
        if name in folders or not_folders.intersection(paths.lineage(name.rpartition("/")[0])):
            yield branch


def _only_overlapping(
    move: Move, concerned: QuerySet[Branch]
) -> Iterator[tuple[Branch, set[Subject]]]:
    """Yields the proposals that the move can only make stale, each with the writes that they share.

    These wait for nothing but a decision, and need no value or name that the move changed.
    """
    touches = Touch.objects.filter(repository=move.repository_id, number=move.number)
    words = NameChange.objects.filter(repository=move.repository_id, move=move.number)
    undisturbed = (
        concerned.filter(state=BranchState.PROPOSED, group=None, due=False)
        .filter(is_blocked=False, is_incomplete=False, built_on={})
        .exclude(preconditions__digest__in=touches.values("digest"))
        .exclude(usages__word__in=words.values("word"))
        .exclude(pk=move.branch_id or 0)
    )
    needed = ("repository", "is_stale", "task__paths", "task__keys", "revision__line_ranges")
    if not (found := list(undisturbed.select_related("task", "revision").only(*needed))):
        return
    shared: defaultdict[int, set[Subject]] = defaultdict(set)
    writes = move.repository.writes.filter(
        likeness__in=touches.values("likeness"), status=WriteStatus.SPECULATIVE
    )
    for branch_id, kind, name in writes.values_list("branch", "kind", "name"):
        shared[branch_id].add(Subject(SubjectKind(kind), name))
    yield from ((branch, shared[branch.pk]) for branch in found)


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
