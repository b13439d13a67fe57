from orchestrata.actions.lock import recording_refusals
from orchestrata.models import Identity
from orchestrata.rules.identities import Role, require_role


def require_operator(actor: Identity | None, to: str) -> None:
    """Refuses, on the record, an actor who is not an operator. `to` names what they tried to do.

    No actor means the command line on the server, whose user can reach everything anyway.
    """
    if actor:
        with recording_refusals(None, actor):
            require_role(actor.actor, Role.OPERATOR, to)
