"""Whether a revision has all of its own work, and all of the rolled-back work that it continues.

Merging a rollback takes that work out of a head as cleanly as it took it off trunk, and so does
the rollback of another branch that happened to make the same change. A provider's squashed
promotion likewise brings back a line that the branch had removed from the provider's work.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from orchestrata.rules import commit_edits
from orchestrata.rules.blame import Change
from orchestrata.rules.commit_edits import Commit, Intention
from orchestrata.rules.edits import (
    Edit,
    LineChange,
    Lines,
    Moved,
    Renames,
    distinctive,
    line_changes,
)
from orchestrata.rules.erasure import Beginnings
from orchestrata.rules.fates import Fate, HunkFate
from orchestrata.rules.refusals import Code, Refusal, accept_token
from orchestrata.rules.wording import listed


@dataclass(frozen=True)
class Lack:
    """What a revision is missing of the work of one rolled-back branch, or of its own commits."""

    source: int | None = None
    paths: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.paths or self.keys or self.needs)


class Comparison:
    """Compares what a branch's commits meant to do with what its revision would land.

    Trunk's moves on the same files explain the differences: a move may have made the same change
    first, or superseded it.
    """

    def __init__(
        self,
        commits: Sequence[Commit],
        trunk: Sequence[Change],
        edits: Sequence[Edit],
        renames: Renames,
        result: Callable[[str], Counter[bytes]],
    ) -> None:
        """`result` counts a file's lines in the tree that would land."""
        self._renames, self._result, self._moved = renames, result, Moved(line_changes(edits))
        self._makers: defaultdict[LineChange, list[Change]] = defaultdict(list)
        for change in trunk:
            for made in renames.unify(line_changes(change.edits)):
                self._makers[made].append(change)
        shown = renames.unify(line_changes(edits))
        intentions = commit_edits.intentions(commits, renames)
        self._unshown = [each for each in intentions if each.change not in shown]
        self._borrowed = commit_edits.borrowed(commits, renames)

    def lack(self, head_move: int) -> Lack:
        """Returns the branch's own changes that would not land, unless they are superseded."""
        missing = [
            each
            for each in self._unshown
            if self._is_still_meant(each, head_move)
            and not self._holds(each)
            and not self._is_superseded(each)
        ]
        return Lack(
            paths=tuple(sorted({each.change.path for each in missing})),
            commits=tuple(sorted({each.commit.id for each in missing})),
        )

    def shared(self, head_move: int) -> dict[int, set[LineChange]]:
        """Maps each promoted branch that made part of this branch's change first to those lines."""
        found = defaultdict(set)
        for each in self._unshown:
            if not each.is_incidental and self._is_still_meant(each, head_move):
                for move in self._since(each, each.change):
                    if move.is_promotion and not move.is_rolled_back and self._holds(each):
                        found[move.branch or 0].add(each.change)
        return found

    def _since(self, intention: Intention, made: LineChange) -> list[Change]:
        """Returns the moves that made the line change, and that the commit had not seen."""
        return [each for each in self._makers.get(made, ()) if each.number > intention.commit.seen]

    def _holds(self, intention: Intention) -> bool:
        """Whether the tree that would land has the line added or removed as the commit intended."""
        path, line, is_added = intention.change
        count = max(self._result(name)[line] for name in self._renames.names(path))
        if is_added:
            return count >= intention.count or line in self._moved
        return count <= intention.count

    def _is_still_meant(self, intention: Intention, head_move: int) -> bool:
        """Whether the author still wants the line change.

        A change whose commit was forced off the branch counts as given up, unless a promotion in
        the head's history made the same change. A re-base drops what trunk already has, which is no
        sign that the author gave the change up.
        """
        alike = self._since(intention, intention.change)
        rebased_away = any(each.is_promotion and each.number <= head_move for each in alike)
        return rebased_away or not intention.commit.is_replaced

    def _is_superseded(self, intention: Intention) -> bool:
        """Whether a later move of trunk, other than a rollback, made the opposite line change."""
        alike = [each for each in self._since(intention, intention.change) if each.is_promotion]
        if alike and all(each.is_rolled_back for each in alike):
            return False
        opposite = intention.change.opposite
        makers = [each for each in self._makers.get(opposite, ()) if not each.undoes]
        lasting = [each for each in makers if not each.is_rolled_back]
        # The first move to land a borrowed change is no answer to the commit that went back on it:
        # that commit already had the change, from the other branch. After a rollback of that
        # change, though, a move that puts other text in the line's place is work of its own.
        if lasting and opposite in self._borrowed:
            is_new_work = makers[0].is_rolled_back and self._rewrites(lasting[0], opposite)
            lasting = lasting if is_new_work else lasting[1:]
        return any(each.number > intention.commit.seen for each in lasting)

    def _rewrites(self, move: Change, removal: LineChange) -> bool:
        """Whether the move replaced the line with lines that no borrowed commit has."""
        replacements = [
            LineChange(removal.path, line, True)
            for edit in move.edits
            for hunk in edit.hunks
            if not removal.is_added and removal.line in hunk.removed
            for line in hunk.added
        ]
        return bool(replacements) and self._borrowed.isdisjoint(replacements)


