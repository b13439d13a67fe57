"""What a branch's head comes to on today's trunk, after the providers that it has pinned."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from orchestrata.facts import commits, providers
from orchestrata.git import merges
from orchestrata.git.repository import GitRepository
from orchestrata.models import Branch, BranchCommit, Repository
from orchestrata.rules.states import BranchState


@dataclass(frozen=True)
class Build:
    onto: str
    merge: merges.Merge


def build(branch: Branch) -> Build:
    repository, pinned = branch.repository, providers.unlanded(branch)
    if pinned or not branch.head or commits.carried(branch):
        return stack(repository, [*pinned, branch.pk])
    return Build(repository.tip, merges.merge(repository.git, repository.tip, branch.head))


def stack(repository: Repository, branches: list[int]) -> Build:
    """Merge the heads in turn. `onto` is what stood before the last, or before a conflict."""
    git, onto, top = repository.git, repository.tip, repository.tip
    heads = dict(Branch.objects.filter(pk__in=branches).values_list("pk", "head"))
    landed = _landed_commits(repository, branches)
    for branch in branches:
        onto = top
        if heads[branch]:
            merge, top = _add(git.path, onto, heads[branch], frozenset(landed[branch]))
            if merge.conflicts:
                return Build(onto, merge)
    return Build(onto, merges.Merge(git.tree_of(top)))


@lru_cache(maxsize=4096)
def _add(path: Path, onto: str, head: str, landed: frozenset[str]) -> tuple[merges.Merge, str]:
    git = GitRepository(path)
    # A promotion squashes its commits, so git has to be told that trunk already has them.
    newest = landed.difference(*map(git.parents, landed))
    merge = merges.merge(git, git.scaffold(onto, onto, *sorted(newest)) if newest else onto, head)
    return merge, git.scaffold(merge.tree, onto, head)


def _landed_commits(repository: Repository, branches: list[int]) -> defaultdict[int, set[str]]:
    """For each branch, its commits that landed through a promotion that its history lacks."""
    ours = BranchCommit.objects.filter(branch__in=branches, contained=True)
    promoted = repository.pushed_commits.filter(
        commit__in=ours.values("commit"), contained=True, branch__state=BranchState.PROMOTED
    )
    landings = dict(promoted.order_by("-id").values_list("commit", "branch__landed_move"))
    found = defaultdict(set)
    carrying = ours.filter(commit__in=promoted.values("commit")) if landings else ours.none()
    for branch, commit, seen in carrying.values_list("branch", "commit", "branch__head_move"):
        if landings[commit] > seen:
            found[branch].add(commit)
    return found
