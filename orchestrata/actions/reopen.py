"""Putting rolled-back work, whole, on a new branch."""

from dataclasses import asdict

from django.db import transaction

from orchestrata import access, facts
from orchestrata.actions.lock import locked
from orchestrata.actions.steps import (
    authorship,
    branches,
    pins,
    preconditions,
    related,
    revisions,
    tasks,
    writes,
)
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.jobs import mark_due
from orchestrata.git import trees
from orchestrata.models import Branch, EventKind, Identity, Repository, Task
from orchestrata.rules.errors import Invalid, refuse_if_any
from orchestrata.rules.pins import PinKind, PlannedPin
from orchestrata.rules.rollbacks import require_reopenable
from orchestrata.rules.states import BranchState, TaskState
from orchestrata.rules.tasks import require_may_dispatch


def reopen(
    repository: Repository, branch_id: int, actor: Identity, assignee: str | None = None
) -> Task:
    """Makes a new task for the same requirement. Asking for it makes nobody an author."""
    with locked(repository, actor, EventKind.DISPATCH_REFUSED) as request, transaction.atomic():
        request.about = old = facts.branches.one(repository, branch_id)
        require_may_dispatch(access.actor_in(repository, actor))
        holder = tasks.holder(repository, actor, assignee)
        require_reopenable(old.pk, BranchState(old.state))
        work = old.task.work
        refuse_if_any(facts.tasks.objections_to_reopening(old.task))
        task = tasks.create(repository, actor, work, follows=old.task.follows)
        new = branches.open_for(
            task, holder or old.assignee, unclaimed=not holder, summary=old.summary
        )
        if not holder:
            task.update(state=TaskState.OPEN)
        _copy_work(old, new)
        handed_to = f" for {holder}" if holder and holder != actor else ""
        summary = f"{actor} reopened {old} as {new}{handed_to}: {task.title}"
        record(EventKind.TASK_REOPENED, new, summary, actor=actor, reopens=old.pk, **asdict(work))
        return task


def _copy_work(old: Branch, new: Branch) -> None:
    authorship.add_authors(new, old.author_list)
    preconditions.declare(new, [row.predicate for row in old.precondition_list])
    with related.editing(new):
        for key, encoded in old.current_revision.state_writes.items():
            writes.set_key(new, key, encoded)
        _copy_files(old, new)
    # Preconditions and names are traced again by themselves. Any other pin has to be carried over.
    rested_on = old.pins.exclude(kind__in=[PinKind.PRECONDITION, PinKind.INFERRED])
    providers = Branch.objects.filter(
        pk__in=rested_on.values("provider"), state=BranchState.PROMOTED
    )
    for provider in providers:
        pins.create(new, PlannedPin(PinKind.PLAIN, provider.pk, f"{old} rested on it"))
    mark_due(new.repository, Branch.objects.filter(pk=new.pk))


def _copy_files(old: Branch, new: Branch) -> None:
    """On today's trunk. Where that conflicts, on the trunk that it landed on, to be merged."""
    repository, git = old.repository, old.repository.git
    if not git.find_commit(old.commit):
        raise Invalid("id", f"The commit of {old} has been pruned, so its change is gone for good.")
    landed_on = git.parents(old.commit)[0]
    if git.tree_of(landed_on) == git.tree_of(old.commit):
        return
    merge = repository.merger.replay(before=landed_on, after=old.commit, onto=repository.tip)
    parent, tree = (landed_on, old.commit) if merge.conflicts else (repository.tip, merge.tree)
    author = old.assignee if old.assignee in old.author_list else old.author_list[0]
    message = f"{old.task.title}\n\nReopens {old}, which was rolled back.\n"
    head = git.commit(
        git.tree_of(tree), [parent], message, author=author.name, committer="orchestrata"
    )
    seen = facts.authoring.last_move_in(repository, head)
    new.update(head=head, head_move=seen, start_move=seen)
    git.write_ref(new.ref, head)
    new.pushed_commits.create(repository=repository, commit=head, pusher=author)
    writes.set_files(new, trees.changed_paths(git, parent, head))
    if merge.conflicts:
        revisions.tell_of_conflicts(new, merge.conflicts)
