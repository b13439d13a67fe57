"""Whether a revision erases moves of trunk that its work did not start from.

An old snapshot on a fresh parent, a stale copy of one file and a merge that keeps only its own
side all merge cleanly, and all take landed work away without anyone having chosen to.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

from orchestrata.rules import commit_edits, paths
from orchestrata.rules.blame import Change
from orchestrata.rules.commit_edits import Commit
from orchestrata.rules.edits import (
    Edit,
    LineChange,
    Moved,
    Renames,
    distinctive,
    is_most_of,
    line_changes,
)
from orchestrata.rules.fates import Fate, HunkFate
from orchestrata.rules.refusals import Code, Refusal, accept_token
from orchestrata.rules.wording import listed


@dataclass(frozen=True)
class Undo:
    """A move whose work on some paths a revision would erase without a conflict.

    Move 0 stands for the later commits of a branch that the revision is stacked on.
    """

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

    # The oldest move of trunk that the branch was dispatched on or has had commits on.
    start: int
    # The move at which the branch was last sent back to resolve a conflict, or else dispatched.
    redispatched: int
    commits: Sequence[Commit]
    renames: Renames
    # The promotions on its files, oldest first, including those that have been rolled back.
    promotions: Sequence[Change] = ()
    # For each file in which the branch has another branch's lines, the move where that one started.
    copied_from: Mapping[str, int] = field(default_factory=dict)
    # The move numbers of the promotions whose commits the branch contains.
    builds_on: Collection[int] = ()
    # The move numbers of the rollbacks that the branch is meant to reverse, because it continues
    # the work that they took out.
    reverses: Collection[int] = ()
    _made_before: dict[Change, set[LineChange]] = field(default_factory=dict, init=False)

    @cached_property
    def deliberate(self) -> set[LineChange]:
        """Every line that the branch's commits added or removed, other than by merging."""
        return commit_edits.changes_by(self.commits, self.renames)

    @cached_property
    def _opposites_in_head(self) -> set[LineChange]:
        in_head = (commit for commit in self.commits if not commit.is_replaced)
        return {each.opposite for each in commit_edits.changes_by(in_head, self.renames)}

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
        """Returns the line changes of the commits that had not yet seen the move."""
        if change not in self._made_before:
            older = (commit for commit in self.commits if commit.seen < change.number)
            self._made_before[change] = commit_edits.changes_by(older, self.renames)
        return self._made_before[change]

    @cached_property
    def _reversals_of_rolled_back(self) -> dict[Change, set[LineChange]]:
        return {
            change: {each.opposite for each in self.renames.unify(line_changes(change.edits))}
            for change in self.promotions
            if change.is_rolled_back and change.number > self.start
        }

    def first_landing(self, hunk: HunkFate) -> Change:
        """Returns the move that first landed the hunk since the work began.

        That is the hunk's own move, unless it brings back a promotion that was rolled back.
        """
        for change, reversal in self._reversals_of_rolled_back.items():
            if change.number < hunk.change.number and self.undoes(reversal, hunk):
                return change
        return hunk.change

    @cached_property
    def _borrowed_and_landed(self) -> dict[Change, set[LineChange]]:
        borrowed = commit_edits.borrowed(self.commits, self.renames)
        return {
            change: borrowed & self.renames.unify(line_changes(change.edits))
            for change in self.promotions
            if borrowed and not change.is_rolled_back
        }

    def had_undone(self, hunk: HunkFate, by_hand: set[LineChange]) -> bool:
        """Whether the branch undid the hunk before it landed, and so had it from another branch.

        A diff joins neighbouring changes into one hunk, so having undone some of its lines does not
        excuse the others. Those must be in `by_hand`, if the revision undoes them too.
        """
        landing = self.first_landing(hunk)
        # Borrowed work that landed before the hunk is what the hunk changed, and no answer to it.
        older = self.made_before(landing).difference(
            *(made for by, made in self._borrowed_and_landed.items() if by.number < landing.number)
        )
        return self.undoes(older, hunk) and self.renames.unify(hunk.undone()) - older <= by_hand

    def had_moved_away(self, hunk: HunkFate) -> bool:
        """Whether the branch had taken out of their file the lines that the hunk then removed.

        If it moved those lines or renamed the file, a snapshot keeps them in their new place.
        """
        edit, older = hunk.mark.edit, self.made_before(hunk.change)
        path = self.renames.one_name(edit.path)
        gone = (line for line in hunk.mark.hunk.removed if LineChange(path, line, False) in older)
        is_renamed = LineChange(path, edit.before[0], False) in older
        return is_renamed or is_most_of(gone, hunk.mark.hunk.removed)

    def moved_after(self, edits: Sequence[Edit], change: Change) -> Moved:
        """Returns the lines that the revision may have moved out of the move's hunks.

        A line that the branch had added before the move is left out: it is the branch's own.
        """
        return Moved(self.renames.unify(line_changes(edits)) - self.made_before(change))

    def by_hand(self, older: set[LineChange], *, with_new_lines: bool) -> set[LineChange]:
        """Returns the line changes of the head's follow-up commits.

        A hunk is left out if all its distinctive added lines are in `older`, as it only puts older
        lines back. With `with_new_lines`, hunks that add nothing are left out too.
        """
        found: set[LineChange] = set()
        for commit in self.commits:
            for edit in commit.edits if commit.is_follow_up and not commit.is_replaced else ():
                for hunk in edit.hunks:
                    added = (LineChange(edit.path, line, True) for line in distinctive(hunk.added))
                    has_new_lines = not self.renames.unify(added) <= older
                    if has_new_lines or not (hunk.added or with_new_lines):
                        found |= self.renames.unify(line_changes([replace(edit, hunks=[hunk])]))
        return found

    def was_rewritten_over(self, change: Change) -> bool:
        """Whether a forced push has replaced a commit that had not yet seen the move."""
        return any(each.is_replaced and each.seen < change.number for each in self.commits)

    def may_predate(self, hunk: HunkFate) -> bool:
        """Whether the branch's work, or work it copied into the file, began before the hunk."""
        # A copy of rolled-back work reverses its rollback, and that is the point of the copy.
        names = () if hunk.change.undoes else self.renames.names(hunk.mark.path)
        copied = (self.copied_from[name] for name in names if name in self.copied_from)
        return hunk.change.number > min([self.start, *copied])

    def has_chosen_too(self, hunk: HunkFate) -> bool:
        """Whether the head's commits did what the hunk does, such as dropping a bad part."""
        return self.undoes(self._opposites_in_head, hunk)

    def undoes(self, made: set[LineChange], hunk: HunkFate) -> bool:
        """Whether `made` removes half of the hunk's lines, or restores half of those it removed."""
        halves = (self.renames.unify(half) for half in hunk.reversal())
        return any(2 * len(half & made) >= len(half) for half in halves)


