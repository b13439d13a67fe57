import pytest

from tests.world import FLAG_ON, lines


@pytest.fixture
def flag(world):
    return world.builder.offer({"flag.sql": ""}, state={"feature.flag": True})


@pytest.fixture
def checkout(world, flag):
    return world.tester.pin(world.tester.offer({"checkout.py": ""}, requires=[FLAG_ON]), on=flag)


def built_on(world, provider, files):
    branch = world.tester.start()
    world.tester.push(branch, files, on=provider.ref)
    return world.tester.propose(branch)


def test_a_pinned_dependent_is_approved_at_once_and_lands_after_its_provider(world, flag, checkout):
    assert checkout.blockers == []
    assert (world.reviewer.promote(checkout).state, world.reviewer.last_status) == ("approved", 202)
    world.run_jobs()
    assert "checkout.py" not in world.files

    world.reviewer.promote(flag)
    world.run_jobs()

    landed = world.show(checkout)
    assert (landed.state, landed.revision) == ("promoted", checkout.revision)
    assert [(pin.id, pin.provider, pin.kind) for pin in landed.pins] == [
        (checkout.pins[0].id, flag.id, "precondition")
    ]
    assert world.events("branch.stale") == []


def test_proposing_the_provider_does_not_disturb_its_dependent(world):
    flag = world.builder.start(state={"feature.flag": True})
    checkout = world.tester.pin(world.tester.offer(state={"feature.flag": "both"}), on=flag)
    world.reviewer.promote(checkout)

    world.reviewer.promote(world.builder.propose(flag))
    world.run_jobs()

    assert world.state("feature.flag").value == "both"


@pytest.mark.parametrize("change", ["push", "write"])
def test_a_provider_that_changes_voids_its_dependents_approval(world, flag, checkout, change):
    world.reviewer.promote(checkout)

    if change == "push":
        world.builder.push(flag, {"flag.sql": "more"})
    else:
        world.builder.write(flag, "other", value=1)
    world.run_jobs()

    rebased = world.show(checkout)
    assert (rebased.state, rebased.revision) == ("proposed", checkout.revision + 1)
    world.reviewer.promote(world.show(flag))
    world.run_jobs()
    assert world.show(checkout).state == "proposed"
    assert world.refused(world.reviewer.promote, checkout).codes == ["stale"]


def test_an_abandoned_provider_sends_its_dependent_back(world, flag, checkout):
    world.reviewer.promote(checkout)

    world.builder.abandon(flag)

    returned = world.show(checkout)
    assert (returned.state, returned.pins[0].state) == ("working", "broken")
    assert returned.notices[-1].kind == "provider_gone"
    assert [event.branch for event in world.events("branch.redispatched")] == [checkout.id]
    assert [each.code for each in world.tester.propose(checkout).blockers] == ["precondition_unmet"]


def test_a_cycle_is_refused(world, flag, checkout):
    third = world.builder.pin(world.builder.start(), on=checkout)

    assert world.refused(world.builder.pin, flag, on=third).code == "pin_cycle"
    assert world.refused(world.builder.pin, flag, on=flag).code == "pin_cycle"


def test_a_reviewer_who_pins_is_no_author_and_other_agents_may_not_pin(world, flag):
    checkout = world.tester.offer({"a": ""}, requires=[FLAG_ON])

    world.forbidden(world.builder.pin, checkout, on=flag)
    assert world.reviewer.pin(checkout, on=flag).authors == ["tester"]
    assert len(world.reviewer.pin(checkout, on=flag).pins) == 1
    assert world.invalid(world.reviewer.call, checkout, "pins", on=flag.id + 99) == "on"


def test_the_assignee_may_release_a_pin_only_before_promotion(world, flag, checkout):
    assert world.tester.release(checkout.pins[0]).state == "released"
    assert [each.code for each in world.show(checkout).blockers] == ["dangling_dependency"]
    assert world.refused(world.tester.release, checkout.pins[0]).code == "wrong_state"

    world.reviewer.promote(flag)
    world.run_jobs()
    landed = world.reviewer.promote(world.show(checkout))

    world.forbidden(world.tester.release, landed.pins[-1])
    world.forbidden(world.critic.release, landed.pins[-1])


