import pytest

from orchestrata import facts
from orchestrata.actions import identities
from orchestrata.rules.errors import Forbidden
from tests.world import TRUNK

BOB = "Bob <bob@example.com>"


def push(player, branch, name, message, on=TRUNK):
    player.check_out(on)
    player.clone.commit({name: name}, message)
    player.push_head(branch.ref)
    return branch


def credit(world):
    trailers = world.hosted.git("log", "-1", "--format=%(trailers:only)", TRUNK).splitlines()
    assert trailers[-1].startswith("Orchestrata-History: ")
    return [each for each in trailers if not each.startswith("Orchestrata-")]


def preview(world, branch):
    return facts.messages.promotion(facts.branches.one(world.repository, branch.id), "reviewer")


def landed(world):
    return world.hosted.git("log", "-1", "--format=%B", TRUNK).rpartition("Orchestrata-History")[0]


def test_commits_and_summary_give_one_block_of_trailers(world):
    agent, branch = world.builder, world.builder.start(requirement="Round up")
    push(agent, branch, "gone", "Fixes #1")
    push(agent, branch, "undone", "Fixes #2")
    agent.clone.commit({"a": ""}, "Round\n\nFixes #3\n\nSigned-off-by: Cy <cy@example.com>")
    agent.clone.git("commit", "--amend", "--no-edit", f"--author={BOB}")
    agent.clone.git("revert", "--no-edit", "HEAD^")
    agent.push_head(branch.ref)
    summary = "Done.\n\nCloses #4\nCo-authored-by: Di <di@example.com>\nOrchestrata-Task: 9"
    branch = agent.propose(branch, summary=summary)
    seen = preview(world, branch)
    world.land({"elsewhere": ""})

    world.reviewer.promote(branch)

    assert credit(world) == [
        *("Issue: Fixes #3", "Issue: Closes #4", f"Co-authored-by: {BOB}"),
        *("Co-authored-by: Di <di@example.com>", "Signed-off-by: Cy <cy@example.com>"),
    ]
    assert landed(world) == seen
    assert seen.startswith("Round up\n\nDone.\n\n  Orchestrata-Task: 9\n\nIssue: ")


@pytest.mark.parametrize("lands_first", [True, False])
def test_neither_a_provider_nor_trunk_gives_credit(world, lands_first):
    provider = world.tester.propose(push(world.tester, world.tester.start(), "p", "Fixes #1"))
    branch = push(world.builder, world.builder.start(), "d", "Fixes #2", on=provider.ref)
    world.land({"elsewhere": ""}, summary="Fixes #3")
    world.builder.merge_trunk()
    world.builder.push_head(branch.ref)
    if lands_first:
        world.reviewer.promote(provider)
    else:
        world.builder.pin(branch, provider)
    branch = world.builder.propose(branch)
    seen = preview(world, branch)

    world.reviewer.promote(branch)
    if not lands_first:
        world.reviewer.promote(provider)
        world.run_jobs()

    assert (credit(world), landed(world)) == (["Issue: Fixes #2"], seen)


def test_a_rollback_closes_nothing_and_a_reopened_branch_has_the_credit_again(world):
    branch = world.builder.start(requirement="Fix #1")
    push(world.builder, branch, "a", f"Work\n\nCloses #2\nCo-authored-by: {BOB}")
    world.reviewer.promote(world.builder.propose(branch))
    first = credit(world)

    world.reviewer.call(branch, "rollback", reason="It never resolved #2.")
    assert "“Fix ticket #1”" in landed(world)
    assert ("resolved ticket #2" in landed(world), credit(world)) == (True, [])

    world.reviewer.promote(world.builder.propose(world.builder.reopen(branch)))
    assert credit(world) == first == ["Issue: Closes #2", f"Co-authored-by: {BOB}"]


def test_a_commit_whose_rollback_the_head_has_merged_gives_no_credit(world):
    old = world.tester.propose(push(world.tester, world.tester.start(), "p", "Fixes #1"))
    branch = push(world.builder, world.builder.start(), "d", "Fixes #2", on=old.ref)
    world.reviewer.promote(old)
    world.builder.merge_trunk()
    world.reviewer.rollback(old)
    world.builder.merge_trunk()

    said = preview(world, world.builder.offer_head(branch))

    assert ("Fixes #1" in said, "Fixes #2" in said) == (False, True)


def test_a_merge_node_has_the_credit_of_the_members_that_succeeded(world):
    group, a, b, c = world.lead.fan_out("a", "b", "c", policy="partial_coverage", quorum=2)
    world.builder.propose(push(world.builder, a, "a/x", "Fixes #1"))
    world.builder.report(b, summary=f"Co-authored-by: {BOB}")
    world.builder.call(push(world.builder, c, "c/x", "Fixes #3"), "fail", error="No")

    world.reviewer.promote(world.group(group).merge)

    assert credit(world) == ["Issue: Fixes #1", f"Co-authored-by: {BOB}"]


def test_identities_are_named_by_their_addresses(world):
    for player in (world.builder, world.lead, world.reviewer):
        identities.set_email(None, player.identity, f"{player.name}@example.com")
    branch = world.builder.start({"a": ""})
    world.lead.push(branch, {"b": ""})

    world.reviewer.promote(world.builder.propose(branch))

    people = world.hosted.git("log", "-1", "--format=%ae %ce", TRUNK)
    assert people == "builder@example.com reviewer@example.com"
    assert credit(world) == ["Co-authored-by: lead <lead@example.com>"]
    with pytest.raises(Forbidden):
        identities.set_email(world.lead.identity, world.reviewer.identity, "")


def test_text_in_another_encoding_is_read(world):
    agent, branch = world.builder, world.builder.start()
    agent.check_out()
    agent.clone.git("config", "i18n.commitEncoding", "latin1")
    agent.clone.commit({"a": ""}, "Work\n\nCo-authored-by: Zo\udceb <zoe@example.com>")

    world.reviewer.promote(agent.offer_head(branch))

    assert credit(world) == ["Co-authored-by: Zoë <zoe@example.com>"]


def test_only_the_newest_commits_are_read(world, monkeypatch):
    monkeypatch.setattr(facts.messages, "MAX_COMMITS", 2)
    agent, branch = world.builder, world.builder.start()
    agent.check_out()
    for number in range(1, 5):
        agent.clone.commit({"a": str(number)}, f"Fixes #{number}")

    world.reviewer.promote(agent.offer_head(branch))

    assert credit(world) == ["Issue: Fixes #3", "Issue: Fixes #4"]
    assert "Not read for credit: 2 older commits." in landed(world)
