"""Telling an author of a failed check, sending a culprit back, and undoing that after a flake."""

from collections.abc import Collection

from orchestrata import access, facts
from orchestrata.actions.steps import approvals, branches
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.models import Branch, CheckRun, EventKind, LapsedApproval, Notice
from orchestrata.rules.checks import CheckState
from orchestrata.rules.identities import Role
from orchestrata.rules.refusals import Code
from orchestrata.rules.states import BranchState, TaskState
from orchestrata.rules.wording import listed

LOG_IN_NOTICE = 8000


@needs_lock
def tell_author(branch: Branch, run: CheckRun, where: str) -> None:
    said = f"The check {run.spec.name} failed {where}: {run.cause}."
    _notify_once(branch, Notice.Kind.CHECK_FAILED, f"{said}\n\n{run.log[-LOG_IN_NOTICE:]}".strip())


@needs_lock
def tell_of_trunk(branch: Branch, run: CheckRun) -> None:
    """Tells the author that a failure is trunk's, and takes back any notice that blamed them."""
    name, trunk = run.spec.name, branch.repository.trunk
    blaming = branch.notices.filter(kind=Notice.Kind.CHECK_FAILED, revision=_number(branch))
    blaming.filter(detail__startswith=f"The check {name} failed").delete()
    detail = (
        f"The check {name} fails on {trunk} too, so it is not held against this branch. There is "
        f"nothing to do: the branch is checked again once {trunk} passes. If it is meant as the "
        f"repair, read the log of run {run.pk}."
    )
    _notify_once(branch, Notice.Kind.TRUNK_FAILING, detail)


@needs_lock
def return_culprit(branch: Branch, runs: Collection[CheckRun], where: str) -> None:
    """Sends an approved branch back, with a notice for each of the runs that it is blamed for."""
    excused = facts.checks.excused(branch)
    failed = [r for r in runs if r.state == CheckState.FAILED and r.spec.name not in excused]
    for run in failed:
        run.branches.add(branch)
        run.update(culprit=branch)
        tell_author(branch, run, f"{where}, in run {run.pk}")
    given = facts.gate.approval(branch)
    LapsedApproval.objects.create(
        revision=branch.current_revision,
        promoter=given.promoter,
        accepted=given.accepted,
        reason=given.reason,
        tree=failed[0].tree,
        trunk_commit=branch.repository.tip,
    )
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


@needs_lock
def reinstate_if_cleared(branch: Branch) -> None:
    """Gives an unchanged culprit its approval back, if its failure has proved not to be its own."""
    repository, revision = branch.repository, branch.revision
    if not (revision and repository.checks) or revision.replaced:
        return
    lapsed = LapsedApproval.objects.filter(revision=revision).first()
    if not (lapsed and (why := _cleared(branch, lapsed))):
        return
    lapsed.delete()
    branch.notices.filter(kind=Notice.Kind.CHECK_FAILED, revision=revision.number).delete()
    branch.task.update(state=TaskState.IN_FLIGHT)
    branch.become(BranchState.PROPOSED)
    summary = f"{branch} is back in review, as {why}."
    if Role.REVIEWER in access.actor_in(repository, lapsed.promoter).roles:
        approvals.store(branch, lapsed.promoter, lapsed.accepted, lapsed.reason)
        summary += f" {lapsed.promoter} need not approve it again."
    record(EventKind.BRANCH_REINSTATED, branch, summary, revision=revision.number)


def _cleared(branch: Branch, lapsed: LapsedApproval) -> str:
    """Returns why the checks that sent the branch back no longer count against it, or ""."""
    repository = branch.repository
    blamed = {
        run.spec.name for run in repository.check_runs.filter(tree=lapsed.tree, culprit=branch)
    }
    now = facts.checks.runs_on(repository, lapsed.tree, [branch.pk])
    if blamed <= {run.spec.name for run in now if run.state == CheckState.PASSED}:
        return "the check passed when it was run again"
    if lapsed.trunk_commit == repository.tip and blamed <= {*repository.trunk_failing}:
        return f"{repository.trunk} fails the same check"
    return ""


def _notify_once(branch: Branch, kind: Notice.Kind, detail: str) -> None:
    if not branch.notices.filter(revision=_number(branch), detail=detail).exists():
        branches.notify(branch, kind, detail)


def _number(branch: Branch) -> int:
    return branch.current_revision.number
