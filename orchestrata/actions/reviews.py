"""A reviewer's decisions other than promotion."""

from collections.abc import Iterable, Sequence

from django.db import transaction

from orchestrata import access, facts
from orchestrata.actions.lock import on_branch
from orchestrata.actions.steps import branches, reevaluation, setups, threads, traces
from orchestrata.actions.steps.events import record
from orchestrata.actions.typed import clean_text
from orchestrata.models import EventKind, Identity, Notice, Repository
from orchestrata.rules import gate, routing
from orchestrata.rules.comments import LineComment, clean_with_decision
from orchestrata.rules.errors import refuse_if_any
from orchestrata.rules.identities import Role, require_human_reviewer, require_role
from orchestrata.rules.refusals import Code


def request_changes(
    repository: Repository,
    branch_id: int,
    actor: Identity,
    revision: int,
    comment: str,
    comments: Sequence[LineComment] = (),
) -> None:
    """Sends the branch back to its author with the comments. A human's request is also a veto."""
    comments = clean_with_decision(comments, revision)
    comment = clean_text("comment", comment, required=not comments)
    with on_branch(repository, branch_id, actor) as branch, transaction.atomic():
        require_role(access.actor_in(repository, actor), Role.REVIEWER, "request changes")
        candidate = facts.gate.on_record(branch)
        # What a reviewer said of the author's work still holds after the server re-bases it.
        refuse_if_any(
            r for r in gate.revision_refusals(candidate, revision) if r.code is not Code.STALE
        )
        if actor.is_human:
            traces.veto(branch, actor)
        branches.send_back(branch)
        note, kind = LineComment("", comment, revision=revision), Notice.Kind.CHANGES_REQUESTED
        if not comment:
            branches.notify(branch, kind, comment := "See the line comments.", author=actor)
        threads.with_decision(branch, actor, note, comments, kind)
        record(
            EventKind.BRANCH_CHANGES_REQUESTED,
            branch,
            f"{actor} asked for changes to revision {revision} of {branch}: {comment}",
            actor=actor,
            revision=revision,
            comment=comment,
            comments=[each.text(revision) for each in comments],
        )


def hand_over(
    repository: Repository,
    branch_id: int,
    actor: Identity,
    revision: int,
    *,
    accept: Iterable[str] = (),
    reason: str,
) -> None:
    """Lets a distinct reviewer agent promote a revision that would otherwise need a human."""
    attempt = gate.Attempt(access.actor_in(repository, actor), revision, frozenset(accept))
    reason = clean_text("reason", reason, required=True)
    with on_branch(repository, branch_id, actor) as branch:
        require_human_reviewer(access.actor_in(repository, actor), "hand work over")
        with transaction.atomic():
            candidate = reevaluation.reevaluate(branch).candidate
        refuse_if_any(
            routing.judge_hand_over(candidate, attempt, facts.reviewers.everyone(repository))
        )
        accepted = gate.accepted(candidate, attempt)
        with transaction.atomic():
            setups.allow_by_decision(branch, actor)
            branch.current_revision.update(handed_over=[finding.accept for finding in accepted])
            record(
                EventKind.BRANCH_HANDED_OVER,
                branch,
                f"{actor} handed {branch.revision} to a reviewer agent: {reason}",
                actor=actor,
                revision=revision,
                accepted=[finding.as_json() for finding in accepted],
                reason=reason,
            )
            reevaluation.reevaluate(branch)
