"""Whose commits a branch's head contains."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby, takewhile
from operator import attrgetter

from django.db.models import QuerySet

from orchestrata.models import Branch, BranchCommit, Identity
from orchestrata.models.prepared import prepared
from orchestrata.rules.states import BranchState


@dataclass(frozen=True)
class Origin:
    """Where one commit came from."""

    commit: str
    first_pusher: Identity
    first_branch: Branch
    owner: Branch | None
    # The branches that may have owned the commit before `owner` did.
    forerunners: Sequence[Branch]
    # The branches that landed the commit and were then rolled back.
    rolled_back_by: Sequence[Branch]

    @property
    def has_landed(self) -> bool:
        return self.owner is not None and self.owner.state == BranchState.PROMOTED

    def is_news_to(self, branch: Branch) -> bool:
        """Whether the commit landed in a promotion that the branch's head has not merged.

        False if the head has merged a rollback of the commit: such a head lacks the commit's work
        without having deleted it.
        """
        is_hollow = any(each.rollback_move <= branch.head_move for each in self.rolled_back_by)
        return bool(self.owner and self.owner.landed_move > branch.head_move) and not is_hollow


def origins(branch: Branch) -> list[Origin]:
    """Returns the origin of each pushed commit that the branch's head contains."""
    if not branch.head:
        return []
    rows = _pushes_of_its_commits(branch.repository_id, branch.pk)
    return [_origin(commit, list(pushes)) for commit, pushes in groupby(rows, attrgetter("commit"))]


def _origin(commit: str, pushes: list[BranchCommit]) -> Origin:
    """Works out a commit's origin from the records of its pushes, which come oldest first.

    The owner is the branch that landed the commit, or else the first live one that contains it.
    """
    holders = [push.branch for push in pushes if push.contained]
    landed = (each for each in holders if each.state == BranchState.PROMOTED)
    owner = next(chain(landed, (each for each in holders if each.is_live)), None)
    first = pushes[0]
    earlier = takewhile(lambda each: each != owner, (push.branch for push in pushes))
    forerunners = [b for b in earlier if b == first.branch or b.state != BranchState.PROMOTED]
    rolled_back_by = [each for each in holders if each.state == BranchState.ROLLED_BACK]
    return Origin(commit, first.pusher, first.branch, owner, forerunners, rolled_back_by)


@prepared
def _pushes_of_its_commits(repository: int, branch: int) -> QuerySet[BranchCommit]:
    ours = BranchCommit.objects.filter(branch=branch, contained=True).values("commit")
    rows = BranchCommit.objects.filter(repository=repository, commit__in=ours)
    return rows.order_by("commit", "id").select_related("branch", "pusher")


def carried(branch: Branch) -> list[Branch]:
    """Returns the other live or promoted branches whose commits the branch's head contains."""
    owners = {origin.owner for origin in origins(branch) if origin.owner and origin.owner != branch}
    return sorted(owners, key=attrgetter("pk"))
