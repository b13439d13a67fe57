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
    # Those that may have owned it before its owner did.
    forerunners: Sequence[Branch]
    # Those that landed it and were rolled back.
    rolled_back_by: Sequence[Branch]

    @property
    def has_landed(self) -> bool:
        return self.owner is not None and self.owner.state == BranchState.PROMOTED

    def is_news_to(self, branch: Branch) -> bool:
        """Whether it landed in a promotion that the branch's head lacks, and the head has its work.

        A head that has merged a rollback of the commit lacks that work without having deleted it.
        """
        is_hollow = any(each.rollback_move <= branch.head_move for each in self.rolled_back_by)
        return bool(self.owner and self.owner.landed_move > branch.head_move) and not is_hollow


def origins(branch: Branch) -> list[Origin]:
    if not branch.head:
        return []
    rows = _pushes_of_its_commits(branch.repository_id, branch.pk)
    return [_origin(commit, list(pushes)) for commit, pushes in groupby(rows, attrgetter("commit"))]


def _origin(commit: str, pushes: list[BranchCommit]) -> Origin:
    """It belongs to the branch that landed it, or else to the first live one that contains it."""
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
    """The other live or promoted branches whose commits its head contains."""
    owners = {origin.owner for origin in origins(branch) if origin.owner and origin.owner != branch}
    return sorted(owners, key=attrgetter("pk"))
