"""Writing state on a branch. Nothing reaches trunk's readers until the branch is promoted."""

from django.db import transaction

from orchestrata import access, facts
from orchestrata.actions.lock import on_branch
from orchestrata.actions.steps import reevaluation, related, revisions, writes
from orchestrata.actions.steps.events import record
from orchestrata.models import EventKind, Identity, Repository
from orchestrata.rules.assignments import require_may_write
from orchestrata.rules.errors import Invalid
from orchestrata.rules.reducers import Reducer, require_foldable
from orchestrata.rules.subjects import MAX_KEYS, clean_key

DELETE = ""
WITHDRAW = None


def write(
    repository: Repository, branch_id: int, actor: Identity, key: str, encoded: str | None
) -> None:
    """Sets or deletes a state key on the branch, or withdraws the branch's write to it.

    `encoded` is a value as JSON text, `DELETE` or `WITHDRAW`.
    """
    key = clean_key("key", key)
    with on_branch(repository, branch_id, actor) as branch, transaction.atomic():
        require_may_write(access.actor_in(repository, actor), branch.assignment)
        if branch.group and key in branch.group.reducers and encoded is not WITHDRAW:
            require_foldable(Reducer(branch.group.reducers[key]), key, encoded)
        written = facts.state.written_by(branch)
        if written.get(key) == encoded:
            return
        if key not in written and len(written) >= MAX_KEYS:
            raise Invalid("key", f"A branch writes at most {MAX_KEYS:,} state keys.")
        with related.editing(branch):
            if encoded is WITHDRAW:
                writes.drop_keys(branch, [key])
                verb = "withdrew the write to"
            else:
                writes.set_key(branch, key, encoded)
                verb = "deleted" if encoded == DELETE else "wrote"
        summary = f"{actor} {verb} {key} on {branch}."
        record(EventKind.BRANCH_WROTE, branch, summary, actor=actor, key=key)
        revisions.outdate(branch, actor)
        reevaluation.reevaluate(branch, actor)
