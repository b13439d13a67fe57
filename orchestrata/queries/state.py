"""The state browser."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Case, OuterRef, Q, QuerySet, Subquery, When

from orchestrata.models import Repository, Write
from orchestrata.rules.states import WriteStatus
from orchestrata.rules.subjects import Subject, SubjectKind

KEYS_SHOWN = 100
WRITES_SHOWN = 200


@dataclass(frozen=True)
class Key:
    name: str
    committed: Write | None
    pending: list[Write]


def keys(repository: Repository, *, containing: str = "", after: str = "") -> list[Key]:
    """Returns a page of state keys in name order, with one extra key if another page follows."""
    standing = [WriteStatus.COMMITTED, WriteStatus.SPECULATIVE]
    writes = repository.writes.filter(kind=SubjectKind.STATE, status__in=standing)
    matching = writes.filter(name__icontains=containing, name__gt=after).order_by("name")
    names = list(matching.values_list("name", flat=True).distinct()[: KEYS_SHOWN + 1])
    newest = repository.writes.filter(digest=OuterRef("digest"), status=WriteStatus.COMMITTED)
    current = Q(move=Subquery(newest.order_by("-move").values("move")[:1])) | Q(move=None)
    committed, pending = {}, defaultdict(list)
    for write in writes.filter(current, digest__in=[Subject.state(name).digest for name in names]):
        if write.status == WriteStatus.COMMITTED:
            committed[write.name] = write
        else:
            pending[write.name].append(write)
    return [Key(name, committed.get(name), pending[name]) for name in names]


def history(repository: Repository, key: str) -> QuerySet[Write]:
    """Returns a key's writes: pending, then landed, then never landed, each newest first."""
    writes = repository.writes.filter(digest=Subject.state(key).digest)
    rank = Case(When(status=WriteStatus.SPECULATIVE, then=0), When(move=None, then=2), default=1)
    in_turn = writes.order_by(rank, "-move", "-pk").select_related(
        "branch__task", "branch__assignee"
    )
    return in_turn[:WRITES_SHOWN]
