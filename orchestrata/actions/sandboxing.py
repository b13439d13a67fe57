"""Running a check in the sandbox for a row, which gets its live log and can call it off."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import QuerySet

from orchestrata.analysis import junit
from orchestrata.analysis.secrets import masked
from orchestrata.models import Repository
from orchestrata.rules.check_definitions import Check
from orchestrata.rules.checks import clean_log, led_by_tests, live_end
from orchestrata.rules.setups import Origin
from orchestrata.sandbox import checkout, runner
from orchestrata.sandbox.store import Store
from orchestrata.sandbox.watching import Cancelled

logger = logging.getLogger(__name__)

_PRUNE_SECONDS = 3600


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


def store() -> Store:
    return Store(settings.HOME.path / "cache", settings.CHECK_CACHE_MB * 1024**2)


def prune_if_due() -> None:
    if settings.HOME.seconds_since("pruned") > _PRUNE_SECONDS:
        settings.HOME.touch("pruned")
        store().prune()


def run(
    repository: Repository, check: Check, commit: str, origin: Origin | None, row: QuerySet[Any]
) -> runner.RunOutcome | None:
    """Runs the check for as long as `row` finds its row. Returns None if it was called off."""
    stored = ""

    def follow(log: str) -> None:
        nonlocal stored
        # A busy database is no reason to fail a check.
        with suppress(DatabaseError):
            if not row.exists():
                raise Cancelled
            if (end := live_end(log)) != stored:
                row.update(log=clean_log(masked(end)))
                stored = end

    source = checkout.Source(repository.git, repository.tip, store())
    try:
        outcome = runner.run(check, source, commit, origin, hidden_from_checks(), follow)
    except Cancelled:
        return None
    except Exception as error:
        logger.exception("Could not run the check %s on %s", check.name, commit)
        return runner.RunOutcome(f"it could not be run ({type(error).__name__})")
    cause = led_by_tests(outcome.cause, junit.failing_tests(outcome.reports))
    return replace(outcome, cause=cause)