def still_rolled_back(
    of_rollback: Iterable[HunkFate], edits: Sequence[Edit], work: Beginnings
) -> set[str]:
    """Returns the files in which a revision leaves rolled-back work out without choosing to.

    `of_rollback` has the fates of the rollback's hunks. A hunk counts as mended, and not as
    missing, where the revision has its own version of the hunk.
    """
    moved = Moved(line_changes(edits))
    has = {edit.old_path: set(edit.after) for edit in edits}

    def is_accounted_for(path: str, line: bytes) -> bool:
        names = work.renames.names(path)
        is_there = line in moved or any(line in has.get(name, ()) for name in names)
        return is_there or LineChange(work.renames.one_name(path), line, False) in work.deliberate

    def is_missing(hunk: HunkFate) -> bool:
        # A later promotion may have superseded the hunk. The rollback of a provider has not.
        later = (met for met in hunk.mark.lasting_encounters() if not met.change.undoes)
        if any(met.removed for met in later) and not hunk.removed:
            return False
        if hunk.fate is Fate.UNDONE or hunk.is_replacing:
            gone = distinctive(hunk.mark.hunk.removed)
            absent = {line for line in gone if not is_accounted_for(hunk.mark.path, line)}
            return bool(absent) and not absent.isdisjoint(_left_out(gone, distinctive(hunk.added)))
        return not (hunk.removed or hunk.reappears or work.has_chosen_too(hunk))

    return {each.mark.path for each in of_rollback if is_missing(each)}


def _left_out(gone: Lines, returning: Lines) -> Iterator[bytes]:
    """Yields the rolled-back lines for which the returning version of a hunk has no counterpart."""
    for kind, start, end, *_ in SequenceMatcher(None, gone, returning).get_opcodes():
        if kind == "delete":
            yield from gone[start:end]


def findings(branch: int, lacks: Iterable[Lack]) -> Iterator[Refusal]:
    for lack in lacks:
        parts = [
            *([f"the changes to {listed(lack.paths, most=20)}"] if lack.paths else []),
            *([f"the writes to {listed(lack.keys, most=20)}"] if lack.keys else []),
            *([f"the preconditions on {listed(lack.needs, most=20)}"] if lack.needs else []),
        ]
        if lack.source:
            whose = f"the rolled-back work of #{lack.source}, which it continues"
            way_on = f"Add what is missing, or abandon this branch and reopen #{lack.source}"
        else:
            whose, way_on = "what its own commits did", "Merge trunk, commit those again and push"
        yield Refusal(
            Code.INCOMPLETE_CHANGE,
            f"It lacks part of {whose}: {'; '.join(parts)}.",
            f"{way_on}. A human may accept it as it is.",
            branches=(lack.source,) if lack.source else (),
            paths=lack.paths,
            accept=accept_token(
                Code.INCOMPLETE_CHANGE, branch, lack.source, lack.paths, lack.keys, lack.needs
            ),
        )
