"""Whether a stacked branch erases what its provider pushed after the stack began.

A provider lands as one squashed move, in which its later fix is no hunk of its own. So this
compares commits, where `erasure.py` compares moves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrata.rules import commit_edits
from orchestrata.rules.commit_edits import Commit
from orchestrata.rules.edits import Edit, LineChange, Renames, distinctive, line_changes
from orchestrata.rules.erasure import Undo


@dataclass(frozen=True)
class Update:
    """A provider's commits that reached a stacked branch after that branch had pushed its own."""

    provider: int
    commits: Sequence[Commit]
    # The commits that had been pushed to the branch before these, and those pushed after.
    earlier: Sequence[Commit]
    later: Sequence[Commit]


def erased(update: Update, edits: Sequence[Edit], renames: Renames) -> Iterator[Undo]:
    """Yields one `Undo` that names the files in which the branch erases the update, if any.

    It looks in later squashes and merges for hunks that do nothing new but reverse the update.
    """
    had = commit_edits.changes_by(update.earlier, renames)
    reversals = {each.opposite for each in commit_edits.changes_by(update.commits, renames) - had}
    shown, paths = renames.unify(line_changes(edits)), set()
    for commit in update.later:
        for edit in commit.edits if commit.is_own and not commit.is_follow_up else ():
            for hunk in edit.hunks:
                made = [
                    *(LineChange(edit.path, line, False) for line in distinctive(hunk.removed)),
                    *(LineChange(edit.path, line, True) for line in distinctive(hunk.added)),
                ]
                new = renames.unify(made) - had
                if new & shown and new <= reversals:
                    paths.add(edit.path)
    if paths:
        yield Undo(0, update.provider, False, tuple(sorted(paths)))
