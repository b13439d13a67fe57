from datetime import timedelta
from itertools import permutations

import pytest
from django.db import connection, reset_queries
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from orchestrata.actions.proposals import propose
from orchestrata.actions.state import write
from orchestrata.models import Group
from tests.world import FLAG_ON, Rejected, lines

PARTIAL = {"policy": "partial_coverage", "quorum": 1}


def pass_deadline(world):
    world.repository.groups.update(deadline=timezone.now())


def test_members_land_as_one_commit_and_roll_back_as_one(world):
    members = [{"name": "a", "assignee": "builder"}, {"name": "b", "assignee": "tester"}]
    group, a, b = world.lead.fan_out(members=members, reducers={"n": "add"}, context={"why": [1]})
    assert (a.context, group.state) == ({"why": [1]}, "running")
    world.land(state={"feature.flag": True})
    world.tester.report(b, {"b/x": ""}, {"n": 2, "only": None}, requires=[FLAG_ON])
    assert world.refused(world.reviewer.promote, world.show(b)).codes == ["wrong_state"]
    world.builder.report(a, {"a/x": ""}, {"n": 3})

    settled = world.group(group)
    assert (settled.state, settled["values"]) == ("reconciled", {"n": 5, "only": None})
    assert [member.branch.state for member in settled.members] == ["reconciled"] * 2
    assert settled.merge.authors == ["builder", "tester"]
    assert settled.merge.preconditions[0].provenance == "committed"
    assert world.refused(world.tester.promote, settled.merge).code == "self_merge"

    world.lead.promote(settled.merge)
    assert (world.group(group).state, world.state("n").value) == ("promoted", 5)
    assert {"a/x", "b/x"} <= world.files
    world.reviewer.rollback(settled.merge)
    assert (world.group(group).state, world.state("n").exists) == ("rolled_back", False)


def test_every_finishing_order_gives_one_result_and_keeps_the_flag(world):
    results = []
    for order in permutations("abc"):
        group, *branches = world.lead.fan_out(
            *"abc", reducers={"sum": "add", "log": "extend"}, **PARTIAL
        )
        for name in order:
            member = branches["abc".index(name)]
            world.builder.work_on(
                member, {f"{name}/x": name}, {"sum": ord(name) / 10, "log": [name]}
            )
            if name == "c":
                world.builder.call(member, "fail", error="Timed out", flags=["Pool exhausted"])
            else:
                world.builder.propose(member)
            if name == "a":
                world.builder.propose(member)
        settled = world.group(group)
        tree = world.hosted.git("rev-parse", f"{settled.merge.head}^{{tree}}")
        results.append(
            (settled["values"], tree, settled.merge.flags, [m.error for m in settled.members])
        )

    expected = (
        {"log": ["a", "b"], "sum": 9.7 + 9.8},
        tree,
        ["Pool exhausted"],
        [None, None, "Timed out"],
    )
    assert results == [expected] * 6
    assert {"a/x", "b/x", "c/x"} & world.hosted.files(tree) == {"a/x", "b/x"}
    assert [member.branch.flags for member in settled.members] == [[], [], ["Pool exhausted"]]
    assert len(world.events("group.reconciled")) == 6


@pytest.mark.parametrize("shared", [{"paths": ["src/*.py"]}, {"keys": ["k"]}])
def test_members_that_overlap_are_not_dispatched(world, shared):
    members = [
        {"name": "a", "assignee": "builder", "paths": ["src/app.py"], "keys": ["k"]},
        {"name": "b", "assignee": "tester", **shared},
    ]

    assert world.refused(world.lead.fan_out, members=members).code == "not_independent"
    assert not world.repository.tasks.exists()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"files": {"src/app.py": lines(l1="a")}}, {"files": {"src/app.py": lines(l20="b")}}),
        ({"state": {"k": 1}}, {"state": {"k": 1}}),
        ({"files": {"x": ""}}, {"files": {"x/y": ""}}),
    ],
)
def test_members_whose_real_changes_overlap_fail_the_group(world, first, second):
    group, a, b = world.lead.fan_out("a", "b")
    world.builder.report(a, **first)
    world.builder.report(b, **second)

    assert (world.group(group).state, world.group(group).merge) == ("failed", None)
    assert [event.code for event in world.events("group.failed")] == ["not_independent"]


