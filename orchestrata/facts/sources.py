"""The branches whose work a revision has in it, found by its task, its commits and its lines."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial

from django.db.models import Q

from orchestrata.facts import commit_edits, commits, moves, providers
from orchestrata.facts import tasks as task_facts
from orchestrata.git import edits
from orchestrata.models import Branch, Revision, Trace
from orchestrata.models.prepared import in_batches
from orchestrata.rules import traces
from orchestrata.rules.content import Source, Veto
from orchestrata.rules.edits import Renames
from orchestrata.rules.states import BranchState, TaskState
from orchestrata.rules.tasks import predecessors


class _Work:
    """A revision's edits, and what is known of its commits and files, read when first needed."""

    def __init__(self, branch: Branch, revision: Revision) -> None:
        self.branch, self.revision = branch, revision
        self.edits = edits.between(branch.repository.git, revision.onto, revision.commit)
        self._names: dict[tuple[str, int], set[str]] = {}

    @cached_property
    def origins(self) -> list[commits.Origin]:
        return commits.origins(self.branch)

    def carried_unpinned(self) -> set[int]:
        """Returns the ids of the live branches whose commits this one carries without a pin."""
        live = {each.owner.pk for each in self.origins if each.owner and each.owner.is_live}
        return live - {self.branch.pk, *providers.unlanded(self.branch)}

    def is_same_file(self, old: str, new: str, *, since: int, lines: list[traces.LineHash]) -> bool:
        """Whether `new` is the file `old`, in which a branch begun at move `since` had `lines`."""
        if old == new or new in self._names_of(old, since):
            return True
        # This branch may have had those lines in that file, and then moved or renamed it.
        return any(at.path == old for each in lines for at in self._once_had.get(each.digest, ()))

    def _names_of(self, path: str, since: int) -> set[str]:
        if (path, since) not in self._names:
            history = moves.on_files(self.branch.repository, [path], after=since)
            landed = (edit for each in history for edit in each.edits)
            self._names[path, since] = Renames([*landed, *self.edits]).names(path)
        return self._names[path, since]

    @cached_property
    def _once_had(self) -> dict[int, list[traces.Sighting]]:
        return traces.sightings(commit_edits.every_edit(self.branch), {})


def of(branch: Branch, revision: Revision) -> list[Source]:
    work = _Work(branch, revision)
    places, vetoed = _by_lines(work)
    continued = set(_by_lineage(branch, work.origins)) if branch.repository.vetoes else set()
    rows = Branch.objects.filter(pk__in=places.keys() | continued) if places or continued else ()
    return [
        Source(
            each.pk,
            _veto(each) if each.pk in vetoed | continued else Veto.NONE,
            tuple(sorted(places.get(each.pk, ()))),
            each.pk in continued,
        )
        for each in rows
    ]


def _veto(source: Branch) -> Veto:
    return Veto.ROLLED_BACK if source.state == BranchState.ROLLED_BACK else Veto.TURNED_DOWN


def _by_lineage(branch: Branch, origins: list[commits.Origin]) -> Iterator[int]:
    """Yields the ids of the branches that a human said no to, and that this branch continues."""
    yield from _by_task(branch)
    parents: set[str] = set()
    for origin in origins:
        if not origin.has_landed:
            earlier = [*origin.forerunners, *origin.rolled_back_by]
            yield from (each.pk for each in earlier if _has_veto_on(each, origin))
        if origin.first_branch == branch:
            parents.update(branch.repository.git.parents(origin.commit)[:1])
    # The gate may start a reopened branch on the trunk that its work first landed on. Nobody chose
    # that parent, so the branch does not continue it.
    if reopened := branch.task.reopens:
        landing = branch.repository.moves.filter(number=reopened.landed_move)
        parents.difference_update(landing.values_list("parent", flat=True))
    # Any branch may begin on the newest promotion, so that alone shows nothing. A branch that was
    # dispatched after the promotion's rollback, and still began on it, continues it.
    on_top = branch.repository.branches.filter(
        state=BranchState.ROLLED_BACK, rollback_move__lte=branch.dispatch_move
    )
    for batch in in_batches(parents):
        yield from on_top.filter(commit__in=batch).values_list("pk", flat=True)


def _has_veto_on(earlier: Branch, origin: commits.Origin) -> bool:
    """Whether a human's no to the `earlier` branch covers this commit.

    A rollback covers only what the branch landed, and not a commit that it had dropped.
    """
    if earlier.state == BranchState.ROLLED_BACK:
        return earlier in origin.rolled_back_by
    return earlier.vetoed_by_id is not None


def _by_task(branch: Branch) -> Iterator[int]:
    """Yields the vetoed or rolled-back branches of the branch's task, and of tasks that it repeats.

    The search goes back as far as the last such task that landed.
    """
    task, tasks = branch.task, [branch.task_id]
    known = task_facts.same_requirement(branch.repository, task.work)
    for earlier in sorted(known, key=lambda each: -each.id):
        if earlier.id < task.pk and task.work.repeats(earlier.work):
            tasks += predecessors(task.work, [earlier])
            if earlier.state in (TaskState.PROMOTED, TaskState.ROLLED_BACK):
                break
    vetoed = Q(vetoed_by__isnull=False) | Q(state=BranchState.ROLLED_BACK)
    yield from Branch.objects.filter(vetoed, task__in=tasks).values_list("pk", flat=True)


def _by_lines(work: _Work) -> tuple[dict[int, set[str]], set[int]]:
    """Recognises other branches' lines in the revision.

    Returns the files and keys where each branch's lines were found, by branch id, and the ids of
    the branches whose vetoed lines are among them.
    """
    seen = traces.sightings(work.edits, work.revision.state_writes)
    by_source = _traces_of_others(work.branch, list(seen))
    if not by_source:
        return {}, set()
    unpinned = work.carried_unpinned()
    starts = dict(
        Branch.objects.filter(pk__in={pk for pk, _ in by_source}).values_list("pk", "start_move")
    )
    places: defaultdict[int, set[str]] = defaultdict(set)
    vetoed: set[int] = set()
    for (source, is_vetoed), left in by_source.items():
        is_same_file = partial(work.is_same_file, since=starts[source], lines=left)
        # An unpinned provider's lines are in the diff, but the missing pin already stops it.
        if source not in unpinned and (found := traces.recognised(left, seen, is_same_file)):
            places[source] |= found
            vetoed |= {source} if is_vetoed else set()
    return places, vetoed


def _traces_of_others(
    branch: Branch, digests: list[int]
) -> dict[tuple[int, bool], list[traces.LineHash]]:
    """Returns other branches' traces with these digests, by (branch id, is_vetoed).

    Leaves out a line that this branch had first, unless a human has said no to that line.
    """
    found = defaultdict(list)
    for batch in in_batches(digests):
        own: set[int] = set()
        rows = Trace.objects.filter(repository=branch.repository_id, digest__in=batch)
        for row in rows.order_by("pk"):
            if row.branch_id == branch.pk:
                own.add(row.digest)
            elif row.is_vetoed or row.digest not in own:
                found[row.branch_id, row.is_vetoed].append(row.trace)
    return found
