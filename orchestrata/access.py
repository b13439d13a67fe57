"""Which repositories an identity reaches, and its roles in each.

Every page, call and git request gets its repository from `fetch`, and every rule gets a caller's
roles from `actor_in`. Today each identity reaches every repository, with the same roles in all.
"""

from dataclasses import dataclass

from django.db.models import QuerySet

from orchestrata.models import Identity, Repository
from orchestrata.rules.identities import Actor


@dataclass(frozen=True)
class Access:
    repository: Repository
    # The identity, with the roles that it has in this repository.
    actor: Actor


def fetch(identity: Identity, name: str) -> Access:
    """Returns the named repository, with the identity's roles in it.

    Raises `NotFound` for a repository that the identity does not reach.
    """
    repository = Repository.objects.named(name)
    return Access(repository, actor_in(repository, identity))


def actor_in(repository: Repository, identity: Identity) -> Actor:
    """Returns the identity as the rules see it, with the roles that it has in the repository."""
    return identity.actor


def reachable(identity: Identity) -> QuerySet[Repository]:
    """Returns the repositories that the identity reaches, for lists and counts across them."""
    return Repository.objects.all()
