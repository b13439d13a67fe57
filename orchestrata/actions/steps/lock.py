"""Holding a repository's lock, and making sure that no step runs without it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from orchestrata.models import Repository

Subject = TypeVar("Subject")
Rest = ParamSpec("Rest")
Result = TypeVar("Result")

# The ids of the repositories whose locks this thread holds.
_held: ContextVar[frozenset[int]] = ContextVar("held_locks", default=frozenset())


class LockError(Exception):
    """A fault in the calling code."""


def needs_lock(
    step: Callable[Concatenate[Subject, Rest], Result],
) -> Callable[Concatenate[Subject, Rest], Result]:
    """For a step whose first argument is a repository, or a row that belongs to one."""

    @wraps(step)
    def checked(subject: Subject, /, *rest: Rest.args, **named: Rest.kwargs) -> Result:
        require_held(subject, step.__name__)
        return step(subject, *rest, **named)

    return checked


def require_held(subject: Any, step: str) -> None:
    repository_id = subject.pk if isinstance(subject, Repository) else subject.repository_id
    if repository_id not in _held.get():
        raise LockError(f"`{step}` needs the lock of repository {repository_id}.")


@contextmanager
def held(repository: Repository) -> Iterator[None]:
    """Take the lock and nothing more. An action uses `actions.lock.locked`, which also recovers."""
    if repository.pk in _held.get():
        raise LockError(f"This thread holds the lock of {repository}, and would wait for itself.")
    with repository.git.locked(), _noting(_held.get() | {repository.pk}):
        yield


@contextmanager
def released(repository: Repository) -> Iterator[None]:
    """Let others in during slow work. Rows read before this may be out of date after it."""
    require_held(repository, "released")
    with repository.git.unlocked(), _noting(_held.get() - {repository.pk}):
        yield


@contextmanager
def unpublished(repository: Repository) -> Iterator[None]:
    """Stands in for the lock of a repository that is being created, which nobody else can see."""
    with _noting(_held.get() | {repository.pk}):
        yield


@contextmanager
def _noting(ids: frozenset[int]) -> Iterator[None]:
    earlier = _held.set(ids)
    try:
        yield
    finally:
        _held.reset(earlier)
