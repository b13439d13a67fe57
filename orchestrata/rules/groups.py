"""Planning parallel branches, and reconciling what they report."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from itertools import combinations
from typing import Any, TypeVar

from orchestrata.rules import paths, reducers
from orchestrata.rules.errors import Invalid
from orchestrata.rules.reducers import Reducer
from orchestrata.rules.refusals import Code, Refusal
from orchestrata.rules.settings import clean_seconds
from orchestrata.rules.states import BranchState
from orchestrata.rules.subjects import clean_key, clean_keys, encode_value
from orchestrata.rules.tasks import Work, clean_work
from orchestrata.rules.wording import listed

MAX_MEMBERS = 200
MAX_NAME_LENGTH = 100
CLASHES_REPORTED = 20

Choice = TypeVar("Choice", bound=StrEnum)


class Policy(StrEnum):
    ALL_OR_NOTHING = auto()
    PARTIAL_COVERAGE = auto()


class GroupState(StrEnum):
    RUNNING = auto()
    RECONCILED = auto()
    FAILED = auto()
    PROMOTED = auto()
    ROLLED_BACK = auto()


class Fate(StrEnum):
    """Where a group's work stands now. Unlike `GroupState`, this follows the merge node."""

    RUNNING = auto()
    FAILED = auto()
    CANCELLED = auto()
    RECONCILED = auto()
    SENT_BACK = auto()
    ABANDONED = auto()
    PROMOTED = auto()
    ROLLED_BACK = auto()

    @property
    def drops_the_work(self) -> bool:
        return self in (Fate.FAILED, Fate.CANCELLED, Fate.ABANDONED, Fate.ROLLED_BACK)


@dataclass(frozen=True)
class Member:
    name: str
    assignee: str
    paths: Sequence[str] = ()
    keys: Sequence[str] = ()


@dataclass(frozen=True)
class GroupPlan:
    requirement: str
    policy: str
    members: Sequence[Member]
    quorum: int | None = None
    reducers: Mapping[str, str] = field(default_factory=dict)
    context: Any = None
    deadline_seconds: int | None = None

    @property
    def needed(self) -> int:
        """The number of members that must succeed."""
        return self.quorum or len(self.members)

    @property
    def work(self) -> Work:
        """The group's work as one task, which is how the duplicate rule judges a group."""
        return Work(
            self.requirement,
            [path for member in self.members for path in member.paths],
            [*(key for member in self.members for key in member.keys), *self.reducers],
        )


@dataclass(frozen=True)
class Report:
    """What one successful member really changed."""

    name: str
    paths: Collection[str] = ()
    writes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Reconciliation:
    """The combined state writes of a group's members, or why the group failed."""

    writes: Mapping[str, str] = field(default_factory=dict)
    failure: str = ""
    code: str = ""


def clean_plan(plan: GroupPlan) -> GroupPlan:
    if not 0 < len(plan.members) <= MAX_MEMBERS:
        raise Invalid("members", f"A group has 1 to {MAX_MEMBERS} members.")
    members = [_clean_member(f"members.{index}", each) for index, each in enumerate(plan.members)]
    names = [paths.folded(member.name) for member in members]
    for index, member in enumerate(members):
        if names.index(names[index]) != index:
            raise Invalid(
                f"members.{index}.name", f"{member.name!r} is repeated. Names must differ."
            )
    policy = _choice("policy", Policy, plan.policy)
    _check_quorum(policy, plan.quorum, len(members))
    encode_value("context", plan.context)
    if plan.deadline_seconds is not None:
        clean_seconds("deadline_seconds", plan.deadline_seconds)
    cleaned = replace(
        plan,
        policy=policy,
        members=members,
        reducers={
            clean_key("reducers", key): _choice(f"reducers.{key}", Reducer, name)
            for key, name in plan.reducers.items()
        },
    )
    return replace(cleaned, requirement=clean_work(cleaned.work).requirement)


