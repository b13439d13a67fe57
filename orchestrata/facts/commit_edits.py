"""What each commit that was ever pushed to a branch changed."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from orchestrata.facts import staleness
from orchestrata.git import edits
from orchestrata.git.repository import EMPTY_TREE
from orchestrata.models import Branch, BranchCommit, Repository
from orchestrata.models.prepared import prepared
from orchestrata.rules.commit_edits import Commit
from orchestrata.rules.edits import Edit
from orchestrata.rules.states import LIVE, BranchState

# How many of a branch's newest commits are read. The limit applies once to the commits in its head,
# and again to those that were forced off it.
MAX_COMMITS = 200


def commits_of(branch: Branch) -> list[Commit]:
    """Returns the commits forced off a branch, and then those in its head, each oldest first."""
    repository, git = branch.repository, branch.repository.git
    owner, not_first = owners(branch), borrowed(branch)
    return [
        Commit(
            commit,
            seen=last_move_in(repository, commit),
            edits=edits_of(repository, commit),
            is_merge=len(git.parents(commit)) > 1,
            is_own=owner[commit] == branch.pk,
            is_replaced=not contained,
            is_follow_up=[owner.get(parent) for parent in git.parents(commit)] == [branch.pk],
            is_borrowed=commit in not_first,
        )
        for commit, contained in _newest(branch)
    ]


def every_edit(branch: Branch) -> list[Edit]:
    """Returns the edits of `commits_of`, without working out where each commit came from."""
    return [edit for commit, _ in _newest(branch) for edit in edits_of(branch.repository, commit)]


def _newest(branch: Branch) -> list[tuple[str, bool]]:
    """Returns the ids of the commits to read, each with whether the head contains it."""
    rows = branch.pushed_commits.order_by("-pk").values_list("commit", flat=True)
    return [
        (commit, contained)
        for contained in (False, True)
        for commit in reversed(list(rows.filter(contained=contained)[:MAX_COMMITS]))
        if branch.repository.git.find_commit(commit)
    ]


def owners(branch: Branch) -> dict[str, int]:
    """Maps each commit pushed to the branch, in push order, to the id of the branch that owns it.

    The owner is another branch that landed the commit, or else the first to have pushed it among
    this branch and the live ones that contain it.
    """
    holding = Q(contained=True, branch__state__in=(*LIVE, BranchState.PROMOTED)) | Q(branch=branch)
    its_commits = branch.pushed_commits.order_by().values("commit")
    held = branch.repository.pushed_commits.filter(holding, commit__in=its_commits).order_by("pk")
    found: dict[str, int] = {}
    in_order = []
    for commit, holder, state in held.values_list("commit", "branch", "branch__state"):
        if (state == BranchState.PROMOTED and holder != branch.pk) or commit not in found:
            found[commit] = holder
        if holder == branch.pk:
            in_order.append(commit)
    return {commit: found[commit] for commit in in_order}


def borrowed(branch: Branch) -> set[str]:
    """Returns the commits ever pushed to the branch that another branch had pushed first."""
    return set(_borrowed(branch.pk))


@prepared
def _borrowed(branch: int) -> QuerySet[BranchCommit, str]:
    earlier = BranchCommit.objects.filter(
        repository=OuterRef("repository"), commit=OuterRef("commit"), pk__lt=OuterRef("pk")
    )
    rows = BranchCommit.objects.filter(Exists(earlier), branch=branch)
    return rows.values_list("commit", flat=True)


def last_move_in(repository: Repository, commit: str) -> int:
    """Returns the number of the trunk move that the commit forks from, or 0 if there is none."""
    return staleness.move_at(repository, repository.fork_of(commit)) or 0


def edits_of(repository: Repository, commit: str) -> list[Edit]:
    """Returns the edits that one commit made.

    For a merge, these are its differences from the merge that git would have made. A merge of more
    than two parents has none.
    """
    git = repository.git
    match git.parents(commit):
        case []:
            before = EMPTY_TREE
        case [parent]:
            before = parent
        case [ours, theirs]:
            before = repository.merger.merge(ours, theirs).tree
        case _:
            return []
    return edits.between(git, before, commit)
