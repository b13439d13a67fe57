"""Comparing a revision's change with what trunk has since done to the same files."""

from dataclasses import dataclass

from orchestrata.analysis import functions
from orchestrata.git import edits, trees
from orchestrata.git.repository import GitRepository
from orchestrata.git.trees import TreeChange
from orchestrata.models import Repository, Revision
from orchestrata.rules import concerns, paths, rebases
from orchestrata.rules.edits import HEADER_LENGTH
from orchestrata.rules.lines import Span
from orchestrata.rules.staleness import Drift


@dataclass(frozen=True)
class Meeting:
    """The lines of one file in which trunk's change meets the branch's, before either was made."""

    own: rebases.Side
    spans: list[Span]


def review_holds(repository: Repository, old: Revision, new: Revision, drift: Drift) -> bool:
    """Whether a decision on `old` also stands for `new`, its re-base over `drift`.

    What the reviewer read must be unchanged. The code around it is new, so there must be checks to
    judge that.
    """
    if not repository.checks or drift.providers or drift.names or old.readings != new.readings:
        return False
    if paths.matching(repository.barrier_paths, drift.paths):
        return False
    if not concerns.are_alike(old.concern_list, new.concern_list):
        return False
    return reads_as_before(repository, old, onto=new.onto, result=new.commit)


def reads_as_before(repository: Repository, revision: Revision, *, onto: str, result: str) -> bool:
    """Whether the change from `onto` to `result` is the revision's, and meets nothing new."""
    git = repository.git
    reviewed = trees.changes(git, revision.onto, revision.commit)
    rebased = trees.changes(git, onto, result)
    if [each.path for each in reviewed] != [each.path for each in rebased]:
        return False
    return all(
        was == now or _file_reads_as_before(repository, was, now)
        for was, now in zip(reviewed, rebased, strict=True)
    )


def meeting(repository: Repository, own: TreeChange, onto: str) -> Meeting:
    """Returns where a change to one file meets what differs in that file at the commit `onto`."""
    on_trunk = trees.entry(repository.git, onto, own.path)
    return _meeting(repository, own, TreeChange(own.path, own.before, on_trunk))


def _file_reads_as_before(repository: Repository, was: TreeChange, now: TreeChange) -> bool:
    if not all(entry.exists for entry in (was.before, was.after, now.before, now.after)):
        return False
    met = _meeting(repository, was, TreeChange(was.path, was.before, now.before))
    again = edits.of_change(repository.git, now).hunks
    return not met.spans and rebases.are_same_lines(met.own.hunks, again)


def _meeting(repository: Repository, own: TreeChange, trunk: TreeChange) -> Meeting:
    ours, theirs = _side(repository.git, own), _side(repository.git, trunk)
    is_list = repository.merger.is_list(own.path)
    return Meeting(ours, rebases.meetings(ours, theirs, is_list=is_list))


def _side(git: GitRepository, change: TreeChange) -> rebases.Side:
    hunks = edits.of_change(git, change).hunks
    before, after = (
        [
            Span(span.start + HEADER_LENGTH, span.end + HEADER_LENGTH)
            for span in functions.spans(git, change.path, entry)
        ]
        for entry in (change.before, change.after)
    )
    return rebases.Side(hunks, rebases.touched_functions(hunks, before, after))
