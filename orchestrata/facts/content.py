"""Comparing a revision's lines with trunk's history, its own commits and the work it continues.

Most revisions meet no move on their files and no rollback, and then nothing here reads a file.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from django.db.models import Q, QuerySet

from orchestrata.facts import authoring, moves, staleness
from orchestrata.facts.provenance import Ground
from orchestrata.git import edits, trees
from orchestrata.models import Branch, Notice, Repository, Revision, Touch, Write
from orchestrata.models.prepared import prepared
from orchestrata.rules import authoring as authoring_rules
from orchestrata.rules import completeness, erasure, fates
from orchestrata.rules.authoring import Commit
from orchestrata.rules.blame import Change
from orchestrata.rules.completeness import Comparison, Lack
from orchestrata.rules.content import Content, Veto
from orchestrata.rules.edits import Edit, Renames
from orchestrata.rules.erasure import Beginnings, Undo
from orchestrata.rules.fates import Fate, HunkFate
from orchestrata.rules.pins import PinKind
from orchestrata.rules.states import BranchState
from orchestrata.rules.subjects import SubjectKind

# How far back an old snapshot is followed, beyond the moves that its branch is known to predate.
MAX_TAKEN_BACK = 20


@dataclass
class Landing:
    """A revision as it would land: on `before`, which is trunk with any providers, as `after`."""

    branch: Branch
    revision: Revision
    before: str
    after: str

    @property
    def repository(self) -> Repository:
        return self.branch.repository

    @cached_property
    def edits(self) -> list[Edit]:
        return edits.between(self.repository.git, self.before, self.after)

    @cached_property
    def paths(self) -> set[str]:
        return trees.changed_paths(self.repository.git, self.before, self.after)

    @cached_property
    def commits(self) -> list[Commit]:
        return authoring.commits_of(self.branch)

    def history(self, paths: set[str], *, after: int) -> list[Change]:
        """The changes to some files that lead from a move to `before`."""
        repository, revision = self.repository, self.revision
        if self.before == repository.tip:
            return moves.on_files(repository, paths, after=after)
        landed = moves.on_files(repository, paths, after=after, until=revision.trunk_move)
        provided = edits.between(repository.git, revision.trunk_commit, self.before)
        return [*landed, Change(provided)]

    def renames(self, history: Sequence[Change]) -> Renames:
        changes: list[Commit | Change] = [*self.commits, *history]
        return Renames([*(edit for each in changes for edit in each.edits), *self.edits])

    def beginnings(self, history: Sequence[Change]) -> Beginnings:
        branch, renames = self.branch, self.renames(history)
        had_conflict = any(each.kind == Notice.Kind.CONFLICT for each in branch.notice_list)
        sent_back = branch.redispatch_move if had_conflict else branch.dispatch_move
        return Beginnings(branch.start_move, sent_back, self.commits, renames)

    def comparison(self) -> Comparison:
        """Its own commits beside what would land."""
        git = self.repository.git
        paths = {edit.path for commit in self.commits if commit.is_own for edit in commit.edits}
        history = self.history(paths, after=self.branch.start_move)
        renames = self.renames(history)
        result = cache(lambda path: Counter(edits.lines_at(git, self.after, path)))
        intentions = authoring_rules.intentions(self.commits, renames)
        return Comparison(intentions, history, self.edits, renames, result)


def of(branch: Branch, revision: Revision, ground: Ground) -> Content:
    landing = Landing(branch, revision, ground.before.tree, ground.after.tree)
    sources = revision.source_list
    ids = [each.branch for each in sources if each.is_continued and each.veto is Veto.ROLLED_BACK]
    continued = list(Branch.objects.filter(pk__in=ids)) if ids else []
    rollbacks = [each.rollback_move for each in continued]
    undone = _erased(landing, [owner.landed_move for owner in ground.carried], rollbacks)
    known = {*rollbacks, *(each.move for each in undone)}
    taken = [change for change in _taken_back(landing) if change.number not in known]
    # A later move that it takes back has been judged already, and found to be its author's choice.
    whole = [Undo.of(each, each.paths) for each in taken if each.number <= branch.start_move]
    is_old = bool(undone) or any(each.places for each in sources)
    if taken and erasure.is_snapshot(taken, landing.edits, branch.task.paths, is_old=is_old):
        undone, whole = sorted([*undone, *whole], key=lambda each: each.move), []
    lacks = [_own_lack(landing), *_continued_lacks(landing, ground, continued)]
    return Content(undone, _without_repeats(lacks), sources, whole)


def _erased(landing: Landing, builds_on: list[int], reverses: list[int]) -> list[Undo]:
    branch, sources = landing.branch, landing.revision.source_list
    copied: dict[str, int] = {}
    for source in (each for each in sources if each.places):
        start = Branch.objects.values_list("start_move", flat=True).get(pk=source.branch)
        copied |= {path: min(start, copied.get(path, start)) for path in source.places}
    since = min([branch.start_move, *copied.values()])
    if not staleness.moves_on_written_files(branch, since=since):
        return []
    history = landing.history(landing.paths, after=since)
    verdicts = [each for each in fates.of(history, landing.edits) if each.change.number]
    if all(each.fate is Fate.KEPT for each in verdicts):
        return []
    work = replace(
        landing.beginnings(history), copied_from=copied, builds_on=builds_on, reverses=reverses
    )
    return erasure.erased(verdicts, work)


def _taken_back(landing: Landing) -> list[Change]:
    """Looks at the newest candidate alone first, as nearly every revision keeps that one."""
    branch, last = landing.branch, landing.branch.head_move
    if not (last and branch.head):
        return []
    elsewhere = next(iter(_last_move_on_other_files(branch.repository_id, branch.pk, last)), 0)
    floor = max(elsewhere, last - MAX_TAKEN_BACK)
    candidates = moves.touching(landing.repository, landing.paths, after=floor, until=last)
    in_effect = [m for m in candidates if not (m.branch and 0 < m.branch.rollback_move <= last)]
    taken: list[Change] = []
    for after in (in_effect[-1].number - 1, floor) if in_effect else ():
        history = landing.history(landing.paths, after=after)
        newest_first = (each for each in reversed(history) if 0 < each.number <= last)
        lasting = (each for each in newest_first if not each.undoes)
        if not (taken := erasure.taken_back(fates.of(history, landing.edits), lasting)):
            break
    return taken


@prepared
def _last_move_on_other_files(repository: int, branch: int, until: int) -> QuerySet[Any, int]:
    its_files = Write.objects.filter(branch=branch).values("digest")
    touches = Touch.objects.filter(repository=repository, kind=SubjectKind.FILE, number__lte=until)
    others = touches.exclude(digest__in=its_files)
    lasting = others.exclude(move__branch__state=BranchState.ROLLED_BACK)
    return lasting.order_by("-number").values_list("number", flat=True)[:1]


def _own_lack(landing: Landing) -> Lack:
    """Only a rollback can take a branch's own work out of a clean merge."""
    branch = landing.branch
    if landing.repository.last_rollback <= branch.start_move or not branch.head:
        return Lack()
    return landing.comparison().lack(branch.head_move)


