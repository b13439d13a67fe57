"""Who could review, and which reviewer agents are here now."""

from collections.abc import Iterable

from django.db.models import QuerySet
from django.utils import timezone

from orchestrata import access
from orchestrata.models import Identity, Repository
from orchestrata.models.prepared import prepared
from orchestrata.rules.identities import Actor, Role
from orchestrata.rules.routing import PRESENCE


def everyone(repository: Repository) -> list[Actor]:
    return _reviewers(repository, _likely_reviewers())


def present_agents(repository: Repository) -> list[Actor]:
    recently = timezone.now() - PRESENCE
    agents = (each for each in _likely_reviewers() if not each.is_human)
    return _reviewers(repository, (a for a in agents if a.last_seen and a.last_seen >= recently))


def _reviewers(repository: Repository, identities: Iterable[Identity]) -> list[Actor]:
    actors = (access.actor_in(repository, each) for each in identities)
    return [actor for actor in actors if Role.REVIEWER in actor.roles]


@prepared
def _likely_reviewers() -> QuerySet[Identity]:
    """The identities whose roles, read as text, mention the reviewer role.

    SQLite cannot search inside a JSON list, so this only narrows the field for `_reviewers`.
    """
    return Identity.objects.filter(roles__icontains=Role.REVIEWER.value)
