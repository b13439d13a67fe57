"""Running a check, taking an outside checker's report, and asking for a check again."""

import logging
import socket
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from orchestrata import access, facts
from orchestrata.actions.lock import current_branch, locked
from orchestrata.actions.steps import checks, reevaluation, revisions
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.models import CheckRun, Identity, Repository
from orchestrata.rules.checks import CheckState, require_current, require_may_report
from orchestrata.rules.identities import Role, require_role
from orchestrata.rules.states import IN_REVIEW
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


def report(
    repository: Repository, run_id: int, actor: Identity, passed: bool, log: str
) -> CheckRun:
    """Records an outside checker's result for a run."""
    with locked(repository, actor):
        expire(repository)
        run = facts.checks.run(repository, run_id)
        authors = Identity.objects.filter(pk__in=run.branches.values("authors"))
        require_may_report(
            access.actor_in(repository, actor),
            run.spec,
            CheckState(run.state),
            (a.actor for a in authors),
        )
        with transaction.atomic():
            checks.finish(run, "" if passed else f"{actor} reported a failure", log, actor)
        return run


def rerun(repository: Repository, run_id: int, actor: Identity) -> CheckRun:
    """Starts a new run of the same check on the same tree, and re-evaluates the branches on it."""
    with locked(repository, actor), transaction.atomic():
        require_role(access.actor_in(repository, actor), Role.REVIEWER, "run a check again")
        old = facts.checks.run(repository, run_id)
        require_current(old.spec, repository.required_checks)
        new = checks.create(repository, old.spec, old.tree, actor)
        concerned = repository.branches.filter(state__in=IN_REVIEW, revision__tree=old.tree)
        new.branches.add(*old.branches.all())
        for branch_id in list(concerned.values_list("pk", flat=True)):
            branch = current_branch(repository, branch_id, None)
            # The fault may have been trunk's and mended since, so build a new revision.
            if old.state == CheckState.FAILED and branch.base != repository.tip:
                revisions.supersede(branch)
            reevaluation.reevaluate(branch)
        return new


@needs_lock
def expire(repository: Repository) -> None:
    """Fails the awaited runs that are past their deadline."""
    if not repository.checks:
        return
    overdue = CheckRun.objects.filter(repository=repository, deadline__lte=timezone.now())
    if not overdue.unfinished().exists():
        return
    with transaction.atomic():
        for run in overdue.awaited():
            checks.finish(run, f"it timed out, with no report in {run.spec.timeout} seconds", "")
        # Nothing awaits the remaining runs, so their timing out says nothing about the tree.
        overdue.unfinished().update(superseded=True)


def _run_next() -> bool:
    """Runs one waiting check, with those for landing first. Returns whether it found one."""
    waiting = CheckRun.objects.awaited().filter(is_outside=False).order_by("-is_for_landing", "pk")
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
        checks.finish(run, outcome.cause, outcome.log)
