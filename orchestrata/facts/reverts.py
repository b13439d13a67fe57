"""Taking one promotion's change off a tree, and finding the later work that is in the way."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from orchestrata.facts import moves
from orchestrata.facts.remainders import Aftermath
from orchestrata.git import trees
from orchestrata.git.merges import Merge
from orchestrata.models import Branch, Pin, Repository
from orchestrata.rules import successors
from orchestrata.rules.blame import Blame, Change
from orchestrata.rules.edits import Edit, Renames
from orchestrata.rules.paths import lineage
from orchestrata.rules.states import BranchState, PinState
from orchestrata.rules.successors import Successor
from orchestrata.rules.wording import listed


@dataclass(frozen=True)
class Revert:
    """The result of trying to take one promotion off a tree.

    `dependents` maps each branch that must be rolled back first to the reason. If there are none,
    `tree` is what the revert leaves.
    """

    tree: str = ""
    # The files that the revert leaves as they are, because rolling back other branches would not
    # clear the way in them.
    conflicts: Collection[str] = ()
    dependents: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _History:
    paths: set[str]
    after: int
    changes: list[Change]
    blame: Blame


class Reverts:
    """Computes the reverts of one rollback.

    A cascade's branches mostly share files, so the history of those files is read once and kept.
    """

    def __init__(self, repository: Repository) -> None:
        self._repository, self._git = repository, repository.git
        self._histories: list[_History] = []
        self._aftermath: Aftermath | None = None

    def since(self, branch: Branch) -> Aftermath:
        if not self._aftermath or self._aftermath.first > branch.landed_move:
            self._aftermath = Aftermath(self._repository, branch.landed_move)
        return self._aftermath

    def of(self, branch: Branch, tree: str, leaving: Collection[int]) -> Revert:
        """Reverts the branch's promotion on `tree`. Branches in `leaving` are not in its way."""
        if not (
            paths := trees.changed_paths(
                self._git, self._git.parents(branch.commit)[0], branch.commit
            )
        ):
            return Revert(self._git.tree_of(tree))
        history = self._history(paths, after=branch.landed_move - 1)
        marks = [mark for mark in history.blame.marks if mark.change.number == branch.landed_move]
        later = [each for each in successors.of(marks) if each.change.branch not in leaving]
        promotions = [each for each in later if each.change.is_promotion]
        if changed := dict(self._changed_its_lines(branch, promotions)):
            return Revert(dependents=changed)

        merge = self._merge(branch, tree, paths)
        renames = Renames(edit for change in history.changes for edit in change.edits)
        staying = (each for each in history.changes if each.branch not in leaving)
        renamed = successors.renamed((mark.edit for mark in marks), staying, branch.landed_move)
        if left_behind := set(self._left_behind(renamed, tree, merge.tree)):
            merge = Merge(merge.tree, tuple(sorted(left_behind.union(merge.conflicts))))
        its_files = {name for path in paths for name in renames.names(path)}
        conflicts = {name for path in merge.conflicts for name in renames.names(path)}
        if conflicts:
            # Reverting a folder's rename moves what others have put in that folder since.
            involved = conflicts | (trees.changed_paths(self._git, tree, merge.tree) - its_files)
            since = trees.changed_paths(self._git, branch.commit, tree)
            involved |= {path for path in since if not conflicts.isdisjoint(lineage(path))}
            if culprits := self._culprits(branch, promotions, involved, leaving):
                what = "Moved, replaced or changed" if left_behind else "Changed the same lines of"
                reason = f"{what} {listed(merge.conflicts)} later"
                return Revert(dependents=dict.fromkeys(culprits, reason))
        kept = {
            *(path for each in later if not each.change.branch for path in each.rewrote),
            *(path for path, _ in trees.collisions(self._git, tree, merge.tree)),
        }
        if not (conflicts or kept):
            return Revert(merge.tree)
        left = conflicts.union(*map(renames.names, kept))
        return Revert(self._only(its_files, left, tree, merge.tree), {*merge.conflicts, *kept})

    def _history(self, paths: set[str], *, after: int) -> _History:
        for known in self._histories:
            if known.after <= after and paths <= known.paths:
                return known
        changes = moves.on_files(self._repository, paths, after=after)
        self._histories.append(_History(paths, after, changes, Blame(changes)))
        return self._histories[-1]

    def _changed_its_lines(
        self, branch: Branch, promotions: list[Successor]
    ) -> Iterator[tuple[int, str]]:
        """Yields the later promotions that changed the branch's lines, each with a reason.

        They are dependents even where git reverts cleanly. A promotion that only undid some lines
        loses nothing by the revert, so it may stay if its pin has been released.
        """
        released = Pin.objects.filter(provider=branch, state=PinState.RELEASED)
        for each in promotions:
            dependent = each.change.branch or 0
            if each.rewrote or (each.undid and not released.filter(dependent=dependent).exists()):
                paths = listed(sorted(each.rewrote | each.undid))
                yield dependent, f"Changed the same lines of {paths} later"

    def _merge(self, branch: Branch, tree: str, paths: set[str]) -> Merge:
        """Reverts the branch on `tree`, without bringing back work that was rolled back since."""
        merger = self._repository.merger
        with_it, without = branch.commit, self._git.parents(branch.commit)[0]
        gone = self._repository.branches.filter(
            rollback_move__gt=branch.landed_move, landed_move__lt=branch.landed_move
        )
        is_any_gone = self._repository.last_rollback > branch.landed_move
        for other in gone.order_by("-landed_move") if is_any_gone else ():
            if paths & set(other.writes.values_list("name", flat=True)):
                pair = [merger.revert(other.commit, onto=each) for each in (with_it, without)]
                if not any(each.conflicts for each in pair):
                    with_it, without = (each.tree for each in pair)
        return merger.replay(before=with_it, after=without, onto=tree, reverting=True)

    def _left_behind(self, renamed: Mapping[str, Edit], tree: str, reverted: str) -> Iterator[str]:
        """Yields those of the branch's renamed files that git's revert has missed with no conflict.

        Git compares only the two ends. So it takes a new file that was renamed and then much
        changed for deleted, and it takes another file under the old name for the one to revert.
        """
        for name, edit in renamed.items():
            now = trees.entry(self._git, tree, name)
            is_untouched = now.exists and now == trees.entry(self._git, reverted, name)
            if is_untouched and (not edit.before or trees.entry(self._git, tree, edit.path).exists):
                yield name

    def _culprits(
        self, branch: Branch, promotions: list[Successor], paths: set[str], leaving: Collection[int]
    ) -> list[int]:
        """Returns the promotions to blame for a conflict in `paths`.

        They are those that changed lines next to the branch's, or failing that, the last to touch
        the paths. That fallback blames nobody if an outside commit touched them too.
        """
        if beside := [each.change.branch or 0 for each in promotions if each.adjoins & paths]:
            return beside
        touching = moves.touching(self._repository, paths, after=branch.landed_move)
        if any(not move.branch for move in touching):
            return []
        staying = [move.branch for move in touching if move.branch_id not in leaving]
        return [each.pk for each in staying if each and each.state == BranchState.PROMOTED][-1:]

    def _only(self, files: set[str], but: set[str], tree: str, reverted: str) -> str:
        """Returns `tree` with the revert's changes to `files`, except those at or under `but`."""
        taken = {
            change.path: change.after
            for change in trees.changes(self._git, tree, reverted)
            if change.path in files and but.isdisjoint(lineage(change.path))
        }
        return trees.with_entries(self._git, tree, taken)
