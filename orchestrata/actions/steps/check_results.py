"""Recording how a run ended, and what follows from that at once."""

from django.utils import timezone

from orchestrata.actions.steps import checks, trunk_health
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.jobs import mark_due, wake
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.analysis.secrets import masked
from orchestrata.models import CheckRun, EventKind, Identity
from orchestrata.rules.checks import CheckState, clean_log
from orchestrata.rules.states import BranchState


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
    if run.result.may_be_retried and not run.is_excused and _is_retried_at_once(run):
        checks.repeat(run)
    elif cause:
        trunk_health.doubt_after(run)
    trunk_health.update(repository)
    own = run.branches.filter(revisions__tree=run.tree)
    # A pass changes nothing for a stale proposal, and judging it would re-base it unasked.
    mark_due(repository, own if cause else own.filter(is_stale=False))
    if run.asked_by_id and not cause:
        mark_due(repository, run.branches.filter(revision__lapsed_approval__tree=run.tree))
    wake(repository)


def _is_retried_at_once(run: CheckRun) -> bool:
    """Whether the failure would cost an approval or a rollback, or call trunk broken.

    A tree of the queue is not among these, as the queue decides how to spend its slots.
    """
    return (
        run.is_for_trunk
        or run.branches.filter(state=BranchState.APPROVED, revisions__tree=run.tree).exists()
        or run.repository.waiting_rollbacks.filter(tree=run.tree).exists()
    )


def _note_flake(run: CheckRun) -> None:
    """Marks the failures on this tree as flaky, if the same check has also passed on it."""
    alike = run.repository.check_runs.filter(tree=run.tree, digest=run.digest)
    failures = alike.filter(state=CheckState.FAILED, is_flaky=False, is_excused=False)
    if alike.filter(state=CheckState.PASSED).exists() and failures.update(is_flaky=True):
        summary = f"The check {run.spec.name} is flaky: it both failed and passed on one tree."
        record(EventKind.CHECK_FLAKY, run.repository, summary, run=run.pk, check=run.spec.name)
