"""Turning a credential into an identity."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from orchestrata.actions.steps.journal import record
from orchestrata.models import Credential, EventKind, Identity

LINK_LIFETIME = timedelta(days=7)
# Presence is judged in minutes, so most requests need not write it.
_SEEN_PRECISION = timedelta(seconds=20)


def with_token(token: str) -> Identity | None:
    identity = Identity.objects.filter(
        is_active=True,
        credentials__kind=Credential.Kind.TOKEN,
        credentials__digest=Credential.digest_of(token.strip()),
    ).first()
    now = timezone.now()
    if identity and (not identity.last_seen or now - identity.last_seen > _SEEN_PRECISION):
        identity.update(last_seen=now)
    return identity


@transaction.atomic
def with_link(secret: str) -> Identity | None:
    links = Credential.objects.select_for_update().filter(
        kind=Credential.Kind.LINK,
        digest=Credential.digest_of(secret),
        created_at__gt=timezone.now() - LINK_LIFETIME,
    )
    if not (link := links.first()):
        return None
    identity = link.identity
    link.delete()
    identity.update(is_active=True)
    note_sign_in(identity, "a one-time link")
    return identity


def note_sign_in(identity: Identity, means: str) -> None:
    record(
        EventKind.IDENTITY_SIGNED_IN, None, f"{identity} signed in with {means}.", actor=identity
    )


@transaction.atomic
def set_password(identity: Identity, password: str) -> None:
    identity.set_password(password)
    identity.save(update_fields=["password"])
    record(EventKind.IDENTITY_CHANGED, None, f"{identity} set a password.", actor=identity)
