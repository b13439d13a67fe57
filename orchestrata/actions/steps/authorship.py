"""Adding to a branch's authors and to its task's flags. Neither is ever taken away."""

from collections.abc import Collection, Iterable

from orchestrata.actions.steps import approvals, traces
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.facts import commits, sources
from orchestrata.models import Branch, EventKind, Flag, Identity, Party, Revision, Task


@needs_lock
def add_authors(branch: Branch, identities: Iterable[Identity]) -> None:
    """Makes the identities authors of the branch. A new author voids any approval."""
    newcomers = set(identities) - set(branch.author_list)
    if not newcomers:
        return
    approvals.void(branch)
    branch.authors.add(*newcomers)
    branch.forget("author_list")
    for identity in newcomers:
        branch.parties.get_or_create(principal=identity.principal, side=Party.Side.AUTHOR)


@needs_lock
def adopt_carried_work(branch: Branch) -> None:
    """Makes the first pusher of each unlanded commit in the branch's head an author.

    Where the branch has taken over another's commits, its task also inherits that branch's flags.
    """
    unlanded = [origin for origin in commits.origins(branch) if not origin.has_landed]
    add_authors(branch, (origin.first_pusher for origin in unlanded))
    its_own = (origin for origin in unlanded if origin.owner == branch)
    taken_over = {earlier.task_id for origin in its_own for earlier in origin.forerunners}
    inherit_flags(branch.task, taken_over - {branch.task_id})


@needs_lock
def adopt_sources(branch: Branch, revision: Revision) -> None:
    """Records whose work the revision has, and adds the authors and flags of any copied lines.

    It does not matter how the lines got there. The search is repeated for a revision only after a
    new veto in the repository.
    """
    repository = branch.repository
    traces.backfill(repository)
    if revision.vetoes_seen == repository.vetoes:
        return
    found = sources.of(branch, revision)
    revision.update(sources=[each.as_json() for each in found], vetoes_seen=repository.vetoes)
    if copied := [each.branch for each in found if each.places]:
        add_authors(branch, Identity.objects.filter(authored__in=copied))
        tasks = Branch.objects.filter(pk__in=copied).values_list("task", flat=True)
        inherit_flags(branch.task, set(tasks) - {branch.task_id})


@needs_lock
def raise_flags(branch: Branch, actor: Identity, flags: Iterable[str]) -> None:
    """Adds the flags to the branch's task, skipping any already raised on this branch."""
    known = {flag.text for flag in branch.task.flag_list if flag.raised_on_id == branch.pk}
    for text in flags:
        if text not in known:
            branch.task.flags.create(text=text, raised_by=actor, raised_on=branch)
            branch.task.forget("flag_list")
            summary = f"{actor} flagged {branch}: {text}"
            record(EventKind.BRANCH_FLAGGED, branch, summary, actor=actor, flag=text)


@needs_lock
def inherit_flags(task: Task, sources: Collection[int]) -> None:
    """Copies to the task the flags of the tasks whose ids are in `sources`."""
    for flag in Flag.objects.filter(task__in=sources) if sources else ():
        task.forget("flag_list")
        task.flags.get_or_create(
            text=flag.text, raised_by_id=flag.raised_by_id, raised_on_id=flag.raised_on_id
        )
