import pytest

from orchestrata.queries import graph
from tests.world import CONFIG_ON, FLAG_ON, config, lines


def sources(branch):
    return [(row.provenance, row.providers) for row in branch.preconditions]


def test_a_flag_that_only_a_sibling_has_written_dangles(world):
    flag = world.builder.offer(state={"feature.flag": True})
    checkout = world.tester.offer({"checkout.py": ""}, requires=[FLAG_ON])

    refusal = world.refused(world.reviewer.promote, checkout)

    assert (refusal.codes, refusal.refusals[0].branches) == (["dangling_dependency"], [flag.id])
    assert refusal.detail == (
        f"Needs feature.flag = true, which only #{flag.id} provides, and #{flag.id} has not landed."
    )
    assert sources(checkout) == [("speculative", [flag.id])]


def test_a_flag_in_a_siblings_unlanded_file_dangles(world):
    world.land(config())
    flag = world.builder.start(config("true"))
    checkout = world.tester.offer({"checkout.py": ""}, requires=[CONFIG_ON])
    assert world.refused(world.reviewer.promote, checkout).refusals[0].branches == [flag.id]

    world.builder.abandon(flag)

    assert world.refused(world.reviewer.promote, checkout).codes == ["precondition_unmet"]


def test_readers_get_committed_state_with_the_speculative_apart(world):
    landed = world.land(state={"queue/orders/17": None})
    pending = world.builder.start(state={"queue/orders/17": [1]})

    assert world.state("queue/orders/17") == {
        "exists": True,
        "value": None,
        "branch": landed.id,
        "speculative": [{"branch": pending.id, "exists": True, "value": [1]}],
    }
    world.builder.abandon(pending)
    assert world.state("queue/orders/17").speculative == []
    assert world.state("other") == {
        "exists": False,
        "value": None,
        "branch": None,
        "speculative": [],
    }


def test_each_precondition_is_traced_and_pinned(world):
    flag = world.land(state={"feature.flag": True})
    requires = [
        {"file": "README.md", "contains": "# App"},
        FLAG_ON,
        {"file": "new.txt", "exists": True},
    ]

    landed = world.land({"new.txt": ""}, requires=requires)

    assert sources(landed) == [("base", []), ("committed", [flag.id]), ("own", [])]
    assert [(pin.provider, pin.state) for pin in landed.pins] == [
        (None, "held"),
        (flag.id, "held"),
        (None, "held"),
    ]
    assert [pin.dependent for pin in world.show(flag).pins] == [landed.id]


def test_the_provider_turned_it_true_and_is_not_the_last_writer(world):
    world.land(config(), state={"feature.flag": False})
    provider = world.land(config("true"), state={"feature.flag": True})
    world.land(config("true", v9=1), state={"feature.flag": True})

    branch = world.builder.offer({"a": ""}, requires=[CONFIG_ON, FLAG_ON])

    assert sources(branch) == [("committed", [provider.id])] * 2


def test_a_sibling_that_is_merely_older_than_trunk_provides_nothing(world):
    world.land(config("true"))
    world.builder.start(config("true", v9=1))
    world.land(config("false"))

    assert sources(world.tester.offer({"a": ""}, requires=[CONFIG_ON])) == [("none", [])]


def test_blockers_follow_a_siblings_writes(world):
    checkout = world.tester.offer({"a": ""}, requires=[FLAG_ON])

    def listed():
        world.run_jobs()
        return [blocker.code for blocker in world.reviewer.get("/branches")["items"][0].blockers]

    flag = world.builder.start(state={"feature.flag": True})
    assert listed() == ["dangling_dependency"]
    world.builder.write(flag, "feature.flag", withdraw=True)
    assert listed() == ["precondition_unmet"]
    assert world.show(checkout).revision == 1


def test_what_a_precondition_reads_is_in_the_impact_set(world):
    flag = world.builder.offer(state={"feature.flag": True})
    checkout = world.tester.offer({"a": ""}, requires=[FLAG_ON])
    world.reviewer.promote(flag)

    assert world.refused(world.reviewer.promote, checkout).codes == ["stale"]
    assert world.reviewer.promote(world.show(checkout)).state == "promoted"


def test_only_a_change_of_preconditions_makes_a_new_revision(world):
    branch = world.builder.offer({"a": ""}, requires=[FLAG_ON, CONFIG_ON])

    assert world.builder.propose(branch).revision == 1
    assert world.builder.propose(branch, requires=[CONFIG_ON, FLAG_ON]).revision == 1
    assert (
        world.builder.propose(branch, requires=[CONFIG_ON, {**FLAG_ON, "equals": 1}]).revision == 2
    )
    assert world.builder.propose(branch, requires=[]).preconditions == []
    assert world.refused(world.reviewer.promote, branch).codes == ["outdated_revision"]


def test_a_file_that_cannot_be_read_satisfies_nothing_and_says_why(world):
    world.tester.check_out()
    (world.tester.clone.path / "link.json").symlink_to("real.json")
    world.land(
        {"app.toml": "[feature\n", "real.json": '{"a": 1}', "wide.json": "{}".encode("utf-16")}
    )
    requires = [
        {"file": "app.toml", "at": "feature.flag", "exists": False},
        {"file": "link.json", "at": "a", "equals": 1},
        {"file": "wide.json", "at": "a", "exists": False},
        {"file": "src", "exists": False},
    ]

    blockers = world.builder.offer({"a": ""}, requires=requires).blockers

    causes = ["app.toml is not valid TOML", "symbolic link", "not UTF-8", "is a folder"]
    assert [cause in each.detail for cause, each in zip(causes, blockers, strict=True)] == [
        True
    ] * 4


