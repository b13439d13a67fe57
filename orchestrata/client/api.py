"""A method for each call of the API."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast
from urllib.parse import quote

from orchestrata.client.http import Connection
from orchestrata.client.replies import (
    Branch,
    CheckRun,
    Event,
    Group,
    Pin,
    Repository,
    RollbackPreview,
    State,
    Task,
)

POLL_SECONDS = 0.5
IN_REVIEW = ("proposed", "approved")
LIVE = ("working", *IN_REVIEW)


class Client(Connection):
    def repository(self) -> Repository:
        return cast(Repository, self.get())

    def dispatch(
        self,
        requirement: str,
        *,
        paths: Sequence[str] = (),
        keys: Sequence[str] = (),
        base: str | None = None,
        follows: int | None = None,
        assignee: str | None = None,
    ) -> Task:
        optional = {"base": base, "follows": follows, "assignee": assignee}
        return cast(
            Task, self.post("/tasks", requirement=requirement, paths=paths, keys=keys, **optional)
        )

    def claim(self, task: int | None = None) -> Task | None:
        return cast(Task | None, self.post("/tasks/claim", task=task))

    def cancel(self, task: int, reason: str) -> Task:
        return cast(Task, self.post(f"/tasks/{task}/cancel", reason=reason))

    def task(self, task: int) -> Task:
        return cast(Task, self.get(f"/tasks/{task}"))

    def tasks(self, *, state: str | None = None) -> Iterator[Task]:
        return self.each("/tasks", state=state)

    def branch(self, branch: int) -> Branch:
        return cast(Branch, self.get(f"/branches/{branch}"))

    def branches(
        self, *, state: str | None = None, route: str | None = None, assignee: str | None = None
    ) -> Iterator[Branch]:
        return self.each("/branches", state=state, route=route, assignee=assignee)

    def live_branches(self) -> list[Branch]:
        return [each for state in LIVE for each in self.branches(state=state)]

    def heartbeat(self, branch: int) -> Branch:
        return self._on(branch, "heartbeat")

    def write(self, branch: int, key: str, value: Any) -> Branch:
        return self._on(branch, "writes", key=key, value=value)

    def delete(self, branch: int, key: str) -> Branch:
        return self._on(branch, "writes", key=key, delete=True)

    def withdraw(self, branch: int, key: str) -> Branch:
        return self._on(branch, "writes", key=key, withdraw=True)

    def state(self, key: str) -> State:
        return cast(State, self.get(f"/state/{quote(key, safe='')}"))

    def propose(
        self,
        branch: int,
        *,
        summary: str | None = None,
        requires: Sequence[Mapping[str, Any]] | None = None,
        flags: Sequence[str] = (),
    ) -> Branch:
        return self._on(branch, "propose", summary=summary, requires=requires, flags=flags)

    def pin(self, branch: int, *, on: int) -> Branch:
        return self._on(branch, "pins", on=on)

    def release(self, pin: int, reason: str) -> Pin:
        return cast(Pin, self.post(f"/pins/{pin}/release", reason=reason))

    def fail(self, branch: int, error: str, *, flags: Sequence[str] = ()) -> Branch:
        return self._on(branch, "fail", error=error, flags=flags)

    def abandon(self, branch: int, reason: str = "") -> Branch:
        return self._on(branch, "abandon", reason=reason)

    def promote(
        self, branch: int, revision: int, *, accept: Sequence[str] = (), reason: str = ""
    ) -> Branch:
        return self._on(branch, "promote", revision=revision, accept=accept, reason=reason)

    def request_changes(
        self,
        branch: int,
        revision: int,
        comment: str,
        *,
        comments: Sequence[Mapping[str, Any]] = (),
    ) -> Branch:
        return self._on(
            branch, "request-changes", revision=revision, comment=comment, comments=comments
        )

    def hand_over(
        self, branch: int, revision: int, reason: str, *, accept: Sequence[str] = ()
    ) -> Branch:
        return self._on(branch, "hand-over", revision=revision, reason=reason, accept=accept)

    def preview_rollback(self, branch: int) -> RollbackPreview:
        return cast(RollbackPreview, self.get(f"/branches/{branch}/rollback"))

    def rollback(
        self, branch: int, reason: str, *, cascade: Sequence[int] = (), accept: Sequence[str] = ()
    ) -> Branch:
        return self._on(branch, "rollback", reason=reason, cascade=cascade, accept=accept)

    def reopen(self, branch: int, *, assignee: str | None = None) -> Task:
        return cast(Task, self.post(f"/branches/{branch}/reopen", assignee=assignee))

    def plan_group(self, plan: Mapping[str, Any]) -> Group:
        return cast(Group, self.post("/groups", **plan))

    def group(self, group: int) -> Group:
        return cast(Group, self.get(f"/groups/{group}"))

    def checks(self) -> Iterator[CheckRun]:
        return self.each("/checks")

    def report(self, run: int, *, passed: bool, log: str = "") -> CheckRun:
        return cast(CheckRun, self.post(f"/checks/{run}", passed=passed, log=log))

    def events(self, **filters: str | int | None) -> Iterator[Event]:
        return self.each("/events", **filters)

    def wait(self, branch: int, timeout: float = 600) -> tuple[Branch, bool]:
        """Until there is a decision, a comment or a notice. Also says whether there was."""
        deadline = time.monotonic() + timeout
        first = previous = now = self.branch(branch)
        while not _has_news(first, previous, now):
            if (left := deadline - time.monotonic()) <= 0:
                return now, False
            time.sleep(min(POLL_SECONDS, left))
            previous, now = now, self.branch(branch)
        return now, True

    def _on(self, branch: int, verb: str, **body: Any) -> Branch:
        return cast(Branch, self.post(f"/branches/{branch}/{verb}", **body))


def _has_news(first: Branch, previous: Branch, now: Branch) -> bool:
    """What came before the wait began counts too, if the author has yet to act on it."""
    if now["state"] == "promoted":
        return not now["notices"] or now["notices"][-1]["kind"] != "rollback_waiting"
    if now["state"] not in IN_REVIEW:
        sent_back = now["revision"] is not None or any(n["kind"] != "stale" for n in now["notices"])
        return now["state"] != "working" or sent_back or now["notices"] != first["notices"]
    # Every promotion passes through `approved`, so only one that stays there is news.
    approved = first["state"] != "approved" and previous["state"] == now["state"] == "approved"
    codes = {blocker["code"] for blocker in now["blockers"]}
    changed = codes - {"stale"} != {blocker["code"] for blocker in first["blockers"]} - {"stale"}
    return approved or changed or "check_failed" in codes or now["notices"] != first["notices"]