def dependencies(plan: GroupPlan) -> list[Refusal]:
    """Returns a refusal for each pair of members whose declared paths or keys overlap.

    A key that has a reducer may be shared. At most `CLASHES_REPORTED` pairs are reported.
    """
    found = []
    for one, other in combinations(plan.members, 2):
        files = paths.overlapping(one.paths, other.paths) if one.paths and other.paths else []
        keys = sorted(set(one.keys).intersection(other.keys).difference(plan.reducers))
        if files or keys:
            found.append(
                Refusal(
                    Code.NOT_INDEPENDENT,
                    f"{one.name} and {other.name} would both change {listed([*files, *keys])}.",
                    "Give each member its own paths, and a reducer to any shared key.",
                    paths=tuple(files),
                )
            )
        if len(found) == CLASHES_REPORTED:
            break
    return found


def reconcile(reports: Sequence[Report], quorum: int, folds: Mapping[str, str]) -> Reconciliation:
    """Combines the successful members' state writes, with the same result in any order.

    `folds` maps state keys to reducers. The result is a failure if the quorum is not met, or if two
    members changed one file, or one key that has no reducer.
    """
    reports = sorted(reports, key=lambda report: report.name)
    if len(reports) < quorum:
        return Reconciliation(failure=f"{len(reports)} succeeded, and it needed {quorum}.")
    written = _by_subject((r.name, key) for r in reports for key in r.writes)
    changed = _by_subject((r.name, path) for r in reports for path in r.paths)
    unreduced = {key: names for key, names in written.items() if key not in folds}
    if clash := next(_clashes(changed, unreduced), None):
        return not_independent(clash)
    writes = {key: encoded for report in reports for key, encoded in report.writes.items()}
    for key in folds.keys() & written.keys():
        parts = {r.name: json.loads(r.writes[key]) for r in reports if key in r.writes}
        writes[key] = json.dumps(reducers.fold(Reducer(folds[key]), parts))
    return Reconciliation(dict(sorted(writes.items())))


def fate(state: GroupState, merge: BranchState | None, *, was_cancelled: bool) -> Fate:
    """`merge` is the merge node's state, and `was_cancelled` whether someone cancelled the task."""
    if was_cancelled and state in (GroupState.FAILED, GroupState.RECONCILED):
        return Fate.CANCELLED
    if merge in (BranchState.ABANDONED, BranchState.FAILED):
        return Fate.ABANDONED
    return Fate.SENT_BACK if merge is BranchState.WORKING else Fate(state)


def not_independent(clash: str) -> Reconciliation:
    return Reconciliation(
        failure=f"Its members were not independent: {clash}.", code=Code.NOT_INDEPENDENT
    )


def never_alone(branch: int, group: int) -> Refusal:
    return Refusal(
        Code.WRONG_STATE,
        f"#{branch} is a member of group {group}, and members never land alone.",
        "Wait for the group to settle, and use its merge node.",
        branches=(branch,),
    )


def _by_subject(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    members = defaultdict(list)
    for member, subject in pairs:
        members[subject].append(member)
    return members


def _clashes(*changes: Mapping[str, list[str]]) -> Iterator[str]:
    for members_by_subject in changes:
        for subject, members in sorted(members_by_subject.items()):
            if len(members) > 1:
                yield f"{listed(members)} each changed {subject}"


def _clean_member(field: str, member: Member) -> Member:
    name = unicodedata.normalize("NFC", member.name).strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise Invalid(f"{field}.name", f"A name is 1 to {MAX_NAME_LENGTH} printable characters.")
    return Member(
        name,
        member.assignee,
        paths.clean_patterns(f"{field}.paths", member.paths),
        clean_keys(f"{field}.keys", member.keys),
    )


def _check_quorum(policy: Policy, quorum: int | None, members: int) -> None:
    if policy is Policy.ALL_OR_NOTHING and quorum is not None:
        raise Invalid(
            "quorum",
            f"A quorum of {quorum} does not go with the policy {policy}, which needs every member. "
            f"Choose {Policy.PARTIAL_COVERAGE}, or leave the quorum out.",
        )
    if policy is Policy.PARTIAL_COVERAGE and not 1 <= (quorum or 0) <= members:
        raise Invalid("quorum", f"Say how many members must succeed, from 1 to {members}.")


def _choice(field: str, options: type[Choice], typed: str) -> Choice:
    try:
        return options(typed.strip().lower())
    except ValueError:
        raise Invalid(field, f"{typed!r} is unknown. Choose from {', '.join(options)}.") from None
