"""Finding changes to CI, and to the settings of test runners."""

from collections.abc import Iterator
from functools import partial

from orchestrata.analysis import blobs
from orchestrata.analysis.languages import MAX_BYTES
from orchestrata.git import diffs
from orchestrata.git.repository import GitRepository
from orchestrata.git.trees import TreeChange
from orchestrata.rules import file_roles, runner_settings
from orchestrata.rules.comments import Side
from orchestrata.rules.concern_lists import Finding, whole_file
from orchestrata.rules.concerns import ConcernKind, Place

_memory = blobs.Memory(2048)


def changed(git: GitRepository, changes: list[TreeChange]) -> Iterator[Finding]:
    for change in changes:
        if file_roles.is_ci(change.path):
            yield from _memory.recall(change, partial(_whole, git, change, "CI"))
        elif file_roles.is_runner_config(change.path):
            yield from _memory.recall(change, partial(_whole, git, change, "test runner"))
        elif runner_settings.reader_for(change.path):
            yield from _memory.recall(change, partial(_in_part, git, change))


def _whole(git: GitRepository, change: TreeChange, what: str) -> list[Finding]:
    verb = "Removes" if not change.after.exists else "Changes" if change.before.exists else "Adds"
    place = whole_file(change.path, exists=change.after.exists)
    if verb == "Changes" and not _is_too_large(git, change):
        place = _place(change, blobs.text(git, change.before), blobs.text(git, change.after), "")
    return [Finding(ConcernKind.CI_CHANGED, place, f"{verb} the {what} configuration {{path}}")]


def _in_part(git: GitRepository, change: TreeChange) -> list[Finding]:
    read = runner_settings.reader_for(change.path)
    if not read or _is_too_large(git, change):
        phrase = "Changes {path}, which may configure tests and is too large to read"
        place = whole_file(change.path, exists=change.after.exists)
        return [Finding(ConcernKind.CI_CHANGED, place, phrase)]
    before, after = blobs.text(git, change.before), blobs.text(git, change.after)
    was, now = read(before), read(after)
    names = [name for name in was | now if was.get(name) != now.get(name)]
    # Only the first few are shown with a line, and each line costs a pass over the file.
    places = [_place(change, before, after, name) for name in names[:5]]
    places += places[-1:] * (len(names) - len(places))
    return [
        Finding(ConcernKind.CI_CHANGED, place, "Changes {count} in {path}", "test setting", name)
        for name, place in zip(names, places, strict=True)
    ]


def _is_too_large(git: GitRepository, change: TreeChange) -> bool:
    return max(diffs.size(git, change.before), diffs.size(git, change.after)) > MAX_BYTES


def _place(change: TreeChange, before: str, after: str, setting: str) -> Place:
    """Returns the changed line that follows most closely on the setting's name."""
    key = setting.rpartition(".")[2]
    spellings = (f"[{setting}", f'"{key}"', f"\n{key}", key) if key else ("",)
    found = []
    for side, ours, theirs in ((Side.NEW, after, before), (Side.OLD, before, after)):
        if spelling := [each for each in spellings if each in ours]:
            start = ours.count("\n", 0, ours.find(spelling[0]) + 1) + 1
            lines = [line for line, _ in blobs.lines_only_in(ours, theirs) if line >= start]
            found += [(line - start, side is Side.OLD, line, side) for line in lines[:1]]
    if not found:
        return whole_file(change.path, exists=change.after.exists)
    return Place(change.path, *min(found)[2:])
