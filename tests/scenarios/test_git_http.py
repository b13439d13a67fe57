import gzip
import random
from datetime import timedelta

import httpx
import pytest
from django.utils import timezone

from orchestrata.models import Branch
from orchestrata.rules.identities import Role
from tests.clones import GitFailed
from tests.world import TRUNK


@pytest.mark.parametrize(
    "ref",
    [
        f"refs/heads/{TRUNK}",
        "refs/tags/v1",
        "refs/heads/my-feature",
        "refs/heads/orchestrata/999999",
        "refs/orchestrata/revisions/1/1",
        "refs/replace/0000000000000000000000000000000000000001",
    ],
)
def test_a_push_to_anything_but_a_branch_is_rejected_and_recorded(world, ref):
    world.builder.start({"a": ""})

    event = world.refused_push(world.builder.push_head, ref)

    assert (event.actor, event.data.refs) == ("builder", [ref])


def test_a_push_to_another_agents_ref_is_rejected(world):
    theirs = world.tester.start()

    event = world.refused_push(world.builder.push, theirs, {"a": ""})

    assert (event.code, event.branch) == ("forbidden", theirs.id)


def test_a_human_without_the_author_role_cannot_push(world):
    branch = world.builder.start()

    assert world.refused_push(world.human("auditor", Role.REVIEWER).push, branch, {"a": ""})


def test_a_ref_cannot_be_deleted(world):
    branch = world.builder.start({"a": ""})

    assert world.refused_push(
        world.builder.clone.git, "push", world.builder.remote, f":{branch.ref}"
    )


def test_one_bad_ref_rejects_the_whole_push(world):
    branch = world.builder.start({"a": "1"})
    world.builder.clone.commit({"a": "2"})
    both = [f"HEAD:{branch.ref}", f"HEAD:refs/heads/{TRUNK}"]

    world.refused_push(world.builder.clone.git, "push", world.builder.remote, *both)

    assert world.show(branch).head == branch.head


def test_a_landed_branch_takes_no_more_pushes(world):
    landed = world.land({"a": "1"})

    assert world.refused_push(world.tester.push, landed, {"a": "2"}).code == "wrong_state"


def test_fetching_needs_a_token(world):
    with pytest.raises(GitFailed, match="Authentication failed"):
        world.builder.clone.git("fetch", world.builder.remote.replace(world.builder.token, "wrong"))


def test_a_shallow_clone_can_push(world):
    world.land({"a": ""})
    branch = world.builder.start()
    world.builder.clone.git("pull", "--depth=1", world.builder.remote, TRUNK)
    head = world.builder.clone.commit({"b": ""})

    world.builder.push_head(branch.ref)

    assert world.show(branch).head == head


def test_a_push_larger_than_gits_buffer_arrives_whole(served_world):
    content = random.Random(1).randbytes(3_000_000)

    served_world.land({"big.bin": content})

    assert served_world.hosted.raw("cat-file", "blob", f"{TRUNK}:big.bin") == content


def test_a_gzipped_request_is_inflated_up_to_a_cap(world):
    def send(body):
        url, headers = f"{world.builder.remote}/git-upload-pack", {"Content-Encoding": "gzip"}
        return httpx.post(url, content=body, headers=headers)

    assert b"PACK" in send(gzip.compress(f"0032want {world.tip}\n00000009done\n".encode())).content
    assert send(gzip.compress(bytes(17 * 1024**2))).status_code == 413
    assert send(b"not gzip").status_code == 400


def test_a_push_that_git_itself_rejects_is_recorded(world):
    branch = world.builder.start()
    world.builder.check_out()
    world.builder.clone.commit({"a.txt": "a"})
    world.builder.clone.git("tag", "-a", "v1", "-m", "v1")

    with pytest.raises(GitFailed):
        world.builder.clone.git("push", world.builder.remote, f"+refs/tags/v1:{branch.ref}")

    assert [event.summary[:21] for event in world.events("push.refused")] == [
        "Git rejected the push"
    ]


def test_a_push_by_a_human_renews_the_lease(world):
    branch = world.builder.start()
    soon = timezone.now() + timedelta(minutes=1)
    Branch.objects.update(lease_expires_at=soon)

    world.lead.push(branch, {"a.txt": "a"})

    assert Branch.objects.get().lease_expires_at > soon


def test_a_malformed_commit_is_rejected_and_recorded(world):
    branch, clone = world.builder.start(), world.builder.clone
    tree = clone.git("rev-parse", f"{world.builder.fetch()}^{{tree}}")
    (clone.path / "commit").write_text(f"tree {tree}\nauthor nobody\ncommitter nobody\n\nOdd\n")
    commit = clone.git("hash-object", "--literally", "-w", "-t", "commit", "commit")

    with pytest.raises(GitFailed):
        clone.git("push", world.builder.remote, f"{commit}:{branch.ref}")

    (event,) = world.events("push.refused")
    assert event.data.refs == [branch.ref]
