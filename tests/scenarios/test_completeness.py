"""A revision has all of its own work, and all of the rolled-back work that it continues."""

import pytest

from tests.world import FLAG_ON, findings, lines

LACKS = "incomplete_change"


@pytest.fixture
def gone(world):
    """Work with two files, a write and a precondition, that has been rolled back."""
    world.land(state={"feature.flag": True})
    files = {"a.txt": "a", "src/app.py": lines(l3="new")}
    branch = world.land(files, {"key": 1}, world.builder, requires=[FLAG_ON], requirement="Add a")
    return world.reviewer.rollback(branch)


@pytest.mark.parametrize("known_by", ["commits", "parent", "task"])
def test_work_that_goes_on_without_what_was_rolled_back_is_stopped(world, gone, known_by):
    world.builder.check_out(gone.ref)
    start = {"commits": gone.head, "parent": gone.commit, "task": world.builder.fetch()}[known_by]
    world.builder.clone.git("checkout", start)
    if known_by == "commits":
        world.builder.clone.git("merge", "--no-edit", gone.commit)
    world.builder.clone.commit({"fix.txt": "fix"})
    world.builder.merge_trunk()

    again = world.builder.offer_head(requirement="Add a" if known_by == "task" else None)

    assert findings(again) == [(LACKS, "a.txt", "src/app.py")]
    assert "the writes to key; the preconditions on feature.flag" in again.blockers[0].detail
    assert world.refused(world.critic.accept_and_promote, again).code == "human_required"
    assert world.reviewer.accept_and_promote(again).state == "promoted"


def test_an_old_head_is_whole_once_it_has_its_writes_and_preconditions_again(world, gone):
    again = world.builder.propose(world.builder.take_over(gone))
    assert findings(again) == [(LACKS,)]

    world.builder.write(again, "key", value=2)

    assert world.builder.propose(again, requires=[FLAG_ON]).blockers == []


def test_work_that_is_mended_or_dropped_on_purpose_is_not_lacking(world, gone):
    again = world.builder.reopen(gone)
    world.builder.push(again, {"a.txt": None, "src/app.py": lines(l3="mended")})

    assert world.builder.propose(again).blockers == []


def test_a_branch_that_only_began_on_the_promotion_does_not_continue_it(world):
    first = world.land({"a.txt": "a"})
    bystander = world.builder.start({"b.txt": "b"})
    world.reviewer.rollback(first)

    world.critic.promote(world.builder.propose(bystander))

    assert world.files & {"a.txt", "b.txt"} == {"b.txt"}


def test_a_carrier_that_landed_without_the_work_does_not_keep_it_out(world, both):
    first = world.reviewer.accept_and_promote(both.offer({"a.txt": "a"}, flags=["Risky"]))
    world.tester.check_out(first.ref)
    world.tester.clone.commit({"c.txt": "c"})
    world.tester.merge_trunk()
    world.reviewer.rollback(first)
    world.tester.merge_trunk()
    world.reviewer.accept_and_promote(world.tester.offer_head())

    again = world.builder.propose(world.builder.take_over(first, {"fix.txt": "fix"}))

    assert (findings(again), again.authors) == ([("flagged",)], ["both", "builder"])
    world.reviewer.accept_and_promote(again)
    assert {"a.txt", "c.txt", "fix.txt"} <= world.files


@pytest.fixture
def twins(world):
    """A branch that needs a fix, and a promotion that made the same fix first."""
    mine = world.builder.start({"src/app.py": lines(l3="fix")})
    world.builder.push(mine, {"own.txt": "needs the fix"})
    return mine, world.land({"src/app.py": lines(l3="fix"), "bad.txt": "bad"})


def test_a_waiting_branch_is_made_whole_when_the_same_change_is_rolled_back(world, twins):
    mine, same = twins
    world.builder.merge_trunk()
    mine = world.builder.offer_head(mine)

    world.reviewer.rollback(same)
    world.run_jobs()

    assert world.refused(world.reviewer.promote, mine).codes == ["stale"]
    world.reviewer.promote(world.show(mine))
    assert (world.read("src/app.py"), "bad.txt" in world.files) == (lines(l3="fix"), False)


@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_a_branch_that_has_lost_its_own_change_to_a_rollback_is_stopped(world, twins, how):
    mine, same = twins
    world.builder.clone.git(how, world.builder.fetch())
    world.reviewer.rollback(same)
    world.builder.clone.git(how, world.builder.fetch())

    assert findings(world.builder.offer_head(mine)) == [(LACKS, "src/app.py")]


def test_the_question_is_asked_again_when_the_missing_work_lands(world):
    provider = world.land({"a.txt": "a"}, by=world.builder)
    stacked = world.tester.take_over(provider, {"b.txt": "b"})
    stacked = world.reviewer.promote(world.tester.propose(stacked))
    world.reviewer.rollback(provider, cascade=[stacked.id])
    again = world.tester.propose(world.tester.reopen(stacked))
    assert findings(again) == [(LACKS, "a.txt")]

    world.reviewer.promote(world.builder.propose(world.builder.reopen(provider)))
    world.run_jobs()

    (listed,) = world.reviewer.get("/branches", state="proposed")["items"]
    assert (listed.id, listed.blockers) == (again.id, [])


