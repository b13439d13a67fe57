"""Telling an old snapshot from an honest edit, where the two are close."""

import pytest

from tests.world import findings, lines

UNDOES = "undoes_promotion"
SHOW = "def show():\n    load()\n    render()\n\n"


def squashed(world, branch):
    world.builder.check_out(branch.ref)
    return world.builder.offer_head(branch, snapshot=True)


def test_a_line_that_the_branch_had_elsewhere_does_not_pass_for_a_moved_one(world):
    world.land({"views.txt": SHOW + lines()})
    mine = world.builder.start({"new.txt": "def edit():\n    check_auth()\n    save()\n"})
    world.land({"views.txt": SHOW.replace("    load()", "    check_auth()\n    load()") + lines()})

    assert findings(squashed(world, mine)) == [(UNDOES, "views.txt")]


def test_a_snapshot_that_moves_code_erases_a_fix_to_it(world):
    world.land({"views.txt": SHOW + lines()})
    mine = world.builder.start({"views.txt": lines(), "show.txt": SHOW})
    world.land({"views.txt": SHOW.replace("load()", "load(safe=True)") + lines()})

    assert findings(squashed(world, mine)) == [(UNDOES, "views.txt")]


@pytest.mark.parametrize("kept", [None, lines()], ids=["renamed", "moved"])
def test_a_snapshot_does_not_keep_deleted_code_under_a_new_name(world, kept):
    world.land({"views.txt": SHOW + (kept or "")})
    mine = world.builder.start({"views.txt": kept, "show.txt": SHOW})
    world.land({"views.txt": kept})

    assert findings(squashed(world, mine)) == [(UNDOES, "views.txt")]


def test_a_snapshot_that_deletes_a_file_erases_an_edit_of_it(world):
    mine = world.builder.start({"src/util.py": None})
    world.land({"src/util.py": lines(l3="fixed")})

    assert findings(squashed(world, mine)) == [(UNDOES, "src/util.py")]


def test_being_sent_back_over_a_line_does_not_excuse_the_lines_beside_it(world):
    mine = world.builder.offer({"src/app.py": lines(l3="mine")})
    world.land({"src/app.py": lines(l3="theirs\nimportant_call()\nanother_call()")})
    world.run_jobs()

    assert findings(squashed(world, mine)) == [(UNDOES, "src/app.py")]


def test_a_snapshot_is_not_excused_when_what_it_erased_leaves_and_returns(world):
    mine = world.builder.start({"mine.txt": "mine\n"})
    theirs = world.land({"src/app.py": lines(l3="theirs")})
    squashed(world, mine)
    world.reviewer.rollback(theirs)
    world.reviewer.promote(world.tester.propose(world.tester.reopen(theirs)))
    world.builder.check_out(mine.ref)
    world.builder.merge_trunk()

    assert findings(world.builder.offer_head(mine)) == [(UNDOES, "src/app.py")]


def test_code_that_a_branch_moved_does_not_outlast_its_rollback(world):
    bad = world.land({"bad.txt": "drop_table()\n"})
    mine = world.builder.start({"bad.txt": None, "src/app.py": lines() + "drop_table()\n"})
    world.reviewer.rollback(bad)

    assert findings(world.builder.propose(mine)) == [(UNDOES, "bad.txt")]


def test_a_members_snapshot_stops_its_group(world):
    world.land({"a/x": lines()})
    group, a, b = world.lead.fan_out("a", "b")
    world.builder.push(a, {"a/x": lines(l3="mine")})
    world.land({"a/x": lines(l3="landed fix")})
    squashed(world, a)
    world.builder.report(b, {"b/x": "b\n"})

    assert findings(world.show(world.group(group).merge)) == [(UNDOES, "a/x")]


@pytest.mark.parametrize("how", ["squash", "ours", "merge"])
def test_a_stacked_branch_does_not_erase_its_providers_later_fix(world, how):
    provider = world.builder.start({"p.txt": lines()})
    mine, clone = world.tester.take_over(provider, {"own": "own\n"}), world.tester.clone
    world.builder.push(provider, {"p.txt": lines(l3="later fix")})
    fixed = world.tester.fetch(world.builder.propose(provider).ref)
    if how == "squash":
        clone.git("reset", "--soft", fixed)
        clone.git("commit", "-m", "Squash")
    else:
        clone.git("merge", "--no-edit", *["--strategy=ours"] * (how == "ours"), fixed)
    world.tester.push_head(mine.ref)
    world.tester.pin(mine, on=provider)

    assert findings(world.tester.propose(mine)) == [(UNDOES, "p.txt")] * (how != "merge")


def test_a_first_commit_that_replaces_all_of_a_newer_move_goes_to_a_human(world):
    mine = world.builder.start()
    world.builder.check_out()
    world.builder.clone.commit({"src/app.py": lines() + "route('/users', users)\n"})
    world.land({"src/app.py": lines() + "route('/orders', orders)\n"})

    mine = world.builder.offer_head(mine, snapshot=True)

    assert mine.blockers == []
    assert "as a stale copy would" in world.refused(world.critic.promote, mine).detail


def test_a_file_from_a_clone_older_than_the_dispatch_goes_to_a_human(world):
    world.land({"src/app.py": lines(l3="fix"), "test.txt": "tests the fix\n"})
    world.land({"other": "o\n"})

    mine = world.builder.offer({"src/app.py": lines(l17="mine")})

    assert mine.blockers == []
    assert "did to src/app.py" in world.refused(world.critic.promote, mine).detail


@pytest.mark.parametrize(
    ("landed", "edited"),
    [
        (lines() + "raise NotImplementedError\n", lines() + "return db.query(User)\n"),
        (lines() + "send(customer, invoice)\n", lines() + "send(\n  customer,\n  invoice,\n)\n"),
        (b"\0one", b"\0two"),
    ],
    ids=["stub", "wrapped", "binary"],
)
def test_a_follow_up_commit_may_replace_what_just_landed(world, landed, edited):
    mine = world.builder.start({"own.txt": "own\n"})
    world.land({"src/app.py": landed, "kept.txt": "kept\n"})
    world.builder.merge_trunk()
    world.builder.clone.commit({"src/app.py": edited})

    assert world.critic.promote(world.builder.offer_head(mine)).state == "promoted"


def test_a_commit_after_a_rebase_may_take_back_one_hunk(world):
    mine = world.builder.start({"own.txt": "own\n"})
    world.land({"src/app.py": lines(l3="feature", l17="line 17\ndebug()")})
    world.builder.clone.git("rebase", world.builder.fetch())
    world.builder.clone.commit({"src/app.py": lines(l3="feature")})

    assert world.builder.offer_head(mine).blockers == []


def test_having_one_line_of_a_hunk_does_not_excuse_undoing_the_rest(world):
    mine = world.builder.start({"src/app.py": lines(l3="shared"), "own.txt": "own\n"})
    world.land({"src/app.py": lines(l3="shared")})
    world.land({"src/app.py": lines(l4="their fix")})

    assert findings(squashed(world, mine)) == [(UNDOES, "src/app.py")]


def test_a_stacked_snapshot_does_not_bring_back_what_left_after_its_provider_landed(world):
    provider = world.builder.offer({"src/app.py": lines(l3="bug"), "p.txt": "p\n"})
    mine = world.tester.take_over(provider, {"own.txt": "own\n"})
    world.reviewer.promote(provider)
    world.land({"src/app.py": lines()})
    world.tester.check_out(mine.ref)

    assert findings(world.tester.offer_head(mine, snapshot=True)) == [(UNDOES, "src/app.py")]
