"""Bringing a branch up to date with trunk, and noting what the gate then says of it."""

from collections.abc import Collection, Sequence

from django.utils import timezone

from orchestrata import facts
from orchestrata.actions.steps import (
    approvals,
    authorship,
    branches,
    checks,
    inference,
    pins,
    preconditions,
    related,
    revisions,
)
from orchestrata.actions.steps.events import record
from orchestrata.facts.gate import Case
from orchestrata.models import Approval, Branch, EventKind, Identity, Notice, Revision
from orchestrata.rules import gate, routing
from orchestrata.rules.checks import CheckState
from orchestrata.rules.identities import Actor, Role
from orchestrata.rules.refusals import Refusal, accept_token
from orchestrata.rules.states import BranchState


def reevaluate(branch: Branch, author: Identity | None = None) -> Case:
    """Afterwards, a branch in review has a revision that is neither outdated nor stale."""
    if branch.in_review and branch.revision and branch.revision.replaced:
        revisions.propose(branch, author)
    elif branch.in_review:
        # Commits that it carries become its own when their branch ends.
        authorship.adopt_carried_work(branch)
        authorship.adopt_sources(branch, branch.current_revision)
    case = facts.gate.load(branch)
    if case.drift and branch.revision:
        revisions.rebase(branch, branch.revision, case.drift)
        case = facts.gate.load(branch)
    if case.candidate.awaits_decision and branch.revision and branch.repository.checks:
        _follow_checks(branch, branch.revision)
    if branch.in_review and branch.revision:
        pins.follow_carried(branch, case.carried)
        preconditions.note(branch, case.candidate.reliance.standings)
        if case.candidate.awaits_decision:
            _note_verdict(branch, branch.revision, case.candidate)
    elif branch.state == BranchState.WORKING:
        inference.index_head(branch)
        _warn_if_stale(branch)
        if branch.due:
            related.mark_dependents_due(branch)
    if branch.due and not may_land(branch, case):
        branch.update(due=False)
    return case


def may_land(branch: Branch, case: Case) -> bool:
    """By itself and at once. Where there are checks, only the queue lands anything."""
    waits = case.candidate.reliance.waiting_for or branch.repository.checks
    return branch.state == BranchState.APPROVED and not waits


def _follow_checks(branch: Branch, revision: Revision) -> None:
    repository = branch.repository
    runs = checks.request(repository, revision.tree, [branch.pk])
    state = facts.checks.state_of(repository, runs)
    where = f"on revision {revision.number}"
    if state is CheckState.PASSED:
        branch.notices.filter(kind=Notice.Kind.CHECK_FAILED, revision=revision.number).delete()
    if branch.state != BranchState.APPROVED:
        for run in runs:
            if run.state == CheckState.FAILED:
                checks.tell_author(branch, run, where)
    elif state is CheckState.FAILED:
        checks.return_culprit(branch, runs, where)
    elif state is CheckState.PASSED:
        Approval.objects.filter(branch=branch, queued_at=None).update(queued_at=timezone.now())
    else:
        Approval.objects.filter(branch=branch).update(queued_at=None)


def set_route(branch: Branch, barred: Collection[str], present: Sequence[Actor]) -> None:
    chosen = routing.route(branch.why_only_a_human, barred, present)
    if chosen.route != branch.route:
        whom = "a reviewer agent" if chosen.route is routing.Route.AGENT else "the humans"
        summary = f"{branch} was routed to {whom}: {chosen.reason}."
        record(EventKind.BRANCH_ROUTED, branch, summary, route=chosen.route, reason=chosen.reason)
    if (chosen.route, chosen.reason) != (branch.route, branch.route_reason):
        branch.update(route=chosen.route, route_reason=chosen.reason)


def _note_verdict(branch: Branch, revision: Revision, candidate: gate.Candidate) -> None:
    if branch.state == BranchState.APPROVED and not _approval_stands(branch, candidate):
        approvals.void(branch)
    blockers = facts.gate.blockers(branch, candidate)
    verdict = (blockers, gate.why_route_to_humans(candidate), bool(candidate.contents.lacks))
    if verdict != (branch.known_blockers, branch.why_only_a_human, branch.is_incomplete):
        branch.update(
            blockers=[blocker.as_json() for blocker in blockers],
            is_blocked=gate.is_blocked(blockers),
            why_only_a_human=verdict[1],
            is_incomplete=verdict[2],
        )
    _record_new_blockers(branch, revision, blockers)
    set_route(branch, candidate.barred_principals, facts.reviewers.present_agents())


def _approval_stands(branch: Branch, candidate: gate.Candidate) -> bool:
    """It stands only while its promoter could give it again."""
    attempt = facts.gate.approved_attempt(branch)
    return Role.REVIEWER in attempt.promoter.roles and not gate.judge(candidate, attempt)


def _record_new_blockers(branch: Branch, revision: Revision, blockers: Sequence[Refusal]) -> None:
    for blocker in blockers:
        finding = accept_token(blocker.code, blocker.detail)
        if finding not in revision.recorded_blockers:
            revision.update(recorded_blockers=[*revision.recorded_blockers, finding])
            record(
                EventKind.BRANCH_BLOCKED,
                branch,
                f"{branch} is blocked. {blocker.detail}",
                code=blocker.code,
                revision=revision.number,
                refusals=[blocker.as_json()],
            )


def _warn_if_stale(branch: Branch) -> None:
    drift = facts.staleness.of_branch(branch)
    if drift and drift.moves[-1] > branch.noticed_move:
        branch.update(noticed_move=drift.moves[-1])
        detail = f"{drift.sentence()} Fetch {branch.repository.trunk} and check your work on it."
        branches.notify(branch, Notice.Kind.STALE, detail, paths=drift.paths)
