"""The two halves of a rollback. A cascade is a commit for each branch, and one move of the ref."""

from collections.abc import Iterable
from typing import Any

from orchestrata import facts
from orchestrata.actions.steps import branches, moves, pins
from orchestrata.actions.steps.journal import record
from orchestrata.facts.rollback import Plan
from orchestrata.models import Branch, EventKind, Identity, Intent, Move, Notice, Repository
from orchestrata.rules import messages
from orchestrata.rules.refusals import Refusal
from orchestrata.rules.states import BranchState, TaskState, WriteStatus


def intend(
    repository: Repository, plan: Plan, actor: Identity, reason: str, unchecked: bool
) -> Intent:
    tip, history = repository.tip, facts.history.anchor(repository)
    reverts: list[dict[str, Any]] = []
    for step in plan.steps:
        message = messages.rollback(
            requirement=step.branch.task.requirement,
            reason=reason,
            task=step.branch.task_id,
            branch=step.branch.pk,
            commit=step.branch.commit,
            by=actor.name,
            history=history,
        )
        tip = repository.git.commit(
            step.tree, [tip], message, author=actor.name, committer=actor.name
        )
        reverts.append(
            {"branch": step.branch.pk, "commit": tip, "reason": reason, "unchecked": unchecked}
        )
    reverts[-1]["overruled"] = [f"#{each.dependent}: {each.reason}" for each in plan.overruled]
    return repository.intents.create(
        kind=Intent.Kind.ROLLBACK,
        ref=repository.trunk_ref,
        old=repository.tip,
        new=tip,
        actor=actor,
        steps=reverts,
    )


def finish(intent: Intent) -> None:
    gone = []
    for step in intent.steps:
        gone.append(intent.repository.branches.get(pk=step["branch"]))
        _book(gone[-1], intent.actor, step)
    for provider in gone:
        pins.move_to_other_sources(provider)
        branches.let_down_dependents(provider)


def call_off(repository: Repository, leaving: Iterable[int], refusal: Refusal) -> None:
    """Those that were told to expect a rollback learn that it is not coming."""
    for branch in repository.branches.filter(pk__in=leaving):
        if (last := branch.notices.last()) and last.kind == Notice.Kind.ROLLBACK_WAITING:
            detail = f"The rollback was refused. {refusal.detail}"
            branches.notify(branch, Notice.Kind.ROLLBACK_REFUSED, detail)


def _book(branch: Branch, actor: Identity | None, step: dict[str, Any]) -> None:
    commit, reason, unchecked = step["commit"], step["reason"], step["unchecked"]
    move, _ = moves.advance(
        branch.repository,
        Move.Kind.ROLLBACK,
        commit,
        branch=branch,
        actor=actor,
        reason=reason,
        keys=facts.state.written_by(branch),
    )
    branch.writes.update(status=WriteStatus.RETRACTED)
    branch.update(state=BranchState.ROLLED_BACK)
    branch.task.update(state=TaskState.ROLLED_BACK)
    summary = (
        f"{actor} rolled back {branch} as {commit[:10]}{', without checks' * unchecked}: {reason}"
    )
    record(
        EventKind.BRANCH_ROLLED_BACK,
        branch,
        summary,
        actor=actor,
        reason=reason,
        commit=commit,
        move=move.number,
        unchecked=unchecked,
        overruled=step.get("overruled", []),
    )
    branches.notify(branch, Notice.Kind.ENDED, summary, author=actor)
    pins.release_all(branch, actor, f"{branch} was rolled back.")
