"""Trying a check on trunk. A trial saves nothing, decides nothing and takes no check's slot."""

import socket
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from orchestrata import facts
from orchestrata.actions import sandboxing
from orchestrata.actions.operators import require_operator
from orchestrata.actions.steps.jobs import wake
from orchestrata.analysis.secrets import masked
from orchestrata.facts import check_suggestions
from orchestrata.models import Identity, Repository, Trial
from orchestrata.rules.check_definitions import Check, CheckFault, clean_check, completed
from orchestrata.rules.checks import TrialState, clean_log
from orchestrata.sandbox import bubblewrap
from orchestrata.sandbox.runner import RunOutcome

KEPT_FOR = timedelta(days=2)


def start(
    repository: Repository, actor: Identity, given: dict[str, Any], *, is_whole: bool = False
) -> Trial:
    """Asks for a trial on trunk's tip, and calls off the actor's earlier one in this repository.

    The given fields are laid over the saved or suggested check of that name, unless they are a
    whole check, or a command with no name.
    """
    require_operator(actor, "try a check")
    if not is_whole and ("name" in given or "run" not in given):
        suggested = [offer.check for offer in check_suggestions.load(repository)]
        given = completed(given, [*repository.required_checks, *suggested])
    check = Check(**clean_check("check", {"name": "trial"} | given))
    if not check.run:
        raise CheckFault("check", "run", "Only a check with a command can be tried. Give it one.")
    bubblewrap.require_usable(check, sandboxing.hidden_from_checks())
    pending().filter(repository=repository, asked_by=actor).update(state=TrialState.CANCELLED)
    trial = repository.trials.create(
        definition=check.as_json(), commit=repository.tip, asked_by=actor
    )
    wake(repository, "trial")
    return trial


def cancel(repository: Repository, trial_id: int, actor: Identity) -> Trial:
    """Calls off a trial. One that has ended stays as it is."""
    require_operator(actor, "call off a trial")
    pending().filter(repository=repository, pk=trial_id).update(state=TrialState.CANCELLED)
    return facts.checks.trial(repository, trial_id)


def pending() -> QuerySet[Trial]:
    return Trial.objects.filter(state=TrialState.PENDING)


def run_waiting() -> None:
    """Runs the waiting trials in turn, unless this machine is running one already."""
    with settings.HOME.lock(f"trial-slot-{socket.gethostname()}", wait=False) as free:
        while free and _run_next():
            pass


def forget_old() -> None:
    if (old := Trial.objects.filter(created_at__lt=timezone.now() - KEPT_FOR)).exists():
        old.delete()


def _run_next() -> bool:
    for trial_id in pending().values_list("pk", flat=True):
        with settings.HOME.lock(f"trial-{trial_id % 16}", wait=False) as free:
            if free and (trial := pending().filter(pk=trial_id).first()):
                _execute(trial)
                return True
    return False


def _execute(trial: Trial) -> None:
    repository, check, row = trial.repository, trial.spec, pending().filter(pk=trial.pk)
    outcome: RunOutcome | None = RunOutcome("the server stopped while it ran", trial.log)
    if not trial.started_at:
        trial.update(started_at=timezone.now())
        origin = facts.setups.on_trunk(repository, check, trial.commit) if check.setup else None
        outcome = sandboxing.run(repository, check, trial.commit, origin, row)
    if outcome:
        state = TrialState.FAILED if outcome.cause else TrialState.PASSED
        row.update(state=state, cause=masked(outcome.cause), log=clean_log(masked(outcome.log)))
