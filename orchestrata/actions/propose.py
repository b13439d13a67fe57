"""Putting a branch up for review."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db import transaction
from django.utils import timezone

from orchestrata.actions.lock import on_branch
from orchestrata.actions.steps import authorship, preconditions, revisions, verdicts
from orchestrata.models import Identity, Repository
from orchestrata.rules.custody import require_may_write
from orchestrata.rules.predicates import clean_predicates
from orchestrata.rules.text import clean_flags, clean_text


def propose(
    repository: Repository,
    branch_id: int,
    actor: Identity,
    *,
    summary: str | None = None,
    requires: Iterable[Mapping[str, Any]] | None = None,
    flags: Iterable[str] = (),
) -> None:
    """Proposing again what is already in review makes no new revision."""
    predicates = None if requires is None else clean_predicates(requires)
    summary = None if summary is None else clean_text("summary", summary)
    flags = clean_flags(flags)
    with on_branch(repository, branch_id, actor) as branch, transaction.atomic():
        require_may_write(actor.actor, branch.custody)
        authorship.add_authors(branch, [actor])
        authorship.raise_flags(branch, actor, flags)
        if summary is not None:
            branch.update(summary=summary)
        if predicates is not None and preconditions.declare(branch, predicates):
            revisions.outdate(branch, actor)
        if not branch.in_review:
            branch.update(proposed_at=timezone.now())
            revisions.outdate(branch, actor)
            revisions.propose(branch, actor)
        verdicts.refresh(branch, actor)
