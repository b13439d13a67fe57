"""The ways in which a branch's work can be compared."""

from dataclasses import dataclass

from orchestrata.models import Branch, EventKind, Identity, Revision

_DECISIONS = (
    EventKind.BRANCH_CHANGES_REQUESTED,
    EventKind.BRANCH_APPROVED,
    EventKind.BRANCH_HANDED_OVER,
)


@dataclass(frozen=True)
class View:
    """One diff that the branch page offers: from `old` to `new`, within any paths in `only`."""

    key: str
    title: str
    old: str
    new: str
    only: tuple[str, ...] = ()
    # The sides whose line numbers are the revision's own, and so can be commented on.
    commentable: str = ""


def views(branch: Branch, revision: Revision, viewer: Identity) -> list[View]:
    found = [View("", "Whole change", revision.onto, revision.commit, commentable="old new")]
    if revision.number == 1:
        return found
    decided = branch.events.filter(actor=viewer, kind__in=_DECISIONS).order_by("-pk")
    numbers = (event.data["revision"] for event in decided)
    reviewed = next((number for number in numbers if number < revision.number), None)
    previous = branch.revisions.get(number=revision.number - 1)
    moved = revision.moved_underneath
    if reviewed or not moved:
        earlier = branch.revisions.get(number=reviewed) if reviewed else previous
        title = "Since my last review" if reviewed else f"Since revision {earlier.number}"
        found.append(
            View(
                "since",
                title,
                _brought_forward(branch, earlier, revision),
                revision.commit,
                commentable="new",
            )
        )
    if moved:
        found.append(
            View("underneath", "What moved underneath", previous.onto, revision.onto, moved.paths)
        )
    return found


def before_proposal(branch: Branch) -> View | None:
    """Returns the diff of a never-proposed branch against the commit where it left trunk.

    Returns None if the branch has a revision, or has no commit to show.
    """
    if branch.revision or not (branch.head and branch.repository.git.find_commit(branch.head)):
        return None
    return View("", "Work so far", branch.repository.fork_of(branch.head), branch.head)


def _brought_forward(branch: Branch, earlier: Revision, revision: Revision) -> str:
    """Returns a tree with the earlier revision's change replayed onto `revision`'s base.

    A diff against that tree does not show trunk's own moves as the author's. If the replay
    conflicts, the earlier revision's commit is returned instead.
    """
    merger = branch.repository.merger
    merge = merger.replay(before=earlier.onto, after=earlier.commit, onto=revision.onto)
    return earlier.commit if merge.conflicts else merge.tree
