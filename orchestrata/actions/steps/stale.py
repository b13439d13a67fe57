"""Recording that trunk has moved under a revision, whether or not it is re-based at once."""

from collections.abc import Mapping

from orchestrata.actions.steps import events
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.models import Branch, Event, EventKind, Repository
from orchestrata.rules.refusals import Code
from orchestrata.rules.staleness import Drift


@needs_lock
def record_event(branch: Branch, drift: Drift) -> None:
    events.record_drafts(branch.repository, [_event(branch, drift)])


@needs_lock
def mark(repository: Repository, drifts: Mapping[Branch, Drift]) -> None:
    """Marks proposals as stale, and leaves each one's re-base until somebody needs its result."""
    if drifts:
        repository.branches.filter(pk__in=[branch.pk for branch in drifts]).update(is_stale=True)
        events.record_drafts(
            repository, [_event(branch, drift) for branch, drift in drifts.items()]
        )


def _event(branch: Branch, drift: Drift) -> Event:
    summary = f"{branch} is stale. {drift.sentence()}"
    return events.draft(EventKind.BRANCH_STALE, branch, summary, code=Code.STALE, **drift.as_json())
