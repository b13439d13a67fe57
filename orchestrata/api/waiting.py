"""Holding a request until it has news to give, or its `wait` is up.

A waiting request keeps its thread and its socket. It holds no turn to run, database connection or
lock, and reads nothing until the watcher wakes it or its lease needs renewing.
"""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.db import connection
from ninja.errors import AuthenticationError
from pydantic import BaseModel, Field

from orchestrata.actions import leases
from orchestrata.api.auth import ApiRequest, Token, repository_for
from orchestrata.api.interests import Interest
from orchestrata.api.watcher import Waiter, watcher
from orchestrata.models import Repository
from orchestrata.queries import news

Reply = TypeVar("Reply")

# Shorter than `routing.PRESENCE`, so a reviewer agent that only waits still counts as present.
MAX_SECONDS = 120
RENEWALS_PER_LEASE = 3

# One change can wake hundreds of requests. They read two at a time, so other calls are not slowed.
_woken = threading.Semaphore(2)


class Waiting(BaseModel):
    wait: float = Field(
        0,
        ge=0,
        allow_inf_nan=False,
        description=f"Seconds to wait for news. More than {MAX_SECONDS} counts as {MAX_SECONDS}.",
    )


@dataclass(frozen=True)
class Answer(Generic[Reply]):
    """A call's reply as of now, and what to wait for. `interest` is None if the reply has news."""

    reply: Reply
    interest: Interest | None
    # Builds the reply from what the watcher found, which saves each woken request its own queries.
    once_met: Callable[[], Reply] | None = None


def until_news(
    request: ApiRequest,
    repo: str,
    seconds: float,
    look: Callable[[Repository], Answer[Reply]],
    *,
    branch: int | None = None,
) -> Reply:
    """Returns the reply of `look` once it has news, or when `seconds` have passed.

    `look` is called now and after each relevant change, until its answer has no interest left. If
    the caller is the assignee of `branch`, the wait keeps the caller's lease on that branch alive.
    """
    if not seconds:
        return look(repository_for(request, repo)).reply
    deadline = time.monotonic() + min(seconds, MAX_SECONDS)

    def attempt() -> tuple[Answer[Reply], Waiter | None, float]:
        repository = repository_for(request, repo)
        # The cursor is read first, so an event that commits during `look` still wakes the request.
        cursor = news.last_event(repository.pk)
        # A revocation from before the cursor would never reach the watcher, so look for one now.
        _authenticate_again(request)
        answer, renew_in = look(repository), _renew_lease(request, repository, branch)
        if answer.interest is None:
            return answer, None, renew_in
        peer = request.META.get("gunicorn.socket")
        waiter = Waiter(repository.pk, request.auth.name, answer.interest, cursor, peer)
        return answer, waiter, renew_in

    answer, waiter, renew_in = attempt()
    if not waiter:
        return answer.reply
    connection.close()
    with watcher.place(request.auth.name), request.stand_aside(idle=True):
        while waiter and (left := deadline - time.monotonic()) > 0:
            was_woken = watcher.sleep(waiter, min(left, renew_in))
            if waiter.dismissed or (not was_woken and left <= renew_in):
                break
            if was_woken and answer.once_met and not waiter.is_in_doubt:
                return answer.once_met()
            with _woken:
                try:
                    answer, waiter, renew_in = attempt()
                finally:
                    connection.close()
    return answer.reply


def _authenticate_again(request: ApiRequest) -> None:
    """Looks the token up again, as it may have been revoked or its roles changed meanwhile."""
    del request.auth
    if not (identity := Token()(request)):
        raise AuthenticationError
    request.auth = identity


def _renew_lease(request: ApiRequest, repository: Repository, branch: int | None) -> float:
    """Renews the caller's lease on the branch, and returns the seconds until the next renewal.

    For anyone but the branch's assignee, renews nothing and returns infinity.
    """
    if not branch or not (own := news.assigned(repository.pk, branch, request.auth.pk)):
        return math.inf
    leases.renew_on_read(own, request.auth)
    return repository.lease_seconds / RENEWALS_PER_LEASE
