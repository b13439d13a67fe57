"""Real SIGKILLs, timed by a git hook that fires as the ref moves."""

import os
import signal

import httpx
import pytest

from orchestrata.models import Intent
from tests.world import TRUNK, eventually


def on_trunk_update(world, phase, script):
    """Run `script` once, at git's `prepared` (ref locked) or `committed` (ref moved) phase."""
    guard = f'[ "$1" = {phase} ] && grep -q refs/heads/{TRUNK} || exit 0'
    world.hosted.hook("reference-transaction", f'{guard}\nrm "$0"\n{script}')


def assert_landed_once(world, branch, before):
    landed = eventually(lambda: world.show(branch).commit)
    assert world.hosted.git("rev-list", f"{before}..{TRUNK}").split() == [landed]
    assert len(world.events("branch.promoted")) == 1
    assert world.reviewer.get().halted is None


@pytest.mark.parametrize("phase", ["prepared", "committed"])
def test_a_server_killed_as_the_ref_moves_promotes_once(server, served_world, phase):
    world, before = served_world, served_world.tip
    branch = world.builder.offer({"a": ""}, state={"k": 1})
    on_trunk_update(world, phase, "kill -KILL 0")

    with pytest.raises(httpx.TransportError):
        world.reviewer.promote(branch)
    server.kill()
    assert Intent.objects.count() == 1
    assert (world.tip != before) == (phase == "committed")
    server.start()

    assert_landed_once(world, branch, before)


def test_git_that_outlives_the_server_keeps_recovery_waiting(server, served_world, tmp_path):
    world, before = served_world, served_world.tip
    branch = world.builder.offer({"a": ""})
    release = tmp_path / "release"
    os.mkfifo(release)
    worker = "$(ps -o ppid= -p $PPID)"
    on_trunk_update(world, "prepared", f"kill -KILL {server.process.pid} {worker}; cat {release}")
    with pytest.raises(httpx.TransportError):
        world.reviewer.promote(branch)
    orphaned = server.process
    orphaned.wait()

    server.start()
    assert (world.tip, Intent.objects.count()) == (before, 1)
    release.write_text("")

    assert_landed_once(world, branch, before)
    assert orphaned.returncode == -signal.SIGKILL
    orphaned.stdout.close()


def test_git_killed_after_moving_the_ref_still_counts_as_a_promotion(world):
    before, branch = world.tip, world.builder.offer({"a": ""})
    on_trunk_update(world, "committed", "kill -KILL $PPID")

    assert world.reviewer.promote(branch).state == "promoted"
    assert_landed_once(world, branch, before)


def test_a_push_that_outran_the_database_is_recovered_with_its_pusher(world):
    branch = world.builder.offer({"a": "1"})
    world.reviewer.check_out(branch.ref)
    head = world.reviewer.clone.commit({"a": "2"})
    world.repository.intents.create(
        kind="push",
        ref=branch.ref,
        old=branch.head,
        new=head,
        steps=[{"branch": branch.id}],
        actor=world.reviewer.identity,
    )
    world.reviewer.clone.git("push", str(world.hosted.path), f"HEAD:{branch.ref}")

    refusal = world.refused(world.reviewer.promote, branch)

    assert refusal.codes == ["self_merge", "outdated_revision"]
    assert (world.show(branch).head, world.show(branch).revision) == (head, 2)
