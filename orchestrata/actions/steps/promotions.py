"""The two halves of a promotion: the intent before trunk moves, and the bookkeeping after."""

from dataclasses import asdict

from orchestrata import facts
from orchestrata.actions.steps import moves, neighbours, pins, writes
from orchestrata.actions.steps.branches import OUT_OF_REVIEW
from orchestrata.actions.steps.journal import record
from orchestrata.facts.gate import Case
from orchestrata.models import Approval, Branch, EventKind, Identity, Intent, Move
from orchestrata.rules import messages
from orchestrata.rules.pins import Tie
from orchestrata.rules.states import BranchState, TaskState, WriteStatus
from orchestrata.rules.subjects import paths_in


def intend(branch: Branch, case: Case) -> Intent:
    repository = branch.repository
    promoter = Approval.objects.get(branch=branch).promoter
    authors = [author.name for author in case.candidate.authors]
    message = messages.promotion(
        requirement=branch.task.requirement,
        summary=branch.summary,
        task=branch.task_id,
        branch=branch.pk,
        authors=authors,
        promoter=promoter.name,
    )
    author = branch.assignee.name if branch.assignee.name in authors else authors[0]
    commit = repository.git.commit(
        case.tree, [repository.tip], message, author=author, committer=promoter.name
    )
    reliance = case.candidate.reliance
    ties = facts.pins.ties(branch, reliance.standings, case.carried)
    return repository.intents.create(
        kind=Intent.Kind.PROMOTION,
        ref=repository.trunk_ref,
        old=repository.tip,
        new=commit,
        branch=branch,
        actor=promoter,
        plan={
            "ties": [asdict(tie) for tie in ties],
            "released": [breakage.pin for breakage in reliance.breakages],
        },
    )


def finish(intent: Intent, branch: Branch) -> None:
    approval = Approval.objects.select_related("revision").get(branch=branch)
    move, touched = moves.advance(
        branch.repository,
        Move.Kind.PROMOTION,
        intent.new,
        branch=branch,
        actor=intent.actor,
        reason=approval.reason,
        keys=facts.state.written_by(branch),
    )
    writes.set_files(branch, paths_in(touched))
    branch.writes.update(status=WriteStatus.COMMITTED, move=move.number)
    branch.update(
        state=BranchState.PROMOTED, commit=move.commit, landed_move=move.number, **OUT_OF_REVIEW
    )
    branch.task.update(state=TaskState.PROMOTED)
    record(
        EventKind.BRANCH_PROMOTED,
        branch,
        f"{intent.actor} promoted {branch} as {move.commit[:10]}.",
        actor=intent.actor,
        revision=approval.revision.number,
        commit=move.commit,
        move=move.number,
    )
    for pin in branch.repository.pins.filter(pk__in=intent.plan["released"]):
        pins.release(pin, *_acceptance(approval))
    pins.tie_up(branch, [Tie(**tie) for tie in intent.plan["ties"]])
    neighbours.nudge(branch)


def _acceptance(approval: Approval) -> tuple[Identity | None, str]:
    """The human who accepted the findings, which a promoting agent cannot have done."""
    if approval.accepted or approval.revision.handed_over is None:
        return approval.promoter, approval.reason
    handed = approval.branch.events.filter(kind=EventKind.BRANCH_HANDED_OVER).latest("pk")
    return handed.actor, handed.data["reason"]