@dataclass
class Erasures:
    """The moves that a revision certainly erases, and those that it may erase."""

    certain: list[Undo] = field(default_factory=list)
    # Moves of which a first commit replaces every hunk. That is an edit, or else a snapshot that
    # was squashed before any push, and nothing in the commit tells which.
    possible: list[Undo] = field(default_factory=list)


def erased(hunks: Sequence[HunkFate], work: Beginnings) -> Erasures:
    """Returns the moves whose hunks the revision loses with no sign that its author chose to."""
    by_move: defaultdict[Change, list[HunkFate]] = defaultdict(list)
    for hunk in sorted(hunks, key=lambda each: each.change.number):
        is_undone = hunk.fate is Fate.KEPT and hunk.reappears and work.had_moved_away(hunk)
        by_move[hunk.change].append(replace(hunk, fate=Fate.UNDONE) if is_undone else hunk)
    found = Erasures()
    for change, its in by_move.items():
        lost = [each for each in its if each.fate is not Fate.KEPT and work.may_predate(each)]
        if not lost:
            continue
        older, proven = work.made_before(change), {each.mark.path for each in its if each.is_proof}
        # Work that lacks one move lacks the later moves too, so any of their hunks that it
        # overwrites are erased.
        is_behind = bool(found.certain)
        unknown = _not_chosen(lost, work, older, fresh=() if is_behind else proven)
        undo = Undo.of(change, (each.mark.path for each in unknown))
        is_unproven = not proven and change.number > work.redispatched
        if unknown and (is_behind or any(_is_erased(each, work, older) for each in unknown)):
            found.certain.append(undo)
        elif is_unproven and any(work.undoes(work.deliberate, each) for each in unknown):
            found.possible.append(undo)
    return found


