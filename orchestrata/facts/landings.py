"""A revision as it would land, with its edits, commits and history read when first needed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

from orchestrata.facts import commit_edits, moves
from orchestrata.git import edits, trees
from orchestrata.models import Branch, Move, Notice, Repository, Revision
from orchestrata.rules.blame import Change
from orchestrata.rules.commit_edits import Commit
from orchestrata.rules.completeness import Comparison
from orchestrata.rules.edits import Edit, Renames
from orchestrata.rules.erasure import Beginnings


@dataclass
class Landing:
    """A revision as it would land.

    `before` is trunk with any unlanded providers, and `after` is `before` with the revision.
    """

    branch: Branch
    revision: Revision
    before: str
    after: str
    # For each set of paths, the oldest move that was asked for and the moves on them after it.
    _moves: dict[frozenset[str], tuple[int, list[Move]]] = field(default_factory=dict, init=False)
    _histories: dict[tuple[frozenset[str], int], list[Change]] = field(
        default_factory=dict, init=False
    )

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
        return commit_edits.commits_of(self.branch)

    def moves_on(self, paths: set[str], *, after: int, until: int) -> list[Move]:
        """Returns the moves after `after`, up to and including `until`, that changed `paths`."""
        key = frozenset(paths)
        if key not in self._moves or after < self._moves[key][0]:
            self._moves[key] = after, moves.touching(self.repository, paths, after=after)
        return [move for move in self._moves[key][1] if after < move.number <= until]

    def history(self, paths: set[str], *, after: int) -> Sequence[Change]:
        """Returns the changes to `paths` that lead from the move numbered `after` to `self.before`.

        The work of any unlanded providers comes last, as one change.
        """
        if (key := (frozenset(paths), after)) not in self._histories:
            self._histories[key] = self._read_history(paths, after)
        return self._histories[key]

    def _read_history(self, paths: set[str], after: int) -> list[Change]:
        repository, revision = self.repository, self.revision
        is_on_tip = self.before == repository.tip
        until = repository.last_move if is_on_tip else revision.trunk_move
        find = partial(self.moves_on, after=after, until=until)
        landed = moves.through_renames(repository, paths, find)
        if is_on_tip:
            return landed
        return [*landed, Change(edits.between(repository.git, revision.trunk_commit, self.before))]

    def renames(self, history: Sequence[Change]) -> Renames:
        changes: list[Commit | Change] = [*self.commits, *history]
        return Renames([*(edit for each in changes for edit in each.edits), *self.edits])

    def beginnings(self, history: Sequence[Change]) -> Beginnings:
        """Returns what is known of where the branch's work started."""
        branch, renames = self.branch, self.renames(history)
        had_conflict = branch.notices.filter(kind=Notice.Kind.CONFLICT).exists()
        sent_back = branch.redispatch_move if had_conflict else branch.dispatch_move
        promotions = [each for each in history if each.is_promotion]
        return Beginnings(branch.start_move, sent_back, self.commits, renames, promotions)

    def comparison(self) -> Comparison:
        """Returns a comparison of what the branch's own commits changed with what would land."""
        git = self.repository.git
        paths = {edit.path for commit in self.commits if commit.is_own for edit in commit.edits}
        history = self.history(paths, after=self.branch.start_move)
        renames = self.renames(history)
        result = cache(lambda path: Counter(edits.lines_at(git, self.after, path)))
        return Comparison(self.commits, history, self.edits, renames, result)
