"""The disk fills at each write of a request in turn."""

import itertools
import os
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.db import OperationalError, connection
from django.test import Client
from django.urls import reverse

from orchestrata.actions import pushes
from orchestrata.models import Event
from tests.clones import GitFailed
from tests.crash.test_receipts import dispatch, promote, rollback


@contextmanager
def room_for(writes):
    """After that many, every write to the database fails as it does on a full disk."""
    counter, failed = itertools.count(), []

    def execute(proceed, sql, *rest):
        if sql.startswith(("INSERT", "UPDATE", "DELETE")) and next(counter) >= writes:
            failed.append(sql)
            raise OperationalError("database or disk is full")
        return proceed(sql, *rest)

    with connection.execute_wrapper(execute):
        yield failed


@pytest.fixture
def full_home(monkeypatch):
    def fill():
        monkeypatch.setattr(
            "orchestrata.outages.TemporaryFile",
            lambda dir: Path("/dev/full").open("wb"),  # noqa: SIM115
        )

    return fill


@pytest.mark.parametrize("keyed", [True, False], ids=["with a key", "without"])
@pytest.mark.parametrize("call", [dispatch, promote, rollback])
def test_a_call_fails_only_if_it_did_nothing(world, call, keyed):
    statuses = set()
    for writes in itertools.count():
        player, path, body, status, kind = call(world, f"step{writes}")
        done = Event.objects.filter(kind="branch.promoted" if call is promote else kind)
        before, headers = done.count(), {"Idempotency-Key": str(writes)} if keyed else {}
        with room_for(writes) as failed:
            response = player.request("POST", path, json=body, headers=headers)
        world.run_jobs()

        statuses.add(response.status_code)
        assert done.count() - before == response.is_success
        assert response.is_success or response.json()["code"] == "disk_full"
        if not failed:
            break
    assert statuses == {507, status, *([] if call is dispatch else [202])}


def test_a_page_says_whether_the_decision_stands(world):
    browser, told = Client(), set()
    browser.force_login(world.reviewer.identity)
    for writes in itertools.count():
        branch = world.builder.offer(state={f"k{writes}": 1})
        url, form = reverse("branch", args=["app", branch.id]), {"decision": "promote"}
        with room_for(writes) as failed:
            page = browser.post(url, form | {"revision": 1}, follow=True).text
        # The page that follows notes its reader's visit, and goes without if it cannot.
        if all("orchestrata_visit" in sql for sql in failed):
            break
        world.run_jobs()

        told.add(stands := "decision stands" in page)
        assert ("disk is full" in page, world.show(branch).state == "promoted") == (True, stands)
    assert told == {True, False}


def test_a_push_is_reported_as_it_went(world, monkeypatch):
    branch, receive = world.builder.start(), pushes.receive_push
    for writes in range(4):

        def cramped(*arguments, writes=writes):
            with room_for(writes):
                return receive(*arguments)

        monkeypatch.setattr(pushes, "receive_push", cramped)
        said = ""
        try:
            world.builder.push(branch, {"a": str(writes)})
        except GitFailed as failure:
            said = str(failure)
        world.run_jobs()

        arrived = world.show(branch).head == world.builder.clone.git("rev-parse", "HEAD")
        assert (arrived, "disk is full" in said) == (not said, bool(said))
        (world.repository.git.path.parents[1] / "database-full").unlink()
    assert arrived


def test_a_full_home_is_unhealthy_and_turns_a_push_away(world, home, full_home):
    branch = world.builder.start()
    home.beat()
    full_home()

    health = Client().get("/healthz")

    assert (health.status_code, health.json()["disk"]) == (503, False)
    with pytest.raises(GitFailed, match="disk is full"):
        world.builder.push(branch, {"a": ""})


def test_a_full_database_elsewhere_is_unhealthy_for_a_while(world, home):
    home.beat()
    with room_for(0):
        world.builder.request("POST", "/tasks", json={"requirement": "A"})
    assert Client().get("/healthz").status_code == 503

    os.utime(home.path / "database-full", (0, 0))

    assert Client().get("/healthz").status_code == 200


def test_reading_needs_no_room(world):
    with room_for(0) as failed:
        assert world.critic.get().name == "app"

    assert failed
