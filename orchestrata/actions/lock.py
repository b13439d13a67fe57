"""The lock under which a repository changes, and the recording of whatever it refuses.

The lock is a file lock, the same on every database. It is always taken before a transaction
begins, never inside one, so the two cannot deadlock.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from orchestrata import facts
from orchestrata.actions.steps import branches, groups, intents, trunk
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.lock import held
from orchestrata.models import Branch, EventKind, Identity, Repository, Task
from orchestrata.rules import events
from orchestrata.rules.errors import Forbidden, Refused
from orchestrata.rules.refusals import in_flight_upstream


@dataclass
class Request:
    """What a refusal will be recorded against. An action narrows it as it learns more."""

    about: Branch | Task | Repository | None


@contextmanager
def recording_refusals(
    about: Repository | None,
    actor: Identity | None,
    kind: EventKind = EventKind.REQUEST_REFUSED,
    **data: object,
) -> Iterator[Request]:
    """Transactions go inside this, so that the refusal commits although the request fails."""
    request = Request(about)
    try:
        yield request
    except Refused as refused:
        # A missing role is no verdict of the gate's. Pushes have just the one kind.
        ungated = isinstance(refused, Forbidden) and kind is not EventKind.PUSH_REFUSED
        summary = refused.first.detail[:2000]
        if (
            actor
            and not actor.is_human
            and (today := facts.events.refusals_today(actor)) >= events.MAX_REPEATS
        ):
            repeats = facts.events.repeats(actor, summary)
            events.require_within_budget(actor.name, repeats=repeats, refusals=today)
        if refused.about:
            request.about = Branch.objects.get(pk=refused.about)
        refused.event = record(
            EventKind.REQUEST_REFUSED if ungated else kind,
            request.about,
            summary,
            actor=actor,
            code=refused.first.code,
            **events.clipped({"refusals": [each.as_json() for each in refused.refusals], **data}),
        ).pk
        raise


@contextmanager
def locked(
    repository: Repository,
    actor: Identity | None = None,
    refusal: EventKind = EventKind.REQUEST_REFUSED,
    **data: object,
) -> Iterator[Request]:
    with held(repository):
        repository.reload()
        intents.finish_open(repository)
        with recording_refusals(repository, actor, refusal, **data) as request:
            yield request


@contextmanager
def on_branch(
    repository: Repository,
    branch_id: int,
    actor: Identity | None = None,
    refusal: EventKind = EventKind.REQUEST_REFUSED,
) -> Iterator[Branch]:
    with locked(repository, actor, refusal) as request:
        request.about = branch = current_branch(repository, branch_id, actor)
        yield branch


@contextmanager
def moving_trunk(repository: Repository, *, catch_up: bool = True) -> Iterator[None]:
    """Goes outside the repository's lock, which is let go while the upstream is spoken to."""
    if not repository.upstream:
        yield
        return
    with settings.HOME.lock(f"trunk-{repository.pk}"):
        # What this refuses is an earlier caller's push, and is on the record against that.
        if catch_up:
            with suppress(Refused), locked(repository, refusal=EventKind.PROMOTION_REFUSED):
                trunk.catch_up(repository)
        yield


def require_not_landing(repository: Repository, branch_id: int | None) -> None:
    if branch_id and branch_id in facts.branches.being_pushed(repository):
        raise Refused(in_flight_upstream(branch_id), about=branch_id)


def current_branch(repository: Repository, branch_id: int, caller: Identity | None) -> Branch:
    """The branch with its lease settled: lapsed if it ran out, renewed if its holder calls."""
    branch = facts.branches.one(repository, branch_id)
    require_not_landing(repository, branch_id)
    if branch.group:
        branch.group.repository, branch.group.task = repository, branch.task
        if branch.group.deadline and branch.group.deadline <= timezone.now() and branch.is_live:
            # A late report must not count just because it beat the background job.
            with transaction.atomic():
                groups.settle_if_complete(branch.group)
            return current_branch(repository, branch_id, caller)
    if branch.holds_lease:
        if branch.lease_expires_at <= timezone.now():
            with transaction.atomic():
                branches.lapse(branch)
        elif caller == branch.assignee:
            branch.update(lease_expires_at=repository.new_lease())
    return branch
