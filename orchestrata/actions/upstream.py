"""Keeping up with the upstream between promotions."""

from orchestrata.actions.lock import moving_trunk
from orchestrata.actions.steps.jobs import wake
from orchestrata.models import Repository


def poll(repository: Repository) -> None:
    if repository.upstream_is_due:
        catch_up(repository)


def catch_up(repository: Repository) -> None:
    with moving_trunk(repository):
        wake(repository)


def note_push(repository: Repository) -> None:
    """A webhook only brings the next poll forward. Nothing that it says is believed."""
    repository.update(upstream_read_at=None)
    wake(repository, "poll")