def test_an_edit_beside_the_missing_lines_does_not_pass_for_them(world):
    world.reviewer.rollback(world.land({"README.md": "# App\nRun make.\n"}, requirement="Say how"))

    again = world.builder.offer({"README.md": "# The app\n"}, requirement="Say how")

    assert findings(again) == [(LACKS, "README.md")]


@pytest.mark.parametrize("early", ["title\n", "title\none\ntwo\n"])
def test_part_of_a_rolled_back_file_does_not_pass_for_all_of_it(world, early):
    branch = world.builder.start()
    head = world.builder.push(branch, {"page.txt": early})
    world.builder.push(branch, {"page.txt": "title\none\ntwo\nthree\n"})
    world.reviewer.rollback(world.reviewer.promote(world.builder.propose(branch)))
    world.builder.clone.git("checkout", "--detach", head)

    assert findings(world.builder.offer_head()) == [(LACKS, "page.txt")]


def test_a_lost_line_is_missed_although_the_file_has_another_like_it(world):
    world.land({"views.txt": lines() + "check_auth()\n"})
    fixed = "check_auth()\n" + lines() + "check_auth()\n"
    mine = world.builder.start({"views.txt": fixed, "own.txt": "needs the fix\n"})
    same = world.land({"views.txt": fixed, "bad.txt": "bad\n"})
    world.builder.clone.git("rebase", world.builder.fetch())
    world.reviewer.rollback(same)

    assert findings(world.builder.offer_head(mine)) == [(LACKS, "views.txt")]


def test_two_branches_that_removed_one_of_two_like_lines_are_pinned(world):
    world.land({"c.txt": "skip_tests\n" + lines() + "skip_tests\n"})
    fixed = lines() + "skip_tests\n"
    mine = world.builder.offer({"c.txt": fixed, "own.txt": "needs the fix\n"})
    same = world.land({"c.txt": fixed, "bad.txt": "bad\n"})
    world.run_jobs()
    world.reviewer.promote(world.show(mine))

    assert world.reviewer.preview(same).cascade == [mine.id]


def test_a_group_whose_member_lost_its_own_fix_is_stopped(world):
    world.land({"a/x": lines()})
    group, a, b = world.lead.fan_out("a", "b")
    world.builder.push(a, {"a/x": lines(l3="fix"), "a/own": "needs the fix\n"})
    same = world.land({"a/x": lines(l3="fix"), "bad": "bad\n"})
    world.builder.clone.git("rebase", world.builder.fetch())
    world.builder.offer_head(a)
    world.reviewer.rollback(same)
    world.builder.report(b, {"b/x": "b\n"})

    assert findings(world.show(world.group(group).merge)) == [(LACKS, "a/x")]


def test_a_dependent_need_not_bring_what_its_provider_dropped_on_returning(world):
    provider = world.builder.offer({"p.txt": "p one\n", "src/app.py": lines(l3="bug")})
    user = world.tester.take_over(provider, {"u.txt": "u\n"})
    world.reviewer.promote(provider)
    user = world.reviewer.promote(world.tester.propose(user))
    world.reviewer.rollback(provider, cascade=[user.id])
    again = world.builder.reopen(provider)
    world.builder.push(again, {"src/app.py": lines()})
    world.reviewer.promote(world.builder.propose(again))

    user = world.tester.reopen(user)

    assert (user.notices, world.tester.propose(user).blockers) == ([], [])


@pytest.mark.parametrize("changed", ["one\n2\nthree\n", "one\nthree\n"], ids=["edit", "removal"])
def test_a_change_to_a_providers_lines_is_missed_once_the_provider_is_back(world, changed):
    provider = world.land({"p.txt": "one\ntwo\nthree\n"})
    user = world.land({"p.txt": changed}, requirement="Mend two")
    world.reviewer.rollback(provider, cascade=[user.id])
    world.reviewer.promote(world.builder.propose(world.builder.reopen(provider)))

    again = world.builder.offer({"other.txt": "other"}, requirement="Mend two")

    assert findings(again) == [(LACKS, "p.txt")]


@pytest.mark.parametrize("way", ["merges trunk", "provider squashes"])
@pytest.mark.parametrize("theirs", [lines(l3="line 3\ndebug()"), lines().replace("line 3\n", "")])
def test_going_back_on_a_providers_change_is_not_lost_when_the_provider_lands(world, theirs, way):
    provider = world.builder.offer({"src/app.py": theirs, "p.txt": "p\n"})
    mine = world.tester.take_over(provider, {"src/app.py": lines(), "own.txt": "own\n"})
    if way == "provider squashes":
        world.builder.clone.git("commit", "--amend", "-m", "Squash")
        provider = world.builder.offer_head(provider)
    world.reviewer.promote(provider)
    if way == "merges trunk":
        world.tester.merge_trunk()

    assert findings(world.tester.offer_head(mine)) == [(LACKS, "src/app.py")]

    world.tester.merge_trunk()
    world.tester.clone.commit({"src/app.py": lines()})
    assert world.tester.offer_head(mine).blockers == []


def test_resolving_a_conflict_in_favour_of_the_providers_line_lacks_nothing(world):
    provider = world.builder.offer({"src/app.py": lines(l3="theirs")})
    mine = world.tester.take_over(provider, {"src/app.py": lines(l3="mine"), "own.txt": "own\n"})
    world.reviewer.promote(provider)
    world.tester.clone.git("merge", "--no-edit", "--strategy-option=theirs", world.tester.fetch())

    assert world.tester.offer_head(mine).blockers == []
