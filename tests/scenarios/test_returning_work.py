"""Commits that come back after their branch was rolled back or abandoned."""

import pytest

from tests.world import findings, lines


def rolled_back_from_under_a_carrier(world, author, **proposal):
    first = world.reviewer.accept_and_promote(author.offer({"a.txt": "a"}, **proposal))
    carrier = world.tester.take_over(first, {"b.txt": "b"})
    carrier = world.reviewer.promote(world.tester.propose(carrier))
    world.reviewer.release(carrier.pins[0])
    world.reviewer.rollback(first)
    assert "a.txt" not in world.files
    return first


def test_an_old_head_lands_in_full_although_a_promoted_branch_once_carried_it(world):
    first = rolled_back_from_under_a_carrier(world, world.builder)
    again = world.builder.take_over(first, {"fix.txt": "fix"})

    world.reviewer.promote(world.builder.propose(again))

    assert {"a.txt", "fix.txt"} <= world.files


def test_an_old_head_keeps_its_author_and_flags_although_a_promoted_branch_carried_it(world, both):
    first = rolled_back_from_under_a_carrier(world, both, flags=["Drops a table"])
    again = world.builder.start()
    world.builder.check_out(first.ref)
    world.builder.merge_trunk()
    world.builder.push_head(again.ref)
    again = world.builder.propose(again)

    reply = both.request("POST", f"/branches/{again.id}/promote", json={"revision": again.revision})

    assert (reply.status_code, again.authors, again.flags, "a.txt" in world.files) == (
        409,
        ["both", "builder"],
        ["Drops a table"],
        False,
    )


def test_an_old_head_lands_in_full_although_it_merged_trunk_before_the_rollback(world):
    first = world.land({"a.txt": "a"}, by=world.builder)
    world.builder.check_out(first.ref)
    world.builder.merge_trunk()
    world.builder.clone.commit({"fix.txt": "fix"})
    world.reviewer.rollback(first)
    again = world.builder.start()
    world.builder.push_head(again.ref)

    world.reviewer.promote(world.builder.propose(again))

    assert {"a.txt", "fix.txt"} <= world.files


def test_flags_follow_commits_from_every_branch_that_owned_them(world):
    first = world.builder.start({"a.txt": "a"})
    world.builder.abandon(first)
    second = world.builder.take_over(first)
    world.builder.propose(second, flags=["Drops a table"])
    world.builder.abandon(second)
    third = world.builder.propose(world.builder.take_over(second))

    assert world.refused(world.critic.promote, third).code == "human_required"


def test_work_built_on_a_carrier_brings_back_what_was_rolled_back_from_under_it(world):
    first = rolled_back_from_under_a_carrier(world, world.builder)
    carrier = world.reviewer.get(f"/branches/{first.id + 1}")
    world.land({"b.txt": None})
    again = world.builder.take_over(carrier, {"a.txt": "mended"})

    world.reviewer.promote(world.builder.propose(again))

    assert (world.read("a.txt"), "b.txt" in world.files) == ("mended", False)


def test_an_old_head_keeps_its_later_edits_to_the_rolled_back_lines(world):
    first = world.land({"src/app.py": lines(l3="new", l10="new")}, by=world.builder)
    world.builder.check_out(first.ref)
    world.builder.merge_trunk()
    world.builder.clone.commit({"src/app.py": lines(l3="mended", l10="new")})
    world.reviewer.rollback(first)
    world.land({"src/app.py": lines(l17="other")})
    again = world.builder.start()
    world.builder.push_head(again.ref)

    world.reviewer.promote(world.builder.propose(again))

    assert world.read("src/app.py") == lines(l3="mended", l10="new", l17="other")


def test_a_file_that_a_landed_carrier_deleted_does_not_return(world):
    first = world.land({"a.txt": "a", "secret.txt": "oops"}, by=world.builder)
    carrier = world.tester.take_over(first, {"secret.txt": None, "b.txt": "b"})
    carrier = world.reviewer.promote(world.tester.propose(carrier))
    world.reviewer.release(carrier.pins[0])
    world.reviewer.rollback(first)
    again = world.builder.take_over(carrier, {"fix.txt": "fix"})

    world.reviewer.accept_and_promote(world.builder.propose(again))

    assert world.files & {"a.txt", "fix.txt", "secret.txt"} == {"a.txt", "fix.txt"}


@pytest.mark.parametrize("merged_trunk", [False, True])
def test_only_the_head_has_to_merge_and_not_what_was_rolled_back(world, merged_trunk):
    first = world.land({"src/app.py": lines(l3="wrong", l10="right")}, by=world.builder)
    world.builder.check_out(first.ref)
    if merged_trunk:
        world.builder.merge_trunk()
    world.builder.clone.commit({"src/app.py": lines(l10="right")})
    world.reviewer.rollback(first)
    world.land({"src/app.py": lines(l3="other")})
    again = world.builder.start()
    world.builder.push_head(again.ref)

    world.reviewer.promote(world.builder.propose(again))

    assert world.read("src/app.py") == lines(l3="other", l10="right")


@pytest.mark.parametrize("pinned", [False, True])
def test_work_that_another_branch_has_brought_back_can_be_mended(world, pinned):
    first = world.land({"a.txt": "a"}, by=world.builder)
    world.builder.check_out(first.ref)
    world.builder.merge_trunk()
    world.reviewer.rollback(first)
    again = world.builder.start()
    world.builder.push_head(again.ref)
    mend = world.tester.propose(world.tester.take_over(again, {"a.txt": "mended"}))
    if pinned:
        world.reviewer.promote(world.tester.pin(mend, on=again))

    world.reviewer.promote(world.builder.propose(again))
    world.run_jobs()
    if not pinned:
        world.reviewer.promote(world.tester.propose(mend))

    assert world.read("a.txt") == "mended"


