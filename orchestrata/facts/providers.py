"""The branches that a branch has pinned, while they have yet to land."""

from django.db.models import QuerySet

from orchestrata.models import Branch, Pin
from orchestrata.models.prepared import prepared
from orchestrata.rules.pins import providers_first
from orchestrata.rules.states import LIVE, BranchState


def waiting_for(branch: Branch) -> list[int]:
    """Returns the ids of the live branches that the branch is directly pinned to."""
    return sorted(set(_live_providers(branch.pk)))


@prepared
def _live_providers(branch: int) -> QuerySet[Pin, int]:
    pins = Pin.objects.held().filter(dependent=branch, provider__state__in=LIVE)
    return pins.values_list("provider__pk", flat=True)


def unlanded(branch: Branch) -> list[int]:
    """Returns the ids of the branch's live providers and of theirs, in an order for landing."""
    if not waiting_for(branch):
        return []
    live = branch.repository.branches.filter(state__in=LIVE)
    pins = Pin.objects.held().filter(provider__in=live)
    return providers_first(branch.pk, pins.values_list("dependent", "provider"))


def as_they_stand(branch: Branch, providers: list[int]) -> dict[str, int]:
    """Returns what `Branch.built_on` would be for a revision made now."""
    if not providers and not branch.built_on:
        return {}
    rows = Branch.objects.filter(pk__in=providers).values_list("pk", "edits")
    landed = {str(pk): branch.built_on[str(pk)] for pk in landed_as_pinned(branch)}
    return landed | {str(pk): edits for pk, edits in rows}


def landed_as_pinned(branch: Branch) -> set[int]:
    """Returns the providers that landed with exactly the work that the branch was built on.

    Their promotions do not make the branch stale.
    """
    if not branch.built_on:
        return set()
    landed = Branch.objects.filter(pk__in=list(branch.built_on), state=BranchState.PROMOTED)
    return {
        pk for pk, edits in landed.values_list("pk", "edits") if branch.built_on[str(pk)] == edits
    }


def changed(branch: Branch, providers: list[int]) -> set[int]:
    """Returns the providers that were added, dropped or edited since the branch was last built."""
    differing = as_they_stand(branch, providers).items() ^ branch.built_on.items()
    return {int(pk) for pk, _ in differing}
