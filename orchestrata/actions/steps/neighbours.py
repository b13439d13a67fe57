"""Telling the background job which other branches a change to this one may concern."""

from django.db.models import Q

from orchestrata.actions.steps.journal import mark_due
from orchestrata.models import Branch, Pin
from orchestrata.rules.provenance import Provenance


def edited(branch: Branch) -> None:
    """Its head or its writes changed."""
    branch.update(edits=branch.edits + 1)
    nudge(branch)


def nudge(branch: Branch) -> None:
    repository = branch.repository
    dependents = Pin.objects.held().filter(provider=branch).values("dependent")
    hoping = repository.preconditions.filter(
        Q(provenance=Provenance.SPECULATIVE, providers__icontains=str(branch.pk))
        | Q(
            provenance__in=[Provenance.NONE, Provenance.SPECULATIVE],
            digest__in=branch.writes.values("digest"),
        )
    )
    carriers = repository.pushed_commits.filter(
        commit__in=branch.pushed_commits.values("commit"), contained=True
    )
    using = repository.usages.filter(word__in=branch.name_changes.values("word"))
    concerned = dependents.order_by().union(
        using.values("branch"),
        hoping.order_by().values("branch"),
        carriers.order_by().values("branch"),
    )
    mark_due(repository, Branch.objects.filter(pk__in=concerned).exclude(pk=branch.pk))
