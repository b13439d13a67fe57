"""Whether a revision erases moves of trunk that its work did not start from.

An old snapshot on a fresh parent, a stale copy of one file and a merge that keeps only its own
side all merge cleanly, and all take landed work away without anyone having chosen to.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

from orchestrata.rules import authoring, paths
from orchestrata.rules.authoring import Commit
from orchestrata.rules.blame import Change
from orchestrata.rules.edits import Edit, LineChange, Renames, telling
from orchestrata.rules.fates import Fate, HunkFate
from orchestrata.rules.refusals import Code, Refusal, accept_token
from orchestrata.rules.wording import listed


@dataclass(frozen=True)
class Undo:
    """A move whose work on some paths a revision would erase without a conflict."""

    move: int
    branch: int | None
    is_rollback: bool
    paths: tuple[str, ...]

    @classmethod
    def of(cls, change: Change, erased: Iterable[str]) -> "Undo":
        return cls(change.number, change.branch, bool(change.undoes), tuple(sorted(set(erased))))

    def __str__(self) -> str:
        if not self.branch:
            return f"move {self.move}, from outside the gate,"
        return f"the rollback of #{self.branch}" if self.is_rollback else f"#{self.branch}"


@dataclass(frozen=True)
class Beginnings:
    """All that is known of where a branch's work started."""

    # The oldest trunk that it was dispatched on or has had commits on.
    start: int
    # The move at which it was last sent back to resolve a conflict, or else dispatched.
    redispatched: int
    commits: Sequence[Commit]
    renames: Renames
    # For each file in which it has another branch's lines, where that branch started.
    copied_from: Mapping[str, int] = field(default_factory=dict)
    # The promotions whose commits it contains.
    builds_on: Collection[int] = ()
    # The rollbacks of the work that it continues, which it is meant to reverse.
    reverses: Collection[int] = ()

    @cached_property
    def deliberate(self) -> set[LineChange]:
        return authoring.changes_by(self.commits, self.renames)

    @cached_property
    def _opposites_in_head(self) -> set[LineChange]:
        in_head = (commit for commit in self.commits if not commit.is_replaced)
        return {each.opposite for each in authoring.changes_by(in_head, self.renames)}

    @cached_property
    def dropped(self) -> set[LineChange]:
        """The lines that a commit or a merge removed with nothing in their place."""
        return self.renames.unify(
            LineChange(edit.path, line, False)
            for commit in self.commits
            for edit in commit.edits
            for hunk in edit.hunks
            for line in (() if hunk.added else hunk.removed)
        )

    def made_before(self, change: Change) -> set[LineChange]:
        older = (commit for commit in self.commits if commit.seen < change.number)
        return authoring.changes_by(older, self.renames)

    def was_rewritten_over(self, change: Change) -> bool:
        return any(each.is_replaced and each.seen < change.number for each in self.commits)

    def may_predate(self, verdict: HunkFate) -> bool:
        # A copy of rolled-back work reverses its rollback, and that is the point of the copy.
        names = () if verdict.change.undoes else self.renames.names(verdict.mark.path)
        copied = (self.copied_from[name] for name in names if name in self.copied_from)
        return verdict.change.number > min([self.start, *copied])

    def has_chosen_too(self, verdict: HunkFate) -> bool:
        """Whether its commits did what the hunk does, as when they drop a part that was bad."""
        return self.covers(self._opposites_in_head, verdict)

    def covers(self, made: set[LineChange], verdict: HunkFate) -> bool:
        """Whether those line changes undo the hunk."""
        halves = (self.renames.unify(half) for half in verdict.reversal())
        return any(2 * len(half & made) >= len(half) for half in halves)


