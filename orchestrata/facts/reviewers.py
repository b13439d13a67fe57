"""Who could review, and which reviewer agents are here now."""

from django.db.models import QuerySet
from django.utils import timezone

from orchestrata.models import Identity
from orchestrata.models.prepared import prepared
from orchestrata.rules.identities import Actor, Role
from orchestrata.rules.routing import PRESENCE


def everyone() -> list[Actor]:
    return [each.actor for each in _likely_reviewers() if Role.REVIEWER in each.actor.roles]


def present_agents() -> list[Actor]:
    recently = timezone.now() - PRESENCE
    return [
        each.actor
        for each in _likely_reviewers()
        if not each.is_human
        and each.last_seen
        and each.last_seen >= recently
        and Role.REVIEWER in each.actor.roles
    ]


@prepared
def _likely_reviewers() -> QuerySet[Identity]:
    """SQLite cannot search inside a JSON list, so the text narrows it and the rule decides."""
    return Identity.objects.filter(roles__icontains=Role.REVIEWER.value)
