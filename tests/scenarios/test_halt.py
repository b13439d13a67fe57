from orchestrata.actions import repositories
from tests.world import TRUNK, lines


def move_trunk_behind_the_gates_back(world, files):
    commit = world.source.commit(files)
    world.source.git("push", "--force", str(world.hosted.path), TRUNK)
    return commit


def test_a_trunk_that_moved_by_itself_halts_until_an_operator_resumes(world):
    waiting = world.builder.offer({"src/app.py": lines(l1="first")})
    outside = move_trunk_behind_the_gates_back(world, {"src/app.py": lines(l20="last")})

    assert world.refused(world.reviewer.promote, waiting).code == "halted"
    assert world.refused(world.tester.dispatch).code == "halted"
    assert len(world.events("repository.halted")) == 1

    repositories.resume(world.repository, None)

    assert world.reviewer.get().commit == outside
    assert world.refused(world.reviewer.promote, waiting).code == "stale"
    assert world.reviewer.promote(world.show(waiting)).state == "promoted"


def test_a_rewritten_trunk_is_adopted_and_the_old_commits_kept(world):
    landed = world.land({"a": ""})
    outside = move_trunk_behind_the_gates_back(world, {"b": ""})
    world.settle()

    repositories.resume(world.repository, None)
    world.hosted.git("gc", "--prune=now")

    assert world.reviewer.get().commit == outside
    assert "a" in world.hosted.files(landed.commit)


def test_a_deleted_trunk_is_put_back(world):
    tip = world.tip
    world.hosted.git("update-ref", "-d", f"refs/heads/{TRUNK}")

    repositories.resume(world.repository, None)

    assert (world.tip, world.reviewer.get().halted) == (tip, None)


def test_resuming_names_the_promotions_that_a_rewrite_dropped(world):
    kept, dropped = world.land({"a": ""}), world.land({"b": ""}, requirement="Add b")
    world.hosted.git("update-ref", f"refs/heads/{TRUNK}", kept.commit)

    assert f"no longer has #{dropped.id}." in repositories.resume(world.repository, None)

    world.reviewer.rollback(dropped)
    assert world.builder.dispatch("Add b").state == "in_flight"
