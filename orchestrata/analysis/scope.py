"""Finding the files that a change touches outside the paths that its task declared."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from orchestrata.analysis import blobs, suites
from orchestrata.git.repository import GitRepository
from orchestrata.git.trees import TreeChange
from orchestrata.rules import file_roles, paths
from orchestrata.rules.concern_lists import Finding, whole_file
from orchestrata.rules.concerns import ConcernKind

_memory = blobs.Memory(4096)


def outside(
    git: GitRepository,
    changes: list[TreeChange],
    declared: Sequence[str],
    changelogs: Sequence[str],
    weakened: Collection[str],
) -> Iterator[Finding]:
    """Yields each undeclared file, except added tests and added changelog lines.

    `weakened` has the files that lose tests or assertions, or gain skips.
    """
    if not declared:
        return
    inside = set(paths.matching(declared, [change.path for change in changes]))
    strays = [change for change in changes if change.path not in inside]
    logs = set(paths.matching(changelogs, [change.path for change in strays]))
    for change in strays:
        is_log = change.path in logs or file_roles.is_news_fragment(change.path)
        is_test = file_roles.is_test(change.path) and change.path not in weakened
        may_grow = (is_log or is_test) and change.after.mode.startswith("100")
        if not (
            may_grow and _memory.recall((change, is_test), partial(_grows, git, change, is_test))
        ):
            place = whole_file(change.path, exists=change.after.exists)
            yield Finding(ConcernKind.OUT_OF_SCOPE, place, "")


def _grows(git: GitRepository, change: TreeChange, is_test: bool) -> bool:
    if not change.before.exists:
        return True
    lost = blobs.lines_only_in(blobs.text(git, change.before), blobs.text(git, change.after))
    return not lost or (is_test and suites.gains_tests(git, change))