def erased(verdicts: Sequence[HunkFate], work: Beginnings) -> list[Undo]:
    by_move: defaultdict[Change, list[HunkFate]] = defaultdict(list)
    for verdict in sorted(verdicts, key=lambda each: each.change.number):
        by_move[verdict.change].append(verdict)
    found: list[Undo] = []
    for change, its in by_move.items():
        lost = [each for each in its if each.fate is not Fate.KEPT and work.may_predate(each)]
        if not lost:
            continue
        older = work.made_before(change)
        # A stale copy of a file has none of a move's hunks. A fresh one keeps the rest of them.
        is_in_doubt = found or work.was_rewritten_over(change)
        fresh = () if is_in_doubt else {each.mark.path for each in its if each.is_proof}
        unknown = [each for each in lost if not _is_knowing(each, work, older, fresh)]
        # Work that lacks one move lacks the later ones, so what it overwrites of theirs is lost.
        if unknown and (found or any(_is_erased(each, work, older) for each in unknown)):
            found.append(Undo.of(change, (each.mark.path for each in unknown)))
    return found


def _is_knowing(
    verdict: HunkFate, work: Beginnings, older: set[LineChange], fresh: Collection[str]
) -> bool:
    """Whether the author had the move's work in hand, and chose to change it."""
    number = verdict.change.number
    # Changing those very lines before they landed means that it had them from their branch.
    if number in work.reverses or work.covers(older, verdict):
        return True
    has_seen_it = number in work.builds_on or verdict.mark.path in fresh
    return has_seen_it and work.covers(work.deliberate, verdict)


def _is_erased(verdict: HunkFate, work: Beginnings, older: set[LineChange]) -> bool:
    if verdict.fate is Fate.UNDONE:
        return True
    # What the revision has in their place came later, and only looks like an edit of them.
    if not verdict.mark.hunk.removed and work.covers(work.dropped, verdict):
        return True
    # An author who was sent back over two edits of one line may settle on its own.
    if verdict.mark.hunk.removed and verdict.change.number <= work.redispatched:
        return False
    instead = (LineChange(verdict.mark.path, line, True) for line in telling(verdict.added))
    return bool(verdict.added) and work.renames.unify(instead) <= older


def taken_back(verdicts: Sequence[HunkFate], newest_first: Iterable[Change]) -> list[Change]:
    """The last moves before a head, for as far back as it keeps nothing of any of them."""
    found = []
    for change in newest_first:
        its = (each for each in verdicts if each.change is change)
        fates = {each.fate for each in its if each.is_proof or each.fate is not Fate.KEPT}
        if Fate.KEPT in fates or fates == {Fate.OVERWRITTEN}:
            break
        if fates:
            found.append(change)
    return found


def is_snapshot(
    taken: Sequence[Change], edits: Sequence[Edit], declared: Sequence[str], *, is_old: bool
) -> bool:
    """Whether taking back the last moves whole is an old snapshot's doing, and not the task's.

    A task may well undo recent work. It hardly does so outside the paths that it declared, or to
    work that landed after its own began, or to two unrelated moves while it does something else.
    """
    stray = declared and any(not paths.matching(declared, change.paths) for change in taken)
    unrelated = any(one.paths.isdisjoint(other.paths) for one, other in combinations(taken, 2))
    as_before = {edit.old_path: edit.before for change in taken for edit in change.edits}
    does_more = any(edit.after != as_before.get(edit.path) for edit in edits)
    return bool(is_old or stray or (unrelated and does_more))


def findings(branch: int, undone: Iterable[Undo]) -> Iterator[Refusal]:
    for undo in undone:
        is_promotion = undo.branch and not undo.is_rollback
        which = undo.branch if is_promotion else f"move {undo.move}"
        yield Refusal(
            Code.UNDOES_PROMOTION,
            f"Would undo what {undo} did to {listed(undo.paths)}, which landed after this work "
            "began.",
            "Restore those changes and push, or have a human accept that they go.",
            branches=(undo.branch,) if undo.branch else (),
            paths=undo.paths,
            accept=accept_token(Code.UNDOES_PROMOTION, branch, which, undo.paths),
        )
