"""Keeping git and the database in step across a crash.

An intent is committed before a ref moves and deleted with the bookkeeping afterwards. The
normal path and recovery are the same code: read the ref, and finish what it shows.
"""

import logging

from django.db import transaction

from orchestrata.actions.steps import promotions, pushes, rollbacks
from orchestrata.actions.steps.journal import mark_due, record
from orchestrata.git.process import GitError
from orchestrata.models import EventKind, Intent, Repository
from orchestrata.rules import refusals
from orchestrata.rules.errors import Refused

logger = logging.getLogger(__name__)

_FINISH = {
    Intent.Kind.PUSH: pushes.finish,
    Intent.Kind.PROMOTION: promotions.finish,
    Intent.Kind.ROLLBACK: rollbacks.finish,
}


def move_trunk(repository: Repository, intent: Intent) -> None:
    failure = None
    try:
        repository.git.write_ref(intent.ref, intent.new, expected=intent.old)
    except GitError as error:
        # Git can fail after the ref has moved, so only the ref can say.
        failure = error
    settle(repository)
    if repository.halted:
        raise Refused(refusals.halted(repository.halted))
    if failure and repository.tip != intent.new:
        raise failure


def settle(repository: Repository) -> None:
    for intent in repository.intents.select_related("actor"):
        with transaction.atomic(durable=True):
            if repository.git.read_ref(intent.ref) == intent.new:
                branch = repository.branches.get(pk=intent.branch_id)
                _FINISH[Intent.Kind(intent.kind)](intent, branch)
            intent.delete()
    found = repository.git.read_ref(repository.trunk_ref)
    if found != repository.tip and not repository.halted:
        _halt(repository, found)


@transaction.atomic
def _halt(repository: Repository, found: str | None) -> None:
    where = f"moved to {found[:10]}" if found else "was deleted"
    reason = f"{repository.trunk} {where} outside the gate, which left it at {repository.tip[:10]}."
    repository.update(halted=reason)
    mark_due(repository, repository.branches.all())
    record(
        EventKind.REPOSITORY_HALTED,
        repository,
        f"{repository} is halted. {reason}",
        code=refusals.Code.HALTED,
        expected=repository.tip,
        found=found,
    )
    logger.error("%s is halted: %s", repository, reason)
