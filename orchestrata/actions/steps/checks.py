"""Asking for checks on a tree, and recording how they end."""

from collections.abc import Collection
from datetime import timedelta

from django.utils import timezone

from orchestrata import facts
from orchestrata.actions.steps import branches
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.jobs import mark_due, wake
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.analysis.secrets import masked
from orchestrata.models import Branch, CheckRun, EventKind, Identity, Notice, Repository
from orchestrata.rules.checks import Check, CheckState, clean_log
from orchestrata.rules.refusals import Code
from orchestrata.rules.wording import listed

LOG_IN_NOTICE = 8000


@needs_lock
def request(
    repository: Repository, tree: str, of: Collection[int], *, for_landing: bool = False
) -> list[CheckRun]:
    """Returns a run of each required check on the tree, creating only those that are missing.

    `of` holds the ids of the branches that wait for the results.
    """
    known = {run.digest: run for run in facts.checks.runs_on(repository, tree, of)}
    runs = [
        known.get(check.digest) or create(repository, check, tree)
        for check in repository.required_checks
    ]
    for run in runs:
        run.branches.add(*of)
        if for_landing and run.state == CheckState.PENDING and not run.is_for_landing:
            run.update(is_for_landing=True)
    return runs


@needs_lock
def create(
    repository: Repository, check: Check, tree: str, actor: Identity | None = None
) -> CheckRun:
    """Creates a run of the check on the tree, superseding any earlier run."""
    repository.check_runs.filter(tree=tree, digest=check.digest).update(superseded=True)
    run = repository.check_runs.create(
        tree=tree,
        commit=repository.git.scaffold(tree, repository.tip),
        digest=check.digest,
        definition=check.as_json(),
        is_outside=not check.run,
        deadline=None if check.run else timezone.now() + timedelta(seconds=check.timeout),
    )
    repository.git.keep(run.ref, run.commit)
    asked = f"{actor} asked again for" if actor else "The gate asked for"
    record(
        EventKind.CHECK_REQUESTED, repository, f"{asked} the check {run}.", actor=actor, run=run.pk
    )
    if check.run:
        wake(repository, "check")
    return run


@needs_lock
def finish(run: CheckRun, cause: str, log: str, reporter: Identity | None = None) -> None:
    """Records a run's result and marks its branches due. A blank `cause` means that it passed."""
    state = CheckState.FAILED if cause else CheckState.PASSED
    run.update(
        state=state,
        cause=cause,
        log=masked(clean_log(log)),
        reporter=reporter,
        finished_at=timezone.now(),
    )
    concerned = list(run.branches.all())
    record(
        EventKind.CHECK_FAILED if cause else EventKind.CHECK_PASSED,
        concerned[0] if len(concerned) == 1 else run.repository,
        f"The check {run} {f'failed: {cause}' if cause else 'passed'}.",
        actor=reporter,
        run=run.pk,
    )
    own = run.branches.filter(revisions__tree=run.tree)
    # A pass changes nothing for a stale proposal, and judging it would re-base it unasked.
    mark_due(run.repository, own if cause else own.filter(is_stale=False))
    wake(run.repository)


@needs_lock
def tell_author(branch: Branch, run: CheckRun, where: str) -> None:
    said = f"The check {run.spec.name} failed {where}: {run.cause}."
    detail = f"{said}\n\n{run.log[-LOG_IN_NOTICE:]}".strip()
    revision = branch.revision.number if branch.revision else None
    if not branch.notices.filter(revision=revision, detail=detail).exists():
        branches.notify(branch, Notice.Kind.CHECK_FAILED, detail)


@needs_lock
def return_culprit(branch: Branch, runs: Collection[CheckRun], where: str) -> None:
    """Sends a branch back to its author, with a notice for each of the runs that failed."""
    failed = [run for run in runs if run.state == CheckState.FAILED]
    for run in failed:
        run.branches.add(branch)
        tell_author(branch, run, where)
    branches.send_back(branch)
    names = listed(run.spec.name for run in failed)
    summary = f"{branch} went back to {branch.assignee}: {names} failed {where}."
    record(
        EventKind.BRANCH_RETURNED,
        branch,
        summary,
        code=Code.CHECK_FAILED,
        runs=[run.pk for run in failed],
    )
