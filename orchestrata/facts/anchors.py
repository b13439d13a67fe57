"""Where a comment stands: in the revision that it was written on, and in any other."""

from dataclasses import dataclass, replace
from functools import cache

from orchestrata.facts import texts
from orchestrata.git import diffs, edits, trees
from orchestrata.git.repository import GitRepository
from orchestrata.models import Revision, Thread
from orchestrata.rules import lines, paths, threads
from orchestrata.rules.comments import LineComment, Side
from orchestrata.rules.edits import HEADER_LENGTH, Edit, Hunk, digest_of
from orchestrata.rules.errors import Invalid
from orchestrata.rules.wording import counted


@dataclass(frozen=True)
class Anchor:
    """A thread's place in one revision, and whether an author has changed it since it began.

    `line` is None for a thread on a whole file, and for one whose file is gone.
    """

    path: str
    line: int | None
    side: Side
    changed: bool = False


def located(git: GitRepository, revision: Revision, note: LineComment) -> tuple[LineComment, str]:
    """Returns the comment with its path as the revision has it, and the line that it is about.

    Raises `Invalid` if the revision has no such file or line.
    """
    if not git.find_commit(revision.commit):
        raise Invalid("revision", f"An operator has pruned the commit of {revision}.")
    note = _on_a_file(git, revision, note)
    if not note.line:
        return note, ""
    content = texts.lines(git, trees.entry(git, _tree(revision, note.side), note.path))
    if any(b"\0" in line for line in content):
        raise Invalid("line", f"{note.path} is not a text file. Comment on it without a line.")
    if note.line > len(content):
        version = "before" if note.side is Side.OLD else "in"
        length = counted(len(content), "line")
        raise Invalid("line", f"{note.path} has {length} {version} revision {revision.number}.")
    return note, texts.quoted(content[note.line - 1])


def _on_a_file(git: GitRepository, revision: Revision, note: LineComment) -> LineComment:
    def has(side: Side, path: str) -> bool:
        entry = trees.entry(git, _tree(revision, side), path)
        return entry.exists and not entry.is_folder

    if note.path.isprintable() and has(note.side, note.path):
        return note
    path = note.path if "\n" in note.path else paths.clean_file("path", note.path)
    if note.side is Side.OLD:
        renames = diffs.renames(git, revision.onto, revision.commit)
        path = next((old for old, new in renames.items() if new == path), path)
    if has(note.side, path):
        return replace(note, path=path)
    other = Side.NEW if note.side is Side.OLD else Side.OLD
    if not has(other, path):
        raise Invalid("path", f"Revision {revision.number} has no file {path!r}.")
    if note.line:
        raise Invalid("side", f"{path} has lines only on the {other} side of this revision.")
    return replace(note, path=path, side=other)


def _tree(revision: Revision, side: Side) -> str:
    return revision.onto if side is Side.OLD else revision.commit


class Follower:
    """Follows threads into one revision. It reads each file's diff once for all of them."""

    def __init__(self, git: GitRepository, revision: Revision | None) -> None:
        self._git, self._revision = git, revision
        self._edit = cache(self._read_edit)

    def anchor(self, thread: Thread) -> Anchor:
        began = Anchor(thread.path, thread.line, Side(thread.side))
        old, new = thread.revision, self._revision
        if not (thread.path and old and new) or old == new:
            return began
        # An operator may have pruned a revision, to be rid of a secret.
        if not all(self._git.find_commit(each.commit) for each in (old, new)):
            return began
        between = self._edit(_tree(old, began.side), _tree(new, began.side), began.path)
        path = between.path if between else began.path
        if between and not between.after:
            return Anchor(path, None, began.side, changed=True)
        if not began.line:
            changed = self._own_digest(old, began.path) != self._own_digest(new, path)
            return Anchor(path, None, began.side, changed)
        index = began.line - 1 + HEADER_LENGTH
        now = threads.follow(between.hunks if between else (), index)
        if began.side is Side.OLD:
            changed = self._removes(old, began.path, index) != self._removes(new, path, now.index)
        else:
            changed = not now.is_same and (
                self._adds(new, path, now.index) or not self._trunk_changed(old, new, began, index)
            )
        last = len(between.after) - 1 if between else now.index
        return Anchor(path, max(1, min(now.index, last) + 1 - HEADER_LENGTH), began.side, changed)

    def _trunk_changed(self, old: Revision, new: Revision, began: Anchor, index: int) -> bool:
        """Whether the line was not the author's in `old`, and trunk changed it before `new`."""
        if self._adds(old, began.path, index):
            return False
        own = self._edit(old.onto, old.commit, began.path)
        on_trunk = lines.shifted(lines.inverted(own.hunks if own else ()), index)
        path = own.old_path if own else began.path
        return bool(lines.removing(self._hunks(old.onto, new.onto, path), on_trunk))

    def _adds(self, revision: Revision, path: str, index: int) -> bool:
        hunks = self._hunks(revision.onto, revision.commit, path)
        return bool(lines.removing(lines.inverted(hunks), index))

    def _removes(self, revision: Revision, path: str, index: int) -> bool:
        return bool(lines.removing(self._hunks(revision.onto, revision.commit, path), index))

    def _own_digest(self, revision: Revision, path: str) -> str:
        return digest_of(path, self._hunks(revision.onto, revision.commit, path))

    def _hunks(self, old: str, new: str, path: str) -> list[Hunk]:
        return list(edit.hunks) if (edit := self._edit(old, new, path)) else []

    def _read_edit(self, old: str, new: str, path: str) -> Edit | None:
        return next(iter(edits.between(self._git, old, new, [path])), None)
