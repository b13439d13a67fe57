"""Telling the background job which other branches a change to this one may concern."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import QuerySet

from orchestrata.actions.steps.jobs import mark_due
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.models import Branch, BranchCommit, NameChange, Pin, Precondition, Usage, Write
from orchestrata.models.prepared import prepared
from orchestrata.rules.provenance import Provenance
from orchestrata.rules.states import LIVE


@needs_lock
@contextmanager
def editing(branch: Branch) -> Iterator[None]:
    """Wraps a change to the branch's head or writes, and counts it in `Branch.edits`.

    Related branches are marked as due both before and after, because the change may concern those
    related to either the old work or the new.
    """
    if branch.edits:
        mark_related_due(branch)
    yield
    branch.update(edits=branch.edits + 1)
    mark_related_due(branch)


@needs_lock
def mark_related_due(branch: Branch) -> None:
    if concerned := set(_concerned(branch.repository_id, branch.pk)) - {branch.pk}:
        mark_due(branch.repository, Branch.objects.filter(pk__in=concerned))


@needs_lock
def mark_dependents_due(branch: Branch) -> None:
    """Marks as due the branches that are pinned to this one.

    This is the only way in which a change that affects a working branch reaches its dependents.
    """
    waiting = branch.pins_provided.held().values("dependent")
    mark_due(branch.repository, Branch.objects.filter(pk__in=waiting))


@prepared
def _concerned(repository: int, branch: int) -> QuerySet[Any, int]:
    """The ids of a branch's dependents, and of live branches that need, use or carry its work."""
    live = {"repository": repository, "branch__state__in": LIVE}
    its = {"branch": branch}
    unmet = Precondition.objects.filter(
        provenance__in=[Provenance.NONE, Provenance.SPECULATIVE], **live
    )
    others: list[QuerySet[Any]] = [
        unmet.filter(digest__in=Write.objects.filter(**its).values("digest")),
        Usage.objects.filter(word__in=NameChange.objects.filter(**its).values("word"), **live),
        BranchCommit.objects.filter(
            commit__in=BranchCommit.objects.filter(**its).values("commit"), **live
        ),
    ]
    dependents = (
        Pin.objects.held()
        .filter(provider=branch)
        .order_by()
        .values_list("dependent__pk", flat=True)
    )
    return dependents.union(
        *(rows.order_by().values_list("branch__pk", flat=True) for rows in others)
    )
