"""Running the checks that the server runs itself."""

import logging
import socket
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.db.models import F

from orchestrata import facts
from orchestrata.actions.lock import locked
from orchestrata.actions.steps import check_results
from orchestrata.models import CheckRun
from orchestrata.sandbox import runner

logger = logging.getLogger(__name__)

MAX_STARTS = 3


def hidden_from_checks() -> list[Path]:
    """Returns the paths that a check must not see: the home, and any SQLite files outside it."""
    database = Path(str(connection.settings_dict["NAME"])).resolve()
    on_disk = (
        [database, *database.parent.glob(f"{database.name}-*")]
        if connection.vendor == "sqlite"
        else []
    )
    home = settings.HOME.path
    return [home, *(path for path in on_disk if not path.is_relative_to(home))]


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
    awaited = CheckRun.objects.awaited().filter(is_outside=False)
    waiting = awaited.order_by("-is_for_trunk", "-is_for_landing", "pk")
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
    outcome = runner.RunOutcome("the server stopped each time that it ran", "")
    try:
        if run.starts < MAX_STARTS:
            outcome = runner.run(run.spec, repository.git, run.commit, hidden_from_checks())
    except Exception as error:
        logger.exception("Could not run the check %s", run)
        outcome = runner.RunOutcome(f"it could not be run ({type(error).__name__})", "")
    with locked(repository), transaction.atomic():
        # It may have been cancelled or asked for again while it ran.
        check_results.finish(facts.checks.run(repository, run.pk), outcome.cause, outcome.log)
