"""Knowing whether trunk's own tree passes, so that no author is blamed for what trunk fails."""

from datetime import timedelta

from django.utils import timezone

from orchestrata.actions.steps import checks
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.jobs import mark_due
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.models import CheckRun, EventKind, Notice, Repository
from orchestrata.rules.checks import CheckState, trunk_health
from orchestrata.rules.states import IN_REVIEW, BranchState
from orchestrata.rules.wording import listed

# Tools can break, and be mended, with no commit. A failing trunk is therefore checked again this
# often, and a passing one when so many proposals in a row have failed.
RECHECK_AFTER = timedelta(minutes=30)
FAILURES_IN_A_ROW = 3


@needs_lock
def update(repository: Repository) -> None:
    """Asks for any checks that trunk's tree lacks, and stores how they stand.

    Call it after trunk moves, the checks change or a run ends. With nothing new it writes nothing.
    """
    if not (repository.checks or repository.trunk_checks):
        return
    tree = repository.git.tree_of(repository.tip)
    runs = [_kept_fresh(run) for run in checks.request(repository, tree, [])]
    outdated = CheckRun.objects.unfinished().filter(repository=repository, is_for_trunk=True)
    if outdated_ids := list(outdated.exclude(tree=tree).values_list("pk", flat=True)):
        CheckRun.objects.filter(pk__in=outdated_ids).update(is_for_trunk=False)
    was_state, was_failing = repository.trunk_checks, repository.trunk_failing
    health, failing = trunk_health([run.result for run in runs], was_failing)
    state = health.value if runs else ""
    if (state, failing) == (was_state, was_failing):
        return
    repository.update(trunk_checks=state, trunk_failing=failing)
    if broken := [name for name in failing if name not in was_failing]:
        summary = f"{repository.trunk} fails {listed(broken)} at {repository.tip[:10]}."
        record(EventKind.TRUNK_BROKEN, repository, summary, checks=broken, commit=repository.tip)
    if mended := [run for run in runs if run.spec.name in {*was_failing} - {*failing}]:
        _forget_failures(repository, mended)
    if was_failing and not failing:
        notices = Notice.objects.filter(kind=Notice.Kind.TRUNK_FAILING)
        notices.filter(branch__in=repository.branches.filter(state__in=IN_REVIEW)).delete()
    # Whether a failure counts against a branch depends on trunk, so those that have one are due.
    failed = repository.check_runs.filter(state=CheckState.FAILED).values("tree")
    mark_due(repository, repository.branches.filter(state__in=IN_REVIEW, revision__tree__in=failed))
    if mended:
        mark_due(repository, repository.branches.filter(state=BranchState.APPROVED))


@needs_lock
def doubt_after(failed: CheckRun) -> None:
    """Checks a passing trunk again if this is the last of several proposals to fail in a row."""
    repository = failed.repository
    runs = repository.check_runs.filter(digest=failed.digest).defer("log")
    on_trunk = runs.filter(tree=repository.git.tree_of(repository.tip), superseded=False).first()
    if not on_trunk or on_trunk.state != CheckState.PASSED:
        return
    since = runs.filter(finished_at__gt=on_trunk.finished_at, is_for_landing=False, attempt=1)
    latest = list(since.order_by("-finished_at")[:FAILURES_IN_A_ROW])
    authors = CheckRun.branches.through.objects.filter(checkrun__in=latest).values("branch")
    if all(run.cause for run in latest) and authors.distinct().count() >= FAILURES_IN_A_ROW:
        checks.repeat(on_trunk)


def _kept_fresh(run: CheckRun) -> CheckRun:
    """Marks an unfinished run as trunk's own, and repeats a failed one that has grown old."""
    if not run.finished_at:
        if not run.is_for_trunk:
            run.update(is_for_trunk=True)
    elif run.cause and timezone.now() - run.finished_at > RECHECK_AFTER:
        return checks.repeat(run)
    return run


def _forget_failures(repository: Repository, mended: list[CheckRun]) -> None:
    """Lets every tree that failed these checks be checked afresh, now that trunk passes them."""
    digests = [run.digest for run in mended]
    failed = repository.check_runs.filter(digest__in=digests, state=CheckState.FAILED)
    failed.filter(superseded=False).update(superseded=True, is_excused=True)
    names = [run.spec.name for run in mended]
    summary = f"{repository.trunk} passes {listed(names)} again, at {repository.tip[:10]}."
    record(EventKind.TRUNK_REPAIRED, repository, summary, checks=names, commit=repository.tip)
