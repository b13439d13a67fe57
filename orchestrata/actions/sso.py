"""Turning a person whom the sign-on provider vouches for into an identity."""

from contextlib import suppress

from django.conf import settings
from django.db import transaction

from orchestrata.actions import departures, identities, sign_in
from orchestrata.actions.operators import require_operator
from orchestrata.actions.steps.identities import record_change
from orchestrata.models import Identity, SsoAccount
from orchestrata.rules.errors import Invalid
from orchestrata.rules.sso import Profile, Provider, SignOnFailed, Way, names_for, roles_after
from orchestrata.rules.wording import listed


def provider() -> Provider:
    """Returns the sign-on provider, or raises `SignOnFailed` if single sign-on is off."""
    if not settings.OIDC or Way.SSO not in settings.SIGN_IN_WAYS:
        raise SignOnFailed("This server does not use single sign-on.")
    return settings.OIDC


def sign_on(profile: Profile, *, connecting: Identity | None = None) -> Identity:
    """Returns the person's identity, with the groups that the provider gave.

    A person who is not known yet becomes `connecting`, or else a new identity.
    """
    with settings.HOME.lock("identities"), transaction.atomic():
        known = Identity.objects.filter(
            sso_accounts__issuer=profile.issuer, sso_accounts__subject=profile.subject
        ).first()
        if known and connecting and known != connecting:
            raise SignOnFailed(
                f"That account at the provider already signs in as {known}. "
                f"If both are you, ask an operator to disconnect and revoke {known}."
            )
        identity = known or (_connect(connecting, profile) if connecting else _enrol(profile))
        if not identity.is_active:
            raise SignOnFailed(f"{identity} was revoked. Only an operator can let you back in.")
        _set_groups(identity, profile.groups)
        sign_in.note_sign_in(identity, "single sign-on")
    departures.follow_change_of_rights(identity)
    return identity


def disconnect(actor: Identity | None, name: str) -> str:
    """Forgets an identity's account at the provider, with its groups, and so ends its sign-ons.

    People may not do this themselves. Their next sign-on would make a second identity, which
    could promote the work of the first.
    """
    require_operator(actor, "disconnect an identity from single sign-on")
    with settings.HOME.lock("identities"), transaction.atomic():
        identity = Identity.objects.named(name)
        if not identity.sso_accounts.all().delete()[0]:
            raise Invalid("name", f"{identity} is not connected to single sign-on.")
        said = record_change(actor, identity, "was disconnected from single sign-on")
        _set_groups(identity, [])
    departures.follow_change_of_rights(identity)
    return said


def _connect(identity: Identity, profile: Profile) -> Identity:
    # The row was read before the provider was asked, and it may have been revoked since.
    identity.refresh_from_db()
    if identity.sso_accounts.filter(issuer=profile.issuer).exists():
        raise SignOnFailed(f"{identity} is already connected to another account at the provider.")
    SsoAccount.objects.create(identity=identity, issuer=profile.issuer, subject=profile.subject)
    record_change(identity, identity, "was connected to single sign-on")
    return identity


def _enrol(profile: Profile) -> Identity:
    names, identity = names_for(profile), None
    while not identity:
        with suppress(Invalid):
            identity = identities.enrol_limited_human(next(names))
    SsoAccount.objects.create(identity=identity, issuer=profile.issuer, subject=profile.subject)
    return identity


def _set_groups(identity: Identity, groups: list[str]) -> None:
    operator_group = settings.OIDC.operator_group if settings.OIDC else ""
    roles = roles_after(identity.roles, operator_group, identity.groups, groups)
    if groups != identity.groups:
        identity.update(groups=groups)
        # The groups go unnamed: others read the history, and nothing can be taken out of it.
        record_change(None, identity, "is now in other groups at the sign-on provider")
    if set(roles) != set(identity.roles):
        identity.update(roles=roles)
        record_change(None, identity, f"now has the roles {listed(roles)}, by its groups")
