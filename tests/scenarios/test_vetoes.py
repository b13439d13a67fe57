"""Unlanded lines keep their authors and flags, and a human's no, whatever carries them."""

import pytest

from tests.world import lines

WORK = {"src/app.py": lines(l3="drop_table(users)")}
LONG = "".join(f"statement number {n} of the migration\n" for n in range(5))


def turn_down(world, branch, how):
    match how:
        case "changes":
            world.reviewer.request_changes(branch)
        case "abandon":
            world.reviewer.abandon(branch)
        case "cancel":
            world.reviewer.post(f"/tasks/{branch.task}/cancel", reason="No.")
        case "rollback":
            world.reviewer.rollback(world.reviewer.promote(branch))


def needs_a_human(world, branch):
    world.critic.get()
    world.run_jobs()
    is_refused = world.refused(world.critic.promote, branch).codes == ["human_required"]
    return is_refused and world.show(branch).route == "human"


@pytest.mark.parametrize("how", ["changes", "abandon", "cancel", "rollback"])
def test_the_same_lines_in_another_task_go_back_to_a_human(world, how):
    turn_down(world, world.builder.offer(WORK), how)

    copy = world.tester.offer({**WORK, "more.txt": "more"})

    assert needs_a_human(world, copy)
    assert world.reviewer.promote(copy).authors == ["builder", "tester"]


def test_a_branch_that_a_human_sent_back_returns_to_a_human_whatever_it_now_holds(world):
    branch = world.builder.offer(WORK)
    turn_down(world, branch, "changes")
    world.builder.push(branch, {"other.txt": "other"}, on="mainline")

    assert needs_a_human(world, world.builder.propose(branch))


def test_the_next_attempt_at_its_task_goes_to_a_human(world):
    turn_down(world, world.builder.offer(WORK), "abandon")
    branch = world.tester.claim().branch

    assert needs_a_human(world, world.tester.report(branch, {"other.txt": "other"}))


def test_a_task_that_repeats_a_cancelled_one_goes_to_a_human(world):
    turn_down(world, world.builder.offer(WORK, requirement="Drop it"), "cancel")

    assert needs_a_human(world, world.tester.offer({"other.txt": "other"}, requirement="Drop it"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"a.sql": LONG}, {"renamed.sql": LONG.replace("statement", "  statement")}),
        ({"a.png": b"\0\1\2"}, {"b.png": b"\0\1\2"}),
        ({"src/util.py": None}, {"src/util.py": None, "x": "x"}),
        ({"src/app.py": lines().replace("line 9\n", "")},) * 2,
    ],
    ids=["moved and indented", "binary", "deleted file", "deleted line"],
)
def test_every_kind_of_change_is_recognised(world, first, second):
    turn_down(world, world.builder.offer(first), "abandon")

    assert needs_a_human(world, world.tester.offer(second))


def test_lines_are_recognised_in_a_file_that_trunk_has_renamed(world):
    turn_down(world, world.builder.offer(WORK), "rollback")
    world.land({"src/app.py": None, "src/main.py": lines()})

    assert needs_a_human(world, world.tester.offer({"src/main.py": WORK["src/app.py"]}))


def test_the_same_state_write_goes_back_to_a_human(world):
    turn_down(world, world.builder.offer(state={"dangerous": True}), "rollback")

    assert needs_a_human(world, world.tester.offer(state={"dangerous": True}))
    assert world.critic.promote(world.tester.offer(state={"dangerous": False})).state == "promoted"


def test_a_no_reaches_a_copy_that_an_agent_has_approved_already(world):
    provider = world.builder.offer({"p.txt": "p"})
    copy = world.tester.pin(world.tester.offer(WORK), on=provider)
    world.critic.promote(copy)

    turn_down(world, world.builder.offer(WORK), "abandon")
    world.critic.promote(provider)
    world.run_jobs()

    assert (world.show(copy).state, world.show(copy).route) == ("proposed", "human")


def test_what_a_human_had_removed_stays_vetoed_after_the_rest_lands(world):
    branch = world.builder.offer({**WORK, "good.txt": "good"})
    turn_down(world, branch, "changes")
    world.builder.push(branch, {"src/app.py": lines()})
    world.reviewer.promote(world.builder.propose(branch))

    assert needs_a_human(world, world.tester.offer(WORK))


def test_a_no_ends_once_a_human_has_landed_the_work(world):
    turn_down(world, world.builder.offer(WORK), "rollback")
    world.land(WORK)
    world.land({"src/app.py": lines(l3="something else")})
    world.land({"other.txt": "other"})

    assert world.critic.promote(world.tester.offer(WORK)).authors == ["tester"]


