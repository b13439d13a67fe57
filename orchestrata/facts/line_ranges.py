"""The lines that a revision changes, kept so that a move can be ruled out without a merge."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from orchestrata.git import diffs, edits
from orchestrata.git.diffs import FileDiff
from orchestrata.git.repository import GitRepository
from orchestrata.git.trees import TreeChange, TreeEntry
from orchestrata.models import Repository
from orchestrata.rules import lines, rebases
from orchestrata.rules.lines import Span

# Past these limits a file's lines are not kept, and any move on that file is merged at once.
MAX_FILES, MAX_CHANGED_LINES = 100, 2000

Stored = Mapping[str, Sequence[Any]]


def of(git: GitRepository, files: Sequence[FileDiff]) -> Stored:
    """Returns the stored form of the lines changed in each file that keeps its name."""
    return {
        file.path: [
            file.before.mode,
            file.before.id,
            _changed(git, TreeChange(file.path, file.before, file.after)),
        ]
        for file in files[:MAX_FILES]
        if file.before.exists
        and file.after.exists
        and file.path == file.old_path
        and 0 < file.additions + file.deletions <= MAX_CHANGED_LINES
    }


def conflict_test(
    repository: Repository, moved: Sequence[TreeChange]
) -> Callable[[Stored, str], bool]:
    """Returns a function that says whether a revision may conflict with trunk in a moved file.

    Proposals that began from the same version of a file share one diff of trunk's changes to it.
    """
    on_trunk = {change.path: change.after for change in moved}
    is_list, is_never_merged = map(
        cache, (repository.merger.is_list, repository.merger.is_never_merged)
    )

    @cache
    def trunks_lines(path: str, base: TreeEntry) -> list[Span]:
        return _changed(repository.git, TreeChange(path, base, on_trunk[path]))

    def may_conflict(stored: Stored, path: str) -> bool:
        if path not in stored or path not in on_trunk or is_never_merged(path):
            return True
        mode, blob, own = stored[path]
        theirs = trunks_lines(path, TreeEntry(mode, blob))
        return rebases.may_conflict([Span(*each) for each in own], theirs, is_list=is_list(path))

    return may_conflict


def _changed(git: GitRepository, change: TreeChange) -> list[Span]:
    edit = edits.of_change(git, change)
    spans = [lines.span_of(hunk) for hunk in edit.hunks]
    # An edit ignores whether the last line has a break, and git's merge does not.
    ends = {diffs.content(git, each).endswith(b"\n") for each in (change.before, change.after)}
    return spans if len(ends) == 1 else [*spans, Span(len(edit.before) - 1, len(edit.before))]
