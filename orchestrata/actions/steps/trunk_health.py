"""Knowing whether trunk's own tree passes, so that no author is blamed for what trunk fails."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from orchestrata import facts
from orchestrata.actions.steps import checks
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.jobs import mark_due
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.models import CheckRun, EventKind, Notice, Repository
from orchestrata.rules.checks import CheckState, trunk_health
from orchestrata.rules.states import IN_REVIEW
from orchestrata.rules.wording import listed

# Tools can break, and be mended, with no commit. A failing trunk is therefore checked again this
# often. A passing one is when a run fails and the pass is this old, or so many trees fail in a row.
RECHECK_AFTER = timedelta(minutes=30)
FAILURES_IN_A_ROW = 3


@needs_lock
def update(repository: Repository) -> None:
    """Asks for any checks that trunk's tree lacks, and stores how they stand.

    Call it after trunk moves, the checks change or a run ends. With nothing new it writes nothing.
    """
    if not (repository.checks or repository.trunk_checks):
        return
    runs = _runs_on_trunk(repository)
    was_state, was_failing = repository.trunk_checks, repository.trunk_failing
    health, failing = trunk_health([run.result for run in runs], was_failing)
    state = health.value if runs else ""
    if mended := [run for run in runs if run.spec.name in {*was_failing} - {*failing}]:
        _forget_failures(repository, mended)
    if (state, failing) != (was_state, was_failing):
        repository.update(trunk_checks=state, trunk_failing=failing)
        mark_concerned_due(repository)
    if was_failing and not failing:
        notices = Notice.objects.filter(kind=Notice.Kind.TRUNK_FAILING)
        notices.filter(branch__in=repository.branches.filter(state__in=IN_REVIEW)).delete()
    if was_failing or failing:
        _announce(repository, [run.spec.name for run in runs if run.cause])
    passed_at = min((run.finished_at for run in runs if run.finished_at), default=None)
    if state == CheckState.PASSED and passed_at != repository.trunk_passed_at:
        repository.update(trunk_passed_at=passed_at)


@needs_lock
def doubt_after(failed: CheckRun) -> None:
    """Checks a passing trunk again if this failure may be the tools' and not the tree's."""
    # The forge's status on trunk would only be read again.
    if failed.is_on_forge:
        return
    repository = failed.repository
    on_trunk = (run for run in facts.checks.on_trunk(repository) if run.digest == failed.digest)
    passed = next((run for run in on_trunk if run.state == CheckState.PASSED), None)
    if not passed or passed.superseded or not passed.finished_at:
        return
    since = repository.check_runs.filter(digest=failed.digest, finished_at__gt=passed.finished_at)
    first_tries = since.filter(attempt=1).order_by("-finished_at")[:FAILURES_IN_A_ROW]
    states = list(first_tries.values_list("state", flat=True))
    is_old = timezone.now() - passed.finished_at > RECHECK_AFTER
    is_unreported = failed.is_outside and not failed.reporter_id
    if is_old or is_unreported or states == [CheckState.FAILED] * FAILURES_IN_A_ROW:
        checks.repeat(passed, for_trunk=True)


@needs_lock
def mark_concerned_due(repository: Repository) -> None:
    """Marks the branches for which it matters whether a failure is trunk's too."""
    failed = repository.check_runs.filter(state=CheckState.FAILED, tree=OuterRef("revision__tree"))
    blamed = Q(revision__lapsed_approval__trunk_commit=repository.tip)
    in_review = Q(state__in=IN_REVIEW) & Exists(failed)
    mark_due(repository, repository.branches.filter(blamed | in_review))


def _runs_on_trunk(repository: Repository) -> list[CheckRun]:
    """Returns trunk's runs, after asking for those that are missing or have failed long ago."""
    tree = repository.git.tree_of(repository.tip)
    flagged = CheckRun.objects.unfinished().filter(repository=repository, is_for_trunk=True)
    if outdated := list(flagged.exclude(tree=tree).values_list("pk", flat=True)):
        CheckRun.objects.filter(pk__in=outdated).update(is_for_trunk=False)
    if len(runs := facts.checks.on_trunk(repository)) < len(repository.checks):
        runs = checks.request(repository, tree, [])
    for run in runs:
        if not (run.finished_at or run.is_for_trunk):
            run.update(is_for_trunk=True)
    long_ago = timezone.now() - RECHECK_AFTER
    return [
        checks.repeat(run, for_trunk=True)
        if run.cause and run.finished_at and run.finished_at < long_ago
        else run
        for run in runs
    ]


def _forget_failures(repository: Repository, mended: list[CheckRun]) -> None:
    """Lets the trees that failed these checks since trunk last passed be checked afresh."""
    digests = [run.digest for run in mended]
    failed = repository.check_runs.filter(digest__in=digests, state=CheckState.FAILED)
    since = failed.filter(finished_at__gt=repository.trunk_passed_at or repository.created_at)
    since.filter(superseded=False).update(superseded=True, is_excused=True)


def _announce(repository: Repository, failed: list[str]) -> None:
    """Records that trunk is broken once its retries are spent, and later that it is repaired."""
    news = facts.events.of_kinds(repository, EventKind.TRUNK_BROKEN, EventKind.TRUNK_REPAIRED)
    last, trunk, tip = news.last(), repository.trunk, repository.tip
    known = last.data["checks"] if last and last.kind == EventKind.TRUNK_BROKEN else []
    if {*failed} - {*known}:
        summary = f"{trunk} fails {listed(failed)} at {tip[:10]}."
        record(EventKind.TRUNK_BROKEN, repository, summary, checks=failed, commit=tip)
    elif known and not repository.trunk_failing:
        summary = f"{trunk} no longer fails {listed(known)}, at {tip[:10]}."
        record(EventKind.TRUNK_REPAIRED, repository, summary, checks=known, commit=tip)
