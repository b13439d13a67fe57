"""Who could review, and which reviewer agents are here now."""

from django.db.models import QuerySet
from django.utils import timezone

from orchestrata.models import Identity
from orchestrata.rules.identity import Actor, Kind, Role
from orchestrata.rules.routing import PRESENCE


def everyone() -> list[Actor]:
    return _reviewers(Identity.objects.all())


def present_agents() -> list[Actor]:
    recently = timezone.now() - PRESENCE
    return _reviewers(Identity.objects.filter(kind=Kind.AGENT, last_seen__gte=recently))


def _reviewers(identities: QuerySet[Identity]) -> list[Actor]:
    # SQLite cannot search inside a JSON list, so the text narrows it and the rule decides.
    likely = identities.filter(roles__icontains=Role.REVIEWER.value)
    return [identity.actor for identity in likely if Role.REVIEWER in identity.actor.roles]
