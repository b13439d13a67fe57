"""The shapes of the API's replies."""

from typing import Any, NotRequired, TypedDict


class Repository(TypedDict):
    name: str
    trunk: str
    commit: str
    halted: str | None


class Refusal(TypedDict):
    code: str
    detail: str
    hint: str
    branches: list[int]
    tasks: list[int]
    paths: list[str]
    accept: str | None
    inferred: bool


class Notice(TypedDict):
    id: int
    at: str
    kind: str
    detail: str
    paths: list[str]
    line: int | None
    quote: str | None
    author: str | None
    revision: int | None


class Pin(TypedDict):
    id: int
    provider: int | None
    dependent: int
    kind: str
    reason: str
    state: str
    precondition: dict[str, Any] | None
    once: bool


class Branch(TypedDict):
    id: int
    task: int
    ref: str
    state: str
    assignee: str
    summary: str
    revision: int | None
    head: str | None
    base: str
    commit: str | None
    authors: list[str]
    route: str | None
    route_reason: str | None
    lease_expires_at: str | None
    flags: list[str]
    blockers: list[Refusal]
    preconditions: list[dict[str, Any]]
    pins: list[Pin]
    notices: list[Notice]
    context: Any
    group: int | None
    member: str | None
    error: str | None


class PathMatch(TypedDict):
    pattern: str
    files: int
    suggestion: str | None


class Task(TypedDict):
    id: int
    requirement: str
    paths: list[str]
    keys: list[str]
    state: str
    base: str
    requester: str
    follows: int | None
    branch: Branch | None
    overlaps: NotRequired[list[int]]
    similar: NotRequired[list[int]]
    path_matches: NotRequired[list[PathMatch]]


class Member(TypedDict):
    name: str
    branch: Branch
    error: str | None


class Group(TypedDict):
    id: int
    task: int
    requirement: str
    state: str
    policy: str
    quorum: int
    deadline: str | None
    members: list[Member]
    values: dict[str, Any]
    flags: list[str]
    merge: Branch | None
    error: str | None
    code: str | None


class State(TypedDict):
    exists: bool
    value: Any
    branch: int | None
    speculative: list[dict[str, Any]]


class RollbackPreview(TypedDict):
    blockers: list[Refusal]
    cascade: list[int]
    skip_checks: str | None
    strandings: list[dict[str, Any]]


class CheckRun(TypedDict):
    id: int
    name: str
    commit: str
    tree: str
    ref: str
    state: str
    cause: str | None
    deadline: str | None
    log: str


class Event(TypedDict):
    id: int
    at: str
    kind: str
    code: str | None
    actor: str | None
    task: int | None
    branch: int | None
    summary: str
    data: dict[str, Any]
