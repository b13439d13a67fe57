"""The repository's key-value state."""

from orchestrata.models import Branch, Repository, Write
from orchestrata.rules.states import WriteStatus
from orchestrata.rules.subjects import Subject, SubjectKind


def committed(repository: Repository, key: str) -> Write | None:
    """The write that gives the key its value on trunk. It may be a deletion."""
    writes = repository.writes.filter(digest=Subject.state(key).digest)
    return writes.filter(status=WriteStatus.COMMITTED).order_by("move").last()


def written_by(branch: Branch) -> dict[str, str]:
    writes = branch.writes.filter(kind=SubjectKind.STATE).order_by("name")
    return dict(writes.values_list("name", "encoded"))