def test_undeclared_commits_of_another_branch_dangle(world, flag):
    stacked = built_on(world, flag, {"b": ""})

    refusal = world.refused(world.reviewer.promote, stacked)

    assert (refusal.codes, refusal.refusals[0].branches) == (["dangling_dependency"], [flag.id])


@pytest.mark.parametrize("pinned", [True, False])
def test_a_file_that_the_dependent_deleted_stays_deleted(world, flag, pinned):
    stacked = built_on(world, flag, {"flag.sql": None, "b": ""})
    if pinned:
        world.reviewer.promote(world.tester.pin(stacked, on=flag))

    world.reviewer.promote(flag)
    world.run_jobs()
    if not pinned:
        world.reviewer.promote(world.show(stacked))

    assert world.files & {"flag.sql", "b"} == {"b"}
    assert [(pin.provider, pin.kind) for pin in world.show(stacked).pins] == [(flag.id, "carried")]
    assert world.refused(world.reviewer.rollback, flag).code == "dangling_dependency"


def test_a_dependent_merges_from_the_provider_commit_that_it_was_built_on(world):
    provider = world.builder.offer({"src/app.py": lines(l3="first"), "scratch": ""})
    stacked = built_on(world, provider, {"src/app.py": lines(l3="second")})
    world.builder.push(provider, {"scratch": None, "src/app.py": lines(l3="first", l17="later")})
    world.reviewer.promote(world.show(provider))
    world.run_jobs()

    world.reviewer.promote(world.show(stacked))

    assert (world.read("src/app.py"), "scratch" in world.files) == (
        lines(l3="second", l17="later"),
        False,
    )


def test_a_stack_of_three_lands_in_order_whatever_the_order_of_approval(world):
    stack = [world.builder.offer({"src/app.py": lines(l3="0")})]
    for number in "12":
        stack.append(
            world.tester.pin(
                built_on(world, stack[-1], {"src/app.py": lines(l3=number)}), on=stack[-1]
            )
        )

    for branch in reversed(stack):
        world.reviewer.promote(branch)
    world.run_jobs()

    assert [event.branch for event in world.events("branch.promoted")] == [b.id for b in stack]
    assert world.read("src/app.py") == lines(l3="2")


def test_commits_of_an_abandoned_branch_become_the_carriers_own(world):
    source = world.builder.offer({"a": ""}, flags=["Untested"])
    stacked = built_on(world, source, {"b": ""})

    world.builder.abandon(source)

    assert world.refused(world.reviewer.promote, stacked).codes == ["flagged"]
    assert world.reviewer.accept_and_promote(stacked).authors == ["builder", "tester"]
    assert {"a", "b"} <= world.files


def test_a_file_changed_exactly_as_a_promotion_had_pins_that_promotion(world):
    second = world.builder.offer({"shared.py": "same", "mine.py": ""})
    first = world.land({"shared.py": "same"})
    world.run_jobs()
    world.reviewer.promote(world.show(second))

    assert world.refused(world.reviewer.rollback, first).refusals[0].branches == [second.id]


@pytest.mark.parametrize("edited_between", [False, True])
def test_the_same_change_is_pinned_whatever_else_moved_in_the_file(world, edited_between):
    late = world.builder.start({"src/app.py": lines(l3="fix"), "own.txt": "own"})
    other = {"l17": "other"} if edited_between else {}
    if edited_between:
        world.land({"src/app.py": lines(**other)})
    twin = world.land({"src/app.py": lines(l3="fix", **other)})
    world.reviewer.promote(world.builder.propose(late))

    assert world.refused(world.reviewer.rollback, twin).code == "dangling_dependency"


def test_the_same_change_is_pinned_although_the_author_has_merged_it_from_trunk(world):
    late = world.builder.start({"src/app.py": lines(l3="fix"), "own.txt": "own"})
    twin = world.land({"src/app.py": lines(l3="fix")})
    bystander = world.land({"src/app.py": lines(l3="fix", l17="other")})
    world.builder.merge_trunk()
    world.builder.push_head(late.ref)

    late = world.reviewer.promote(world.builder.propose(late))

    assert [(pin.provider, pin.kind) for pin in late.pins] == [(twin.id, "same_change")]
    assert world.reviewer.rollback(bystander).state == "rolled_back"


