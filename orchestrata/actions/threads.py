"""Talking about a task's work, without deciding on it."""

from collections.abc import Sequence

from django.db import transaction

from orchestrata import access, facts
from orchestrata.actions.lock import locked
from orchestrata.actions.steps import threads as steps
from orchestrata.actions.typed import clean_text
from orchestrata.facts import threads
from orchestrata.models import Identity, Repository, Thread
from orchestrata.rules.comments import LineComment, clean_comments
from orchestrata.rules.threads import require_may_resolve


def comment(
    repository: Repository, branch_id: int, actor: Identity, notes: Sequence[LineComment]
) -> list[Thread]:
    """Opens a thread for each note, or for none if one is wrong. Anyone may comment."""
    notes = clean_comments(notes)
    with locked(repository, actor), transaction.atomic():
        branch = facts.branches.one(repository, branch_id)
        return [steps.begin(branch, actor, note) for note in notes]


def answer(repository: Repository, thread_id: int, actor: Identity, text: str) -> None:
    text = clean_text("comment", text, required=True)
    with locked(repository, actor), transaction.atomic():
        thread = threads.one(repository, thread_id)
        steps.answer(thread, facts.branches.one(repository, thread.newest_branch_id), actor, text)


def resolve(repository: Repository, thread_id: int, actor: Identity, text: str = "") -> None:
    """Closes a thread, after adding any last comment to it. Resolving it again changes nothing."""
    text = clean_text("comment", text)
    with locked(repository, actor) as request, transaction.atomic():
        thread = threads.one(repository, thread_id)
        request.about = branch = facts.branches.one(repository, thread.newest_branch_id)
        require_may_resolve(access.actor_in(repository, actor), threads.author_principals(thread))
        if text:
            steps.answer(thread, branch, actor, text)
        if not thread.resolved_by:
            steps.resolve(thread, branch, actor)
