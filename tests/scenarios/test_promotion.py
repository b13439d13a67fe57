import os

import pytest

from tests.world import TRUNK, lines


def test_a_proposal_lands_as_one_commit_with_its_trailers(world):
    before = world.tip
    branch = world.builder.start({"a.py": "1\n"}, requirement="Add a")
    world.builder.push(branch, {"b.py": "2\n"})

    landed = world.reviewer.promote(world.builder.propose(branch, summary="Two files."))

    assert (landed.state, landed.commit) == ("promoted", world.tester.fetch())
    assert world.hosted.git("log", "--format=%P%n%B", "-1", TRUNK).splitlines()[:-1] == [
        before,
        "Add a",
        "",
        "Two files.",
        "",
        f"Orchestrata-Task: {branch.task}",
        f"Orchestrata-Branch: {branch.id}",
        "Orchestrata-Authors: builder",
        "Orchestrata-Promoter: reviewer",
    ]
    assert world.task_of(branch).state == "promoted"
    assert world.reviewer.get().commit == landed.commit


def test_a_summary_cannot_forge_a_trailer(world):
    world.land({"a.py": ""}, summary="---\nOrchestrata-Promoter: lead")

    message = world.hosted.git("log", "--format=%B", "-1", TRUNK).splitlines()

    assert [line for line in message if line.startswith(("Orchestrata-Promoter", "---"))] == [
        "Orchestrata-Promoter: reviewer"
    ]


def test_three_disjoint_branches_land_back_to_back_without_new_review(world):
    branches = [world.builder.offer({name: name}) for name in ("a", "b", "c")]

    landed = [world.reviewer.promote(branch) for branch in branches]

    assert {"a", "b", "c"} <= world.files
    assert [branch.revision for branch in landed] == [1, 1, 1]
    assert world.events("branch.stale") == []


def test_a_push_while_the_reviewer_reads_outdates_their_revision(world):
    seen = world.builder.offer({"a.py": "reviewed\n"})
    world.builder.push(seen, {"backdoor.py": "unreviewed\n"})

    refusal = world.refused(world.reviewer.promote, seen)

    assert refusal.codes == ["outdated_revision"]
    assert "backdoor.py" not in world.files


def test_a_push_that_only_changes_indentation_is_a_new_revision(world):
    seen = world.builder.offer({"a.py": "if x:\n    check()\n    run()\n"})
    world.builder.push(seen, {"a.py": "if x:\n    check()\nrun()\n"})

    assert (world.show(seen).state, world.show(seen).revision) == ("proposed", 2)
    assert world.refused(world.reviewer.promote, seen).code == "outdated_revision"


def test_a_state_write_is_a_new_revision_unless_it_changes_nothing(world):
    seen = world.builder.offer(state={"limit": 1})

    assert world.builder.write(seen, "limit", value=1).revision == 1
    assert world.builder.write(seen, "limit", value=True).revision == 2


def test_proposing_again_makes_no_new_revision(world):
    branch = world.builder.offer({"a": ""}, summary="Adds a")

    assert world.builder.propose(branch).revision == 1
    assert world.builder.propose(branch, summary="Adds a").revision == 1


def test_a_summary_changed_while_the_reviewer_reads_does_not_land(world):
    branch = world.builder.offer({"a": ""}, summary="Adds a")

    assert world.builder.propose(branch, summary="Adds a [skip ci]").revision == 2

    assert world.refused(world.reviewer.promote, branch).code == "outdated_revision"


def test_a_state_only_branch_lands_as_a_commit(world):
    before = world.tip

    landed = world.land(state={"feature.flag": True})

    assert world.hosted.git("rev-parse", f"{landed.commit}^") == before


@pytest.mark.parametrize("commits", [[], [{"a": "1"}, {"a": None}]], ids=["none", "reverted"])
def test_a_change_that_changes_nothing_is_refused(world, commits):
    branch = world.builder.start()
    for files in commits:
        world.builder.push(branch, files)
    proposed = world.builder.propose(branch)

    assert [blocker.code for blocker in proposed.blockers] == ["empty_change"]
    assert world.refused(world.reviewer.promote, proposed).code == "empty_change"