def test_the_same_change_is_pinned_across_a_rename(world):
    late = world.builder.start({"src/app.py": lines(l3="fix"), "own.txt": "own"})
    world.land({"src/app.py": None, "src/main.py": lines()})
    twin = world.land({"src/main.py": lines(l3="fix")})

    late = world.reviewer.promote(world.builder.propose(late))

    assert [(pin.provider, pin.kind) for pin in late.pins] == [(twin.id, "same_change")]


def test_a_carrier_is_not_pinned_for_what_it_only_carries(world):
    provider = world.builder.offer({"src/app.py": lines(l3="tried")})
    carrier = built_on(world, provider, {"b": ""})
    world.reviewer.promote(provider)
    world.land({"src/app.py": lines()})
    world.land({"src/app.py": lines(l17="other")})
    world.run_jobs()

    carrier = world.reviewer.accept_and_promote(world.show(carrier))

    assert [pin.provider for pin in carrier.pins] == [provider.id]


def test_a_dependent_twice_removed_loses_its_approval_when_the_provider_changes(world):
    root = world.tester.offer({"r.txt": "r"})
    middle = world.tester.pin(world.tester.start({"m.txt": "m"}), root)
    leaf = world.builder.pin(world.builder.offer({"l.txt": "l"}), middle)
    world.reviewer.promote(leaf)
    world.run_jobs()
    world.tester.push(root, {"r.txt": "changed"})
    world.run_jobs()

    assert world.show(leaf).state == "proposed"


def test_a_summary_changed_after_approval_does_not_land_unreviewed(world):
    provider = world.tester.offer({"p.txt": "p"})
    branch = world.builder.pin(world.builder.offer({"a.txt": "a"}, summary="Reviewed"), provider)
    world.reviewer.promote(branch)
    world.builder.propose(branch, summary="Never reviewed")
    world.reviewer.promote(provider)
    world.run_jobs()

    assert "Never reviewed" not in world.hosted.git("log", "mainline")


def test_a_change_that_the_author_took_back_pins_nothing(world):
    branch = world.builder.start({"src/app.py": lines(l3="fix"), "own.txt": "own"})
    world.land({"other.txt": ""})
    world.builder.merge_trunk()
    world.builder.clone.commit({"src/app.py": lines()})
    world.builder.push_head(branch.ref)
    stranger = world.land({"src/app.py": lines(l3="fix")})

    branch = world.reviewer.promote(world.builder.propose(branch))

    assert [(pin.provider, pin.reason) for pin in branch.pins] == []
    assert world.reviewer.rollback(stranger).state == "rolled_back"


def test_a_twin_is_pinned_when_another_attempt_finishes_the_work(world):
    late = world.builder.start({"src/app.py": lines(l3="fix"), "own.txt": "own"})
    twin = world.land({"src/app.py": lines(l3="fix")})
    world.builder.merge_trunk()
    world.builder.push_head(late.ref)
    world.builder.abandon(late)

    again = world.reviewer.promote(world.tester.propose(world.tester.take_over(late)))

    assert [pin.provider for pin in again.pins] == [twin.id]


def test_the_gate_and_not_the_reviewer_who_pins_makes_the_new_revision(world, flag):
    checkout = world.tester.offer({"a": ""}, requires=[FLAG_ON])

    world.reviewer.pin(checkout, on=flag)

    proposals = world.events("branch.proposed", branch=checkout.id)
    assert [event.actor for event in proposals] == ["tester", None]


def test_the_same_change_is_pinned_although_a_rebase_has_dropped_it(world):
    late = world.builder.start({"src/app.py": lines(l3="fix")})
    world.builder.push(late, {"own.txt": "own"})
    twin = world.land({"src/app.py": lines(l3="fix")})
    world.builder.clone.git("rebase", world.builder.fetch())
    world.builder.push_head(late.ref)

    late = world.reviewer.promote(world.builder.propose(late))

    assert [(pin.provider, pin.kind) for pin in late.pins] == [(twin.id, "same_change")]
