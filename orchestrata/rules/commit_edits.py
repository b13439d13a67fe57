"""What each of a branch's commits did. The revision's diff shows only their combined result."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from orchestrata.rules.edits import Edit, LineChange, Lines, Renames, distinctive, line_changes


@dataclass(frozen=True)
class Commit:
    """One commit that was pushed to a branch, with the edits that it made."""

    id: str
    # The number of the last move of trunk in the commit's history.
    seen: int
    # For a merge, only what its author changed by hand in git's own result.
    edits: Sequence[Edit]
    is_merge: bool = False
    # False if the commit belongs to another branch, which is live or has landed the commit.
    is_own: bool = True
    # True once a forced push has taken the commit off the branch.
    is_replaced: bool = False
    # True for a plain commit whose parent is another of the branch's own commits. A squashed
    # snapshot is never a follow-up.
    is_follow_up: bool = False
    # True if another branch pushed the commit first, whatever has become of that branch.
    is_borrowed: bool = False


@dataclass(frozen=True)
class Intention:
    """A line that a commit meant to add or remove, and that no later commit went back on."""

    change: LineChange
    commit: Commit
    # How many such lines the commit left in the file, as a file can have a line more than once.
    count: int
    # True for a removal that only made way for the commit's new lines.
    is_incidental: bool = False


def changes_by(commits: Iterable[Commit], renames: Renames) -> set[LineChange]:
    """Returns every line that the commits added or removed. Merge commits are left out."""
    edits = (edit for commit in commits if not commit.is_merge for edit in commit.edits)
    return renames.unify(line_changes(edits))


def borrowed(commits: Iterable[Commit], renames: Renames) -> set[LineChange]:
    """Returns the line changes of the commits that another branch pushed first."""
    return changes_by((commit for commit in commits if commit.is_borrowed), renames)


def intentions(commits: Sequence[Commit], renames: Renames) -> list[Intention]:
    """Returns the line changes that the branch's own commits made and no later commit reversed.

    `commits` must be oldest first, with those that a forced push replaced before the rest.
    """
    found: dict[tuple[str, bytes], Intention] = {}
    for commit in commits:
        for edit in commit.edits:
            path = renames.one_name(edit.path)
            had, has = Counter(edit.before), Counter(edit.after)
            _forget_overruled(found, path, edit.before if commit.is_merge else (), has)
            for hunk in edit.hunks:
                gone = [line for line in hunk.removed if has[line] < had[line]]
                for line in (*gone, *hunk.added):
                    found.pop((path, line), None)
                if commit.is_own and not commit.is_merge:
                    for line in distinctive(gone):
                        removal = LineChange(path, line, False)
                        found[path, line] = Intention(removal, commit, has[line], bool(hunk.added))
                    for line in distinctive(hunk.added):
                        if has[line] >= had[line]:
                            addition = LineChange(path, line, True)
                            found[path, line] = Intention(addition, commit, has[line])
    return list(found.values())


def _forget_overruled(
    found: dict[tuple[str, bytes], Intention], path: str, merged: Lines, has: Counter[bytes]
) -> None:
    """Forgets the removal of each line that the author kept while resolving a conflict over it.

    `merged` is git's own result, with conflict markers, and `has` counts the resolved file's lines.
    """
    is_inside = False
    for line in merged:
        if line.startswith((b"<<<<<<<", b">>>>>>>")):
            is_inside = line.startswith(b"<")
        meant = found.get((path, line)) if is_inside else None
        if meant and not meant.change.is_added and has[line] > meant.count:
            del found[path, line]
