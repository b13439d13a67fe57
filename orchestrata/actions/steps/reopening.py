"""Copying a rolled-back branch's whole change onto a new branch."""

from orchestrata import facts
from orchestrata.actions.steps import (
    authorship,
    branches,
    pins,
    preconditions,
    related,
    revisions,
    writes,
)
from orchestrata.actions.steps.jobs import mark_due
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.git import trees
from orchestrata.models import Branch, Notice
from orchestrata.rules import messages
from orchestrata.rules.pins import PinKind, PlannedPin
from orchestrata.rules.states import BranchState, TaskState


@needs_lock
def copy_work(old: Branch, new: Branch) -> None:
    """Gives `new` the summary, authors, preconditions, state writes, files and pins of `old`."""
    new.update(summary=old.summary)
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
    _tell_of_providers_gone(old, new)
    mark_due(new.repository, Branch.objects.filter(pk=new.pk))


def _tell_of_providers_gone(old: Branch, new: Branch) -> None:
    gone = Branch.objects.filter(
        pk__in=old.pins.values("provider"), rollback_move__gt=old.rollback_move
    )
    for provider in gone.select_related("task"):
        if all(each.state != TaskState.PROMOTED for each in facts.tasks.successors(provider.task)):
            detail = (
                f"{old} rested on {provider}, which was rolled back too. Reopen {provider} and "
                "have it promoted first, or do without it."
            )
            branches.notify(new, Notice.Kind.PROVIDER_GONE, detail)


def _copy_files(old: Branch, new: Branch) -> None:
    """Commits the change that `old` landed, on today's trunk, as the head of `new`.

    If that conflicts, the commit is made on the trunk that `old` landed on, and a notice asks the
    author to merge.
    """
    repository, git = old.repository, old.repository.git
    landed_on = git.parents(old.commit)[0]
    if git.tree_of(landed_on) == git.tree_of(old.commit):
        return
    merge = repository.merger.replay(before=landed_on, after=old.commit, onto=repository.tip)
    parent, tree = (landed_on, old.commit) if merge.conflicts else (repository.tip, merge.tree)
    author = facts.messages.author(old)
    message = messages.reopening(
        title=old.task.title, branch=old.pk, landed=git.message(old.commit)
    )
    head = git.commit(
        git.tree_of(tree), [parent], message, author=author.person, committer="orchestrata"
    )
    seen = facts.commit_edits.last_move_in(repository, head)
    new.update(head=head, head_move=seen, start_move=seen)
    git.write_ref(new.ref, head)
    new.pushed_commits.create(repository=repository, commit=head, pusher=author)
    writes.set_files(new, trees.changed_paths(git, parent, head))
    if merge.conflicts:
        revisions.tell_of_conflicts(new, merge.conflicts)
