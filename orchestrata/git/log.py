"""Reading commits' messages and authors, with no subprocess."""

from collections.abc import Collection, Iterable

import pygit2
from pygit2.enums import SortMode

from orchestrata.git.repository import EMPTY_TREE, GitRepository
from orchestrata.rules.credit import LoggedCommit
from orchestrata.rules.people import Person

# Of a longer message, only the start and the end are read. Trailers are at the end.
MAX_MESSAGE_BYTES = 16_384


def between(
    git: GitRepository, hidden: Iterable[str], head: str, *, among: Collection[str]
) -> list[LoggedCommit]:
    """Returns those of `among` that `head` has and every hidden commit lacks, oldest first."""
    walk = git.objects.walk(head, SortMode.TOPOLOGICAL | SortMode.REVERSE)
    for commit in hidden:
        walk.hide(commit)
    return [_logged(commit) for commit in walk if str(commit.id) in among]


def _logged(commit: pygit2.Commit) -> LoggedCommit:
    raw, parents, half = commit.raw_message, commit.parents, MAX_MESSAGE_BYTES // 2
    if len(raw) > MAX_MESSAGE_BYTES:
        # Cut between lines, so that no issue's number loses a digit.
        raw = raw[:half].rpartition(b"\n")[0] + b"\n" + raw[-half:].partition(b"\n")[2]
    author = commit.author
    return LoggedCommit(
        str(commit.id),
        _decoded(raw, commit),
        Person.written(_decoded(author.raw_name, commit), _decoded(author.raw_email, commit)),
        (str(parents[0].tree_id) if parents else EMPTY_TREE, str(commit.tree_id)),
        is_merge=len(parents) > 1,
    )


def _decoded(raw: bytes, commit: pygit2.Commit) -> str:
    """Decodes text as its commit declares, or else as UTF-8. The result is always valid Unicode."""
    try:
        return raw.decode(commit.message_encoding or "utf-8").encode().decode()
    except (LookupError, ValueError):
        return raw.decode(errors="replace")
