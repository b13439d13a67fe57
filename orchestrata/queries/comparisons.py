"""The ways in which a branch's work can be compared."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from orchestrata.facts import rebases
from orchestrata.git import trees
from orchestrata.git.trees import TreeChange
from orchestrata.models import Branch, Repository, Revision
from orchestrata.queries.windows import Window
from orchestrata.rules import lines, paths
from orchestrata.rules.comments import Side
from orchestrata.rules.edits import HEADER_LENGTH
from orchestrata.rules.errors import Invalid
from orchestrata.rules.lines import Span
from orchestrata.rules.subjects import paths_in
from orchestrata.rules.wording import listed


@dataclass(frozen=True)
class View:
    """One diff of a branch: from `old` to `new`, and only in the paths of `only` if that is set."""

    old: str
    new: str
    only: Collection[str] | None = None
    # The sides whose line numbers are the revision's own, and so can be commented on.
    sides: tuple[Side, ...] = ()
    windows: Mapping[str, Window] = field(default_factory=dict)
    # Something that the reader must know, and that the diff cannot show.
    caveat: str = ""


def numbered(branch: Branch, number: int, field: str) -> Revision:
    """Returns the branch's revision with this number, or raises `Invalid` for that field."""
    newest = branch.revision
    if newest and 1 <= number <= newest.number:
        found = newest if number == newest.number else branch.revisions.get(number=number)
        if not branch.repository.git.find_commit(found.commit):
            raise Invalid(field, f"An operator has pruned the commit of {found}.")
        return found
    has = f"Its newest is {newest.number}." if newest else "It has not been proposed."
    raise Invalid(field, f"{branch} has no revision {number}. {has}")


def whole(revision: Revision) -> View:
    return View(revision.onto, revision.commit, sides=(Side.OLD, Side.NEW))


def before_proposal(branch: Branch) -> View:
    """Compares a never-proposed branch with the commit where it left trunk."""
    repository = branch.repository
    if not (branch.head and repository.git.find_commit(branch.head)):
        return View(repository.tip, repository.tip)
    return View(repository.fork_of(branch.head), branch.head)


def since(repository: Repository, earlier: Revision, revision: Revision) -> View:
    """Shows what the authors changed between two revisions, and nothing that trunk did.

    The earlier change is laid over the later one's base. Where the two conflict trunk wins, so the
    diff shows what the author's resolution does to trunk's lines, even if it kept their own.
    """
    git = repository.git
    old = repository.merger.overlay(before=earlier.onto, after=earlier.commit, onto=revision.onto)
    own = (trees.changed_paths(git, each.onto, each.commit) for each in (earlier, revision))
    return View(old, revision.commit, set().union(*own), sides=(Side.NEW,))


def underneath(previous: Revision, revision: Revision) -> View:
    return View(previous.onto, revision.onto, revision.moved_underneath.paths or None)


def where_they_meet(branch: Branch, earlier: Revision, revision: Revision) -> View:
    """Shows trunk's changes between a revision and its re-base, where they bear on the branch's.

    The branch's own lines are on both sides, so they stand as context around trunk's. Trunk's
    changes to barrier paths, and to files that the branch requires, are shown whole.
    """
    repository, git = branch.repository, branch.repository.git
    moved = trees.changed_paths(git, earlier.onto, revision.onto)
    required = paths_in(row.subject for row in branch.precondition_list)
    only = {*paths.matching(repository.barrier_paths, moved), *moved.intersection(required)}
    own = trees.changes(git, earlier.onto, earlier.commit)
    before, now = (
        {each.path for each in own},
        trees.changed_paths(git, revision.onto, revision.commit),
    )
    windows = {}
    for change in (each for each in own if each.path in moved - only):
        if not (change.before.exists and change.after.exists and change.path in now):
            only.add(change.path)
        elif (window := _meeting(repository, change, revision.onto)).old:
            windows[change.path] = window
    gone = before - now
    return View(
        earlier.commit,
        revision.commit,
        {*only, *windows, *(now - before)},
        sides=(Side.NEW,),
        windows=windows,
        caveat=f"It no longer changes {listed(sorted(gone))}, as trunk got there first."
        * bool(gone),
    )


def _meeting(repository: Repository, change: TreeChange, onto: str) -> Window:
    met = rebases.meeting(repository, change, onto)

    def numbers(span: Span) -> Span:
        return Span(span.start + 1 - HEADER_LENGTH, span.end + 1 - HEADER_LENGTH)

    return Window(
        old=tuple(numbers(lines.shifted_span(met.own.hunks, span)) for span in met.spans),
        is_exclusive=True,
        stressed=tuple(numbers(lines.span_of(each)) for each in lines.inverted(met.own.hunks)),
    )