def test_an_agents_no_and_a_no_to_an_empty_branch_bind_nobody(world):
    branch = world.builder.offer(WORK)
    world.critic.request_changes(branch)
    assert world.critic.promote(world.builder.propose(branch)).state == "promoted"

    world.reviewer.abandon(world.builder.start())
    branch = world.tester.report(world.tester.claim().branch, {"a.txt": "a"})
    assert world.critic.promote(branch).state == "promoted"


def test_a_no_to_a_stacked_branch_does_not_reach_its_provider(world):
    provider = world.builder.offer(WORK)
    turn_down(world, world.tester.propose(world.tester.take_over(provider, {"b": "b"})), "abandon")

    assert world.critic.promote(provider).authors == ["builder"]


def test_a_shared_import_or_empty_file_is_no_copy(world):
    common = {"pkg/__init__.py": "", "src/util.py": f"import os\n{lines()}"}
    turn_down(world, world.builder.offer({**WORK, **common}), "abandon")

    other = world.tester.offer({**common, "other.txt": "other"})

    assert world.critic.promote(other).authors == ["tester"]


@pytest.mark.parametrize("fate", ["live", "abandoned", "withdrawn"])
def test_an_author_cannot_promote_a_copy_of_its_own_lines(world, both, fate):
    original = both.offer({**WORK, "ok.txt": "ok"}, flags=["Drops a table"])
    if fate == "abandoned":
        both.abandon(original)
    elif fate == "withdrawn":
        both.push(original, {"src/app.py": lines()})
        world.reviewer.accept_and_promote(both.propose(original))

    copy = world.tester.offer(WORK)

    assert (copy.authors, copy.flags) == (["both", "tester"], ["Drops a table"])
    assert world.refused(both.promote, copy).code == "self_merge"


def test_a_copy_does_not_make_its_author_an_author_of_the_original(world, both):
    original = world.builder.start(WORK)
    both.offer(WORK)

    assert both.promote(world.builder.propose(original)).authors == ["builder"]


def test_branches_from_before_an_upgrade_are_traced_when_first_needed(world):
    turn_down(world, world.builder.offer(WORK), "rollback")
    world.repository.traces.all().delete()
    world.repository.update(is_traced=False)

    assert needs_a_human(world, world.tester.offer(WORK))


GOOD, BAD = "create_table(orders)\nadd_index(orders)\ngrant(orders)\n", "drop_table(users)\n"


@pytest.mark.parametrize("more", [0, 200])
def test_the_one_line_that_a_human_had_removed_returns_only_through_a_human(world, more):
    good = GOOD + "".join(f"step({number})\n" for number in range(more))
    branch = world.builder.offer({"migrate.txt": good + BAD})
    world.reviewer.request_changes(branch, "Do not drop users.")
    world.builder.push(branch, {"migrate.txt": good})
    world.reviewer.promote(world.builder.propose(branch))

    again = world.builder.offer({"migrate.txt": good + BAD})

    assert world.refused(world.critic.promote, again).code == "human_required"


def test_a_line_that_was_withdrawn_from_a_larger_hunk_keeps_its_author(world, both):
    branch = both.start({"migrate.txt": GOOD + BAD})
    both.push(branch, {"migrate.txt": GOOD})
    world.reviewer.promote(both.propose(branch))

    assert world.tester.offer({"migrate.txt": GOOD + BAD}).authors == ["both", "tester"]


def test_a_rolled_back_deletion_is_known_beside_an_edit(world):
    without = lines().replace("line 9\n", "")
    world.reviewer.rollback(world.land({"src/app.py": without}))
    world.land({"other": "o"})

    again = world.builder.offer({"src/app.py": without.replace("line 10", "ten")})

    assert world.refused(world.critic.promote, again).code == "human_required"


def test_a_rolled_back_line_that_the_file_has_twice_is_known_under_a_new_neighbour(world):
    config = "[dev]\nverify = false\n[prod]\nhost = {}\nverify = {}\n".format
    world.land({"c.ini": config("a", "true")})
    world.reviewer.rollback(world.land({"c.ini": config("a", "false")}))
    world.land({"c.ini": config("b", "true")})

    again = world.builder.offer({"c.ini": config("b", "false")})

    assert world.refused(world.critic.promote, again).code == "human_required"


def test_a_rolled_back_line_is_known_in_a_file_that_the_branch_has_since_renamed(world):
    mine = world.builder.start({"a.txt": "one line\n"})
    world.reviewer.rollback(world.land({"a.txt": "one line\n", "other.txt": "other\n"}))
    world.builder.push(mine, {"b.txt": "one line\n"}, on="mainline")

    mine = world.builder.propose(mine)

    assert world.refused(world.critic.promote, mine).code == "human_required"
