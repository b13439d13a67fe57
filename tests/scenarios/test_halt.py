import json

import pytest
from django.test import Client

from orchestrata.actions.resume import resume
from orchestrata.cli import describing
from orchestrata.facts.halts import adoption
from orchestrata.rules.halts import NotAsShown
from tests.processes import orchestrata
from tests.world import FLAG_ON, TRUNK, World, lines


def move_trunk_behind_the_gates_back(world, files):
    commit = world.source.commit(files)
    world.source.git("push", "--force", str(world.hosted.path), TRUNK)
    return commit


def test_a_trunk_that_moved_by_itself_halts_until_an_operator_resumes(world):
    waiting = world.builder.offer({"src/app.py": lines(l1="first")})
    outside = move_trunk_behind_the_gates_back(world, {"src/app.py": lines(l20="last")})

    assert world.refused(world.reviewer.promote, waiting).code == "halted"
    assert world.refused(world.tester.dispatch).code == "halted"
    assert len(world.events("repository.halted")) == 1

    resume(world.repository, None)

    assert world.reviewer.get().commit == outside
    assert world.refused(world.reviewer.promote, waiting).code == "stale"
    assert world.reviewer.promote(world.show(waiting)).state == "promoted"


def test_a_rewritten_trunk_is_adopted_and_the_old_commits_kept(world):
    landed = world.land({"a": ""})
    outside = move_trunk_behind_the_gates_back(world, {"b": ""})
    world.run_jobs()

    resume(world.repository, None)
    world.hosted.git("gc", "--prune=now")

    assert world.reviewer.get().commit == outside
    assert "a" in world.hosted.files(landed.commit)


def test_a_deleted_trunk_is_put_back(world):
    tip = world.tip
    world.hosted.git("update-ref", "-d", f"refs/heads/{TRUNK}")

    resume(world.repository, None)

    assert (world.tip, world.reviewer.get().halted) == (tip, None)


def test_resuming_names_the_promotions_that_a_rewrite_dropped(world):
    kept, dropped = world.land({"a": ""}), world.land({"b": ""}, requirement="Add b")
    world.hosted.git("update-ref", f"refs/heads/{TRUNK}", kept.commit)

    assert f"no longer has #{dropped.id}, now rolled back." in resume(world.repository, None)[0]

    assert (world.show(kept).state, world.show(dropped).state) == ("promoted", "rolled_back")
    assert world.builder.dispatch("Add b").state == "in_flight"


def test_the_command_shows_a_later_commit_before_it_adopts_it(world):
    tip = world.tip
    first = move_trunk_behind_the_gates_back(world, {"a": ""})
    world.run_jobs()
    second = move_trunk_behind_the_gates_back(world, {"b": ""})

    previewed = json.loads(orchestrata("repo", "resume", "app", "--preview", "--json").stdout)
    assert [each["id"] for each in previewed["newest"]] == [second, first]
    for options in ([], ["--commit", first]):
        stopped = orchestrata("repo", "resume", "app", *options)
        assert (stopped.returncode, world.repository.tip) == (1, tip)
        assert f"{first:.10}  Anyone  Work" in stopped.stderr
        assert f"--commit {second:.10}" in stopped.stderr

    assert "2 commits" in orchestrata("repo", "resume", "app").stdout
    assert (world.repository.tip, world.repository.halted) == (second, "")


@pytest.fixture
def mirrored(live_server, transactional_db, home, tmp_path):
    return World(tmp_path, live_server.url, in_process=True, upstream=True)


def test_an_upstream_that_moved_after_its_rewrite_is_shown_again(mirrored):
    world, before = mirrored, mirrored.tip
    landed = world.land({"a": ""})
    world.upstream.git("update-ref", f"refs/heads/{TRUNK}", before)
    world.poll()
    shown = adoption(world.repository)
    assert (shown.commit, shown.gained, shown.lost) == (before, 0, 1)
    later = world.push_upstream({"b": ""})

    with pytest.raises(NotAsShown):
        resume(world.repository, None, shown.commit)

    assert (world.tip, adoption(world.repository).commit) == (landed.commit, later)
    resume(world.repository, None, later)
    assert world.tip == later


def test_with_an_upstream_a_hosted_trunk_that_was_moved_by_hand_is_put_back(mirrored):
    landed = mirrored.land({"a": ""})
    move_trunk_behind_the_gates_back(mirrored, {"b": ""})
    mirrored.run_jobs()

    assert adoption(mirrored.repository).commit == landed.commit
    resume(mirrored.repository, None)

    assert (mirrored.tip, mirrored.repository.halted) == (landed.commit, "")


def rewrite(world, parent, files):
    """Puts one commit on `parent` in place of all that followed it, and resumes."""
    world.source.git("fetch", str(world.hosted.path), TRUNK)
    world.source.git("reset", "--hard", parent)
    move_trunk_behind_the_gates_back(world, files)
    return resume(world.repository, None)[0]


