"""The repository's key-value state."""

from collections.abc import Collection, Iterator, Sequence

from django.db.models import QuerySet

from orchestrata.models import Branch, Repository, Write
from orchestrata.rules.states import WriteStatus
from orchestrata.rules.subjects import Subject, SubjectKind


def history(repository: Repository, key: str, without: Collection[int] = ()) -> Iterator[Write]:
    """The key's committed writes, newest first, as if some branches were rolled back."""
    writes = _writes(repository, Subject.state(key), WriteStatus.COMMITTED).order_by("-move")
    below = repository.last_move + 1
    # Most callers stop at the first, so a long history is read only as far as it is needed.
    while batch := list(writes.filter(move__lt=below)[:20]):
        yield from (write for write in batch if write.branch_id not in without)
        below = batch[-1].move or 0


def committed(repository: Repository, key: str, without: Collection[int] = ()) -> Write | None:
    """The write that gives the key its value on trunk. It may be a deletion."""
    return next(history(repository, key, without), None)


def speculative(repository: Repository, subject: Subject) -> QuerySet[Write]:
    return _writes(repository, subject, WriteStatus.SPECULATIVE).order_by("branch")


def written_by(branch: Branch) -> dict[str, str]:
    writes = branch.writes.filter(kind=SubjectKind.STATE).order_by("name")
    return dict(writes.values_list("name", "encoded"))


def written_in_turn(branches: Sequence[int]) -> dict[str, str]:
    """What the branches would leave, landing in this order."""
    turn = {branch: index for index, branch in enumerate(branches)}
    writes = Write.objects.filter(branch__in=branches, kind=SubjectKind.STATE)
    rows = sorted(writes.values_list("branch", "name", "encoded"), key=lambda row: turn[row[0]])
    return {key: encoded for _, key, encoded in rows}


def _writes(repository: Repository, subject: Subject, status: WriteStatus) -> QuerySet[Write]:
    return repository.writes.filter(digest=subject.digest, status=status)
