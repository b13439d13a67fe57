"""Promotions that had already made some of a branch's change, so that it rests on them."""

from collections.abc import Iterator, Sequence
from functools import cache

from orchestrata.facts import staleness
from orchestrata.facts.landings import Landing
from orchestrata.git import edits
from orchestrata.models import Branch
from orchestrata.rules.edits import LineChange
from orchestrata.rules.pins import PinKind, PlannedPin
from orchestrata.rules.sections import heading_lines
from orchestrata.rules.wording import listed


def pins_for(landing: Landing, carried: Sequence[Branch]) -> Iterator[PlannedPin]:
    """Yields a pin on each promotion that made some of the branch's change first.

    Rolling such a promotion back would take those lines out again. Branches in `carried` are
    left out, as they get a pin anyway.
    """
    branch, repository, after = landing.branch, landing.repository, landing.after
    has_met_trunk = branch.start_move < branch.head_move
    if not (has_met_trunk or staleness.moves_on_written_files(branch, since=branch.start_move)):
        return

    @cache
    def headings(path: str) -> set[bytes]:
        """Returns the heading lines of a file that merges as a list.

        Sharing a heading makes no pin, because a rollback leaves a heading that is in use.
        """
        is_list = repository.merger.is_list(path)
        return heading_lines(edits.lines_at(repository.git, after, path)) if is_list else set()

    for provider, lines in sorted(landing.comparison().shared(branch.head_move).items()):
        shared = sorted({each.path for each in lines if _is_content(each, headings(each.path))})
        if shared and all(provider != owner.pk for owner in carried):
            reason = f"Changed {listed(shared)} exactly as #{provider} had"
            yield PlannedPin(PinKind.SAME_CHANGE, provider, reason)


def _is_content(change: LineChange, headings: set[bytes]) -> bool:
    return change.line not in headings and bool(change.line.strip())
