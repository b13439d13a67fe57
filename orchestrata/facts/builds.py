"""Merging a branch's head onto today's trunk, after the providers that the branch has pinned.

Git's own merge is wrong in two ways here, and this module corrects the merge base for both. Git
does not know that a squashed promotion has landed a head's commits. And it lets a rollback win
against work that the head means to bring. `facts/content.py` then judges the result by its content.
"""

from dataclasses import dataclass

from orchestrata.facts import commits, providers
from orchestrata.git.merges import Merge
from orchestrata.git.repository import EMPTY_TREE, GitRepository
from orchestrata.models import Branch, Repository


@dataclass(frozen=True)
class Build:
    """The merge of a branch's head, and the commit (`onto`) that the head was merged onto."""

    onto: str
    merge: Merge


def build(branch: Branch) -> Build:
    """Merges the branch's unlanded providers onto trunk, and then the branch itself."""
    pinned = providers.unlanded(branch)
    earlier = branch.repository.branches.in_bulk(pinned)
    return stack(branch.repository, [*(earlier[pk] for pk in pinned), branch])


def stack(repository: Repository, branches: list[Branch]) -> Build:
    """Merges the branches' heads onto trunk in turn, and stops at the first conflict.

    The result's `onto` is the commit that stood before the last branch, or before the one that
    conflicted.
    """
    onto, merge, head = repository.tip, Merge(repository.git.tree_of(repository.tip)), ""
    for branch in branches:
        if head:
            onto = repository.git.scaffold(merge.tree, onto, head)
        if head := branch.head:
            merge = _merge_head(repository, onto, branch)
        if merge.conflicts:
            break
    return Build(onto, merge)


def _merge_head(repository: Repository, onto: str, branch: Branch) -> Merge:
    """Merges one branch's head onto a commit, with the two corrections of the merge base."""
    git, merger = repository.git, repository.merger
    origins = commits.origins(branch)
    landed = {origin.commit for origin in origins if origin.has_landed}
    ours = _holding(git, onto, {each.commit for each in origins if each.is_news_to(branch)})
    is_at_risk = repository.last_rollback > branch.head_move
    if not (tips := _tips_that_met_trunk(repository, branch, landed) if is_at_risk else []):
        return merger.merge(ours, branch.head)
    base = merger.common_base(ours, branch.head) or EMPTY_TREE
    for tip in tips:
        if not git.is_ancestor(tip, onto):
            beneath = _holding(git, onto, {each for each in landed if git.is_ancestor(each, tip)})
            start = merger.common_base(beneath, tip) or EMPTY_TREE
            without = merger.replay(before=tip, after=start, onto=base, reverting=True)
            base = base if without.conflicts else without.tree
    return merger.replay(before=base, after=branch.head, onto=ours)


def _holding(git: GitRepository, trunk: str, landed: set[str]) -> str:
    """Returns a copy of trunk with the landed commits as further parents.

    Promotion squashes commits, so git would not otherwise know that trunk has their work.
    """
    newest = sorted(landed.difference(*map(git.parents, landed)))
    return git.scaffold(trunk, trunk, *newest) if newest else trunk


def _tips_that_met_trunk(repository: Repository, branch: Branch, landed: set[str]) -> list[str]:
    """Returns the head's unlanded commits whose work may be in the merge base, newest first.

    Work gets into the base when the head goes on to merge a trunk that has the work, or goes on to
    a commit that has landed.
    """
    git = repository.git
    history = git.commits_between(repository.tip, branch.head)[::-1]
    meetings = [each for each in history if each in landed or len(git.parents(each)) > 1]
    tips = {parent for each in meetings for parent in git.parents(each)} - landed
    return [each for each in history if each in tips]