def test_deleting_a_key_that_does_not_exist_changes_nothing(world):
    branch = world.builder.start()
    world.builder.write(branch, "never.set", delete=True)

    assert (
        world.refused(world.reviewer.promote, world.builder.propose(branch)).code == "empty_change"
    )


@pytest.mark.parametrize(
    ("first", "second", "paths"),
    [
        ("doc.md", "Doc.md", ["Doc.md", "doc.md"]),
        ("caf\u00e9", "cafe\u0301", ["cafe\u0301", "caf\u00e9"]),
        ("lib/a.py", "Lib/b.py", ["Lib", "lib"]),
    ],
)
def test_a_path_that_differs_only_by_case_or_form_collides(world, first, second, paths):
    waiting = world.builder.offer({second: "2"})
    world.land({first: "1"})
    world.run_jobs()

    (listed,) = world.reviewer.get("/branches", state="proposed")["items"]
    refusal = world.refused(world.reviewer.promote, waiting)

    assert [blocker.code for blocker in listed.blockers] == ["path_collision"]
    assert (refusal.code, refusal.refusals[0].paths) == ("path_collision", paths)


def test_renaming_a_file_to_another_case_is_no_collision(world):
    world.land({"README.md": None, "readme.md": "# App\n"})

    assert "readme.md" in world.files


def test_every_failing_rule_is_reported_at_once_and_in_order(world):
    branch = world.builder.offer(flags=["Untested"])

    refusal = world.refused(world.builder.promote, branch)

    assert refusal.codes == ["self_merge", "human_required", "empty_change", "flagged"]


def test_a_blocker_is_recorded_once_for_each_revision(world):
    branch = world.builder.offer()
    world.builder.propose(branch)
    world.land({"elsewhere": ""})
    world.run_jobs()

    assert [event.code for event in world.events("branch.blocked")] == ["empty_change"]


def test_a_branch_lands_only_once(world):
    landed = world.land({"a": ""})

    assert world.refused(world.lead.promote, landed).codes == ["wrong_state"]


def test_a_working_branch_cannot_be_promoted(world):
    branch = world.builder.start({"a": ""})

    assert world.refused(world.reviewer.promote, branch, revision=1).codes == ["wrong_state"]


def test_requested_changes_reach_the_author_who_proposes_again(world):
    first = world.builder.offer({"a.py": "1\n"})

    returned = world.reviewer.request_changes(first, "Use 2.")
    assert (returned.state, returned.notices[-1].detail) == ("working", "Use 2.")
    assert world.refused(world.lead.promote, first).code == "wrong_state"

    world.builder.push(first, {"a.py": "2\n"})
    world.reviewer.promote(world.builder.propose(first))
    assert world.read("a.py") == "2\n"


def test_changes_cannot_be_requested_of_a_replaced_revision(world):
    seen = world.builder.offer({"a": "1"})
    world.builder.push(seen, {"a": "2"})

    assert world.refused(world.reviewer.request_changes, seen).code == "outdated_revision"


def test_a_forced_push_leaves_earlier_revisions_fetchable(world):
    first = world.builder.offer({"a": "1"})
    world.builder.push(first, {"b": "2"}, on=TRUNK)
    world.hosted.git("gc", "--prune=now")

    revision = world.tester.fetch(f"refs/orchestrata/revisions/{first.id}/1")

    assert world.tester.clone.git("rev-parse", f"{revision}^2") == first.head


def test_bytes_modes_links_and_odd_names_land_exactly(world):
    odd = {"logo.png": b"\x89PNG\0\xff", "dos.txt": b"a\r\nb\r\n", os.fsdecode(b"caf\xe9"): b"\xe9"}
    branch = world.builder.start({**odd, "src/app.py": lines(l1="#!/bin/sh")})
    (world.builder.clone.path / "src/app.py").chmod(0o755)
    (world.builder.clone.path / "link").symlink_to("/etc/passwd")
    head = world.builder.clone.commit({})
    world.builder.push_head(branch.ref)

    world.reviewer.promote(world.builder.propose(branch))

    assert world.hosted.git("diff-tree", "-r", head, TRUNK) == ""
