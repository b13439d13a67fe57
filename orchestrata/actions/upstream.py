"""Keeping up with the upstream between promotions."""

from orchestrata.actions.lock import moving_trunk
from orchestrata.actions.steps.jobs import wake
from orchestrata.models import Repository


def poll(repository: Repository) -> None:
    if repository.upstream_is_due:
        catch_up(repository)


def catch_up(repository: Repository) -> None:
    """Takes in what has changed on the upstream, which `moving_trunk` does, and wakes the job."""
    with moving_trunk(repository):
        wake(repository)


def note_push(repository: Repository) -> None:
    """Brings the next poll forward, on a webhook's word that the upstream has moved.

    Nothing else that the webhook says is believed.
    """
    repository.update(upstream_read_at=None)
    wake(repository, "poll")
