"""A review holds across a re-base that changes nothing of what was read, and only across that."""

import pytest

from orchestrata.models import Branch, Revision
from tests.world import CONFIG_ON, config, lines

LOG = "# Changes\n\n- First\n"


def module(top="", **bodies):
    """Four functions of eight lines each. `f1={0: "x"}` replaces a line of one, and 7 adds one."""

    def function(name):
        body = {n: f"v{n} = {n}" for n in range(7)} | bodies.get(name, {})
        return f"def {name}():\n" + "".join(f"    {line}\n" for line in body.values())

    return {"hot.py": top + "\n\n".join(function(f"f{n}") for n in range(4))}


def suite(**changed):
    tests = (f"  it('{n}', () => {{\n    run({changed.get(n, 0)})\n  }})\n" for n in "abcd")
    return {"a.test.js": f"describe('all', () => {{\n{''.join(tests)}}})\n"}


@pytest.fixture
def ci(world):
    """Lands some files, then requires an outside check. Gives a function that passes every run."""
    world.land({**module(), **suite(), **config("true"), "CHANGELOG.md": LOG})
    checker = world.require_check()

    def pass_all():
        count = 0
        world.run_jobs()
        while runs := checker.get("/checks")["items"]:
            count += len([checker.post(f"/checks/{run.id}", passed=True) for run in runs])
            world.run_jobs()
        return count

    pass_all.checker = checker
    return pass_all


def land(world, ci, files):
    world.land(files)
    ci()


SURVIVES = {
    "other functions": (module(f0={6: "x"}), module(f1={0: "y"})),
    "other tests in one suite": (suite(a=1), suite(b=2)),
    "four lines apart": ({"src/app.py": lines(l5="x")}, {"src/app.py": lines(l9="y")}),
    "insertions in a list": ({"CHANGELOG.md": LOG + "- A\n"}, {"CHANGELOG.md": LOG + "- B\n"}),
}
NEEDS_A_LOOK = {
    "one function": (module(f1={0: "x"}), module(f1={6: "y"})),
    "trunk extends its function": (module(f1={0: "x"}), module(f1={7: "y"})),
    "it extends trunk's function": (module(f1={7: "x"}), module(f1={0: "y"})),
    "three lines apart": ({"src/app.py": lines(l5="x")}, {"src/app.py": lines(l8="y")}),
    "trunk made a part of it": (module(f0={0: "x"}, f3={0: "y"}), module(f3={0: "y"})),
    "trunk made one of its files": ({**module(f0={0: "x"}), "new": "1"}, {"new": "1"}),
    "a rewritten entry in a list": (
        {"CHANGELOG.md": LOG + "- A\n"},
        {"CHANGELOG.md": LOG.replace("Changes", "Old changes")},
    ),
}


@pytest.mark.parametrize("case", SURVIVES)
def test_a_decision_on_the_revision_from_before_a_harmless_rebase_lands_it(world, ci, case):
    own, trunks = SURVIVES[case]
    read = world.builder.offer(own)
    land(world, ci, trunks)

    world.reviewer.promote(read)
    ci()

    assert (world.show(read).state, world.show(read).revision) == ("promoted", 2)
    assert len(world.events("branch.stale", branch=read.id)) == 1
    (approved,) = world.events("branch.approved", branch=read.id)
    assert (approved.data.reviewed, approved.data.revision) == (1, 2)


@pytest.mark.parametrize("case", NEEDS_A_LOOK)
def test_changes_that_meet_need_another_look(world, ci, case):
    own, trunks = NEEDS_A_LOOK[case]
    first, second = world.tester.offer(trunks), world.builder.offer(own)
    ci()
    land(world, ci, {"elsewhere": ""})
    for branch in (first, second):
        world.reviewer.promote(branch)

    ci()

    assert [world.show(each).state for each in (first, second)] == ["promoted", "proposed"]
    assert world.refused(world.reviewer.promote, second).codes == ["stale"]


def test_a_barrier_a_required_value_and_an_author_each_end_a_review(world, ci):
    world.configure(barrier_paths=["deps.lock"])
    needy = world.builder.offer(
        {"a": ""}, requires=[{**CONFIG_ON, "at": "feature.v9", "equals": 0}]
    )
    land(world, ci, config("true", v9=1))
    assert "stale" in world.refused(world.reviewer.promote, needy).codes

    plain = world.builder.offer({"b": ""})
    land(world, ci, {"deps.lock": "2"})
    assert world.refused(world.reviewer.promote, plain).codes == ["stale"]

    revised = world.builder.offer(module(f0={0: "x"}))
    land(world, ci, module(f3={0: "y"}))
    assert world.show(revised).revision == 2
    world.builder.propose(revised, summary="Also this")
    assert "outdated_revision" in world.refused(world.reviewer.promote, revised).codes


def test_one_rebase_that_meets_it_is_not_forgotten_after_a_harmless_one(world, ci):
    read = world.builder.offer(module(f0={0: "x"}))
    land(world, ci, module(f0={6: "y"}))
    second = world.show(read)
    land(world, ci, module(f0={6: "y"}, f3={0: "z"}))

    assert world.refused(world.reviewer.promote, read).codes == ["stale"]
    assert world.reviewer.promote(second).state == "approved"


