"""Whose commits a branch's head contains."""

from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from orchestrata.models import Branch, Identity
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
    ours = branch.pushed_commits.filter(contained=True).values("commit")
    rows = branch.repository.pushed_commits.filter(commit__in=ours).order_by("commit", "id")
    found = []
    for commit, group in groupby(rows.select_related("branch", "pusher"), attrgetter("commit")):
        pushes = list(group)
        holders = (push.branch for push in pushes if push.contained)
        owner = next((b for b in holders if b.state in (*LIVE, BranchState.PROMOTED)), None)
        found.append(Origin(commit, pushes[0].pusher, pushes[0].branch, owner))
    return found


def carried(branch: Branch) -> list[Branch]:
    """The other live or promoted branches whose commits its head contains."""
    owners = {origin.owner for origin in origins(branch) if origin.owner and origin.owner != branch}
    return sorted(owners, key=attrgetter("pk"))