def test_a_quorum_with_all_or_nothing_is_refused_naming_both(world):
    with pytest.raises(Rejected, match=r"422 .*quorum of 2 .* all_or_nothing"):
        world.lead.fan_out("a", "b", "c", quorum=2)

    assert not world.repository.tasks.exists()


@pytest.mark.parametrize(
    ("plan", "field"),
    [
        ({"policy": "most"}, "policy"),
        ({"reducers": {"n": "mean"}}, "reducers.n"),
        ({**PARTIAL, "quorum": 0}, "quorum"),
        ({**PARTIAL, "quorum": 3}, "quorum"),
        ({"policy": "partial_coverage"}, "quorum"),
        ({"deadline_seconds": 0}, "deadline_seconds"),
        ({"members": []}, "members"),
        ({"members": [{"name": n, "assignee": "builder"} for n in ("a", " A")]}, "members.1.name"),
        ({"assignee": "nobody"}, "members.0.assignee"),
    ],
)
def test_a_bad_plan_names_its_field_and_dispatches_nothing(world, plan, field):
    assert world.invalid(world.lead.fan_out, "a", "b", **plan) == field
    assert not world.repository.tasks.exists()


def test_a_value_that_its_reducer_cannot_fold_is_not_written(world):
    _, a = world.lead.fan_out("a", reducers={"n": "add", "all": "union"})

    for key, value in [("n", "1"), ("n", True), ("n", 10**400), ("all", "a"), ("all", None)]:
        assert world.invalid(world.builder.write, a, key, value=value) == "value"
    assert world.invalid(world.builder.write, a, "n", delete=True) == "delete"


def test_a_failed_group_shows_its_flags_and_may_be_dispatched_again(world):
    group, a, b = world.lead.fan_out("a", "b", requirement="Investigate")
    assert world.refused(world.lead.fan_out, "a", requirement="investigate").code == "duplicate"
    world.builder.call(a, "fail", error="No access", flags=["Leak"])
    assert (world.show(b).state, world.tester.claim()) == ("working", None)
    world.builder.report(b, {"b/x": ""})

    assert (world.group(group).state, world.group(group).flags) == ("failed", ["Leak"])
    assert world.task_of(a).state == "cancelled"
    assert world.lead.fan_out("a", requirement="Investigate")[0].flags == ["Leak"]


def test_a_group_that_only_reports_has_no_merge_node(world):
    group, a = world.lead.fan_out("a")

    world.builder.report(a, summary="All is well.")

    assert (world.group(group).state, world.group(group).merge) == ("reconciled", None)
    assert world.task_of(a).state == "cancelled"


@pytest.mark.parametrize("job_ran", [True, False])
def test_a_late_member_counts_as_failed_but_its_flag_is_kept(world, job_ran):
    group, a, b = world.lead.fan_out("a", "b", deadline_seconds=60, **PARTIAL)
    world.builder.report(a, {"a/x": ""})
    pass_deadline(world)
    if job_ran:
        world.run_jobs()
        assert world.group(group).state == "reconciled"

    assert world.refused(world.builder.propose, b, flags=["Too late, but"]).code == "wrong_state"

    settled = world.group(group)
    assert "deadline" in settled.members[1].error
    assert world.refused(world.reviewer.promote, settled.merge).codes == ["flagged"]


def test_a_member_whose_lease_lapses_fails_without_reopening_the_task(world):
    group, a, b = world.lead.fan_out("a", "b", **PARTIAL)
    world.builder.report(a, state={"k": 1})
    world.run_out_lease(b)

    world.run_jobs()

    assert (world.group(group).merge.state, world.tester.claim()) == ("proposed", None)


def test_a_merge_node_that_is_sent_back_is_claimed_with_its_work(world):
    group, a = world.lead.fan_out("a")
    world.builder.report(a, {"a/x": "1"}, {"k": 1}, flags=["Hm"])
    merge = world.reviewer.request_changes(world.group(group).merge)
    world.run_out_lease(merge)
    world.run_jobs()

    claimed = world.tester.claim().branch
    world.tester.push(claimed, {"a/y": "2"})
    landed = world.reviewer.accept_and_promote(world.tester.propose(claimed))

    assert (landed.authors, landed.flags) == (["builder", "tester"], ["Hm"])
    assert (world.read("a/x"), world.read("a/y"), world.state("k").value) == ("1", "2", 1)
    assert world.group(group).state == "promoted"


