"""What a rewrite of trunk's history has done to the promotions that it left out."""

from dataclasses import dataclass, field

from orchestrata.facts import moves
from orchestrata.git import edits, trees
from orchestrata.models import Branch, Move
from orchestrata.rules import erasure, fates
from orchestrata.rules.fates import Fate
from orchestrata.rules.states import BranchState


@dataclass(frozen=True)
class Losses:
    """A rewrite that squashed or reworded a promotion kept its change, and loses nothing."""

    gone: list[Branch] = field(default_factory=list)
    partly_gone: list[Branch] = field(default_factory=list)


def losses(rewrite: Move) -> Losses:
    """Judged by content, newest first."""
    repository, git = rewrite.repository, rewrite.repository.git
    left_out = set(git.commits_between(rewrite.commit, rewrite.parent))
    promoted = repository.branches.filter(state=BranchState.PROMOTED).order_by("-landed_move")
    if not (dropped := [branch for branch in promoted if branch.commit in left_out]):
        return Losses()
    paths = {
        path
        for branch in dropped
        for path in trees.changed_paths(git, git.parents(branch.commit)[0], branch.commit)
    }
    history = moves.on_files(
        repository, paths, after=dropped[-1].landed_move - 1, until=rewrite.number - 1
    )
    hunks = fates.of(history, edits.between(git, rewrite.parent, rewrite.commit))
    gone = {each.branch for each in history if erasure.taken_back(hunks, [each])}
    damaged = {each.change.branch for each in hunks if each.fate is Fate.UNDONE} - gone
    return Losses(*([each for each in dropped if each.pk in ids] for ids in (gone, damaged)))
