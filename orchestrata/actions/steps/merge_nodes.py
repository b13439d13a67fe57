"""Gathering a group's successful members into one ordinary branch."""

from collections.abc import Mapping, Sequence

from django.db.models import Min
from django.utils import timezone

from orchestrata.actions.steps import (
    authorship,
    branches,
    preconditions,
    reevaluation,
    revisions,
    writes,
)
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.models import Branch, Group, Identity, Pin, Precondition
from orchestrata.rules import messages


@needs_lock
def create(group: Group, members: Sequence[Branch], tree: str, values: Mapping[str, str]) -> Branch:
    """Opens the merge node, with the members' commits, preconditions, pins and authors.

    `tree` is the members' merged files, and `values` their reconciled state writes.
    """
    summaries = ((member.member_name, member.summary) for member in members if member.summary)
    merge = branches.open_for(
        group.task,
        group.task.requester,
        unclaimed=True,
        summary=messages.reconciled_summary(summaries),
    )
    merge.update(
        dispatch_move=members[0].dispatch_move,
        start_move=min(member.start_move for member in members),
        proposed_at=timezone.now(),
    )
    _gather_commits(merge, members, tree)
    for key, encoded in values.items():
        writes.set_key(merge, key, encoded)
    needs = Precondition.objects.filter(branch__in=members).order_by("encoded")
    preconditions.declare(merge, list(dict.fromkeys(row.predicate for row in needs)))
    _gather_pins(merge, members)
    wrote = Branch.authors.through.objects.filter(branch__in=members).values("identity")
    authorship.add_authors(merge, Identity.objects.filter(pk__in=wrote))
    return merge


@needs_lock
def propose(merge: Branch) -> None:
    revisions.propose(merge, None)
    reevaluation.reevaluate(merge)


def _gather_pins(merge: Branch, members: Sequence[Branch]) -> None:
    """Moves the members' held pins to the merge node, the oldest one for each provider."""
    held = Pin.objects.held().filter(dependent__in=members)
    oldest = held.values("provider").annotate(first=Min("pk")).values("first")
    held.filter(pk__in=oldest).update(dependent=merge)


def _gather_commits(merge: Branch, members: Sequence[Branch], tree: str) -> None:
    """Commits `tree` as the merge node's head, and gives the node its members' commits."""
    repository, git = merge.repository, merge.repository.git
    if not (heads := [member.head for member in members if member.head]):
        return
    parents = list(dict.fromkeys([repository.tip, *heads]))
    message = f"Reconcile {merge.task}\n"
    merge.update(
        head=git.commit(tree, parents, message, author="orchestrata", committer="orchestrata")
    )
    git.write_ref(merge.ref, merge.head)
    # The rows move, rather than being copied, because a commit belongs to its oldest row.
    # Those that were forced off go too: they show what a member's work started from and meant.
    for contained in (True, False):
        pushed = repository.pushed_commits.filter(branch__in=members, contained=contained)
        news = pushed.exclude(commit__in=merge.pushed_commits.values("commit"))
        oldest = news.values("commit").annotate(first=Min("pk")).values("first")
        pushed.filter(pk__in=oldest).update(branch=merge)
    author = next(member.assignee for member in members if member.head)
    merge.pushed_commits.create(repository=repository, commit=merge.head, pusher=author)
