"""Telling an author of a failed check, sending a culprit back, and undoing that after a flake."""

from collections.abc import Collection

from orchestrata import facts
from orchestrata.actions.steps import approvals, branches
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.models import Branch, CheckRun, EventKind, Identity, Notice
from orchestrata.rules.checks import CheckState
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
        f"nothing to do: the branch is checked again once {trunk} passes."
    )
    _notify_once(branch, Notice.Kind.TRUNK_FAILING, detail)


@needs_lock
def return_culprit(branch: Branch, runs: Collection[CheckRun], where: str) -> None:
    """Sends an approved branch back, with a notice for each of the runs that it is blamed for."""
    excused = branch.repository.trunk_failing
    failed = [r for r in runs if r.state == CheckState.FAILED and r.spec.name not in excused]
    for run in failed:
        run.branches.add(branch)
        run.update(culprit=branch)
        tell_author(branch, run, where)
    given = facts.gate.approval(branch)
    lapsed = {"promoter": given.promoter_id, "accepted": given.accepted, "reason": given.reason}
    branch.current_revision.update(lapsed_approval=lapsed | {"tree": failed[0].tree})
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
    """Gives a culprit its approval back if its tree has passed after all, and it is unchanged."""
    repository, revision = branch.repository, branch.revision
    if not (revision and (lapsed := revision.lapsed_approval)) or revision.replaced:
        return
    runs = facts.checks.runs_on(repository, lapsed["tree"], [branch.pk])
    if not runs or facts.checks.state_of(repository, runs) is not CheckState.PASSED:
        return
    promoter = Identity.objects.get(pk=lapsed["promoter"])
    revision.update(lapsed_approval=None)
    branch.notices.filter(kind=Notice.Kind.CHECK_FAILED, revision=revision.number).delete()
    branch.task.update(state=TaskState.IN_FLIGHT)
    branch.become(BranchState.PROPOSED)
    approvals.store(branch, promoter, lapsed["accepted"], lapsed["reason"])
    summary = (
        f"The check passed when run again, so the approval of {revision} by {promoter} stands."
    )
    record(EventKind.BRANCH_REINSTATED, branch, summary, revision=revision.number)


def _notify_once(branch: Branch, kind: Notice.Kind, detail: str) -> None:
    if not branch.notices.filter(revision=_number(branch), detail=detail).exists():
        branches.notify(branch, kind, detail)


def _number(branch: Branch) -> int:
    return branch.current_revision.number
