import pytest
from django.utils import timezone

from orchestrata.models import CheckRun
from orchestrata.rules.errors import Invalid
from orchestrata.rules.identities import Role
from tests.world import FLAG_ON, TRUNK, eventually, lines

ONE_NEXT_MIGRATION = 'test "$(ls | grep -c ^0002)" -le 1 || { echo Two heads; exit 1; }'


@pytest.fixture
def ci(world):
    """An outside checker, which fails any tree that has both `left` and `right`, or `bad`."""
    player = world.require_check()

    def report(run):
        files = world.hosted.files(run.ref)
        passed = "bad" not in files and not {"left", "right"} <= files
        return player.post(f"/checks/{run.id}", passed=passed, log="All\0 done")

    def drain():
        world.run_jobs()
        while runs := player.get("/checks")["items"]:
            for run in runs:
                report(run)
            world.run_jobs()

    player.report, player.drain = report, drain
    return player


def states(world, *branches):
    return [world.show(branch).state for branch in branches]


def test_two_migrations_that_each_pass_alone_do_not_both_land(world, sandbox):
    world.configure(checks=[{"name": "migrations", "run": ONE_NEXT_MIGRATION}])
    first, second = world.builder.offer({"0002_a": ""}), world.tester.offer({"0002_b": ""})
    for branch in (first, second):
        assert world.reviewer.promote(branch).state == "approved"

    world.run_checks()

    assert states(world, first, second) == ["promoted", "working"]
    assert "Two heads" in world.show(second).notices[-1].detail


def test_a_failed_clean_up_and_a_hanging_check_block_nobody(world, sandbox, monkeypatch):
    world.configure(
        checks=[
            {"name": "t", "run": "test ! -e a -o ! -e b || sleep 600", "timeout": 3, "retries": 0}
        ]
    )
    a, b, c = (world.reviewer.promote(world.builder.offer({name: ""})) for name in "abc")

    def failing_clean_up(*_, **__):
        raise OSError("Device busy")

    with monkeypatch.context() as patch:
        patch.setattr("os.rmdir", failing_clean_up)
        patch.setattr("tempfile.tempdir", str(world.folder))
        world.run_checks()

    assert states(world, a, b, c) == ["promoted", "working", "promoted"]
    assert "timed out after 3 seconds" in world.show(b).notices[-1].detail


def test_a_restarted_check_must_report_again_before_anything_lands(world, ci):
    branch = world.builder.offer({"a": ""})
    failed = ci.post(f"/checks/{ci.get('/checks')['items'][0].id}", passed=False, log="Flaky")
    assert world.refused(world.reviewer.promote, branch).codes == ["check_failed"]
    world.forbidden(world.builder.post, f"/checks/{failed.id}/rerun")
    again = world.reviewer.post(f"/checks/{failed.id}/rerun")

    world.reviewer.promote(branch)
    world.run_jobs()
    assert world.refused(ci.post, f"/checks/{failed.id}", passed=True).code == "wrong_state"
    assert states(world, branch) == ["approved"]

    assert ci.report(again).log == "All␀ done"
    world.run_jobs()
    assert states(world, branch) == ["promoted"]


def test_a_revision_that_has_passed_lands_at_once_and_no_tree_is_checked_twice(world, ci):
    branch = world.builder.offer({"a": ""})
    ci.drain()

    assert world.reviewer.promote(branch).state == "promoted"
    assert world.land(state={"k": 1}).state == "promoted"
    assert CheckRun.objects.filter(is_for_trunk=False).count() == 1


def test_a_failure_reaches_the_author_with_no_human(world, ci):
    branch = world.builder.offer({"bad": ""})

    ci.drain()

    shown = world.show(branch)
    assert [blocker.code for blocker in shown.blockers] == ["check_failed"]
    assert [(n.kind, n.detail.splitlines()[-1]) for n in shown.notices] == [
        ("check_failed", "All␀ done")
    ]


def test_an_authors_own_report_never_counts(world, ci):
    both = world.agent("both", Role.AUTHOR, Role.CHECKER)
    world.builder.offer({"a": ""})
    (run,) = ci.get("/checks")["items"]
    world.forbidden(world.builder.post, f"/checks/{run.id}", passed=True)
    both.post(f"/checks/{run.id}", passed=True)

    assert world.reviewer.promote(both.offer({"a": ""})).state == "approved"

    (run,) = ci.get("/checks")["items"]
    assert world.refused(both.post, f"/checks/{run.id}", passed=True).code == "self_merge"


