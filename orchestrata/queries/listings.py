"""Tasks and branches, with everything that their replies show."""

from django.db.models import Prefetch, QuerySet

from orchestrata import access, facts
from orchestrata.models import (
    Branch,
    Event,
    Group,
    Identity,
    Move,
    Repository,
    Task,
)
from orchestrata.models.base import MAX_ID
from orchestrata.models.branches import fetched
from orchestrata.models.prepared import prepared
from orchestrata.models.tasks import fetched_lists
from orchestrata.rules.errors import NotFound
from orchestrata.rules.gate import Candidate
from orchestrata.rules.identities import Role
from orchestrata.rules.states import LIVE_TASK, TaskState

TIMELINE_LENGTH = 100


def repositories(viewer: Identity) -> list[Repository]:
    """Returns the repositories that the viewer reaches, with only what lists show of them."""
    reached = access.reachable_ids(viewer)
    return [each for each in _repositories() if each.pk in reached]


@prepared
def _repositories() -> QuerySet[Repository]:
    return Repository.objects.only(
        *("name", "private", "required_approvals", "is_archived", "halted", "upstream_error"),
        *("forge", "forge_error", "trunk", "trunk_failing", "trunk_checks"),
    )


def branches(repository: Repository) -> QuerySet[Branch]:
    return _whole(repository.branches.all())


def branch(repository: Repository, branch_id: int) -> Branch:
    return facts.branches.one(repository, branch_id)


def judge(found: Branch) -> Candidate | None:
    """Gives the branch fresh blockers and preconditions from the gate, and returns its candidate.

    The fresh values are not saved. A branch that is not in review has no candidate.
    """
    if not found.in_review:
        return None
    candidate = facts.gate.load(found).candidate
    found.blockers = [blocker.as_json() for blocker in facts.gate.blockers(found, candidate)]
    for row, now in zip(found.precondition_list, candidate.reliance.standings, strict=True):
        row.provenance, row.providers, row.found = now.provenance, list(now.providers), now.found
    return candidate


def successor(rolled_back: Branch) -> Task | None:
    """Returns the live or promoted task that took up a rolled-back branch's work again, if any."""
    later = facts.tasks.successors(rolled_back.task)
    return next((task for task in later if task.state in (*LIVE_TASK, TaskState.PROMOTED)), None)


def moves(repository: Repository) -> QuerySet[Move]:
    related = repository.moves.select_related("actor", "branch__task")
    return related.prefetch_related(*fetched("branch__author_list"))


def timeline(about: Branch | Task) -> QuerySet[Event]:
    return about.events.select_related("actor").order_by("-pk")[:TIMELINE_LENGTH]


def author_names(repository: Repository) -> list[str]:
    actors = (access.actor_in(repository, each) for each in Identity.objects.real())
    return [actor.name for actor in actors if Role.AUTHOR in actor.roles]


def identity_names(repository: Repository) -> list[str]:
    return [each.name for each in access.members(repository)]


def tasks(repository: Repository) -> QuerySet[Task]:
    latest = Prefetch("latest_branch", _whole(repository.branches.all()))
    return repository.tasks.select_related("requester", "reserved_for").prefetch_related(
        latest, *fetched_lists("after_list", "failed_attempts")
    )


def task(repository: Repository, task_id: int) -> Task:
    for found in _task(repository.pk, task_id) if task_id <= MAX_ID else ():
        found.repository = repository
        if found.latest_branch_id:
            found.latest_branch = branch(repository, found.latest_branch_id)
        return found
    raise NotFound(f"{repository} has no task {task_id}.")


@prepared
def _task(repository: int, task_id: int) -> QuerySet[Task]:
    return Task.objects.filter(repository=repository, pk=task_id).select_related("requester")


def groups(repository: Repository) -> QuerySet[Group]:
    whole = [Prefetch(name, _whole(repository.branches.all())) for name in ("members", "merge")]
    return repository.groups.select_related("task").prefetch_related(
        *fetched("task__flag_list"), *whole
    )


def group(repository: Repository, group_id: int) -> Group:
    if found := groups(repository).filter(pk=group_id).first():
        return found
    raise NotFound(f"{repository} has no group {group_id}.")


def _whole(rows: QuerySet[Branch]) -> QuerySet[Branch]:
    # A group's row grows with its members, so a join would make reading them quadratic.
    return rows.select_related("task", "assignee", "revision").prefetch_related(
        "group",
        *fetched("author_list", "task__flag_list", "notice_list", "run_list"),
        *fetched("precondition_list", "pins_as_dependent", "pins_as_provider"),
        *fetched("revision__endorsement_list"),
    )
