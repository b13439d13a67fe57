"""What rewrites of trunk's history have done to promotions that still stand."""

from collections.abc import Collection
from dataclasses import dataclass

from orchestrata import facts
from orchestrata.models import Branch, Notice
from orchestrata.rules.states import BranchState


@dataclass(frozen=True)
class Rewritten:
    """A promotion whose commit trunk no longer has. `is_partial` if some of its change went too."""

    notices: list[Notice]

    @property
    def is_partial(self) -> bool:
        return any(notice.paths for notice in self.notices)


def of(branch: Branch) -> Rewritten | None:
    """Returns how a rewrite affected the branch, or None unless it is promoted but off trunk.

    Git decides, rather than the notices: a rewrite from before an upgrade left no notice, and a
    commit can return to trunk.
    """
    if branch.state != BranchState.PROMOTED or facts.rewrites.is_on_trunk(branch):
        return None
    return Rewritten([each for each in branch.notice_list if each.kind == Notice.Kind.REWRITTEN])


def among(branches: Collection[Branch]) -> dict[int, Rewritten]:
    """Returns the result of `of` for each affected branch, by id.

    To save calls to git, it considers only the branches that have a notice of a rewrite.
    """
    notices = Notice.objects.filter(branch__in=branches, kind=Notice.Kind.REWRITTEN)
    noticed = set(notices.values_list("branch", flat=True))
    return {each.pk: found for each in branches if each.pk in noticed and (found := of(each))}
