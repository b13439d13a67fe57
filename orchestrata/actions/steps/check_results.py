"""Recording how a run ended, and what follows from that at once."""

from django.utils import timezone

from orchestrata.actions.steps import checks, trunk_health
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.jobs import mark_due, wake
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.analysis.secrets import masked
from orchestrata.models import CheckRun, EventKind, Identity
from orchestrata.rules.checks import CheckState, clean_log


@needs_lock
def finish(run: CheckRun, cause: str, log: str, reporter: Identity | None = None) -> None:
    """Records a run's result and marks its branches due. A blank `cause` means that it passed.

    The run's `repository` must be the one that the caller locked, as trunk's health is kept there.
    """
    repository = run.repository
    run.update(
        state=CheckState.FAILED if cause else CheckState.PASSED,
        cause=masked(cause),
        log=clean_log(masked(log)),
        reporter=reporter,
        finished_at=timezone.now(),
        is_excused=bool(cause)
        and not run.is_for_trunk
        and run.spec.name in repository.trunk_failing,
    )
    concerned = list(run.branches.all()[:2])
    record(
        EventKind.CHECK_FAILED if cause else EventKind.CHECK_PASSED,
        concerned[0] if len(concerned) == 1 else repository,
        f"The check {run} {f'failed: {cause}' if cause else 'passed'}.",
        actor=reporter,
        run=run.pk,
    )
    _note_flake(run)
    if run.superseded:
        return
    if cause:
        trunk_health.doubt_after(run)
    if run.result.may_be_retried and _is_retried_at_once(run):
        checks.repeat(run)
    trunk_health.update(repository)
    # One check of a red trunk may pass and leave trunk's health as it was.
    if run.is_for_trunk and repository.trunk_failing:
        trunk_health.mark_concerned_due(repository)
    own = run.branches.filter(revisions__tree=run.tree)
    # A pass changes nothing for a stale proposal, and judging it would re-base it unasked.
    mark_due(repository, own if cause else own.filter(is_stale=False))
    if run.asked_by_id and not cause:
        mark_due(repository, run.branches.filter(revision__lapsed_approval__tree=run.tree))
    wake(repository)


def _is_retried_at_once(run: CheckRun) -> bool:
    """Whether the failure would call trunk broken, or cost a rollback.

    The queue retries its own trees as it has slots, and `reevaluate` an approved revision's.
    """
    return run.is_for_trunk or run.repository.waiting_rollbacks.filter(tree=run.tree).exists()


def _note_flake(run: CheckRun) -> None:
    """Marks the failures on this tree as flaky, if the same check has also passed on it."""
    alike = run.repository.check_runs.filter(tree=run.tree, digest=run.digest)
    failures = alike.filter(state=CheckState.FAILED, is_flaky=False, is_excused=False)
    if alike.filter(state=CheckState.PASSED).exists() and failures.update(is_flaky=True):
        summary = f"The check {run.spec.name} is flaky: it both failed and passed on one tree."
        record(EventKind.CHECK_FLAKY, run.repository, summary, run=run.pk, check=run.spec.name)
