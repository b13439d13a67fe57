"""What a halt is holding up."""

from orchestrata.models import Repository
from orchestrata.rules.refusals import Code
from orchestrata.rules.states import IN_REVIEW


def held_up(repository: Repository) -> int:
    """How many branches in review a human could decide on, were it not for the halt."""
    if not repository.halted:
        return 0
    in_review = repository.branches.filter(state__in=IN_REVIEW, group=None)
    return sum(
        all(blocker.code is Code.HALTED or blocker.accept for blocker in branch.known_blockers)
        for branch in in_review.only("blockers", "repository")
    )
