"""Taking an outside checker's report, asking for a check again, and keeping the runs in order."""

from django.db import transaction
from django.utils import timezone

from orchestrata import access, facts
from orchestrata.actions.lock import current_branch, locked
from orchestrata.actions.steps import (
    check_results,
    checks,
    reevaluation,
    revisions,
    setups,
    trunk_health,
)
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.analysis import junit
from orchestrata.models import CheckRun, Identity, Repository
from orchestrata.rules.checks import CheckState, led_by_tests, require_current, require_may_report
from orchestrata.rules.identities import Role, require_role
from orchestrata.rules.staleness import Drift
from orchestrata.rules.states import IN_REVIEW, LIVE


def report(
    repository: Repository,
    run_id: int,
    actor: Identity,
    passed: bool,
    log: str,
    junit_xml: str = "",
) -> CheckRun:
    """Records an outside checker's result for a run. That of a cancelled run decides nothing."""
    failing = [] if passed else junit.failing_tests([junit_xml.encode(errors="replace")])
    cause = "" if passed else led_by_tests(f"{actor} reported a failure", failing)
    with locked(repository, actor):
        _expire(repository)
        run = facts.checks.run(repository, run_id)
        authors = Identity.objects.filter(
            pk__in=run.branches.filter(state__in=LIVE).values("authors")
        )
        require_may_report(
            access.actor_in(repository, actor),
            run.spec,
            CheckState(run.state),
            (a.actor for a in authors),
        )
        with transaction.atomic():
            check_results.finish(run, cause, log, actor)
        return run


def rerun(repository: Repository, run_id: int, actor: Identity) -> CheckRun:
    """Starts a new run of the same check on the same tree, and re-evaluates the branches on it.

    The run goes ahead even if nothing else waits for it, as its pass can undo a blame.
    """
    with locked(repository, actor), transaction.atomic():
        require_role(access.actor_in(repository, actor), Role.REVIEWER, "run a check again")
        old = facts.checks.run(repository, run_id)
        require_current(old.spec, repository.required_checks)
        current = repository.check_runs.filter(tree=old.tree, digest=old.digest, superseded=False)
        is_trunks = old.tree == repository.git.tree_of(repository.tip)
        new = checks.repeat(current.first() or old, actor, for_trunk=is_trunks)
        new.branches.add(*old.branches.all())
        trunk_health.update(repository)
        concerned = repository.branches.filter(state__in=IN_REVIEW, revision__tree=old.tree)
        for branch_id in list(concerned.values_list("pk", flat=True)):
            branch = current_branch(repository, branch_id, None)
            reevaluation.reevaluate(branch)
            # What it lacked may have landed since, so it is also tried on today's trunk.
            if old.cause and branch.in_review and branch.base != repository.tip:
                revisions.rebase(branch, branch.current_revision, Drift())
                reevaluation.reevaluate(branch)
        return new


@needs_lock
def keep_in_order(repository: Repository) -> None:
    """Fails overdue runs, cancels those that nothing waits for, and keeps trunk's own checked."""
    if repository.checks:
        _expire(repository)
        with transaction.atomic():
            trunk_health.update(repository)
            checks.cancel_unawaited(repository)
            setups.release(repository)


def _expire(repository: Repository) -> None:
    overdue = CheckRun.objects.awaited().filter(repository=repository, deadline__lte=timezone.now())
    for run_id in list(overdue.values_list("pk", flat=True)):
        with transaction.atomic():
            run = facts.checks.run(repository, run_id)
            cause = f"it timed out, with no report in {run.spec.timeout} seconds"
            check_results.finish(run, cause, "")
