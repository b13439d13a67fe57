"""Taking work and approvals back from identities that have been revoked or have lost a role."""

from django.db import transaction
from django.db.models import Q, QuerySet

from orchestrata import access, facts
from orchestrata.actions.lock import locked
from orchestrata.actions.steps import approvals, branches, groups, handing
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.jobs import mark_due
from orchestrata.models import Branch, Endorsement, EventKind, Identity, Notice, Repository
from orchestrata.models.prepared import prepared
from orchestrata.rules.identities import Role
from orchestrata.rules.states import IN_REVIEW, BranchState


def follow_change_of_rights(identity: Identity) -> None:
    """Has the identity's approvals judged anew, and releases work that it may no longer hold."""
    theirs = Q(approval__promoter=identity) | Q(revision__endorsements__reviewer=identity)
    decided = Branch.objects.filter(theirs, state__in=IN_REVIEW)
    for repository in Repository.objects.filter(pk__in=decided.values("repository")):
        _reconsider(
            repository,
            identity,
            list(decided.filter(repository=repository).values_list("pk", flat=True)),
        )
    for repository in Repository.objects.filter(
        pk__in=_held().filter(assignee=identity).values("repository")
    ):
        release(repository)


def _reconsider(repository: Repository, identity: Identity, decided: list[int]) -> None:
    """Has the identity's approvals judged anew, or ends them for good if it was revoked.

    Someone else may have given those with its token, so restoring it must not bring them back.
    """
    with locked(repository), transaction.atomic():
        live = repository.branches.filter(pk__in=decided, state__in=IN_REVIEW)
        if not identity.is_active:
            settled = live.exclude(pk__in=facts.branches.being_pushed(repository))
            Endorsement.objects.filter(reviewer=identity, revision__branch__in=settled).delete()
            for pk in settled.filter(approval__promoter=identity).values_list("pk", flat=True):
                approvals.void(facts.branches.one(repository, pk))
        mark_due(repository, live)


def release(repository: Repository) -> None:
    """Opens the tasks of departed holders to claims, with their work. It counts as no failure.

    The background job calls this too, for work that comes back from review to such a holder.
    """
    if repository.is_archived or not _departed(repository):
        return
    with locked(repository), transaction.atomic():
        theirs = _held().filter(repository=repository, assignee__in=_departed(repository))
        landing = facts.branches.being_pushed(repository)
        for pk in sorted({*theirs.values_list("pk", flat=True)} - landing):
            # Ending one member can settle its group, and so end the others.
            if (branch := facts.branches.one(repository, pk)).holds_lease:
                _release(branch)


def _release(branch: Branch) -> None:
    former = branch.assignee
    why = f"{former} {'is no longer an author' if former.is_active else 'was revoked'}"
    if branch.group:
        branches.end(branch, BranchState.ABANDONED, summary := f"{why}, so {branch} ended.", None)
        record(EventKind.BRANCH_ABANDONED, branch, summary)
        groups.settle_if_complete(branch.group)
        return
    handing.take_back(branch, former)
    summary = f"{why}, so {branch.task} is open again, with the work on {branch}."
    branches.notify(branch, Notice.Kind.REASSIGNED, summary)
    record(EventKind.TASK_REASSIGNED, branch, summary, assignee=None, former=former.name)


def _departed(repository: Repository) -> list[Identity]:
    holders = _holders(repository.pk)
    return [each for each in holders if Role.AUTHOR not in access.actor_in(repository, each).roles]


@prepared
def _holders(repository: int) -> QuerySet[Identity]:
    return Identity.objects.filter(pk__in=_held().filter(repository=repository).values("assignee"))


def _held() -> QuerySet[Branch]:
    return Branch.objects.filter(
        state=BranchState.WORKING, unclaimed=False, adopted_from__isnull=True
    )