def test_a_run_that_never_gets_a_report_fails_at_the_deadline(world, ci):
    branch = world.reviewer.promote(world.builder.offer({"a": ""}))

    for _ in range(3):
        CheckRun.objects.filter(branches=branch.id).update(deadline=timezone.now())
        world.run_jobs()
        for run in CheckRun.objects.unfinished().filter(is_for_trunk=True):
            ci.post(f"/checks/{run.pk}", passed=True)

    world.run_jobs()
    assert states(world, branch) == ["working"]
    assert "no report" in world.show(branch).notices[-1].detail


def test_a_batch_lands_in_pin_order(world, ci):
    flag = world.builder.offer({"a": ""}, {"feature.flag": True})
    user = world.tester.pin(world.tester.offer({"b": ""}, requires=[FLAG_ON]), on=flag)
    world.reviewer.promote(user)
    world.reviewer.promote(flag)

    ci.drain()

    assert [event.branch for event in world.events("branch.promoted")] == [flag.id, user.id]
    assert len(world.hosted.git("reflog", TRUNK).splitlines()) == 1
    assert world.refused(world.reviewer.rollback, flag).code == "dangling_dependency"


def test_a_batch_never_lands_what_the_gate_would_refuse_in_turn(world, ci):
    world.reviewer.promote(world.builder.offer(state={"feature.flag": True}))
    ci.drain()
    offers = [
        world.builder.offer({"a": ""}, requires=[FLAG_ON]),
        world.builder.offer({"b": ""}, {"feature.flag": False}),
        world.builder.offer({"doc.md": "", "src/app.py": lines(l1="x")}),
        world.builder.offer({"Doc.md": ""}),
        world.builder.offer({"src/app.py": lines(l3="y")}),
    ]
    for branch in offers:
        world.reviewer.promote(branch)

    ci.drain()

    assert states(world, *offers) == ["promoted", "proposed", "promoted", "proposed", "proposed"]


def test_a_rebase_keeps_approval_when_only_its_surroundings_changed(world, ci):
    first, around = (
        world.builder.offer({"src/x": ""}),
        world.tester.offer({"src/y": ""}, paths=["src"]),
    )
    for branch in (first, around):
        world.reviewer.promote(branch)

    ci.drain()

    assert (world.show(around).state, world.show(around).revision) == ("promoted", 2)


def test_a_rollback_waits_for_checks(world, ci):
    landed = world.reviewer.promote(world.builder.offer({"a": ""}))
    ci.drain()
    world.land({"b": ""})
    ci.drain()

    assert (world.reviewer.rollback(landed).state, world.reviewer.last_status) == ("promoted", 202)
    ci.drain()

    assert states(world, landed) == ["rolled_back"]


def test_a_dependent_spared_by_a_waiting_rollback_is_told(world, ci):
    flag = world.land(state={"feature.flag": True})
    ci.drain()
    dependent = world.land({"a": ""}, requires=[FLAG_ON])
    ci.drain()
    world.land({"b": ""})
    ci.drain()
    world.reviewer.rollback(flag, cascade=[dependent.id])
    assert world.show(dependent).notices[-1].kind == "rollback_waiting"

    world.reviewer.release(world.show(dependent).pins[0])
    world.reviewer.rollback(flag)
    ci.drain()

    assert states(world, flag, dependent) == ["rolled_back", "promoted"]
    assert "no longer takes" in world.show(dependent).notices[-1].detail


def test_a_human_may_roll_back_to_a_tree_that_fails(world, sandbox):
    world.land({"bad": ""})
    fix = world.land({"bad": None})
    world.configure(checks=[{"name": "t", "run": "test ! -e bad"}])
    world.reviewer.rollback(fix)
    world.run_checks()
    assert [event.code for event in world.events("rollback.refused")] == ["check_failed"]

    gone = world.reviewer.rollback(fix, accept=[world.reviewer.preview(fix).skip_checks])

    assert (gone.state, world.events("branch.rolled_back")[0].data.unchecked) == (
        "rolled_back",
        True,
    )


