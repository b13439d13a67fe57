"""A revision may not take away a move that its work did not start from."""

import pytest

from tests.world import findings, lines

UNDOES = "undoes_promotion"


def test_a_conflict_in_one_place_hides_nothing_in_another(world):
    branch = world.builder.start({"src/app.py": lines(l3="mine")})
    world.land({"src/app.py": lines(l3="theirs", l17="theirs too")})

    assert findings(world.builder.offer_head(branch, snapshot=True)) == [(UNDOES, "src/app.py")]


def test_an_insertion_that_gives_way_to_another_is_erased(world):
    branch = world.builder.start()
    world.builder.check_out()
    world.builder.clone.commit({"README.md": "# App\nRun it with make.\n"})
    world.land({"README.md": "# App\nLicensed as MIT\n"})

    assert findings(world.builder.offer_head(branch, snapshot=True)) == [(UNDOES, "README.md")]


@pytest.mark.parametrize(
    "change",
    [
        {"src/app.py": None},
        {"src/app.py": None, "src/main.py": lines()},
        {"src/app.py": lines().replace("line 9\n", "")},
        {"src/app.py": lines(l3="line 4", l4="line 3")},
        {"logo.png": b"\0\1\2"},
        {"empty": ""},
    ],
    ids=["deletion", "rename", "removed line", "swap", "binary", "empty file"],
)
def test_a_snapshot_erases_no_kind_of_change(world, change):
    branch = world.builder.start({"mine.txt": "mine"})
    erased = world.land(change)

    (finding,) = world.builder.offer_head(branch, snapshot=True).blockers

    assert (finding.code, finding.branches) == (UNDOES, [erased.id])


def test_a_snapshot_is_not_excused_by_a_later_rollback_that_it_agrees_with(world):
    branch = world.builder.start()
    world.builder.check_out()
    world.builder.clone.commit({"mine.txt": "mine"})
    world.land({"src/app.py": lines(l3="theirs")})
    world.reviewer.rollback(world.land({"src/app.py": lines(l3="theirs", l17="bad")}))

    assert findings(world.builder.offer_head(branch, snapshot=True)) == [(UNDOES, "src/app.py")]


def test_a_snapshot_does_not_undo_a_rollback(world, both):
    bad = world.reviewer.accept_and_promote(both.offer({"bad.txt": "bad"}, flags=["Risky"]))
    branch = world.builder.start({"mine.txt": "mine"})
    world.reviewer.rollback(bad)

    branch = world.builder.offer_head(branch, snapshot=True)

    assert findings(branch) == [(UNDOES, "bad.txt"), ("flagged",)]
    assert branch.authors == ["both", "builder"]


@pytest.mark.parametrize("options", [("--strategy", "ours"), ("--strategy-option", "ours")])
def test_a_merge_that_keeps_only_its_own_side_erases(world, options):
    branch = world.builder.start({"src/app.py": lines(l3="mine")})
    world.land({"src/app.py": lines(l3="theirs")})
    world.builder.clone.git("merge", "--no-edit", *options, world.builder.fetch())

    assert findings(world.builder.offer_head(branch)) == [(UNDOES, "src/app.py")]


@pytest.mark.parametrize("resolution", ["mine", "mine and theirs"])
def test_an_author_who_was_sent_back_over_a_line_may_settle_it(world, resolution):
    branch = world.builder.offer({"src/app.py": lines(l3="mine")})
    world.land({"src/app.py": lines(l3="theirs")})
    world.run_jobs()

    world.builder.push(branch, {"src/app.py": lines(l3=resolution)}, on="mainline")

    assert world.builder.propose(branch).blockers == []


def test_a_stale_copy_of_one_file_erases(world):
    branch = world.builder.start({"src/app.py": lines(l17="mine")})
    world.land({"src/app.py": lines(l3="theirs"), "other.txt": "other"})
    world.builder.merge_trunk()
    world.builder.clone.commit({"src/app.py": lines(l17="mine")})

    assert findings(world.builder.offer_head(branch)) == [(UNDOES, "src/app.py")]


@pytest.mark.parametrize(
    "change",
    [
        {"src/app.py": lines(l17="theirs too"), "new.txt": "new text\n"},
        {"new.txt": None, "renamed.txt": "new text\n"},
        {"new.txt": None, "README.md": "# App\nnew text\n"},
    ],
    ids=["takes back one hunk", "renames", "moves"],
)
def test_work_on_top_of_a_move_may_change_it(world, change):
    branch = world.builder.start()
    world.land({"src/app.py": lines(l3="theirs", l17="theirs too"), "new.txt": "new text\n"})
    world.builder.push(branch, change)

    assert world.builder.propose(branch).blockers == []


def test_a_snapshot_that_is_older_than_its_dispatch_erases(world):
    world.builder.check_out()
    world.builder.clone.commit({"mine.txt": "mine"})
    world.land({"one.txt": "one"})
    world.land({"two.txt": "two"})

    branch = world.builder.offer_head(snapshot=True)

    assert findings(branch) == [(UNDOES, "one.txt"), (UNDOES, "two.txt")]


@pytest.mark.parametrize(("paths", "found"), [([], []), (["mine.txt"], [(UNDOES, "one.txt")])])
def test_only_a_human_lets_the_last_move_be_taken_back_whole(world, paths, found):
    world.builder.check_out()
    world.builder.clone.commit({"mine.txt": "mine"})
    world.land({"one.txt": "one"})

    branch = world.builder.offer_head(snapshot=True, paths=paths)

    assert findings(branch) == found
    assert world.refused(world.critic.promote, branch).code == "human_required"


def test_a_snapshot_of_another_branchs_old_head_erases_what_landed_since(world):
    old = world.tester.start({"old.txt": "old work"})
    world.tester.abandon(old)
    world.land({"one.txt": "one"})
    world.builder.check_out(old.ref)

    assert findings(world.builder.offer_head(snapshot=True)) == [(UNDOES, "one.txt")]


def test_taking_over_an_abandoned_snapshot_does_not_hide_what_it_erases(world):
    bad = world.land({"bad.txt": "bad"})
    first = world.builder.start({"mine.txt": "mine"})
    world.reviewer.rollback(bad)
    world.builder.abandon(world.builder.offer_head(first, snapshot=True))

    assert findings(world.tester.propose(world.tester.take_over(first))) == [(UNDOES, "bad.txt")]


def test_a_similar_line_that_comes_later_does_not_pass_for_an_edit(world):
    branch = world.builder.start({"mine.txt": "mine"})
    world.land({"README.md": "# App\nretries = 3\n"})
    world.builder.offer_head(branch, snapshot=True)
    world.builder.push(branch, {"README.md": "# App\nreplies = 5\n"})

    assert findings(world.show(branch)) == [(UNDOES, "README.md")]
