"""What a branch's head comes to on today's trunk, after the providers that it has pinned."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery

from orchestrata.facts import commits, providers
from orchestrata.git import merges
from orchestrata.git.repository import EMPTY_TREE, GitRepository
from orchestrata.models import Branch, BranchCommit, Move, Repository
from orchestrata.models.prepared import prepared
from orchestrata.rules.states import BranchState


@dataclass(frozen=True)
class Build:
    onto: str
    merge: merges.Merge


class _Retracted(NamedTuple):
    """A commit of a rolled-back branch, with that branch's promotion and three of its moves."""

    commit: str
    promotion: str
    landing: int
    seen: int
    rollback: int


def build(branch: Branch) -> Build:
    repository, pinned = branch.repository, providers.unlanded(branch)
    if pinned or not branch.head or commits.carried(branch) or _rolled_back(branch.pk):
        return stack(repository, [*pinned, branch.pk])
    return Build(repository.tip, merges.merge(repository.git, repository.tip, branch.head))


def stack(repository: Repository, branches: list[int]) -> Build:
    """Merge the heads in turn. `onto` is what stood before the last, or before a conflict."""
    git, onto, top = repository.git, repository.tip, repository.tip
    heads = Branch.objects.only("head", "head_move").in_bulk(branches)
    landed, brought_back = _landed_commits(repository, branches), set[str]()
    for branch in branches:
        onto = top
        head, seen = heads[branch].head, heads[branch].head_move
        if not head:
            continue
        retracted = [_Retracted(*row) for row in _rolled_back(branch)]
        present = landed[branch] | brought_back
        returning = tuple(row for row in _returning(retracted, seen) if row[0] not in present)
        brought_back.update(commit for commit, _ in returning)
        # A head that has merged a rollback lacks that work, but has not chosen to delete it.
        shared = landed[branch] - {each.commit for each in retracted if each.rollback <= seen}
        merge, top = _add(git.path, top, head, frozenset(shared), returning)
        if merge.conflicts:
            return Build(onto, merge)
    return Build(onto, merges.Merge(git.tree_of(top)))


def _returning(retracted: Sequence[_Retracted], seen: int) -> Iterator[tuple[str, str]]:
    """The commits that were rolled back after move `seen`, each with its promotion, newest first.

    What one of those promotions had itself brought back returns with it.
    """
    found = []
    for each in sorted(retracted, key=attrgetter("rollback"), reverse=True):
        if each.rollback > seen:
            found.append((each.landing, each.commit, each.promotion))
            seen = min(seen, each.seen)
    return ((commit, promotion) for _, commit, promotion in sorted(found, reverse=True))


@prepared
def _rolled_back(branch: int) -> QuerySet[Any, tuple[str, str, int, int, int]]:
    ours = BranchCommit.objects.filter(branch=branch, contained=True).values("commit")
    rollback = Move.objects.filter(branch=OuterRef("branch"), kind=Move.Kind.ROLLBACK)
    rows = BranchCommit.objects.filter(
        commit__in=ours, contained=True, branch__state=BranchState.ROLLED_BACK
    ).annotate(rollback=Subquery(rollback.values("number")))
    return rows.values_list(
        "commit", "branch__commit", "branch__landed_move", "branch__head_move", "rollback"
    )


def _newest(git: GitRepository, commits: Set[str]) -> list[str]:
    return sorted(set(commits).difference(*map(git.parents, commits)))


@lru_cache(maxsize=4096)
def _add(
    path: Path, onto: str, head: str, landed: frozenset[str], returning: tuple[tuple[str, str], ...]
) -> tuple[merges.Merge, str]:
    git = GitRepository(path)
    ours = _holding(git, onto, landed)
    base = merges.common_base(git, ours, head) if returning else None
    if not base or not (undone := _rolled_back_from(git, base, returning)):
        merge = merges.merge(git, ours, head)
        return merge, git.scaffold(merge.tree, onto, head)
    # A rollback wins any merge whose base has the work, so the base loses that work too. Only
    # what the head's own commits did: their promotion may have held more, by other authors.
    for commit in undone:
        beneath = _holding(git, onto, {each for each in landed if git.is_ancestor(each, commit)})
        start = merges.common_base(git, beneath, commit) or EMPTY_TREE
        if (without := merges.replay(git, before=commit, after=start, onto=base)).conflicts:
            return without, onto
        base = without.tree
    merge = merges.replay(git, before=base, after=head, onto=ours)
    return merge, git.scaffold(merge.tree, onto, head)


def _holding(git: GitRepository, trunk: str, landed: Set[str]) -> str:
    """A promotion squashes its commits, so git has to be told that trunk already has them."""
    return git.scaffold(trunk, trunk, *_newest(git, landed)) if landed else trunk


def _rolled_back_from(
    git: GitRepository, base: str, returning: Sequence[tuple[str, str]]
) -> list[str]:
    """For each promotion, the newest of its returning commits whose work the base has."""
    found = []
    for promotion, rows in groupby(returning, itemgetter(1)):
        whole = git.is_ancestor(promotion, base)
        found += _newest(git, {each for each, _ in rows if whole or git.is_ancestor(each, base)})
    return list(dict.fromkeys(found))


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
