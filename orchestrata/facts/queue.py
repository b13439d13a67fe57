"""The landing queue, worked out afresh from the approved branches and the results of checks."""

from collections.abc import Collection
from dataclasses import dataclass, field

from orchestrata.facts import checks, pins, providers, rebases, staleness
from orchestrata.models import Approval, Branch, CheckRun, Repository, Revision
from orchestrata.models.branches import fetched
from orchestrata.rules import paths
from orchestrata.rules import queue as rules
from orchestrata.rules.checks import CheckState
from orchestrata.rules.states import BranchState
from orchestrata.rules.subjects import Subject, paths_in
from orchestrata.rules.wording import numbered


@dataclass
class QueueEntry:
    """An approved branch in the queue.

    `tree` is trunk plus this branch and those ahead of it. It is empty until the branch joins the
    batch, and until then `held` says what the branch waits for.
    """

    approval: Approval
    tree: str = ""
    held: str = ""
    conflicts_with_trunk: bool = False
    runs: list[CheckRun] = field(default_factory=list)

    @property
    def branch(self) -> Branch:
        return self.approval.branch


@dataclass(frozen=True)
class Queue:
    """The entries that are checked together, those held out of that batch, and the next step."""

    batch: list[QueueEntry]
    held: list[QueueEntry]
    next: rules.Next


def approvals(repository: Repository) -> list[Approval]:
    """Returns the standing approvals in the order they were queued, with unqueued ones last."""
    approved = repository.branches.filter(state=BranchState.APPROVED).order_by()
    related = approved.select_related(
        "task", "assignee", "revision", "approval__revision", "approval__promoter"
    )
    found = [
        branch.approval
        for branch in related.prefetch_related(
            "writes",
            *fetched("precondition_list"),
            "name_changes",
            "usages",
        )
    ]
    return sorted(
        found, key=lambda each: (not each.queued_at, each.queued_at or each.created_at, each.pk)
    )


def load(repository: Repository) -> Queue:
    batch: list[QueueEntry] = []
    footprints: list[rules.Footprint] = []
    held = [QueueEntry(approval) for approval in approvals(repository)]
    prints = {entry.branch.pk: _footprint(entry.branch) for entry in held}
    # A dependent that was approved before its provider gets its turn in a later pass.
    joined = True
    while joined:
        joined = False
        for entry in list(held):
            _try_to_join(repository, entry, prints[entry.branch.pk], batch, footprints)
            if entry.tree:
                held.remove(entry)
                joined = True
    runs = checks.runs_in_turn(repository, [(entry.branch.pk, entry.tree) for entry in batch])
    for entry, its_runs in zip(batch, runs, strict=True):
        entry.runs = its_runs
    states: list[CheckState | None] = [checks.state_of(repository, entry.runs) for entry in batch]
    return Queue(batch, held, rules.next_step(states))


def _try_to_join(
    repository: Repository,
    entry: QueueEntry,
    footprint: rules.Footprint,
    batch: list[QueueEntry],
    footprints: list[rules.Footprint],
) -> None:
    """Adds the entry to `batch` and gives it its tree, or else sets `entry.held` to the reason."""
    revision = entry.approval.revision
    if missing := set(footprint.providers) - {each.branch for each in footprints}:
        entry.held = f"Waits for {numbered(sorted(missing))} to land"
    elif not entry.approval.queued_at:
        entry.held = "Waits for the checks on its own revision" if repository.checks else "Landing"
    elif len(batch) == rules.MAX_BATCH:
        entry.held = "Waits for the next batch"
    elif other := rules.in_the_way(footprint, footprints):
        entry.held = f"Waits for #{other}, as one of the two changes what the other rests on"
    else:
        onto = batch[-1].tree if batch else repository.tip
        merge = repository.merger.replay(before=revision.onto, after=revision.commit, onto=onto)
        if merge.conflicts:
            entry.held = f"Conflicts with {'a branch ahead of it' if batch else 'trunk'}"
            entry.conflicts_with_trunk = not batch
        elif (shared := rules.sharing_files(footprint, footprints)) and not _may_share(
            repository, revision, shared, onto, merge.tree
        ):
            others = numbered(sorted(set(shared.values())))
            entry.held = f"Waits for {others}, as their changes to one file may bear on each other"
        else:
            entry.tree, entry.held = merge.tree, ""
            batch.append(entry)
            footprints.append(footprint)


def _may_share(
    repository: Repository, revision: Revision, files: Collection[Subject], onto: str, merged: str
) -> bool:
    """Whether a revision may land in one batch with others that change the same files.

    Not if landed work has a precondition on one of those files, as two changes could break it
    together that do not alone.
    """
    return not any(pins.binding(repository, files)) and rebases.reads_as_before(
        repository, revision, onto=onto, result=merged
    )


def _footprint(branch: Branch) -> rules.Footprint:
    writes = {write.subject for write in branch.writes.all()}
    reads = {row.subject for row in branch.precondition_list}
    impact = staleness.impact(
        branch.repository, branch.task.paths, branch.task.keys, writes | reads
    )
    pinned = providers.unlanded(branch) if branch.built_on else []
    removes = frozenset(row.word for row in branch.name_changes.all() if row.is_removal)
    uses = frozenset(row.word for row in branch.usages.all())
    barriers = paths.matching(branch.repository.barrier_paths, paths_in(writes))
    return rules.Footprint(branch.pk, impact, writes, reads, pinned, removes, uses, bool(barriers))
