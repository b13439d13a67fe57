"""The queue under a CI that is slow, flaky or broken on trunk. In a round, all that waits runs."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from orchestrata.models import CheckRun, Repository
from tests import invariants
from tests.web.test_wording import text
from tests.world import World


class Ci:
    def __init__(self, world):
        self.world, self.checker = world, world.require_check()

    def waiting(self):
        self.world.run_jobs()
        return self.checker.get("/checks")["items"]

    def round(self, fails_with=None):
        """Fails the trees that have this file, or all with True. Returns how many ran."""
        runs = self.waiting()
        for run in runs:
            fails = fails_with is True or fails_with in self.world.hosted.files(run.ref)
            self.checker.post(f"/checks/{run.id}", passed=not fails, log="The log")
            self.world.run_jobs()
        return len(runs)

    def rounds(self, fails_with=None):
        return len(list(iter(lambda: self.round(fails_with), 0)))


@pytest.fixture
def world(live_server, transactional_db, home, tmp_path):
    world = World(tmp_path, live_server.url, in_process=True, upstream=True)
    yield world
    invariants.check(world)


@pytest.fixture
def ci(world):
    return Ci(world)


@pytest.fixture
def page(world, client):
    client.force_login(world.reviewer.identity)
    return lambda path="": text(client.get(f"/r/app/{path}"))


@pytest.fixture
def queued(world, ci, settings):
    """Approves, all at once, branches that each passed alone on an older trunk."""

    def queue(*names):
        offers = [world.builder.offer({name: ""}) for name in names]
        mover = world.tester.offer({f"before-{names[0]}": ""})
        ci.rounds()
        world.reviewer.promote(mover)
        settings.BATCH_QUIET_SECONDS = 600
        for branch in offers:
            world.reviewer.promote(branch)
        settings.BATCH_QUIET_SECONDS = 0
        return offers

    return queue


def states(world, *branches):
    return [world.show(branch).state for branch in branches]


def an_hour_passes():
    CheckRun.objects.update(finished_at=F("finished_at") - timedelta(hours=1))
    Repository.objects.update(trunk_passed_at=F("trunk_passed_at") - timedelta(hours=1))


def outside(world, files):
    world.push_upstream(files)
    world.poll()


def test_a_culprit_is_found_in_parallel_and_the_pages_say_who_went_back(world, ci, queued, page):
    world.configure(parallel_checks=4)
    offers = queued(*"abcdefghijkl")

    assert ci.round("e") == 1
    assert "in a batch with 11 others" in page(f"branches/{offers[0].id}")
    assert "The log" not in page(f"branches/{offers[0].id}")
    assert "One of 12 that failed together" in page("queue")
    assert ci.round("e") == 4
    assert ci.rounds("e") == 2

    assert states(world, *offers) == [*["promoted"] * 4, "working", *["promoted"] * 7]
    assert f"#{offers[4].id} went back to builder" in page("queue")
    assert "The log" in page(f"branches/{offers[4].id}")


def test_the_next_batch_starts_at_once_and_is_cancelled_when_it_cannot_matter(world, ci, queued):
    first, second = queued("a", "b")
    world.reviewer.request_changes(second)
    (alone,) = ci.waiting()
    again = world.builder.propose(second)
    ci.checker.post(f"/checks/{again.checks[0].id}", passed=True)
    world.reviewer.promote(again)
    on_top = ci.waiting()[-1]
    assert world.hosted.files(on_top.ref) >= {"a", "b"}

    world.reviewer.request_changes(first)

    assert not {alone.id, on_top.id} & {run.id for run in ci.waiting()}
    late = ci.checker.post(f"/checks/{on_top.id}", passed=True)
    world.run_jobs()
    assert (late.state, world.files & {"a", "b"}) == ("passed", {"b"})
    assert ci.checker.get(f"/checks/{alone.id}").cancelled


@pytest.mark.parametrize("where", ["in the queue", "on its own revision"])
def test_a_flake_ejects_nobody_and_goes_on_the_record(world, ci, queued, page, where):
    (branch,) = queued("a") if where == "in the queue" else [world.land({"a": ""})]

    ci.round(True)
    assert states(world, branch) == ["approved"]
    ci.round()

    assert (states(world, branch), world.show(branch).notices) == (["promoted"], [])
    assert len(world.events("check.flaky")) == 1
    assert world.critic.get("/checks/history")["items"][0].flaky == 1
    assert "1 of them on a tree that also passed" in page("checks")


@pytest.mark.parametrize("is_changed", [False, True])
def test_a_rerun_that_passes_gives_unchanged_work_its_approval_back(
    world, ci, queued, page, is_changed
):
    (branch,) = queued("a")
    ci.rounds(True)
    assert states(world, branch) == ["working"]
    blamed_for = world.events("branch.returned")[0].data.runs[0]
    if is_changed:
        world.builder.push(branch, {"a": "changed"})

    world.critic.post(f"/checks/{blamed_for}/rerun")
    assert "The log" in page(f"branches/{branch.id}")
    assert ci.round() == 1

    assert states(world, branch) == ["working" if is_changed else "promoted"]
    assert is_changed or world.events("branch.promoted")[-1].actor == "reviewer"


def test_a_red_trunk_blames_nobody_and_the_rest_goes_on_after_a_repair(world, ci, queued, page):
    (earlier,) = queued("a")
    outside(world, {"broken": ""})
    approved, proposed = world.land({"b": ""}), world.builder.offer({"c": ""})
    assert world.critic.get().checks == "pending"

    ci.rounds("broken")

    assert world.critic.get().checks == "failed"
    assert states(world, earlier, approved, proposed) == ["approved", "approved", "proposed"]
    shown = world.show(proposed)
    assert (shown.blockers, [each.kind for each in shown.notices]) == ([], ["trunk_failing"])
    assert all("itself fails ci" in page(path) for path in ("", "trunk"))

    repair = world.builder.offer({"broken": None})
    ci.rounds("broken")
    assert world.reviewer.accept_and_promote(repair).state == "promoted"
    ci.rounds("broken")

    assert states(world, earlier, approved) == ["promoted"] * 2
    assert (world.critic.get().checks, world.show(proposed).notices) == ("passed", [])
    assert [run.state for run in world.show(proposed).checks] == ["passed"]
    assert world.reviewer.promote(proposed).state != "proposed"
    assert (len(world.events("trunk.repaired")), world.events("check.flaky")) == (1, [])


def test_a_failure_that_was_reported_before_trunks_is_taken_back(world, ci):
    outside(world, {"broken": ""})
    branch = world.builder.offer({"a": ""})
    ci.checker.post(f"/checks/{branch.checks[0].id}", passed=False)
    ci.waiting()
    assert [each.code for each in world.show(branch).blockers] == ["check_failed"]

    ci.rounds("broken")

    assert [each.kind for each in world.show(branch).notices] == ["trunk_failing"]


def test_a_failure_on_a_trunk_that_was_repaired_unchecked_is_tried_again(world, ci):
    outside(world, {"broken": ""})
    branch = world.builder.offer({"a": ""})
    outside(world, {"broken": None, "other": ""})

    ci.rounds("broken")

    assert (world.show(branch).blockers, world.show(branch).revision) == ([], 2)


def test_a_culprit_is_still_blamed_once_trunk_passes(world, ci):
    outside(world, {"broken": ""})
    culprit = world.land({"bad": ""})
    ci.rounds("broken")
    outside(world, {"broken": None})

    ci.rounds("bad")

    assert states(world, culprit) == ["working"]


def test_tools_that_break_and_are_mended_without_a_commit(world, ci):
    offers = [world.builder.offer({name: ""}) for name in "abc"]

    ci.rounds(True)
    assert world.critic.get().checks == "failed"
    assert [world.show(each).blockers for each in offers] == [[]] * 3

    an_hour_passes()
    ci.rounds()

    assert world.reviewer.promote(offers[0]).state == "promoted"


def test_a_rollback_lands_on_a_red_trunk(world, ci):
    cause = world.land({"a": ""})
    ci.rounds()
    outside(world, {"other": ""})
    ci.rounds("a")
    assert world.critic.get().checks == "failed"

    world.reviewer.rollback(cause)
    ci.rounds("a")

    assert (states(world, cause), world.critic.get().checks) == (["rolled_back"], "passed")


def test_a_waiting_rollback_is_called_off_and_the_queue_goes_on(world, ci, page):
    landed = world.land({"a": ""})
    ci.rounds()
    behind = world.land({"b": ""})
    ci.rounds()
    world.reviewer.rollback(landed)
    waiting = world.land({"c": ""})

    def call_off(player):
        return player.delete(f"/branches/{landed.id}/rollback")

    world.forbidden(call_off, world.critic)
    assert call_off(world.lead).notices[-1].kind == "rollback_called_off"
    assert ci.rounds() == 1

    assert states(world, landed, behind, waiting) == ["promoted"] * 3
    assert "is rolling back" not in page("queue")
    assert world.refused(call_off, world.lead).code == "wrong_state"


def test_a_refused_rollback_is_not_under_way_and_its_run_can_be_repeated(world, ci, page):
    landed = world.land({"a": ""})
    ci.rounds()
    world.land({"b": ""})
    ci.rounds()
    world.reviewer.rollback(landed)

    assert ci.rounds(True) == 2

    assert ("is rolling back" in page("queue"), "rollback was refused" in page("queue")) == (
        False,
        True,
    )
    world.reviewer.post(f"/checks/{CheckRun.objects.last().pk}/rerun")
    assert ci.round() == 1
    assert world.reviewer.rollback(landed).state == "rolled_back"


def test_broken_tools_or_an_absent_checker_cost_no_approval(world, ci, queued):
    offers = queued(*"abcd")
    ci.rounds(True)
    assert (world.critic.get().checks, states(world, *offers)) == ("failed", ["approved"] * 4)

    an_hour_passes()
    assert ci.round() == 1
    while ci.waiting():
        CheckRun.objects.unfinished().update(deadline=timezone.now())

    assert (world.critic.get().checks, states(world, *offers)) == ("failed", ["approved"] * 4)


def test_a_pass_from_before_the_tools_broke_is_no_repair(world, ci):
    early = world.builder.offer({"a": ""})
    ci.rounds()
    world.reviewer.post(f"/checks/{CheckRun.objects.first().pk}/rerun")
    ci.rounds(True)

    assert world.reviewer.promote(early).state == "approved"
    assert world.critic.get().checks == "failed"


def test_a_culprit_gets_its_approval_back_when_the_same_trunk_fails_too(world, ci, queued):
    (branch,) = queued("a")
    ci.rounds(True)
    assert states(world, branch) == ["working"]

    world.reviewer.post(f"/checks/{world.critic.get('/checks/history')['items'][0].trunk.id}/rerun")
    ci.rounds(True)

    assert states(world, branch) == ["approved"]


def test_each_check_waits_for_trunks_own_result_and_a_rerun_needs_no_sibling(world, ci):
    world.configure(checks=[{"name": name, "retries": 0} for name in ("ci", "slow")])
    branch = world.land({"a": ""})

    def report(name, *, of_trunk, passed):
        runs = CheckRun.objects.unfinished().filter(is_for_trunk=of_trunk, definition__name=name)
        ci.checker.post(f"/checks/{runs.get().pk}", passed=passed)
        world.run_jobs()

    report("ci", of_trunk=True, passed=False)
    report("slow", of_trunk=False, passed=False)
    assert states(world, branch) == ["approved"]
    report("slow", of_trunk=True, passed=True)
    assert states(world, branch) == ["working"]

    world.reviewer.post(f"/checks/{CheckRun.objects.get(culprit=branch.id).pk}/rerun")
    report("slow", of_trunk=False, passed=True)
    assert states(world, branch) == ["approved"]


def test_a_repair_that_flakes_is_tried_again(world, ci):
    outside(world, {"broken": ""})
    ci.rounds("broken")
    repair = world.reviewer.accept_and_promote(world.builder.offer({"broken": None, "fix": ""}))

    ci.round(True)
    ci.rounds("broken")

    assert states(world, repair) == ["promoted"]


def test_a_flake_on_trunk_raises_no_alarm_and_excuses_no_culprit(world, ci):
    culprit = world.builder.offer({"bad": ""})
    ci.rounds("bad")
    world.land({"a": ""})
    ci.rounds("bad")
    outside(world, {"other": ""})

    ci.round(True)
    ci.rounds("bad")

    assert world.events("trunk.broken") == world.events("trunk.repaired") == []
    assert [each.code for each in world.show(culprit).blockers] == ["check_failed"]
    world.reviewer.post(f"/checks/{CheckRun.objects.get(is_flaky=True).pk}/rerun")
    assert world.critic.get().checks == "pending"


def test_a_checker_who_writes_state_does_not_turn_trunk_red(world):
    both = world.agent("both", "author", "checker")
    world.configure(checks=[{"name": "ci", "retries": 0}])
    both.post(f"/checks/{both.get('/checks')['items'][0].id}", passed=True)

    both.offer(state={"k": 1})
    CheckRun.objects.unfinished().update(deadline=timezone.now())
    world.run_jobs()

    assert world.critic.get().checks == "passed"
