"""What a rewrite of trunk's history does to the promotions whose commits it leaves out."""

from collections import defaultdict
from collections.abc import Collection

from orchestrata.facts import moves, state
from orchestrata.git import edits, trees
from orchestrata.models import Branch, Notice, Pin, Repository
from orchestrata.rules import erasure, fates
from orchestrata.rules.fates import Fate
from orchestrata.rules.halts import Displaced, Survival
from orchestrata.rules.states import BranchState


def displaced(repository: Repository, commit: str) -> list[Displaced]:
    """The promotions that moving trunk to `commit` would affect, judged by content, newest first.

    A promotion that an earlier rewrite squashed is judged again, and listed only if it loses more.
    """
    git = repository.git
    if not (left_out := set(git.commits_between(commit, repository.tip))):
        return []
    promoted = repository.branches.filter(state=BranchState.PROMOTED)
    earlier = _displaced_earlier(repository)
    at_risk = [
        branch
        for branch in promoted.select_related("task").order_by("-landed_move")
        if branch.commit in left_out or branch.pk in earlier
    ]
    if not at_risk:
        return []
    gone, undone = _losses(repository, at_risk, commit)
    return [
        _describe(branch, is_gone=branch.pk in gone, undone=undone.get(branch.pk, ()))
        for branch in at_risk
        if branch.commit in left_out or branch.pk in gone or branch.pk in undone
    ]


def is_on_trunk(branch: Branch) -> bool:
    """Whether trunk's history still has the commit that the branch landed as."""
    git = branch.repository.git
    return bool(git.find_commit(branch.commit)) and git.is_ancestor(
        branch.commit, branch.repository.tip
    )


def _displaced_earlier(repository: Repository) -> set[int]:
    """The promotions that outlived an earlier rewrite, and that can still be judged.

    Judging one reads every move since it landed, and an operator may have pruned some of those.
    """
    noticed = repository.branches.filter(
        state=BranchState.PROMOTED, notices__kind=Notice.Kind.REWRITTEN
    )
    if not (landed := dict(noticed.values_list("pk", "landed_move"))):
        return set()
    since = repository.moves.filter(number__gte=min(landed.values()))
    pruned = (
        number
        for number, *commits in since.values_list("number", "parent", "commit")
        if not all(map(repository.git.find_commit, commits))
    )
    last_pruned = max(pruned, default=0)
    return {branch for branch, number in landed.items() if number > last_pruned}


def _losses(
    repository: Repository, newest_first: list[Branch], commit: str
) -> tuple[set[int | None], dict[int | None, set[str]]]:
    """The branches whose whole change is undone, and the files in which each has a hunk undone."""
    git = repository.git
    paths = {
        path
        for branch in newest_first
        for path in trees.changed_paths(git, git.parents(branch.commit)[0], branch.commit)
    }
    history = moves.on_files(repository, paths, after=newest_first[-1].landed_move - 1)
    hunks = fates.of(history, edits.between(git, repository.tip, commit))
    undone = defaultdict(set)
    for hunk in hunks:
        if hunk.fate is Fate.UNDONE:
            undone[hunk.change.branch].add(hunk.mark.path)
    return {each.branch for each in history if erasure.taken_back(hunks, [each])}, undone


def _describe(branch: Branch, *, is_gone: bool, undone: Collection[str]) -> Displaced:
    title = branch.task.title
    if not (is_gone or undone):
        return Displaced(branch.pk, title, Survival.WHOLE)
    resting = Pin.objects.held().filter(provider=branch).values_list("dependent", flat=True)
    return Displaced(
        branch.pk,
        title,
        Survival.NONE if is_gone else Survival.PART,
        paths=sorted(undone),
        keys=list(state.written_by(branch)),
        dependents=sorted(set(resting)),
    )