def test_without_checks_the_second_look_stays(world, ci):
    read = world.builder.offer(module(f0={0: "x"}))
    land(world, ci, module(f3={0: "y"}))
    assert world.show(read).revision == 2

    world.configure(checks=[])

    assert world.refused(world.reviewer.promote, read).codes == ["stale"]


def test_branches_on_one_file_share_a_batch_and_one_run(world, ci, settings):
    offers = [world.builder.offer(module(**{f"f{n}": {0: "x"}})) for n in range(4)]
    ci()
    land(world, ci, {"elsewhere": ""})
    checked = len(world.events("check.passed"))
    settings.BATCH_QUIET_SECONDS = 600
    for branch in offers:
        world.reviewer.promote(branch)
    settings.BATCH_QUIET_SECONDS = 0

    ci()

    assert world.read("hot.py") == module(**{f"f{n}": {0: "x"} for n in range(4)})["hot.py"]
    assert len(world.events("check.passed")) - checked == 1
    assert {event.branch for event in world.events("branch.stale")} == {b.id for b in offers[1:]}


def test_a_slow_check_is_not_started_over_by_each_rebase(world, ci):
    slow = world.builder.offer(module(f0={0: "x"}))
    world.reviewer.promote(slow)
    (run,) = ci.checker.get("/checks")["items"]
    other = world.tester.offer(module(f3={0: "y"}))
    ci.checker.post(f"/checks/{other.checks[0].id}", passed=True)
    world.reviewer.promote(other)
    world.run_jobs()

    assert (world.show(slow).state, world.show(slow).revision) == ("approved", 2)
    assert [each.id for each in ci.checker.get("/checks")["items"]] == [run.id]
    assert ci() == 2
    assert world.show(slow).state == "promoted"


def test_two_changes_that_together_break_landed_work_do_not_share_a_batch(world, ci):
    land(world, ci, {"src/app.py": lines(l3="keep", l17="keep")})
    world.land({"a": ""}, requires=[{"file": "src/app.py", "contains": "keep"}])
    ci()
    one, other = (world.builder.offer({"src/app.py": lines(**{n: "keep"})}) for n in ("l3", "l17"))
    ci()
    land(world, ci, {"elsewhere": ""})
    for branch in (one, other):
        world.reviewer.promote(branch)

    ci()

    assert [blocker.code for blocker in world.show(other).blockers] == ["breaks_dependent"]


def test_a_landing_marks_others_stale_and_merges_only_those_that_may_conflict(world):
    far, near = (world.builder.offer({"src/app.py": lines(**{n: "x"})}) for n in ("l2", "l13"))
    clashing = world.builder.offer({"src/app.py": lines(l15="x")})
    scoped = world.builder.offer({"src/new.py": ""}, paths=["src/"])

    world.land({"src/app.py": lines(l15="y")})
    world.run_jobs()

    listed = {
        b.id: (b.state, b.revision, b.stale) for b in world.reviewer.get("/branches")["items"]
    }
    assert [listed[each.id] for each in (far, near, clashing, scoped)] == [
        ("proposed", 1, True),
        ("proposed", 2, False),
        ("working", 1, False),
        ("proposed", 1, True),
    ]
    assert len(world.events("branch.stale")) == 4
    assert (world.show(far).revision, world.show(far).stale) == (2, False)
    assert world.refused(world.reviewer.promote, scoped).codes == ["stale"]
    assert len(world.events("branch.stale")) == 4


def test_a_stale_proposal_still_hears_of_a_later_conflict(world):
    waiting = world.builder.offer({"src/app.py": lines(l10="x")})
    world.land({"src/app.py": "a\nb\nc\nd\ne\nf\n" + lines()})
    world.land({"src/app.py": "a\nb\nc\nd\ne\nf\n" + lines(l20="y")})
    world.run_jobs()
    assert Revision.objects.filter(branch=waiting.id).count() == 1

    world.land({"src/app.py": "a\nb\nc\nd\ne\nf\n" + lines(l10="z", l20="y")})
    world.run_jobs()

    assert Branch.objects.get(pk=waiting.id).state == "working"


@pytest.mark.parametrize(
    ("base", "own", "trunks"),
    [
        (
            {".gitattributes": "app.py -merge"},
            {"src/app.py": lines(l2="x")},
            {"src/app.py": lines(l18="y")},
        ),
        ({"src/a": lines()[:-1]}, {"src/a": lines(l20="x")[:-1]}, {"src/a": lines()}),
        ({"a": ""}, {"src/x": "1"}, {"src/x/y": "2"}),
        ({"a": ""}, {"src/x/y": "1"}, {"src/x": "2"}),
        ({"src/old/a": lines()}, {"src/old/b": "1"}, {"src/old/a": None, "src/new/a": lines()}),
    ],
    ids=["never merged", "last line break", "file on folder", "folder on file", "renamed folder"],
)
def test_an_author_hears_of_a_conflict_that_no_line_shows(world, base, own, trunks):
    world.land({**base, "other": ""})
    waiting = world.builder.offer(own, paths=["src/"])

    world.land(trunks)
    world.run_jobs()

    assert Branch.objects.get(pk=waiting.id).state == "working"
