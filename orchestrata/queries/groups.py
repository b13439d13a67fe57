"""A group as its page and its row in the inbox show it."""

from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from orchestrata import facts
from orchestrata.models import Group, Repository
from orchestrata.rules.states import BranchState

_SUCCEEDED = (BranchState.PROPOSED, BranchState.RECONCILED)


@dataclass(frozen=True)
class Value:
    key: str
    reducer: str
    parts: list[tuple[str, str]]
    # What the members' values were reconciled to, and what the merge node writes now.
    reconciled: str | None
    result: str | None


def with_progress(repository: Repository) -> QuerySet[Group]:
    return (
        repository.groups.select_related("task__requester")
        .annotate(
            size=Count("members"),
            succeeded=Count("members", filter=Q(members__state__in=_SUCCEEDED)),
            working=Count("members", filter=Q(members__state=BranchState.WORKING)),
        )
        .order_by("pk")
    )


def values(group: Group) -> list[Value]:
    """Returns each key that has a reducer or that a successful member or the merge node wrote.

    A key's parts are the members' values, in the order in which they are reduced.
    """
    reconciled = group.encoded_values
    results = facts.state.written_by(group.merge) if group.merge else reconciled
    parts: dict[str, list[tuple[str, str]]] = {key: [] for key in (*group.reducers, *results)}
    for member in sorted(group.members.all(), key=lambda member: member.member_name):
        if member.state in _SUCCEEDED and member.revision:
            for key, encoded in member.revision.state_writes.items():
                parts.setdefault(key, []).append((member.member_name, encoded))
    return [
        Value(key, group.reducers.get(key, ""), parts[key], reconciled.get(key), results.get(key))
        for key in sorted(parts)
    ]
