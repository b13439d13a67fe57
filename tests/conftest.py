import os
import shutil

import pygit2
import pytest
from django.contrib.contenttypes.management import create_contenttypes
from django.db import connection
from django.db.models.signals import post_migrate
from hypothesis import settings as hypothesis_settings

from orchestrata.git import process
from orchestrata.home import Home
from orchestrata.rules.identities import Role

pytest.register_assert_rewrite("tests.invariants", "tests.player", "tests.world", "tests.processes")

from tests import invariants, triggers  # noqa: E402
from tests.processes import Server  # noqa: E402
from tests.world import World  # noqa: E402

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

SLOW_FOLDERS = {"browser", "crash", "fleet", "forges", "formats", "runner"}
SLOW_FIXTURES = {"server", "sandbox"}


def pytest_itemcollected(item):
    """Leaves the tests that start a server, a forge, a browser or a sandbox to `make test-slow`."""
    if item.path.parent.name in SLOW_FOLDERS or SLOW_FIXTURES.intersection(item.fixturenames):
        item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped in CI. {report.longrepr[-1]}"
    return report


@pytest.fixture
def home(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("ORCHESTRATA_HOME", str(tmp_path / "home"))
    settings.HOME = Home.open()
    return settings.HOME


@pytest.fixture
def world(live_server, transactional_db, home, tmp_path):
    """A repository and the standing cast. Background jobs run only on `world.run_jobs()`."""
    world = World(tmp_path, live_server.url, in_process=True)
    yield world
    invariants.check(world)


@pytest.fixture
def both(world):
    """An agent that writes and reviews."""
    return world.agent("both", Role.AUTHOR, Role.REVIEWER)


@pytest.fixture
def server(transactional_db, home):
    """A real `orchestrata serve`, on the test's home and database."""
    with Server() as server:
        yield server


@pytest.fixture
def served_world(server, tmp_path):
    """A `World` on a real server, whose own worker runs the jobs."""
    world = World(tmp_path, server.url, in_process=False)
    yield world
    invariants.check(world)


@pytest.fixture
def sandbox():
    if not shutil.which("bwrap"):
        pytest.skip("bubblewrap is not on the PATH.")


@pytest.fixture(autouse=True, scope="session")
def _flushing_lifts_the_triggers():
    operations = type(connection.ops)
    flush = operations.sql_flush

    def lifted(self, *arguments, **options):
        return triggers.lifted_for(flush(self, *arguments, **options))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(operations, "sql_flush", lifted)
        yield


@pytest.fixture(autouse=True, scope="session")
def _skipping_what_no_test_can_see():
    """A killed process loses nothing that it has not synced, and nothing uses Django's permissions.

    Real servers, which tests start as processes, still sync.
    """
    post_migrate.disconnect(create_contenttypes)
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    pygit2.option(pygit2.enums.Option.ENABLE_FSYNC_GITDIR, False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(process._CONFIG, "core.fsync", "none")
        yield
