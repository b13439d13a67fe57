import hmac
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.test import Client

from orchestrata.actions import imports
from orchestrata.actions.resume import resume
from orchestrata.queries import inbox
from orchestrata.rules.errors import Invalid
from tests import invariants
from tests.world import CONFIG_ON, TRUNK, World, at_once, config, eventually, lines


@pytest.fixture
def world(live_server, transactional_db, home, tmp_path):
    world = World(tmp_path, live_server.url, in_process=True, upstream=True)
    yield world
    invariants.check(world)
    assert world.upstream.git("rev-parse", TRUNK) == world.tip


def test_promotions_and_rollbacks_reach_the_upstream(world):
    landed = world.land({"a": ""})
    assert world.upstream.git("rev-parse", TRUNK) == landed.commit

    world.reviewer.rollback(landed)

    assert "a" not in world.upstream.files(TRUNK)


def test_a_rejected_push_keeps_the_work_and_shows_the_reason(world):
    branch = world.builder.offer({"a": ""}, state={"k": 1})
    hook = world.upstream.hook("pre-receive", "echo Signed commits only; exit 1")

    refusal = world.refused(world.reviewer.promote, branch)

    assert (refusal.code, "Signed commits only" in refusal.detail) == ("upstream_refused", True)
    assert (world.show(branch).state, world.state("k").exists) == ("proposed", False)
    hook.unlink()
    assert world.reviewer.promote(branch).state == "promoted"


def test_an_unreachable_upstream_refuses_promotion_and_nothing_else(world, tmp_path):
    branch = world.builder.offer({"a": ""})
    world.upstream.path.rename(tmp_path / "away")

    assert world.refused(world.reviewer.promote, branch).code == "upstream_refused"
    assert world.builder.offer({"b": ""}).state == "proposed"

    (tmp_path / "away").rename(world.upstream.path)
    assert world.reviewer.promote(branch).state == "promoted"


def test_outside_commits_make_work_stale_and_break_pins(world):
    world.land(config("true"))
    dependent = world.land({"a": ""}, requires=[CONFIG_ON])
    waiting = world.builder.offer({"src/app.py": lines(l1="ours")})
    world.push_upstream({"src/app.py": lines(l20="theirs")})
    world.push_upstream(config("false"))

    world.poll()
    world.run_jobs()

    assert [move.kind for move in world.repository.moves.all()][2:] == ["outside"] * 2
    assert (world.show(waiting).revision, world.show(dependent).pins[0].state) == (2, "broken")
    assert [event.branch for event in world.events("pin.broken")] == [dependent.id]


def test_an_outside_commit_that_removes_a_name_in_use_breaks_the_inferred_pin(world):
    used, spare = "def backoff(n):\n    return n\n", "def spare():\n    pass\n"
    world.land({"app/retry.py": used + spare})
    user = world.land({"app/client.py": "from app.retry import backoff\n\nbackoff(1)\n"})

    def pins_once_upstream_has(text):
        world.push_upstream({"app/retry.py": text})
        world.poll()
        return [(pin.kind, pin.state) for pin in world.show(user).pins]

    assert pins_once_upstream_has(used) == [("inferred", "held")]
    assert pins_once_upstream_has(spare) == [("inferred", "broken")]
    assert "`backoff` at app/client.py:1" in world.events("pin.broken")[0].summary


@pytest.mark.parametrize("path", ["elsewhere", "src/app.py"])
def test_after_losing_the_lease_the_gate_is_asked_again(world, path):
    branch, before = world.builder.offer({"src/app.py": lines(l1="ours")}), world.tip
    theirs = world.push_upstream({path: lines(l20="theirs")})
    world.upstream.git("update-ref", f"refs/heads/{TRUNK}", before)
    overtake = f"env -u GIT_QUARANTINE_PATH git update-ref refs/heads/{TRUNK} {theirs}"
    world.upstream.hook("pre-receive", f'rm "$0"; {overtake}')

    response = world.reviewer.request(
        "POST", f"/branches/{branch.id}/promote", json={"revision": 1}
    )

    assert response.json().get("code") == (None if path == "elsewhere" else "stale")
    assert world.read(path) == lines(l20="theirs")
    assert world.read("src/app.py").startswith("ours") == (path == "elsewhere")


def test_a_push_that_timed_out_after_it_arrived_is_read_back(world, settings):
    settings.UPSTREAM_TIMEOUT = 3
    world.upstream.hook("post-receive", "sleep 600")

    assert world.land({"a": ""}).state == "promoted"


def test_a_push_with_no_answer_stays_open_and_lands_once(world, settings):
    settings.UPSTREAM_TIMEOUT = 3
    world.upstream.hook("pre-receive", 'rm "$0"; sleep 600')

    waiting = world.land({"a": ""})
    assert waiting.state == "approved"
    assert world.refused_push(world.tester.push, waiting, {"a": "more"}).code == "wrong_state"
    world.run_jobs()
    world.poll()

    assert (world.show(waiting).state, world.repository.last_move) == ("promoted", 1)


