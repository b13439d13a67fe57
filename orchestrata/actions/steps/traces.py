"""Keeping traces (hashes) of the lines that are not on trunk, and noting when a human says no."""

from collections.abc import Iterable, Sequence

from django.db.models import Count, Max, QuerySet

from orchestrata import facts
from orchestrata.actions.steps.jobs import mark_due
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.git import edits
from orchestrata.models import Branch, Identity, Repository, Trace
from orchestrata.models.prepared import in_batches, prepared_exists
from orchestrata.rules import traces
from orchestrata.rules.edits import Edit
from orchestrata.rules.states import BranchState

# A push of more new commits than this is traced by its newest ones and by its whole diff.
MAX_TRACED_COMMITS = 50


@needs_lock
def store_pushed(branch: Branch, new_commits: Sequence[str]) -> None:
    """Stores traces of the lines in the commits that a push brought.

    Each commit is traced by itself, as a later one may withdraw what another branch has copied.
    """
    repository, git = branch.repository, branch.repository.git
    plain = [commit for commit in new_commits if len(git.parents(commit)) < 2][-MAX_TRACED_COMMITS:]
    changes = [facts.commit_edits.edits_of(repository, commit) for commit in plain]
    if len(plain) < len(new_commits):
        changes.append(edits.between(git, repository.fork_of(branch.head), branch.head))
    _store(branch, changes)


@needs_lock
def veto(branch: Branch, human: Identity | None) -> None:
    """Records a human's no to the branch's work.

    From now on that work lands only through a human, whichever branch carries it.
    """
    writes = facts.state.written_by(branch)
    if not (branch.head or writes):
        return
    repository = branch.repository
    branch.update(vetoed_by=human)
    repository.update(vetoes=repository.vetoes + 1)
    commits = facts.commit_edits.commits_of(branch)
    changes = [each.edits for each in commits if each.is_own and not each.is_replaced]
    if branch.commit:
        changes.append(_landed(branch))
    _store(branch, changes, traces.of_state(writes), is_vetoed=True)
    alike = repository.traces.filter(digest__in=branch.traces.values("digest"))
    mark_due(repository, Branch.objects.filter(pk__in=alike.values("branch")).exclude(pk=branch.pk))


@needs_lock
def forget_landed(branch: Branch) -> None:
    """Deletes the traces of the lines that a promotion has landed, whichever branch left them.

    The traces that remain are of lines that were withdrawn on the way. They now stand for their
    hunk by themselves, so the one line that a human had taken out is still recognised.
    """
    revision = branch.current_revision
    holders = [branch.pk, *(source.branch for source in revision.source_list)]
    for digests in in_batches(traces.sightings(_landed(branch), revision.state_writes)):
        Trace.objects.filter(branch__in=holders, digest__in=digests).delete()
    if not any(map(_any_left, holders)):
        return
    hunks = Trace.objects.filter(branch__in=holders).values_list("branch", "hunk", "is_vetoed")
    shrunk = hunks.annotate(left=Count("pk")).filter(left__lt=Max("size"))
    for holder, hunk, is_vetoed, left in shrunk:
        Trace.objects.filter(branch=holder, hunk=hunk, is_vetoed=is_vetoed).update(size=left)


@prepared_exists
def _any_left(branch: int) -> QuerySet[Trace]:
    return Trace.objects.filter(branch=branch)


@needs_lock
def backfill(repository: Repository) -> None:
    """Traces the branches that were pushed before traces were kept. Runs once for a repository."""
    if repository.is_traced:
        return
    branches = repository.branches.annotate(commits=Count("pushed_commits"))
    for branch in branches.exclude(state=BranchState.PROMOTED, commits__lte=1).order_by("pk"):
        if branch.head and repository.git.find_commit(branch.head):
            store_pushed(branch, list(branch.pushed_commits.values_list("commit", flat=True)))
        if branch.state == BranchState.PROMOTED:
            forget_landed(branch)
        elif branch.vetoed_by:
            veto(branch, branch.vetoed_by)
    repository.update(is_traced=True)


def _landed(branch: Branch) -> list[Edit]:
    git = branch.repository.git
    # An operator may have pruned the commit after a rewrite, to be rid of a secret.
    if not git.find_commit(branch.commit):
        return []
    return edits.between(git, git.parents(branch.commit)[0], branch.commit)


def _store(
    branch: Branch,
    changes: Iterable[Sequence[Edit]],
    others: Iterable[traces.LineHash] = (),
    *,
    is_vetoed: bool = False,
) -> None:
    of_files = (trace for each in changes for trace in traces.of_edits(each, in_full=is_vetoed))
    found = dict.fromkeys([*of_files, *others])
    rows = (
        Trace(repository_id=branch.repository_id, branch=branch, is_vetoed=is_vetoed, **vars(each))
        for each in found
    )
    Trace.objects.bulk_create(rows, ignore_conflicts=True, batch_size=1000)
