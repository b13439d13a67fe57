"""Running the checks that the server runs itself."""

import socket

from django.conf import settings
from django.db import transaction
from django.db.models import F

from orchestrata import facts
from orchestrata.actions import sandboxing
from orchestrata.actions.lock import locked
from orchestrata.actions.steps import check_results
from orchestrata.models import CheckRun
from orchestrata.sandbox.runner import RunOutcome

MAX_STARTS = 3


def run_waiting() -> None:
    """Takes a free slot, if there is one, and runs waiting checks until none is left.

    The slots keep checks from taking every core. Each is a file lock, so a dead worker's slot frees
    itself.
    """
    for slot in range(settings.CHECK_SLOTS):
        with settings.HOME.lock(f"check-slot-{socket.gethostname()}-{slot}", wait=False) as free:
            if free:
                while _run_next():
                    pass
                return


def _run_next() -> bool:
    """Runs one waiting check, if there is one. Trunk's come first, and then those for landing."""
    waiting = CheckRun.objects.runnable().order_by("-is_for_trunk", "-is_for_landing", "pk")
    for run in waiting.select_related("repository")[:50]:
        with settings.HOME.lock(f"check-{run.pk % 256}", wait=False) as free:
            if free and waiting.filter(pk=run.pk).update(starts=F("starts") + 1):
                _execute(run)
                return True
    return False


def _execute(run: CheckRun) -> None:
    repository = run.repository
    with locked(repository):
        # An operator may have withdrawn this definition since the run was asked for.
        if run.digest not in (check.digest for check in repository.required_checks):
            run.update(superseded=True)
            return
        origin = facts.setups.origin(repository, run) if run.spec.setup else None
        if run.spec.setup and not origin:
            run.update(awaits_human=True, starts=0)
            return
    outcome: RunOutcome | None = RunOutcome("the server stopped each time that it ran")
    if run.starts < MAX_STARTS:
        row = CheckRun.objects.unfinished().filter(pk=run.pk)
        outcome = sandboxing.run(repository, run.spec, run.commit, origin, row)
    if not outcome:
        return
    with locked(repository), transaction.atomic():
        if origin and outcome.failed_in_setup:
            allowances = repository.setup_allowances.filter(revision__commit=origin.commit)
            allowances.update(has_failed=True)
        # It may have been cancelled or asked for again in its last moments.
        run = facts.checks.run(repository, run.pk)
        if not (run.superseded and outcome.cause):
            check_results.finish(run, outcome.cause, outcome.log)