def test_a_member_that_trunk_overtook_must_report_again(world):
    group, a, b = world.lead.fan_out("a", "b", reducers={"n": "add"})
    world.builder.report(a, state={"n": 1})
    world.land(state={"n": 100})
    world.builder.report(b, {"b/x": ""})
    assert (world.group(group).state, world.show(a).state) == ("running", "working")

    world.builder.report(a, state={"n": 2})

    world.reviewer.promote(world.group(group).merge)
    assert world.state("n").value == 2


def test_a_members_pin_passes_to_the_merge_node_and_nobody_pins_a_member(world):
    flag = world.tester.offer({"flag.sql": ""}, state={"feature.flag": True})
    group, a, b = world.lead.fan_out("a", "b")
    assert world.refused(world.tester.pin, flag, on=a).code == "wrong_state"
    for member, name in ((a, "a/x"), (b, "b/x")):
        world.builder.report(world.builder.pin(member, on=flag), {name: ""}, requires=[FLAG_ON])

    assert world.reviewer.promote(world.group(group).merge).state == "approved"
    world.reviewer.promote(flag)
    world.run_jobs()

    assert world.group(group).state == "promoted"


def test_cancelling_its_task_fails_a_group(world):
    group, _ = world.lead.fan_out("a")

    world.lead.post(f"/tasks/{group.task}/cancel", reason="Not needed")

    assert world.group(group).state == "failed"


def test_settling_takes_queries_in_proportion_to_the_members(world):
    def queries_to_settle(size):
        group, *members = world.lead.fan_out(*map(str, range(size)), reducers={"n": "add"})
        repository, agent = world.repository, world.builder.identity
        for member in members:
            write(repository, member.id, agent, "n", "1")
            with CaptureQueriesContext(connection) as queries:
                propose(repository, member.id, agent)
            count = len(queries)
            reset_queries()
        assert world.group(group)["values"] == {"n": size}
        return count

    assert queries_to_settle(100) <= 10 * queries_to_settle(10)


def test_a_merge_node_pins_the_promotion_that_a_member_repeated(world):
    group, member = world.lead.fan_out("api")
    world.builder.push(member, {"api/same.txt": "same", "api/own.txt": "own"})
    twin = world.land({"api/same.txt": "same"})
    world.builder.propose(member)
    world.reviewer.promote(world.group(group).merge)

    assert world.refused(world.reviewer.rollback, twin).code == "dangling_dependency"


def test_a_late_flag_reaches_the_task_that_was_dispatched_again(world):
    group, member = world.lead.fan_out("api", requirement="Tidy up", deadline_seconds=60)
    Group.objects.update(deadline=timezone.now() - timedelta(seconds=1))
    world.run_jobs()
    again = world.tester.offer({"api/x.txt": "x"}, requirement="Tidy up", paths=["api/"])
    world.refused(world.builder.call, member, "fail", error="Late", flags=["Loses data"])
    world.run_jobs()

    assert world.group(group).flags == ["Loses data"]
    assert world.show(again).flags == ["Loses data"]


def test_two_branches_built_on_a_merge_node_do_not_depend_on_each_other(world):
    group, one, two = world.lead.fan_out("api", "web")
    world.builder.report(one, {"api/x.txt": "x"})
    world.builder.report(two, {"web/x.txt": "x"})
    merge = world.reviewer.promote(world.group(group).merge)
    world.builder.take_over(merge, {"one.txt": "1"})
    second = world.tester.propose(world.tester.take_over(merge, {"two.txt": "2"}))

    assert ([each.detail for each in second.blockers], second.authors) == ([], ["tester"])


def test_a_merge_node_that_was_sent_back_does_not_depend_on_its_own_dependent(world):
    group, one = world.lead.fan_out("api")
    world.builder.report(one, {"api/x.txt": "x"})
    merge = world.group(group).merge
    world.tester.pin(world.tester.take_over(merge, {"two.txt": "2"}), merge)
    world.reviewer.request_changes(merge)
    world.builder.claim(task=merge.task)
    world.builder.push(merge, {"api/y.txt": "y"})

    assert [each.detail for each in world.builder.propose(merge).blockers] == []


def test_a_promoted_group_is_repeated_on_purpose(world):
    group, member = world.lead.fan_out("api", requirement="Audit")
    world.builder.report(member, {"api/x.txt": "x"})
    world.reviewer.promote(world.group(group).merge)

    assert world.refused(world.lead.fan_out, "api", requirement="Audit").code == "duplicate"
    assert world.lead.fan_out("api", requirement="Audit", follows=group.task)[0].state == "running"
