"""Choosing the test files of a change, and reading both sides of each."""

from collections.abc import Sequence
from functools import partial

from orchestrata.analysis import blobs, languages
from orchestrata.analysis.suites import go, javascript, python
from orchestrata.analysis.suites.sheet import Sheet, TooDamaged
from orchestrata.git import diffs
from orchestrata.git.repository import GitRepository
from orchestrata.git.trees import TreeChange, TreeEntry
from orchestrata.rules import file_roles, suite_lines, weakening
from orchestrata.rules.concern_lists import Finding
from orchestrata.rules.suite_lines import LineChange
from orchestrata.rules.suites import Case

# The most source that one change may have parsed. Further files are judged by their lines.
MAX_PARSED_BYTES = 8 * 1024**2
# What a small file is charged, since each has a cost apart from its size.
_LEAST_BYTES = 8192

_READERS = {
    "python": (python.QUERY, python.read),
    "javascript": (javascript.QUERY, javascript.read),
    "go": (go.QUERY, go.read),
}
_OTHER_CODE = (
    *(".rs", ".java", ".kt", ".scala", ".groovy", ".cs", ".fs", ".rb", ".php", ".swift", ".dart"),
    *(".c", ".cc", ".cpp", ".m", ".ex", ".exs", ".erl", ".hs", ".clj", ".lua", ".pl", ".t", ".r"),
    *(".sh", ".bats", ".ps1", ".feature", ".zig", ".jl", ".ml"),
)
_files = blobs.Memory(128)
_verdicts = blobs.Memory(1024)


def weakened(git: GitRepository, changes: Sequence[TreeChange]) -> list[Finding]:
    """Returns the tests that a change removes or skips, and the assertions that it loses."""
    files = tuple(change for change in changes if _may_hold_tests(change.path))
    # New files can weaken others only with JavaScript's `only`.
    if not any(c.before.exists or languages.family_of(c.path) == "javascript" for c in files):
        return []
    return _verdicts.recall(files, partial(_compare, git, files))


def gains_tests(git: GitRepository, change: TreeChange) -> bool:
    if not languages.language_of(change.path):
        return False
    was, now = (_cases(git, change.path, entry) for entry in (change.before, change.after))
    return not isinstance(was, str) and not isinstance(now, str) and _size(now) > _size(was)


def _size(cases: list[Case]) -> int:
    return sum(case.is_test + len(case.rows) for case in cases)


def _may_hold_tests(path: str) -> bool:
    if path.endswith(".go"):
        return path.endswith("_test.go")
    is_code = path.endswith(_OTHER_CODE) or languages.language_of(path) is not None
    # Rust keeps unit tests in the file that they test.
    return is_code and (file_roles.is_test(path) or path.endswith(".rs"))


def _compare(git: GitRepository, files: Sequence[TreeChange]) -> list[Finding]:
    before: list[Case] = []
    after: list[Case] = []
    by_lines = []
    budget = MAX_PARSED_BYTES
    for change in _without_plain_moves(files):
        sides = (change.before, change.after)
        sizes = [diffs.size(git, entry) for entry in sides]
        if not languages.language_of(change.path):
            by_lines.append(_line_change(git, change, ""))
        elif max(sizes) > languages.MAX_BYTES:
            by_lines.append(_line_change(git, change, "too large"))
        elif (budget := budget - max(sum(sizes), _LEAST_BYTES)) < 0:
            by_lines.append(_line_change(git, change, "in too large a change"))
        else:
            was, now = (_cases(git, change.path, entry) for entry in sides)
            if isinstance(was, str) or isinstance(now, str):
                by_lines.append(
                    _line_change(git, change, was if isinstance(was, str) else str(now))
                )
            else:
                before += was
                after += now
    return [*weakening.findings(before, after), *suite_lines.findings(by_lines)]


def _without_plain_moves(files: Sequence[TreeChange]) -> list[TreeChange]:
    """Leaves out each file that moves unchanged, with its name, and is collected as before."""

    def key(change: TreeChange, entry: TreeEntry) -> tuple[object, ...]:
        family = languages.family_of(change.path)
        is_run = family and file_roles.is_collected(family, change.path)
        return entry, file_roles.name_of(change.path), is_run

    gone = {key(change, change.before): change for change in files if not change.after.exists}
    moved = set()
    for change in files:
        if not change.before.exists and (origin := gone.pop(key(change, change.after), None)):
            moved |= {origin, change}
    return [change for change in files if change not in moved]


def _line_change(git: GitRepository, change: TreeChange, trouble: str) -> LineChange:
    before, after = blobs.text(git, change.before), blobs.text(git, change.after)
    is_deleted_test = not change.after.exists and file_roles.has_test_name(change.path)
    lost, gained = blobs.lines_only_in(before, after), blobs.lines_only_in(after, before)
    return LineChange(change.path, lost, gained, trouble, is_deleted_test)


def _cases(git: GitRepository, path: str, entry: TreeEntry) -> list[Case] | str:
    """Returns a file's cases, or a phrase that says why it cannot be read."""
    return _files.recall((path, entry), partial(_read, git, path, entry))


def _read(git: GitRepository, path: str, entry: TreeEntry) -> list[Case] | str:
    language = languages.language_of(path)
    if not language or not entry.mode.startswith("100"):
        return []
    if diffs.size(git, entry) > languages.MAX_BYTES:
        return "too large"
    source = blobs.text(git, entry).encode()
    query, read = _READERS[language.family]
    try:
        root = languages.parse(language, source)
        sheet = Sheet(path, source, root)
        read(sheet, languages.captures(language, query, root))
        if not file_roles.is_collected(language.family, path):
            sheet.skip_file(1, "not collected")
        return sheet.cases()
    except (TooDamaged, RecursionError):
        return "too damaged"
