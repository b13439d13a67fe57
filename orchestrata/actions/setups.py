"""A human's leave for a proposal to have a set-up of its own."""

from django.db import transaction

from orchestrata import access
from orchestrata.actions.lock import on_branch
from orchestrata.actions.steps import reevaluation, setups
from orchestrata.models import Identity, Repository
from orchestrata.rules import gate
from orchestrata.rules import setups as rules
from orchestrata.rules.errors import refuse_if_any


def allow(repository: Repository, branch_id: int, actor: Identity, revision: int) -> None:
    """Lets the checks' set-ups run, with the network, on the revision that the human has read."""
    with on_branch(repository, branch_id, actor, revision=revision) as branch:
        rules.require_may_allow(access.actor_in(repository, actor))
        with transaction.atomic():
            candidate = reevaluation.reevaluate(branch).candidate
        refuse_if_any(gate.revision_refusals(candidate, revision))
        rules.require_waiting(branch_id, candidate.unallowed_setup_files)
        with transaction.atomic():
            setups.allow(branch, actor)
            reevaluation.reevaluate(branch)
