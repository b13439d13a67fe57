"""The repository's key-value state."""

from collections.abc import Collection, Iterator, Sequence

from django.db.models import QuerySet

from orchestrata.models import Branch, Repository, Write
from orchestrata.models.prepared import prepared
from orchestrata.rules.states import WriteStatus
from orchestrata.rules.subjects import Subject, SubjectKind


def history(repository: Repository, key: str, without: Collection[int] = ()) -> Iterator[Write]:
    """Yields the key's committed writes, newest first, leaving out the branches in `without`."""
    digest, below = Subject.state(key).digest, repository.last_move + 1
    # Most callers stop at the first, so a long history is read only as far as it is needed.
    while batch := _committed_before(repository.pk, digest, below):
        yield from (write for write in batch if write.branch_id not in without)
        below = batch[-1].move or 0


@prepared
def _committed_before(repository: int, digest: str, move: int) -> QuerySet[Write]:
    writes = Write.objects.filter(
        repository=repository, digest=digest, status=WriteStatus.COMMITTED
    )
    return writes.filter(move__lt=move).order_by("-move")[:20]


def committed(repository: Repository, key: str, without: Collection[int] = ()) -> Write | None:
    """The write that gives the key its value on trunk. It may be a deletion."""
    return next(history(repository, key, without), None)


def speculative(repository: Repository, subject: Subject) -> QuerySet[Write]:
    writes = repository.writes.filter(digest=subject.digest, status=WriteStatus.SPECULATIVE)
    return writes.order_by("branch")


def written_by(branch: Branch) -> dict[str, str]:
    """Returns the branch's state writes, as JSON text by key. An empty string is a deletion."""
    return dict(_written_by(branch.pk))


@prepared
def _written_by(branch: int) -> QuerySet[Write, tuple[str, str]]:
    writes = Write.objects.filter(branch=branch, kind=SubjectKind.STATE).order_by("name")
    return writes.values_list("name", "encoded")


def written_in_turn(branches: Sequence[int]) -> dict[str, str]:
    """Returns the state writes that the branches would leave if they landed in this order."""
    if not branches:
        return {}
    turn = {branch: index for index, branch in enumerate(branches)}
    writes = Write.objects.filter(branch__in=branches, kind=SubjectKind.STATE)
    rows = sorted(writes.values_list("branch", "name", "encoded"), key=lambda row: turn[row[0]])
    return {key: encoded for _, key, encoded in rows}