def _not_chosen(
    lost: Sequence[HunkFate], work: Beginnings, older: set[LineChange], fresh: Collection[str]
) -> list[HunkFate]:
    """Returns the lost hunks of one move that the author shows no sign of changing on purpose.

    `older` has the line changes that the branch made before it saw the move. `fresh` has the files
    in which the revision keeps other hunks of the move, which a stale copy of the file would not.
    """
    change = lost[0].change
    if change.number in work.reverses:
        return []
    edited = work.by_hand(older, with_new_lines=True)
    # A squash over the move can keep a hunk by chance, so only the commits after it count.
    is_rewritten = work.was_rewritten_over(change)
    by_hand = work.by_hand(older, with_new_lines=False)
    in_fresh_file = by_hand if is_rewritten else work.deliberate

    def is_chosen(hunk: HunkFate) -> bool:
        return (
            work.had_undone(hunk, by_hand)
            or (change.number in work.builds_on and work.undoes(work.deliberate, hunk))
            or (hunk.mark.path in fresh and work.undoes(in_fresh_file, hunk))
            or (work.undoes(edited, hunk) and not hunk.is_brought_back)
        )

    return [hunk for hunk in lost if not is_chosen(hunk)]


def _is_erased(hunk: HunkFate, work: Beginnings, older: set[LineChange]) -> bool:
    """Whether the revision erases the hunk, as opposed to editing it."""
    if hunk.fate is Fate.UNDONE:
        return True
    replaced = distinctive(hunk.mark.hunk.removed)
    # A commit dropped the hunk's lines. What the revision has in their place came later, and only
    # looks like an edit of them.
    if not replaced and work.undoes(work.dropped, hunk):
        return True
    # An author who was sent back over two edits of a line may settle on its own, but may not drop
    # further lines that the move added there.
    if hunk.change.number <= work.redispatched and len(distinctive(hunk.removed)) <= len(replaced):
        return False
    # The hunk is erased if the branch has its own older lines in the hunk's place, or had deleted
    # the lines that the move went on to edit.
    instead = distinctive(hunk.added) or replaced
    made = (LineChange(hunk.mark.path, line, bool(hunk.added)) for line in instead)
    return bool(instead) and work.renames.unify(made) <= older


def taken_back(hunks: Sequence[HunkFate], newest_first: Iterable[Change]) -> list[Change]:
    """Returns the latest moves that the revision takes back whole, newest first.

    The search stops at the first move that the revision partly keeps, or only overwrites.
    """
    found = []
    for change in newest_first:
        its = (each for each in hunks if each.change is change)
        fates = {each.fate for each in its if each.is_proof or each.fate is not Fate.KEPT}
        if Fate.KEPT in fates or fates == {Fate.OVERWRITTEN}:
            break
        if fates:
            found.append(change)
    return found


def stale_copies(
    change: Change, hunks: Sequence[HunkFate], edits: Sequence[Edit]
) -> Iterator[Undo]:
    """Yields one `Undo` that names the files which may be stale copies, if there are any.

    In such a file, the revision takes back all that the move did and changes something else too.
    """
    after, moved = {edit.old_path: edit.after for edit in edits}, Moved(line_changes(edits))
    stale = [
        edit.path
        for edit in change.edits
        if edit.before and after.get(edit.path) and after[edit.path] != edit.before
        if (its := [each for each in hunks if each.mark.edit is edit])
        and all(each.fate is Fate.UNDONE and not moved.has_most_of(each.removed) for each in its)
    ]
    if stale:
        yield Undo.of(change, stale)


def is_snapshot(
    taken: Sequence[Change], edits: Sequence[Edit], declared: Sequence[str], *, is_old: bool
) -> bool:
    """Whether a revision takes back the latest moves because it is an old snapshot.

    A task may well ask to undo recent work. It is unlikely to have asked if a move is outside its
    `declared` paths, if the revision undoes two unrelated moves and does something else too, or if
    the revision is known to erase a move or to copy another branch's lines (`is_old`).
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
        came = "landed" if undo.move else "was pushed"
        yield Refusal(
            Code.UNDOES_PROMOTION,
            f"Would undo what {undo} did to {listed(undo.paths)}, which {came} after this work "
            "began.",
            "Restore those changes and push, or have a human accept that they go.",
            branches=(undo.branch,) if undo.branch else (),
            paths=undo.paths,
            accept=accept_token(Code.UNDOES_PROMOTION, branch, which, undo.paths),
        )
