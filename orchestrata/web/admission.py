"""Sharing one process between many agents and a few people.

Threads share the interpreter, so each call that runs slows every other. Calls from programs
therefore run a few at a time, fewer for any one token, and hold back briefly while a page renders.
"""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from django.http import HttpRequest, HttpResponse, JsonResponse

from orchestrata.web.middleware import View

RUNNING, RUNNING_FOR_ONE, WAITING_FOR_ONE = 10, 4, 128
PAGE_HEAD_START_SECONDS = 0.25

_PROGRAMS = ("/api/", "/git/", "/hooks/")


class Turns:
    def __init__(self) -> None:
        self._all = threading.Semaphore(RUNNING)
        self._changed = threading.Condition()
        self._callers: Counter[str] = Counter()
        self._own: dict[str, threading.Semaphore] = {}
        self._pages = 0

    @contextmanager
    def page(self) -> Iterator[None]:
        with self._changed:
            self._pages += 1
        try:
            yield
        finally:
            with self._changed:
                self._pages -= 1
                self._changed.notify_all()

    @contextmanager
    def call(self, caller: str) -> Iterator[bool]:
        """False, at once, if the caller already has too many waiting."""
        with self._changed:
            self._callers[caller] += 1
            crowded = self._callers[caller] > WAITING_FOR_ONE
            own = self._own.setdefault(caller, threading.Semaphore(RUNNING_FOR_ONE))
        try:
            if crowded:
                yield False
                return
            with own, self._all:
                with self._changed:
                    self._changed.wait_for(lambda: not self._pages, PAGE_HEAD_START_SECONDS)
                yield True
        finally:
            with self._changed:
                self._callers[caller] -= 1
                if not self._callers[caller]:
                    del self._callers[caller], self._own[caller]


def admission(get_response: View) -> View:
    turns = Turns()

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith(_PROGRAMS):
            with turns.page() if request.method == "GET" else nullcontext():
                return get_response(request)
        with turns.call(request.headers.get("Authorization", "")) as admitted:
            return get_response(request) if admitted else _too_many()

    return middleware


def _too_many() -> HttpResponse:
    detail = f"This token has over {WAITING_FOR_ONE} requests waiting."
    problem = {"status": 429, "code": "throttled", "detail": detail, "hint": "Send fewer at once."}
    return JsonResponse(
        problem, status=429, content_type="application/problem+json", headers={"Retry-After": "1"}
    )