def _continued_lacks(landing: Landing, ground: Ground, sources: list[Branch]) -> Iterator[Lack]:
    for source in sources:
        paths, is_back = _still_rolled_back(landing, source)
        if is_back:
            continue
        writes = source.current_revision.state_writes
        keys = [
            key
            for key, encoded in writes.items()
            if key not in landing.revision.state_writes and ground.after.encoded(key) != encoded
        ]
        declared = {row.subject for row in landing.branch.precondition_list}
        needs = {row.name for row in source.precondition_list if row.subject not in declared}
        yield Lack(source.pk, paths, tuple(keys), tuple(sorted(needs)))
        for provider in _providers_gone_since(source):
            if provider not in sources:
                yield Lack(provider.pk, _still_rolled_back(landing, provider)[0])


def _providers_gone_since(source: Branch) -> QuerySet[Branch]:
    """Those that it rested on when it was rolled back. No precondition or name speaks for them."""
    pins = source.pins.exclude(kind__in=[PinKind.PRECONDITION, PinKind.INFERRED])
    gone = Branch.objects.filter(pk__in=pins.values("provider"))
    return gone.filter(rollback_move__gt=source.rollback_move)


def _still_rolled_back(landing: Landing, source: Branch) -> tuple[tuple[str, ...], bool]:
    """The files in which its work would stay out, and whether it is back on trunk already."""
    rollback = source.rollback_move
    touches = landing.repository.touches.filter(number=rollback, kind=SubjectKind.FILE)
    # A rewrite of history that dropped it may have changed other files too.
    its_own = Q(move__branch=source) | Q(digest__in=source.writes.values("digest"))
    paths = set(touches.filter(its_own).values_list("name", flat=True))
    history = landing.history(paths, after=rollback - 1)
    verdicts: list[HunkFate] = [
        each for each in fates.of(history, landing.edits) if each.change.number == rollback
    ]
    work = landing.beginnings(history)
    missing = completeness.still_rolled_back(verdicts, landing.edits, work)
    return tuple(sorted(map(work.renames.one_name, missing))), bool(paths and not verdicts)


def _without_repeats(lacks: list[Lack]) -> list[Lack]:
    """Rolled-back commits in a head count as its own too. One finding for them is enough."""
    own, *others = lacks
    named = {path for lack in others for path in lack.paths}
    if named.issuperset(own.paths):
        return [replace(lack, commits=own.commits) for lack in others if lack]
    return list(filter(None, lacks))
