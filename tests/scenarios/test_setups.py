"""A check's set-up. Each here logs a random number, so equal numbers mean that one was reused."""

import re
import sys

import pytest

from orchestrata.actions import check_running, repositories, sandboxing
from orchestrata.models import CheckRun
from orchestrata.rules.path_matches import Questioned
from tests.world import at_once

pytestmark = pytest.mark.usefixtures("sandbox")

SETUP = (
    'mkdir node_modules; cat deps/* > node_modules/deps; od -An -N8 -tu8 /dev/urandom > "$SETUP/id"'
)
RUN = 'echo "id $(cat "$SETUP/id")"; cat deps/* | cmp - node_modules/deps'


def configure(world, setup=SETUP, run=RUN, **options):
    check = {"name": "t", "run": run, "setup": setup, "setup_files": ["deps/"], **options}
    world.configure(checks=[check])


@pytest.fixture
def world(world):
    world.land({"deps/a": "1\n", "deps/b": "1\n"})
    return world


@pytest.fixture
def set_up(world):
    configure(world)
    world.run_checks()


def built():
    return {found for run in CheckRun.objects.all() for found in re.findall(r"id +(\d+)", run.log)}


def on_trunk(world, **check):
    configure(world, **check)
    world.run_checks()
    return CheckRun.objects.last()


def states(world, branch):
    return [each.state for each in world.show(branch).checks]


def allow(player, branch):
    return player.call(branch, "allow-setup", revision=branch.revision)


def test_two_slots_build_it_once(world):
    configure(world, setup=f"sleep 1; {SETUP}")
    branch = world.builder.offer({"a": ""})

    at_once(check_running.run_waiting, check_running.run_waiting)

    assert (states(world, branch), len(built())) == (["passed"], 1)


def test_a_run_cannot_alter_it_and_gets_nothing_built_from_its_tree(world):
    setup = f"{SETUP}; mkdir dist; cp README.md dist; echo changed > README.md"
    run = """
        touch node_modules/x || touch "$SETUP/x" || echo read-only
        touch node_modules/.cache/x && ! test -e dist && test -z "$(git status --porcelain)"
    """

    done = on_trunk(world, setup=setup, run=run)

    assert (done.state, "read-only\n" in done.log) == ("passed", True), done.log


def test_only_the_set_up_has_the_network(world):
    fetch = f"import urllib.request as r; r.urlopen('{world.url}/sign-in')"
    command, binds = f'{sys.executable} -c "{fetch}"', [sys.prefix, sys.base_prefix]

    assert on_trunk(world, setup=command, run=f"! {command}", binds=binds).state == "passed"


def test_a_slip_in_its_files_is_questioned(world):
    check = {"name": "t", "run": "true", "setup": "true", "setup_files": ["dpes/"]}

    with pytest.raises(Questioned, match="Did you mean deps/"):
        repositories.configure(world.repository, None, {"checks": [check]})


def test_a_copy_of_the_project_is_refused(world):
    copied = """'{"url": "file:///orchestrata/work", "dir_info": {}}'"""
    setup = f"mkdir $SETUP/app-1.dist-info; echo {copied} > $SETUP/app-1.dist-info/direct_url.json"

    assert "installed a copy of app" in on_trunk(world, setup=setup).cause


def test_a_failure_says_so_and_is_not_kept(world, tmp_path):
    (tools := tmp_path / "tools").mkdir()
    failed = on_trunk(world, setup=f"cat {tools}/mended\n{SETUP}", binds=[str(tools)])
    assert failed.cause == "its set-up failed, as it exited with status 1"

    (tools / "mended").touch()
    world.reviewer.post(f"/checks/{failed.pk}/rerun")
    world.run_checks()

    assert CheckRun.objects.last().state == "passed"


def test_its_disk_is_bounded(world, settings):
    settings.CHECK_CACHE_MB = 3
    assert "over 3 MiB of disk" in on_trunk(world, setup="head -c 4M /dev/zero > big").cause

    for name in "abc":
        on_trunk(world, setup=f"head -c 2M /dev/zero > $SETUP/{name}", run="true")

    (kept,) = sandboxing.store().names("setup-")
    assert (sandboxing.store().path / kept / "content/setup/c").exists()


def test_what_a_killed_worker_left_is_built_afresh(world):
    done = on_trunk(world)
    store = sandboxing.store()
    (store.path / store.names("setup-")[0] / "ready").unlink()

    world.reviewer.post(f"/checks/{done.pk}/rerun")
    world.run_checks()

    assert (CheckRun.objects.last().state, len(built())) == ("passed", 2)


def test_a_mirror_reaches_the_set_up_and_its_login_nothing_else(world, monkeypatch, tmp_path):
    (tmp_path / ".npmrc").write_text("//localhost/:_authToken=${MINE}\ninit-author-name=Ann\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MINE", "made-up-for-this-test")
    monkeypatch.setenv("UNRELATED", "hunter2")
    monkeypatch.setenv("PIP_INDEX_URL", "http://ann:sesame@localhost/simple")
    setup = 'env; cat ~/.npmrc; echo "$PIP_INDEX_URL" > $SETUP/noted'
    run = '! test -e ~/.npmrc && test "$PIP_INDEX_URL$(cat $SETUP/noted)" = http://localhost/simple'

    done = on_trunk(world, setup=setup, run=run)

    assert (done.state, "_authToken=[secret hidden]" in done.log) == ("passed", True), done.log
    assert [word for word in ("sesame", "made-up", "hunter2", "Ann") if word in done.log] == []
    assert "left a credential" in on_trunk(world, setup="cp ~/.npmrc $SETUP").cause


