import pytest

from tests.world import FLAG_ON, findings, lines


@pytest.fixture
def gone(world):
    world.land(state={"feature.flag": True})
    files = {"a.txt": "a", "src/app.py": lines(l3="new")}
    offer = world.builder.offer(files, {"key": 1}, requires=[FLAG_ON], flags=["Risky"])
    return world.reviewer.rollback(world.reviewer.accept_and_promote(offer))


def test_the_whole_change_returns_on_todays_trunk_and_through_a_human(world, gone):
    world.land({"src/app.py": lines(l17="since")})

    again = world.tester.reopen(gone)

    assert (world.tester.last_status, again.state, again.assignee) == (201, "working", "tester")
    assert world.hosted.git("rev-parse", f"{again.head}^") == world.tip
    again = world.tester.propose(again)
    assert (again.authors, again.flags) == (["builder", "tester"], ["Risky"])
    assert again.preconditions[0].state == "feature.flag"
    assert world.refused(world.critic.accept_and_promote, again).code == "human_required"
    world.reviewer.accept_and_promote(again)
    assert world.read("src/app.py") == lines(l3="new", l17="since")
    assert (world.read("a.txt"), world.state("key").value) == ("a", 1)


def test_a_human_who_reopens_is_no_author_and_may_leave_it_to_be_claimed(world, gone):
    again = world.reviewer.reopen(gone)
    assert (again.authors, world.task_of(again).state) == (["builder"], "open")

    assert world.tester.claim().branch.id == again.id

    assert world.reviewer.accept_and_promote(world.tester.propose(again)).state == "promoted"


def test_only_a_human_chooses_the_assignee(world, gone):
    assert world.invalid(world.builder.reopen, gone, assignee="tester") == "assignee"
    assert world.invalid(world.reviewer.reopen, gone, assignee="nobody") == "assignee"
    world.forbidden(world.critic.reopen, gone)

    assert world.reviewer.reopen(gone, assignee="tester").assignee == "tester"


def test_work_is_reopened_once_and_only_after_a_rollback(world, gone):
    again = world.builder.reopen(gone)
    assert world.refused(world.tester.reopen, gone).code == "duplicate"
    assert world.refused(world.builder.reopen, again).code == "wrong_state"

    world.reviewer.accept_and_promote(world.builder.propose(again))

    assert world.refused(world.tester.reopen, gone).code == "duplicate"


def test_a_change_that_now_conflicts_comes_back_whole_for_its_author_to_merge(world, gone):
    world.land({"src/app.py": lines(l3="other")})

    again = world.builder.reopen(gone)

    assert (again.notices[-1].kind, again.notices[-1].paths) == ("conflict", ["src/app.py"])
    world.builder.check_out(again.ref)
    world.builder.clone.git("merge", "--no-commit", "-X", "ours", world.builder.fetch())
    world.builder.clone.commit({"src/app.py": lines(l3="new and other")})
    again = world.builder.offer_head(again)
    assert [each.code for each in again.blockers] == ["flagged"]
    world.reviewer.accept_and_promote(again)
    assert (world.read("a.txt"), world.read("src/app.py")) == ("a", lines(l3="new and other"))


def test_it_rests_on_what_the_old_branch_had_pinned(world):
    provider = world.land({"p.txt": "p"})
    first = world.reviewer.promote(world.builder.pin(world.builder.offer(state={"k": 1}), provider))
    world.reviewer.rollback(first)

    again = world.reviewer.promote(world.builder.propose(world.builder.reopen(first)))

    assert world.refused(world.reviewer.rollback, provider).refusals[0].branches == [again.id]


def test_each_attempt_at_a_reopened_task_starts_with_the_whole_change(world, gone):
    world.builder.abandon(world.builder.reopen(gone))

    again = world.tester.propose(world.tester.claim().branch)

    assert [each.code for each in again.blockers] == ["flagged"]
    world.reviewer.accept_and_promote(again)
    assert (world.read("a.txt"), world.state("key").value) == ("a", 1)


def test_an_attempt_that_lacked_the_work_can_be_abandoned_for_a_reopening(world, gone):
    requirement = world.task_of(gone).requirement
    attempt = world.tester.offer({"a.txt": "a"}, requirement=requirement)
    assert f"abandon this branch and reopen #{gone.id}" in attempt.blockers[0].hint
    world.tester.abandon(attempt)

    again = world.tester.propose(world.tester.reopen(gone))

    assert (again.task, [each.code for each in again.blockers]) == (attempt.task, ["flagged"])


def test_it_is_told_of_a_provider_that_must_come_back_first(world):
    provider = world.land({"p.txt": "p"})
    user = world.reviewer.promote(world.builder.pin(world.builder.offer({"u.txt": "u"}), provider))
    world.reviewer.rollback(provider, cascade=[user.id])

    assert f"Reopen #{provider.id}" in world.builder.reopen(user).notices[-1].detail


@pytest.mark.parametrize("how", ["--strategy=ours", "--strategy-option=ours"])
def test_reopened_work_does_not_continue_the_promotion_that_it_happened_to_land_on(world, how):
    beneath = world.land({"bad.txt": "drop_table()\n"})
    gone = world.land({"src/app.py": lines(l3="mine")})
    world.reviewer.rollback(gone)
    world.land({"src/app.py": lines(l3="theirs")})
    world.reviewer.rollback(beneath)
    again = world.builder.reopen(gone)
    world.builder.check_out(again.ref)
    world.builder.clone.git("merge", "--no-edit", how, world.builder.fetch())

    about_it = [each for each in findings(world.builder.offer_head(again)) if "bad.txt" in each]

    assert about_it == [("undoes_promotion", "bad.txt")] * (how == "--strategy=ours")