def test_a_real_server_runs_checks_and_lands_by_itself(served_world, sandbox):
    served_world.configure(checks=[{"name": "t", "run": "test -e a"}])

    branch = served_world.land({"a": ""})

    assert eventually(lambda: served_world.show(branch).state == "promoted")


@pytest.mark.parametrize(
    "check",
    [
        {},
        {"name": "a", "cmd": "x"},
        {"name": "a", "run": " "},
        {"name": "a", "timeout": 0},
        {"name": "a", "run": "x", "binds": ["/run"]},
    ],
)
def test_a_malformed_check_is_refused(world, check):
    with pytest.raises(Invalid):
        world.configure(checks=[check])


def test_the_queue_finds_the_culprit_when_its_author_checked_the_branch_ahead(world, settings):
    settings.BATCH_QUIET_SECONDS = 0
    both, ci = world.agent("both", Role.AUTHOR, Role.CHECKER), world.require_check(retries=0)

    def report(checker, passed=True):
        for run in checker.get("/checks")["items"]:
            checker.post(f"/checks/{run.id}", passed=passed)

    ahead = world.builder.offer({"a.txt": "a"})
    world.reviewer.promote(ahead)
    (its_run,) = both.get("/checks")["items"]
    behind = both.offer({"b.txt": "b"})
    world.reviewer.promote(behind)
    both.post(f"/checks/{its_run.id}", passed=True)
    report(ci)
    world.run_jobs()
    report(ci, passed=False)
    for _ in range(4):
        world.run_jobs()
        report(ci)

    assert (world.show(ahead).state, world.show(behind).state) == ("promoted", "working")


@pytest.mark.parametrize(
    ("ahead", "behind"),
    [
        ({"old/a.md": None, "new/a.md": lines()}, {"old/b.md": "b"}),
        ({"tool": "a file"}, {"tool/run.sh": "a folder"}),
    ],
    ids=["renamed folder", "file and folder"],
)
def test_a_queued_branch_that_conflicts_on_no_shared_path_goes_back(world, settings, ahead, behind):
    world.land({"old/a.md": lines()})
    settings.BATCH_QUIET_SECONDS = 0
    ci = world.require_check()
    first, second = world.tester.offer(ahead), world.builder.offer(behind)
    world.reviewer.promote(first)
    world.reviewer.promote(second)
    for _ in range(5):
        for run in ci.get("/checks")["items"]:
            ci.post(f"/checks/{run.id}", passed=True)
        world.run_jobs()

    assert (world.show(first).state, world.show(second).state) == ("promoted", "working")


def test_the_notice_of_a_failure_goes_once_the_check_passes(world, ci):
    branch = world.builder.offer({"a": ""})
    (run,) = ci.get("/checks")["items"]
    ci.post(f"/checks/{run.id}", passed=False)
    world.run_jobs()
    assert [notice.kind for notice in world.show(branch).notices] == ["check_failed"]

    world.reviewer.post(f"/checks/{run.id}/rerun")
    ci.drain()

    assert world.show(branch).notices == []


@pytest.mark.parametrize(
    ("now", "what"), [([], "removed"), ([{"name": "ci", "timeout": 60}], "changed")]
)
def test_a_run_of_a_withdrawn_check_is_not_run_again(world, ci, now, what):
    world.builder.offer({"a": ""})
    run = ci.report(ci.get("/checks")["items"][0])
    world.configure(checks=now)
    world.run_jobs()
    runs = CheckRun.objects.count()

    refusal = world.refused(world.reviewer.post, f"/checks/{run.id}/rerun")

    assert (refusal.code, CheckRun.objects.count()) == ("wrong_state", runs)
    assert f"ci has been {what}" in refusal.detail


def test_a_waiting_run_of_a_withdrawn_check_never_starts(world, sandbox):
    world.configure(checks=[{"name": "tests", "run": "echo ran", "network": True}])
    world.builder.offer({"a": ""})
    world.configure(checks=[])
    # As an earlier release left it, where a reviewer had asked for it again.
    CheckRun.objects.update(superseded=False)

    world.run_checks()

    assert set(CheckRun.objects.values_list("log", "superseded")) == {("", True)}