def test_only_the_rolled_back_commits_that_a_head_contains_return(world, both):
    begun = world.builder.start({"good.txt": "good"})
    world.builder.abandon(begun)
    finished = both.propose(both.take_over(begun, {"bad.txt": "bad"}))
    world.reviewer.promote(finished)
    world.builder.check_out(begun.ref)
    world.builder.merge_trunk()
    world.reviewer.rollback(finished)
    again = world.builder.offer_head()

    refusal = world.refused(both.promote, again)
    assert refusal.codes == ["self_merge", "human_required", "incomplete_change"]
    assert findings(again) == [("incomplete_change", "bad.txt")]
    assert world.reviewer.accept_and_promote(again).state == "promoted"

    assert "good.txt" in world.files
    assert "bad.txt" not in world.files


def test_a_carrier_that_merged_trunk_does_not_bring_back_its_providers_later_commits(world):
    provider = world.builder.start({"good.txt": "good"})
    carrier = world.tester.take_over(provider, {"own.txt": "own"})
    world.builder.push(provider, {"bad.txt": "bad"})
    world.reviewer.promote(world.builder.propose(provider))
    world.tester.merge_trunk()
    world.tester.push_head(carrier.ref)
    world.reviewer.rollback(provider)

    carrier = world.tester.propose(carrier)
    assert [(each.code, each.paths) for each in carrier.blockers] == [
        ("incomplete_change", ["bad.txt"])
    ]
    world.reviewer.accept_and_promote(carrier)

    assert world.files & {"good.txt", "own.txt", "bad.txt"} == {"good.txt", "own.txt"}


@pytest.mark.parametrize("since", [None, "mended"])
def test_the_part_that_has_landed_again_does_not_return_twice(world, since):
    first = world.builder.start()
    part = world.builder.push(first, {"a.txt": "a"})
    world.builder.push(first, {"b.txt": "b"})
    world.reviewer.promote(world.builder.propose(first))
    world.builder.merge_trunk()
    world.reviewer.rollback(first)
    world.tester.check_out(first.ref)
    world.tester.clone.git("checkout", part)
    world.reviewer.accept_and_promote(world.tester.offer_head())
    world.land({"a.txt": since})

    again = world.builder.offer_head()

    assert again.state == "proposed", again.notices[-1].detail
    world.reviewer.promote(again)
    assert ("b.txt" in world.files, "a.txt" in world.files) == (True, bool(since))


def test_work_on_a_carrier_of_an_early_commit_has_no_conflict(world):
    first = world.builder.start({"a.txt": "draft"})
    carrier = world.tester.take_over(first, {"b.txt": "b"})
    world.builder.push(first, {"a.txt": "final"})
    world.reviewer.promote(world.builder.propose(first))
    carrier = world.reviewer.promote(world.tester.propose(carrier))
    world.reviewer.release(carrier.pins[0])
    world.reviewer.rollback(first)

    again = world.builder.propose(world.builder.take_over(carrier, {"fix.txt": "fix"}))

    assert again.state == "proposed", again.notices[-1].detail


def test_an_old_head_lands_in_full_although_a_twin_had_made_part_of_its_change(world):
    late = world.builder.start({"src/app.py": lines(l3="fix"), "own.txt": "own"})
    twin = world.land({"src/app.py": lines(l3="fix")})
    world.reviewer.promote(world.builder.propose(late))
    world.builder.merge_trunk()
    world.reviewer.rollback(twin, cascade=[late.id])

    world.reviewer.promote(world.builder.offer_head())

    assert ("own.txt" in world.files, "fix" in world.read("src/app.py")) == (True, True)


def test_two_promotions_return_although_the_second_had_merged_the_first(world):
    first = world.land({"a.txt": "a"}, by=world.builder)
    world.builder.merge_trunk()
    world.builder.clone.commit({"b.txt": "b"})
    second = world.reviewer.promote(world.builder.offer_head())
    world.builder.merge_trunk()
    world.reviewer.rollback(second)
    world.reviewer.rollback(first)

    world.reviewer.promote(world.builder.offer_head())

    assert {"a.txt", "b.txt"} <= world.files


def test_work_returns_although_it_has_been_rolled_back_twice(world):
    first = world.land({"a.txt": "a"}, by=world.builder)
    world.builder.merge_trunk()
    world.reviewer.rollback(first)
    second = world.reviewer.promote(world.builder.offer_head())
    world.builder.merge_trunk()
    world.reviewer.rollback(second)

    world.reviewer.promote(world.builder.offer_head())

    assert "a.txt" in world.files


def test_a_carrier_that_merged_a_rollback_does_not_delete_the_work_once_it_is_back(world):
    first = world.land({"a.txt": "a"}, by=world.builder)
    world.tester.check_out(first.ref)
    world.tester.clone.commit({"own.txt": "own"})
    world.tester.merge_trunk()
    world.reviewer.rollback(first)
    world.tester.merge_trunk()
    world.reviewer.promote(world.builder.offer_head())

    world.reviewer.promote(world.tester.offer_head())

    assert {"a.txt", "own.txt"} <= world.files