@pytest.mark.usefixtures("set_up")
class TestChangedFiles:
    def test_they_wait_for_a_human_and_blame_nobody(self, world):
        world.critic.get("/inbox")
        branch = world.builder.offer({"deps/a": "2\n"})
        world.run_checks()
        shown = world.show(branch)
        assert (states(world, branch), shown.blockers, shown.route) == (["pending"], [], "human")
        assert [notice.kind for notice in shown.notices] == ["setup_waiting"]
        world.forbidden(allow, world.critic, branch)
        assert world.refused(world.critic.promote, branch).code == "human_required"

        allow(world.reviewer, branch)
        world.run_checks()

        assert (states(world, branch), world.show(branch).notices) == (["passed"], [])
        assert len(world.events("setup.allowed")) == 1
        assert world.refused(allow, world.reviewer, branch).code == "wrong_state"
        assert world.critic.promote(branch).state == "promoted"

    def test_leave_covers_those_files_and_only_the_code_that_was_read(self, world):
        configure(world, setup=f"! test -e later || exit 1; {SETUP}")
        first = allow(world.reviewer, world.builder.offer({"deps/a": "2\n"}))
        world.builder.push(first, {"later": ""})
        world.run_checks()
        assert states(world, first) == ["passed"]

        world.builder.push(first, {"deps/a": "3\n"})
        world.run_checks()

        assert states(world, first) == ["pending"]
        assert world.refused(allow, world.reviewer, first).code == "outdated_revision"

    def test_a_humans_promotion_allows_them_even_in_a_batch(self, world):
        branches = [world.builder.offer({f"deps/{name}": "2\n"}) for name in "ab"]
        for branch in branches:
            world.reviewer.promote(branch)

        world.run_checks()

        assert [world.show(branch).state for branch in branches] == ["promoted"] * 2
        assert not CheckRun.objects.filter(state="failed").exists()

    def test_trunk_never_gets_a_proposals_set_up(self, world):
        world.land({"deps/a": "2\n"})
        world.run_checks()
        before = built()

        world.builder.offer({"a": ""})
        world.run_checks()

        assert len(built() - before) == 1

    def test_a_rollback_needs_no_further_leave(self, world):
        first = world.land({"deps/a": "2\n"})
        world.run_checks()
        world.land({"deps/b": "2\n"})
        world.run_checks()

        world.reviewer.rollback(first)
        world.run_checks()

        assert world.show(first).state == "rolled_back"

    def test_a_proposal_behind_trunk_needs_none(self, world):
        behind = world.builder.offer({"a": ""})
        world.run_checks()
        world.land({"deps/a": "2\n"})
        world.run_checks()

        again = world.reviewer.post(f"/checks/{world.show(behind).checks[0].id}/rerun")
        world.run_checks()

        assert CheckRun.objects.get(pk=again.id).state == "passed"

    def test_promoting_a_dependent_gives_no_leave_for_its_providers_code(self, world):
        world.critic.get("/inbox")
        provider = world.builder.offer({"deps/a": "2\n"})
        dependent = world.tester.pin(world.tester.offer({"b": ""}), on=provider)

        world.reviewer.promote(world.show(dependent))
        world.run_checks()

        assert states(world, provider) + states(world, dependent) == ["pending"] * 2
        assert world.refused(world.critic.promote, provider).code == "human_required"

    def test_a_promoted_dependent_needs_no_more_once_its_provider_lands(self, world):
        provider = world.builder.offer({"a": ""})
        dependent = world.tester.pin(world.tester.offer({"deps/a": "2\n"}), on=provider)
        world.reviewer.promote(world.show(dependent))
        world.run_checks()
        assert states(world, dependent) == ["pending"]

        world.reviewer.promote(provider)
        world.run_checks()

        assert world.show(dependent).state == "promoted"

    def test_a_rebase_of_queued_work_holds_no_run_of_the_queue(self, world):
        provider = world.builder.offer({"a": ""})
        offer = world.tester.offer({"deps/a": "2\n"}, paths=["deps/"])
        dependent = world.tester.pin(offer, on=provider)
        world.reviewer.promote(allow(world.reviewer, world.show(dependent)))
        world.run_checks()
        world.land({"deps/b": "2\n"}, by=world.builder)
        world.run_checks()

        world.reviewer.promote(world.show(provider))
        world.run_checks()

        assert [world.show(each).state for each in (provider, dependent)] == ["promoted"] * 2

    def test_a_revision_that_mends_an_allowed_set_up_can_have_its_own(self, world):
        configure(world, setup=f"! test -e broken || exit 1; {SETUP}")
        branch = allow(world.reviewer, world.builder.offer({"deps/a": "2\n", "broken": ""}))
        world.run_checks()
        assert states(world, branch) == ["failed"]

        world.builder.push(branch, {"broken": None})
        allow(world.reviewer, world.show(branch))
        world.run_checks()

        assert states(world, branch)[0] == "passed"


def test_a_set_up_that_trunk_has_broken_can_be_repaired(world):
    world.land({"broken": ""})
    on_trunk(world, setup=f"! test -e broken || exit 1; {SETUP}")
    repair = world.builder.offer({"broken": None, "mended": ""})
    world.run_checks()

    world.reviewer.accept_and_promote(repair)
    world.run_checks()

    assert (world.show(repair).state, world.critic.get().checks) == ("promoted", "passed")
