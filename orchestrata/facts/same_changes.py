"""Promotions that had already made some of a branch's change, so that it rests on them."""

from collections.abc import Iterator, Sequence

from orchestrata.facts import staleness
from orchestrata.facts.content import Landing
from orchestrata.models import Branch
from orchestrata.rules.pins import PinKind, PlannedPin
from orchestrata.rules.wording import listed


def pins_for(
    branch: Branch, before: str, after: str, carried: Sequence[Branch]
) -> Iterator[PlannedPin]:
    """The promotions whose rollback would take from `after` some of what the branch did too."""
    has_met_trunk = branch.start_move < branch.head_move
    if not (has_met_trunk or staleness.moves_on_written_files(branch, since=branch.start_move)):
        return
    landing, merger = (
        Landing(branch, branch.current_revision, before, after),
        branch.repository.merger,
    )
    for provider, paths in sorted(landing.comparison().shared(branch.head_move).items()):
        shared = sorted(path for path in paths if not merger.is_list(path))
        if shared and all(provider != owner.pk for owner in carried):
            reason = f"Changed {listed(shared)} exactly as #{provider} had"
            yield PlannedPin(PinKind.SAME_CHANGE, provider, reason)