def test_a_slow_upstream_delays_no_other_work(world, tmp_path):
    branch = world.builder.offer({"a": ""})
    os.mkfifo(release := tmp_path / "release")
    world.upstream.hook("pre-receive", f"touch {tmp_path}/arrived; cat {release}")

    with ThreadPoolExecutor() as pool:
        promotion = pool.submit(at_once, lambda: world.lead.promote(branch))
        eventually((tmp_path / "arrived").exists)
        assert world.tester.offer({"b": ""}, {"k": 1}).state == "proposed"
        assert world.refused(world.builder.abandon, branch).code == "wrong_state"
        release.write_text("")

    assert promotion.result()[0].state == "promoted"


def test_a_rewritten_upstream_halts_until_it_is_adopted(world):
    before = world.tip
    world.land({"a": ""})
    world.upstream.git("update-ref", f"refs/heads/{TRUNK}", before)
    rewritten = world.push_upstream({"b": ""})

    world.poll()
    assert world.refused(world.builder.dispatch).code == "halted"
    resume(world.repository, None)

    assert world.tip == rewritten
    assert world.land({"c": ""}).state == "promoted"


@pytest.mark.parametrize(
    ("header", "prefix"), [("X-Hub-Signature-256", "sha256="), ("X-Gitea-Signature", "")]
)
def test_only_a_signed_webhook_brings_the_poll_forward(world, header, prefix):
    world.configure(poll_seconds=3600)
    world.poll()
    body = b'{"padding": "' + b"x" * 2_000_000 + b'"}'

    def send(secret):
        signature = prefix + hmac.new(secret.encode(), body, "sha256").hexdigest()
        response = Client().post(
            "/hooks/app", body, "application/json", headers={header: signature}
        )
        return response.status_code, world.repository.upstream_is_due

    assert send("guess") == (401, False)
    assert send(world.repository.webhook_secret) == (202, True)


def test_a_source_with_trunk_checked_out_is_no_upstream(world):
    with pytest.raises(Invalid, match=f"has {TRUNK} checked out"):
        imports.add_repository(None, "other", f"file://{world.source.path}", upstream=True)


def test_a_slow_import_reports_its_progress(world, monkeypatch):
    monkeypatch.setattr("orchestrata.git.remotes._PROGRESS_SECONDS", 0.01)
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    monkeypatch.setenv("GIT_SSH_COMMAND", """sh -c 'sleep 0.5; eval "$1"'""")
    lines = []

    imports.add_repository(None, "slow", f"forge:{world.source.path}", progress=lines.append)

    assert lines[0].startswith("Cloning into")


def test_a_waiting_rollback_that_the_upstream_refuses_stops_saying_that_it_waits(world):
    landed = world.land({"a": ""})
    world.configure(checks=[{"name": "ci"}])
    world.reviewer.rollback(landed)
    world.upstream.hook("pre-receive", "echo Not now; exit 1")
    skip = [world.reviewer.preview(landed).skip_checks]

    assert world.refused(world.reviewer.rollback, landed, accept=skip).code == "upstream_refused"

    assert world.show(landed).notices[-1].kind == "rollback_refused"


def test_the_humans_and_the_author_see_that_the_upstream_refused_a_reviewer_agent(world):
    branch = world.builder.offer({"a": ""})
    hook = world.upstream.hook("pre-receive", "echo Signed commits only; exit 1")

    world.refused(world.critic.promote, branch)
    world.run_jobs()

    shown = world.show(branch)
    assert (shown.route, [each.code for each in shown.blockers]) == ("human", ["upstream_refused"])
    assert "Signed commits only" in shown.notices[-1].detail
    assert inbox.queue(world.repository, world.reviewer.identity) == [branch.id]
    hook.unlink()
    assert world.critic.promote(branch).state == "promoted"


@pytest.mark.parametrize("edits", [["theirs"], ["theirs", "ours"]])
def test_a_rollback_leaves_a_file_that_outside_commits_rewrote_if_a_human_accepts(world, edits):
    landed = world.land({"src/app.py": lines(l3="ours"), "a": "a"}, {"k": 1})
    for text in edits:
        world.push_upstream({"src/app.py": lines(l3=text)})
    world.poll()

    (conflict,) = world.refused(world.reviewer.rollback, landed).refusals
    assert (conflict.code, conflict.paths) == ("conflict", ["src/app.py"])
    world.reviewer.rollback(landed, accept=[conflict.accept])

    assert (world.read("src/app.py"), "a" in world.files) == (lines(l3=edits[-1]), False)
    assert not world.state("k").exists
    assert "but not in src/app.py" in world.events("branch.rolled_back")[0].summary


def test_a_snapshot_may_not_erase_an_outside_commit(world):
    branch = world.builder.start({"mine": "mine"})
    world.push_upstream({"theirs": "theirs"})
    world.poll()

    (finding,) = world.builder.offer_head(branch, snapshot=True).blockers

    assert (finding.code, finding.paths, finding.branches) == ("undoes_promotion", ["theirs"], [])


def test_a_rollback_around_a_conflict_takes_out_a_file_whose_name_is_not_utf8(world):
    before = world.files
    landed = world.land({os.fsdecode(b"caf\xe9.txt"): "bad\n", "src/app.py": lines(l3="bad")})
    world.push_upstream({"src/app.py": lines(l3="outside")})
    world.poll()

    (conflict,) = world.reviewer.preview(landed).blockers
    world.reviewer.rollback(landed, accept=[conflict.accept])

    assert (conflict.paths, world.files) == (["src/app.py"], before)
