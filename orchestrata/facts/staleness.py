"""Which moves a branch or a plan has not seen, and whether they fall inside its impact set."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from django.db.models import QuerySet

from orchestrata.facts import providers
from orchestrata.facts.inference import Loss
from orchestrata.git import trees
from orchestrata.models import Branch, Precondition, Repository, Usage, Write
from orchestrata.rules import paths, staleness
from orchestrata.rules.dispatch import Work
from orchestrata.rules.errors import Invalid
from orchestrata.rules.staleness import Drift, Impact, Seen, Touch
from orchestrata.rules.states import LIVE, WriteStatus
from orchestrata.rules.subjects import Subject, SubjectKind


def of_branch(branch: Branch) -> Drift:
    revised = branch.revision.trunk_move if branch.revision else 0
    seen = Seen(
        paths=max(revised, branch.head_move if branch.head else branch.redispatch_move),
        read_keys=max(revised, branch.redispatch_move),
        written_keys=branch.redispatch_move,
    )
    touches = touches_after(branch.repository, min(seen.paths, seen.written_keys))
    if not touches:
        return Drift()
    written = {write.subject for write in branch.writes.defer("encoded")}
    read = {precondition.subject for precondition in branch.preconditions.all()}
    inside = impact(branch.repository, branch.task.paths, branch.task.keys, written | read)
    expected = providers.landed_as_pinned(branch)
    news = [touch for touch in touches if touch.branch not in expected]
    return staleness.drift(inside, written, news, seen)


def of_names(branch: Branch, losses: Sequence[Loss]) -> Drift:
    """Trunk can take a name from under a branch in a file that is not in its impact set."""
    seen = branch.revision.trunk_move if branch.revision else 0
    drift = Drift()
    for loss in losses:
        unseen = (row for row in loss.removals if row.move and row.move > seen)
        if touches := [
            Touch(row.move or 0, Subject.file(row.path), row.branch_id) for row in unseen
        ]:
            drift |= replace(Drift.of(touches), names=(str(loss.evidence),))
    return drift


def of_plan(repository: Repository, work: Work, base: str) -> Drift:
    git = repository.git
    commit = git.find_commit(base.lower()) if re.fullmatch(r"[0-9a-fA-F]{7,40}", base) else None
    if commit is None or not git.is_ancestor(commit, repository.tip):
        raise Invalid("base", f"{base!r} is not the id of a commit on {repository.trunk}.")
    move = move_at(repository, commit)
    touches = touches_after(repository, move or 0)
    if move is None:
        before_import = trees.changes(git, commit, repository.imported_commit)
        touches += [Touch(0, Subject.file(change.path)) for change in before_import]
    return Drift.of(impact(repository, work.paths, work.keys).within(touches))


def move_at(repository: Repository, commit: str) -> int | None:
    if move := repository.moves.filter(commit=commit).last():
        return move.number
    return 0 if commit == repository.imported_commit else None


def touches_after(repository: Repository, move: int) -> list[Touch]:
    if move >= repository.last_move:
        return []
    rows = repository.touches.filter(number__gt=move)
    return [
        Touch(number, Subject(SubjectKind(kind), name), branch)
        for number, kind, name, branch in rows.values_list("number", "kind", "name", "move__branch")
    ]


def branches_affected(repository: Repository, touches: list[Touch]) -> list[int]:
    """The live branches whose verdict these touches may change, found without any merge."""
    live = repository.branches.filter(state__in=LIVE)
    written = _by_branch(repository.writes.filter(status=WriteStatus.SPECULATIVE))
    read = _by_branch(Precondition.objects.filter(branch__in=live))
    changed_names = repository.name_changes.filter(move__gt=repository.swept_move).values("word")
    using = set(
        Usage.objects.filter(branch__in=live, word__in=changed_names).values_list(
            "branch", flat=True
        )
    )
    spellings = paths.Spellings(touch.subject.name for touch in touches if touch.subject.is_file)
    return [
        branch
        for branch, patterns, keys, blockers in live.values_list(
            "pk", "task__paths", "task__keys", "blockers"
        )
        if blockers
        or branch in using
        or impact(repository, patterns, keys, written[branch] | read[branch]).within(touches)
        or any(spellings.clash_with(subject.name) for subject in written[branch])
    ]


def _by_branch(rows: QuerySet[Write] | QuerySet[Precondition]) -> defaultdict[int, set[Subject]]:
    subjects = defaultdict(set)
    for branch, kind, name in rows.values_list("branch", "kind", "name"):
        subjects[branch].add(Subject(SubjectKind(kind), name))
    return subjects


def impact(
    repository: Repository,
    patterns: Iterable[str],
    keys: Iterable[str],
    subjects: Collection[Subject] = (),
) -> Impact:
    return Impact(
        patterns=[*patterns, *repository.barrier_paths],
        subjects={*subjects, *map(Subject.state, keys)},
        quiet=repository.quiet_paths,
    )