@pytest.mark.parametrize(
    ("precondition", "field"),
    [
        ({"equals": 1}, "requires.0"),
        ({"state": "a", "file": "b", "exists": True}, "requires.0"),
        ({"state": "a"}, "requires.0"),
        ({"state": "a", "exists": True, "equals": 1}, "requires.0"),
        ({"state": "a", "exists": "yes"}, "requires.0.exists"),
        ({"state": "a", "equal": 1}, "requires.0.equal"),
        ({"file": "../a", "exists": True}, "requires.0.file"),
        ({"file": "a.txt", "at": "b", "equals": 1}, "requires.0.at"),
        ({"file": "a.json", "equals": 1}, "requires.0.at"),
    ],
)
def test_a_malformed_precondition_names_its_field(world, precondition, field):
    branch = world.builder.start()

    assert world.invalid(world.builder.propose, branch, requires=[precondition]) == field


def test_a_change_that_falsifies_a_pin_needs_a_human_to_release_it(world):
    world.land(state={"feature.flag": True})
    checkout = world.land({"checkout.py": ""}, requires=[FLAG_ON])
    off = world.builder.offer(state={"feature.flag": False})

    refusal = world.refused(world.reviewer.promote, off)
    assert (refusal.code, refusal.refusals[0].branches) == ("breaks_dependent", [checkout.id])
    assert world.refused(world.critic.accept_and_promote, off).code == "human_required"
    world.reviewer.accept_and_promote(off)

    assert [pin.state for pin in world.show(checkout).pins] == ["released"]
    (released,) = world.events("pin.released")
    assert (released.actor, released.data.reason) == ("reviewer", "I have checked this.")


def test_a_pin_made_while_a_change_waits_blocks_that_change(world):
    world.land(config("true"))
    world.builder.offer(config("false"))
    world.land({"checkout.py": ""}, requires=[CONFIG_ON])

    world.run_jobs()

    assert [event.code for event in world.events("branch.blocked")] == ["breaks_dependent"]


def test_a_precondition_that_is_once_binds_no_later_change(world):
    world.land(state={"lock": "bot", "ticket": 1})
    requires = [
        {"state": "lock", "equals": "bot", "once": True},
        {"state": "queue", "exists": False},
        {"state": "ticket", "equals": 1},
    ]
    landed = world.land(state={"ticket": 2}, requires=requires)

    assert [pin.once for pin in landed.pins] == [True] * 3
    assert world.builder.offer(state={"lock": "me", "queue": 1, "ticket": 3}).blockers == []


def test_a_stale_snapshot_on_a_fresh_parent_undoes_a_promotion(world):
    branch = world.builder.start({"mine.py": ""})
    erased = world.land({"src/app.py": lines(l3="theirs"), "theirs.py": ""})
    world.builder.clone.git("reset", "--soft", world.builder.fetch())
    world.builder.clone.git("commit", "--message", "Squash")
    world.builder.push_head(branch.ref)

    refusal = world.refused(world.reviewer.promote, world.builder.propose(branch))

    (finding,) = refusal.refusals
    assert (finding.code, finding.branches) == ("undoes_promotion", [erased.id])
    assert finding.paths == ["src/app.py", "theirs.py"]
    assert world.reviewer.accept_and_promote(world.show(branch)).state == "promoted"


def test_building_on_a_promotion_does_not_undo_it(world):
    branch = world.builder.start()
    world.land({"src/app.py": lines(l3="theirs")})
    world.builder.push(branch, {"src/app.py": lines(l3="theirs, improved", l17="mine")})

    assert world.builder.propose(branch).blockers == []


def test_a_json_file_that_stops_being_json_breaks_its_dependent(world):
    world.land({"app.json": '{"flag": true}'})
    world.land({"use.txt": "x"}, requires=[{"file": "app.json", "at": "flag", "equals": True}])
    broken = world.builder.offer({"app.json": "{flag: true,}"})

    assert world.refused(world.critic.promote, broken).codes[-1] == "breaks_dependent"


@pytest.mark.parametrize("ending", ["rollback", "overwrite"])
def test_a_landed_branch_says_when_its_need_is_no_longer_met(world, ending):
    flag = world.land(state={"feature.flag": True})
    checkout = world.land({"checkout.py": ""}, requires=[FLAG_ON])
    if ending == "rollback":
        world.reviewer.release(checkout.pins[0])
        world.reviewer.rollback(flag)
        cause = f"it is absent, since #{flag.id} was rolled back"
    else:
        off = world.reviewer.accept_and_promote(world.builder.offer(state={"feature.flag": False}))
        cause = f"it is false, since #{off.id} landed"

    (need,) = world.show(checkout).preconditions
    assert (need.provenance, need.providers, need.found) == ("none", [], cause)
    (edge,) = graph.around(world.repository, checkout.id).edges
    assert (edge.link.provider, edge.style) == (flag.id, "dangling")

    again = world.land(state={"feature.flag": True})
    assert world.show(checkout).preconditions[0].providers == [again.id]
