"""Which moves a branch or a plan has not seen, and whether they fall inside its impact set."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from django.db.models import QuerySet

from orchestrata import models
from orchestrata.facts import providers
from orchestrata.facts.inference import Loss
from orchestrata.git import ancestors, trees
from orchestrata.models import Branch, Move, Precondition, Repository, Write
from orchestrata.models.prepared import prepared
from orchestrata.rules import staleness
from orchestrata.rules.completeness import Lack
from orchestrata.rules.errors import Invalid
from orchestrata.rules.staleness import Drift, Impact, Seen, SubjectChange
from orchestrata.rules.subjects import Subject, SubjectKind
from orchestrata.rules.tasks import Work


def of_branch(branch: Branch) -> Drift:
    """Returns the changes on trunk that the branch has not seen, inside its impact set."""
    revised = branch.revision.trunk_move if branch.revision else 0
    seen = Seen(
        paths=max(revised, branch.head_move if branch.head else branch.redispatch_move),
        read_keys=max(revised, branch.redispatch_move),
        written_keys=branch.redispatch_move,
    )
    since = min(seen.paths, seen.written_keys)
    # Each move marks the branches that it could concern. For a branch in review that is not marked,
    # one cheap query is enough.
    is_marked = branch.due or branch.is_stale
    quiet = branch.in_review and not is_marked and not branch.current_revision.replaced
    if quiet and not _touches_its_subjects(branch.repository_id, branch.pk, since):
        return Drift()
    if not (touches := touches_after(branch.repository, since)):
        return Drift()
    its_own = written(branch)
    read = {precondition.subject for precondition in branch.precondition_list}
    inside = impact(branch.repository, branch.task.paths, branch.task.keys, its_own | read)
    expected = providers.landed_as_pinned(branch)
    news = [touch for touch in touches if touch.branch not in expected]
    return staleness.drift(inside, its_own, news, seen)


@prepared
def _touches_its_subjects(repository: int, branch: int, since: int) -> QuerySet[Any, int]:
    its = [
        rows.filter(branch=branch).order_by().values("digest")
        for rows in (Write.objects, Precondition.objects)
    ]
    touches = models.Touch.objects.filter(repository=repository, digest__in=its[0].union(its[1]))
    return touches.filter(number__gt=since).values_list("number", flat=True)[:1]


def written(branch: Branch) -> set[Subject]:
    return {Subject(SubjectKind(kind), name) for kind, name in _written(branch.pk)}


@prepared
def _written(branch: int) -> QuerySet[Write, tuple[str, str]]:
    return Write.objects.filter(branch=branch).values_list("kind", "name")


def of_names(branch: Branch, losses: Sequence[Loss]) -> Drift:
    """Returns the drift from unseen moves that removed names which the branch uses.

    Such a move counts even if the file that it changed is outside the branch's impact set.
    """
    seen = branch.revision.trunk_move if branch.revision else 0
    drift = Drift()
    for loss in losses:
        unseen = (row for row in loss.removals if row.move and row.move > seen)
        if touches := [
            SubjectChange(row.move or 0, Subject.file(row.path), row.branch_id) for row in unseen
        ]:
            drift |= replace(Drift.of(touches), names=(str(loss.evidence),))
    return drift


def of_lacks(branch: Branch, lacks: Sequence[Lack]) -> Drift:
    """Returns the drift from unseen moves on the files in which the revision lacks work.

    A rollback can take away a branch's own work in a file that the revision's diff leaves out.
    """
    seen = branch.current_revision.trunk_move
    if not lacks or branch.repository.last_rollback <= seen:
        return Drift()
    lacking = {Subject.file(path) for lack in lacks for path in lack.paths}
    return Drift.of([t for t in touches_after(branch.repository, seen) if t.subject in lacking])


def of_plan(repository: Repository, work: Work, base: str) -> Drift:
    """Returns the changes on trunk since `base` that are inside the planned work's impact set."""
    git = repository.git
    commit = git.find_commit(base.lower()) if re.fullmatch(r"[0-9a-fA-F]{7,40}", base) else None
    move = move_at(repository, commit) if commit else None
    if commit is None or not _is_on_trunk(repository, commit, may_be_older=move is None):
        raise Invalid("base", f"{base!r} is not the id of a commit on {repository.trunk}.")
    touches = touches_after(repository, move or 0)
    if move is None:
        before_import = trees.changes(git, commit, repository.imported_commit)
        touches += [SubjectChange(0, Subject.file(change.path)) for change in before_import]
    return Drift.of(impact(repository, work.paths, work.keys).within(touches))


def _is_on_trunk(repository: Repository, commit: str, *, may_be_older: bool) -> bool:
    """Walks back from the tip no further than to the import, even if the commit is older."""
    git, imported = repository.git, repository.imported_commit
    may_be_imported = may_be_older and git.find_commit(imported)
    is_imported = may_be_imported and ancestors.include(git, imported, commit)
    if is_imported and git.is_ancestor(imported, repository.tip):
        return True
    return git.is_ancestor(commit, repository.tip)


def move_at(repository: Repository, commit: str) -> int | None:
    """Returns the number of the move that put trunk at the commit: 0 for the import, else None."""
    if move := repository.moves.filter(commit=commit).last():
        return move.number
    return 0 if commit == repository.imported_commit else None


def touches_after(repository: Repository, move: int) -> list[SubjectChange]:
    if move >= repository.last_move:
        return []
    rows = _touches_after(repository.pk, move)
    return [
        SubjectChange(number, Subject(SubjectKind(kind), name), branch)
        for number, kind, name, branch in rows
    ]


@prepared
def _touches_after(repository: int, move: int) -> QuerySet[Any, tuple[int, str, str, int]]:
    rows = models.Touch.objects.filter(repository=repository, number__gt=move)
    return rows.values_list("number", "kind", "name", "move__branch")


def impact(
    repository: Repository,
    patterns: Iterable[str],
    keys: Iterable[str],
    subjects: Collection[Subject] = (),
) -> Impact:
    """Returns an impact set, with the repository's barrier and quiet paths applied."""
    return Impact(
        patterns=[*patterns, *repository.barrier_paths],
        subjects={*subjects, *map(Subject.state, keys)},
        quiet=repository.quiet_paths,
    )


def moves_on_written_files(branch: Branch, *, since: int) -> list[Move]:
    if since >= branch.repository.last_move:
        return []
    return _moves_on_written_files(branch.repository_id, branch.pk, since)


@prepared
def _moves_on_written_files(repository: int, branch: int, since: int) -> QuerySet[Move]:
    files = Write.objects.filter(branch=branch, kind=SubjectKind.FILE).values("digest")
    touches = models.Touch.objects.filter(repository=repository, digest__in=files, number__gt=since)
    return Move.objects.filter(pk__in=touches.values("move")).select_related("branch")