def test_a_rewrite_is_judged_by_content_and_what_is_gone_supplies_nothing(world):
    before = world.tip
    squashed, halved = world.land({"a": "kept"}), world.land({"b": "kept", "c": "lost"})
    flag = world.land({"flag.sql": "lost"}, {"feature.flag": True})
    user = world.land({"use": "kept"}, requires=[FLAG_ON])

    said = rewrite(world, before, {"a": "kept", "b": "kept", "use": "kept"})

    assert f"no longer has #{flag.id}, " in said
    assert f"only part of #{halved.id}, " in said
    states = [world.show(each).state for each in (squashed, halved, flag, user)]
    assert states == ["promoted", "promoted", "rolled_back", "promoted"]
    user = world.show(user)
    assert (user.pins[0].state, user.preconditions[0].provenance) == ("broken", "none")
    assert not world.state("feature.flag").exists


def test_what_a_rewrite_dropped_returns_whole_and_through_a_human(world):
    before = world.tip
    dropped = world.land({"a": "lost"}, {"key": 1})
    rewrite(world, before, {"other": "from elsewhere"})

    again = world.builder.propose(world.builder.reopen(dropped))

    assert world.refused(world.critic.promote, again).codes == ["human_required"]
    world.reviewer.promote(again)
    assert (world.read("a"), world.state("key").value) == ("lost", 1)


def rewritten_three_ways(world):
    """Halts on a rewrite that squashes one promotion, halves one and drops one with a dependent."""
    before = world.tip
    squashed = world.land({"a": "kept"})
    halved = world.land({"b": "kept", "c": "lost"}, {"half": 1}, requirement="Add b and c")
    flag = world.land({"flag.sql": "lost"}, {"feature.flag": True}, requirement="Add the flag")
    user = world.land({"use": "kept"}, requires=[FLAG_ON])
    world.source.git("reset", "--hard", before)
    move_trunk_behind_the_gates_back(world, {"a": "kept", "b": "kept", "use": "kept"})
    world.run_jobs()
    return squashed, halved, flag, user


def page_of(world, path):
    client = Client()
    client.force_login(world.reviewer.identity)
    return client.get(f"/r/app/{path}").text


def test_the_preview_names_what_resuming_will_roll_back_or_keep_in_part(world):
    squashed, halved, flag, user = rewritten_three_ways(world)

    printed = orchestrata("repo", "resume", "app", "--preview").stdout

    for said in (printed, page_of(world, "settings")):
        in_order = [
            *("Resuming rolls back 1 promotion", f"#{flag.id} Add the flag"),
            *("Its writes to feature.flag are retracted.", "rests on it."),
            *("keeps 1 promotion only in part", f"#{halved.id} Add b and c"),
            *("It loses changes in c. Its writes to half stay.", "Still promoted"),
        ]
        assert sorted(in_order, key=said.index) == in_order
    assert f"#{user.id} and #{squashed.id}." in printed
    assert world.state("feature.flag").value is True


def test_a_promotion_that_outlives_its_commit_says_so_wherever_it_is_shown(world):
    squashed, halved, *_ = rewritten_three_ways(world)
    resume(world.repository, None)
    later = world.land({"later": ""})

    (event,) = world.events("branch.rewritten", branch=halved.id)
    assert f"Only part of #{halved.id} is left: it lost changes in c." in event.summary
    assert event.summary in "".join(describing.branch(world.show(halved)))
    assert "did not undo" in "".join(describing.branch(world.show(squashed)))
    pages = [page_of(world, f"branches/{each.id}") for each in (halved, squashed, later)]
    assert ["Only part of this" in page for page in pages] == [True, False, False]
    assert ["is no longer on mainline" in page for page in pages] == [True, True, False]
    assert ["Landed on mainline" in page for page in pages] == [False, False, True]
    assert page_of(world, "trunk").count("Partly gone") == 1


def test_a_second_rewrite_judges_what_the_first_one_squashed(world):
    before = world.tip
    kept, lost = world.land({"a": "kept"}), world.land({"b": "lost"}, {"key": 1})
    rewrite(world, before, {"a": "kept", "b": "lost"})

    assert f"no longer has #{lost.id}, " in rewrite(world, before, {"a": "kept"})

    assert (world.show(kept).state, world.state("key").exists) == ("promoted", False)
    assert len(world.events("branch.rewritten", branch=kept.id)) == 1


def test_a_second_rewrite_can_be_resumed_after_the_first_ones_commits_are_pruned(world):
    before = world.tip
    squashed, secret = world.land({"a": "kept"}), world.land({"a": "kept", "b": "secret"})
    rewrite(world, before, {"a": "kept"})
    world.hosted.git("update-ref", "-d", "refs/orchestrata/rewritten/2")
    world.source.git("reset", "--hard", before)
    move_trunk_behind_the_gates_back(world, {"c": ""})
    world.run_jobs()

    # The commit is put back afterwards, because the invariants read every move.
    loose = world.hosted.path / "objects" / secret.commit[:2] / secret.commit[2:]
    aside = loose.rename(world.folder / "pruned")
    resumed = orchestrata("repo", "resume", "app")
    shown = [page_of(world, f"branches/{each.id}") for each in (squashed, secret)]
    aside.rename(loose)

    assert (resumed.returncode, world.repository.halted) == (0, ""), resumed.stderr
    assert all("is no longer on mainline" in page for page in shown)
