"""An operator's actions on identities."""

import secrets
from collections.abc import Iterable, Sequence

from django.conf import settings
from django.db import transaction

from orchestrata import facts
from orchestrata.actions import departures, rights
from orchestrata.actions.credentials import Issued
from orchestrata.actions.operators import require_operator
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.identities import mint, record_change
from orchestrata.models import Credential, EventKind, Identity, Repository
from orchestrata.rules.errors import Invalid
from orchestrata.rules.identities import Kind, Role, clean_name, clean_principal, clean_roles
from orchestrata.rules.people import clean_email
from orchestrata.rules.rights import require_may_be_limited
from orchestrata.rules.wording import listed

FIRST_OPERATOR = "admin"


def add_identity(
    actor: Identity | None,
    name: str,
    kind: Kind,
    *,
    roles: Iterable[Role] = (),
    principal: str | None = None,
    email: str = "",
    with_token: bool = False,
    repositories: Sequence[Repository] = (),
) -> Issued:
    """Adds an identity. If any `repositories` are given, it reaches only those."""
    require_operator(actor, "add an identity")
    name = clean_name("name", name)
    identity = Identity(
        name=name,
        kind=kind,
        roles=clean_roles(kind, roles),
        principal=clean_principal(name, kind, principal),
        email=clean_email(email),
        is_limited=bool(repositories),
    )
    require_may_be_limited(identity.roles, identity.is_limited, "repo")
    with settings.HOME.lock("identities"), transaction.atomic():
        issued = _enrol(actor, identity, with_token)
    for repository in repositories:
        rights.grant(repository, actor, name)
    return issued


def invite_first_operator() -> Issued | None:
    """Creates an operator with a sign-in link, or returns None if there is an operator already.

    The identity is inactive until the link is used, so that it does not count as a reviewer while
    nobody is behind it.
    """
    with settings.HOME.lock("identities"), transaction.atomic():
        everyone = list(Identity.objects.all())
        if any(Role.OPERATOR in identity.roles for identity in everyone):
            return None
        taken = {
            name for identity in everyone for name in (identity.name.lower(), identity.principal)
        }
        name = FIRST_OPERATOR if FIRST_OPERATOR not in taken else f"admin-{secrets.token_hex(2)}"
        roles = [Role.AUTHOR, Role.REVIEWER, Role.OPERATOR]
        operator = Identity(
            name=name, kind=Kind.HUMAN, roles=roles, principal=name, is_active=False
        )
        return _enrol(None, operator, with_token=False)


def set_roles(actor: Identity | None, identity: Identity, roles: Iterable[Role]) -> None:
    require_operator(actor, "change roles")
    if not (roles := list(roles)):
        raise Invalid("roles", "Choose at least one role. To shut an identity out, revoke it.")
    with settings.HOME.lock("identities"), transaction.atomic():
        if Role.OPERATOR not in roles:
            _require_another_operator(identity, "roles")
        identity.update(roles=clean_roles(Kind(identity.kind), roles))
        record_change(actor, identity, f"now has the roles {listed(identity.roles)}")
    departures.follow_change_of_rights(identity)


def set_limited(actor: Identity | None, identity: Identity, is_limited: bool) -> str:
    """Limits the identity to what it is granted, or lifts that. Returns a sentence that says so."""
    require_operator(actor, "change an identity's reach")
    require_may_be_limited(identity.roles, is_limited, "identity")
    reach = "only what it is granted" if is_limited else "every repository that is not private"
    with transaction.atomic():
        identity.update(is_limited=is_limited)
        said = record_change(actor, identity, f"now reaches {reach}")
    departures.follow_change_of_rights(identity)
    return said


def set_email(actor: Identity | None, identity: Identity, email: str) -> str:
    """Sets the address that later commits give the identity, and returns a sentence that says so.

    A blank address removes it. A human may set their own, and an operator anyone's.
    """
    if actor != identity or not identity.is_human:
        require_operator(actor, "change another identity's e-mail address")
    email = clean_email(email)
    change = f"now has the e-mail address {email}" if email else "now has no e-mail address"
    if email != identity.email:
        with transaction.atomic():
            identity.update(email=email)
            record_change(actor, identity, change)
    return f"{identity} {change}."


def revoke(actor: Identity | None, identity: Identity) -> None:
    require_operator(actor, "revoke an identity")
    with settings.HOME.lock("identities"), transaction.atomic():
        _require_another_operator(identity, "identity")
        identity.credentials.all().delete()
        # Sessions are tied to the password's hash, so a new unusable one ends them for good.
        identity.set_unusable_password()
        identity.update(is_active=False, password=identity.password, last_seen=None)
        summary = f"{identity} was revoked: its tokens and sign-ins have ended."
        record(EventKind.IDENTITY_REVOKED, None, summary, actor=actor, identity=identity.name)
    departures.follow_change_of_rights(identity)


def restore(actor: Identity | None, identity: Identity) -> str:
    """Lets a revoked identity back in, with its roles and grants but none of its old secrets."""
    require_operator(actor, "restore an identity")
    with transaction.atomic():
        if not identity.is_revoked:
            raise Invalid("identity", f"{identity} is not revoked.")
        identity.update(is_active=True)
        return record_change(actor, identity, "was restored, and needs a new token or link")


def _enrol(actor: Identity | None, identity: Identity, with_token: bool) -> Issued:
    _require_unused(identity)
    identity.set_unusable_password()
    identity.save()
    record(
        EventKind.IDENTITY_ADDED,
        None,
        f"The {identity.kind} {identity} was added, as {listed(identity.roles)}.",
        actor=actor,
        identity=identity.name,
        roles=identity.roles,
        principal=identity.principal,
    )
    human = identity.is_human
    return Issued(
        identity,
        token=mint(identity, Credential.Kind.TOKEN) if with_token or not human else None,
        link=mint(identity, Credential.Kind.LINK) if human else None,
    )


def enrol_limited_human(name: str) -> Identity:
    """Adds a human with no credential, who reaches only what is granted.

    Call it in a transaction, under the identities' lock. Raises `Invalid` if the name is taken.
    """
    roles = clean_roles(Kind.HUMAN, ())
    human = Identity(
        name=name, kind=Kind.HUMAN, roles=roles, principal=name.lower(), is_limited=True
    )
    _enrol(None, human, with_token=False)
    human.credentials.all().delete()
    return human


def _require_unused(identity: Identity) -> None:
    if Identity.objects.filter(name__iexact=identity.name).exists():
        raise Invalid("name", f"There is already an identity {identity.name!r}. Choose another.")
    facts.events.name_history().require_never_given_up(identity.name)
    sharing = Identity.objects.filter(principal=identity.principal)
    if sharing.filter(kind=Kind.HUMAN).exists():
        raise Invalid(
            "principal", f"{identity.principal} is a human, who shares a principal with nobody."
        )
    if identity.is_human and sharing.exists():
        raise Invalid("name", f"Agents use {identity.name!r} as their principal. Choose another.")


def _require_another_operator(leaving: Identity, field: str) -> None:
    """Raises `Invalid` if nobody could run the server from a browser without this identity."""
    operators = [each for each in Identity.objects.filter(kind=Kind.HUMAN) if each.is_operator]
    if operators == [leaving]:
        raise Invalid(field, f"{leaving} is the last operator. Make someone else one first.")
