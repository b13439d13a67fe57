"""Whose commits a branch's head contains."""

from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from django.db.models import QuerySet

from orchestrata.models import Branch, BranchCommit, Identity
from orchestrata.models.prepared import prepared
from orchestrata.rules.states import LIVE, BranchState


@dataclass(frozen=True)
class Origin:
    """Where one commit came from."""

    commit: str
    first_pusher: Identity
    first_branch: Branch
    owner: Branch | None

    @property
    def has_landed(self) -> bool:
        return self.owner is not None and self.owner.state == BranchState.PROMOTED


def origins(branch: Branch) -> list[Origin]:
    """A commit belongs to the first live or promoted branch that still contains it."""
    if not branch.head:
        return []
    rows = _pushes_of_its_commits(branch.repository_id, branch.pk)
    found = []
    for commit, group in groupby(rows, attrgetter("commit")):
        pushes = list(group)
        holders = (push.branch for push in pushes if push.contained)
        owner = next((b for b in holders if b.state in (*LIVE, BranchState.PROMOTED)), None)
        found.append(Origin(commit, pushes[0].pusher, pushes[0].branch, owner))
    return found


@prepared
def _pushes_of_its_commits(repository: int, branch: int) -> QuerySet[BranchCommit]:
    ours = BranchCommit.objects.filter(branch=branch, contained=True).values("commit")
    rows = BranchCommit.objects.filter(repository=repository, commit__in=ours)
    return rows.order_by("commit", "id").select_related("branch", "pusher")


def carried(branch: Branch) -> list[Branch]:
    """The other live or promoted branches whose commits its head contains."""
    owners = {origin.owner for origin in origins(branch) if origin.owner and origin.owner != branch}
    return sorted(owners, key=attrgetter("pk"))
