import pytest

from tests.world import TRUNK, lines


@pytest.mark.parametrize("swept", [True, False])
def test_a_move_inside_the_impact_set_rebases_and_needs_a_new_review(world, swept):
    seen = world.builder.offer({"src/app.py": lines(l1="first")})
    mover = world.land({"src/app.py": lines(l20="last")})
    if swept:
        world.run_jobs()

    refusal = world.refused(world.reviewer.promote, seen)

    assert (refusal.codes, refusal.refusals[0].branches) == (["stale"], [mover.id])
    rebased = world.show(seen)
    assert (rebased.revision, rebased.base, rebased.head) == (2, mover.commit, seen.head)
    assert (rebased.authors, rebased.blockers) == (["builder"], [])
    assert [event.data.paths for event in world.events("branch.stale")] == [["src/app.py"]]
    assert len(world.events("branch.rebased")) == 1
    world.reviewer.promote(rebased)
    assert world.read("src/app.py") == lines(l1="first", l20="last")


@pytest.mark.parametrize("swept", [True, False])
def test_a_conflict_goes_back_to_its_author(world, swept):
    seen = world.builder.offer({"src/app.py": lines(l1="ours")})
    world.land({"src/app.py": lines(l1="theirs")})
    if swept:
        world.run_jobs()

    assert world.refused(world.reviewer.promote, seen).code == "stale"
    returned = world.show(seen)
    assert (returned.state, returned.notices[-1].paths) == ("working", ["src/app.py"])
    assert len(world.events("branch.redispatched")) == 1

    world.builder.push(seen, {"src/app.py": lines(l1="both")}, on=TRUNK)
    assert world.reviewer.promote(world.builder.propose(seen)).state == "promoted"
    assert len(world.events("branch.stale")) == 1


def test_awkward_names_are_stale_like_any_other(world):
    names = ["a b.py", "caf\u00e9.py", 'q"t']
    world.land(dict.fromkeys(names, lines()))
    seen = world.builder.offer(dict.fromkeys(names, lines(l1="b")))
    world.land(dict.fromkeys(names, lines(l20="a")))

    assert world.refused(world.reviewer.promote, seen).refusals[0].paths == names


def test_a_declared_path_is_in_the_impact_set_though_unchanged(world):
    seen = world.builder.offer({"new.py": ""}, paths=["src/*.py"])
    world.land({"src/util.py": ""})

    assert world.refused(world.reviewer.promote, seen).code == "stale"


def test_both_names_of_a_rename_are_in_the_impact_set(world):
    seen = world.builder.offer({"src/app.py": None, "src/main.py": lines()})
    world.land({"src/app.py": lines(l1="edited")})

    assert world.refused(world.reviewer.promote, seen).code == "stale"
    world.reviewer.promote(world.show(seen))
    assert world.read("src/main.py") == lines(l1="edited")


def test_a_barrier_path_makes_everything_stale(world):
    world.configure(barrier_paths=["*.lock"])
    seen = world.builder.offer({"a": ""})
    world.land({"web/deps.lock": ""})
    world.run_jobs()

    assert world.show(seen).revision == 2


def test_a_quiet_path_is_stale_only_when_it_conflicts(world):
    world.configure(quiet_paths=["src/app.py"])
    apart = world.builder.offer({"src/app.py": lines(l1="a")})
    clashing = world.builder.offer({"src/app.py": lines(l20="b")})
    world.land({"src/app.py": lines(l20="c")})

    assert world.reviewer.promote(apart).revision == 1
    assert world.read("src/app.py") == lines(l1="a", l20="c")
    assert world.refused(world.reviewer.promote, clashing).code == "stale"


def test_a_file_added_to_a_folder_that_trunk_renamed_is_stale(world):
    seen = world.builder.offer({"src/new.py": "new\n"})
    moved = {"lib/app.py": lines(), "lib/util.py": lines()}
    world.land({"src/app.py": None, "src/util.py": None, **moved})

    assert world.refused(world.reviewer.promote, seen).code == "stale"
    assert world.show(seen).state == "working"


def test_a_working_branch_is_warned_once_and_rebased_when_proposed(world):
    branch = world.builder.start({"src/app.py": lines(l1="first")})
    world.land({"src/app.py": lines(l20="last")})
    world.run_jobs()
    world.builder.push(branch, {"other": ""})
    assert [notice.kind for notice in world.show(branch).notices] == ["stale"]

    proposed = world.builder.propose(branch)

    assert (proposed.state, proposed.revision, proposed.blockers) == ("proposed", 1, [])
    assert len(world.events("branch.rebased")) == 1


def test_a_branch_that_has_merged_trunk_has_seen_its_moves(world):
    branch = world.builder.start(paths=["src"])
    world.land({"src/app.py": lines(l20="last")})
    world.builder.push(branch, {"src/util.py": ""})

    world.builder.propose(branch)

    assert world.events("branch.stale") == []


def test_proposing_a_conflict_comes_back_working(world):
    branch = world.builder.start({"src/app.py": lines(l1="ours")})
    world.land({"src/app.py": lines(l1="theirs")})

    returned = world.builder.propose(branch)

    assert (returned.state, returned.revision) == ("working", None)
    assert returned.notices[-1].kind == "conflict"


def test_a_key_that_trunk_also_wrote_is_dropped_and_the_rest_kept(world):
    seen = world.builder.offer(state={"counter": 1, "other": 1})
    world.land(state={"counter": 5})

    assert world.refused(world.reviewer.promote, seen).code == "stale"
    assert [notice.kind for notice in world.show(seen).notices] == ["write_dropped"]
    assert [write.name for write in world.repository.writes.filter(branch=seen.id)] == ["other"]

    world.builder.write(seen, "counter", value=6)
    assert world.reviewer.promote(world.builder.propose(seen)).state == "promoted"


def test_merging_trunk_does_not_hide_a_lost_update_to_a_key(world):
    branch = world.builder.start(state={"counter": 1})
    world.land(state={"counter": 5})
    world.builder.push(branch, {"a": ""})

    assert world.builder.propose(branch).state == "working"


def test_running_the_job_early_or_twice_has_one_effect(world):
    seen = world.builder.offer({"src/app.py": lines(l1="first")})
    world.run_jobs()
    world.land({"src/app.py": lines(l20="last")})

    world.run_jobs()
    world.run_jobs()

    assert (world.show(seen).revision, len(world.events("branch.rebased"))) == (2, 1)


def test_one_broken_branch_does_not_hold_up_the_others(world, caplog):
    broken = world.builder.offer({"src/app.py": lines(l8="a")})
    healthy = world.builder.offer({"src/app.py": lines(l12="b")})
    world.land({"src/app.py": lines(l10="c")})
    obstacle = world.hosted.path / f"refs/orchestrata/revisions/{broken.id}/2.lock"
    obstacle.mkdir()

    world.run_jobs()

    assert f"Could not process #{broken.id}" in caplog.text
    assert (world.show(broken).revision, world.show(healthy).revision) == (1, 2)
    obstacle.rmdir()
