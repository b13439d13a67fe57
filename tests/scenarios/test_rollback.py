import pytest

from tests.world import CONFIG_ON, FLAG_ON, TRUNK, config, lines


@pytest.fixture
def flag(world):
    return world.land({"flag.sql": ""}, state={"feature.flag": True}, by=world.builder)


@pytest.fixture
def checkout(world, flag):
    return world.land({"checkout.py": ""}, requires=[FLAG_ON])


def stranded(world, branch, **body):
    (refusal,) = world.refused(world.reviewer.rollback, branch, **body).refusals
    assert refusal.code == "dangling_dependency"
    return refusal.branches


def test_rollback_refuses_to_strand_a_dependent(world, flag, checkout):
    assert stranded(world, flag) == [checkout.id]
    assert [event.branch for event in world.events("rollback.refused")] == [flag.id]

    world.reviewer.rollback(checkout)
    assert world.reviewer.rollback(flag).state == "rolled_back"

    assert (world.state("feature.flag").exists, world.task_of(flag).state) == (False, "rolled_back")
    assert world.hosted.git("diff", world.repository.imported_commit, TRUNK) == ""
    assert world.repository.last_move == 4


def test_a_cascade_takes_exactly_the_previewed_set_newest_first(world, flag, checkout):
    previewed = world.reviewer.preview(flag).cascade
    receipt = world.land({"receipt.py": ""}, requires=[{"file": "checkout.py", "exists": True}])
    bystander = world.land({"other.py": ""})

    assert stranded(world, flag, cascade=previewed) == [checkout.id, receipt.id]
    stranded(world, flag, cascade=[checkout.id, receipt.id, bystander.id])
    world.reviewer.rollback(flag, cascade=world.reviewer.preview(flag).cascade)

    assert [e.branch for e in world.events("branch.rolled_back")] == [
        receipt.id,
        checkout.id,
        flag.id,
    ]
    assert world.files & {"other.py", "receipt.py", "checkout.py", "flag.sql"} == {"other.py"}


def test_a_released_pin_holds_nothing_back(world, flag, checkout):
    world.reviewer.release(checkout.pins[0])

    assert world.reviewer.preview(flag).blockers == []
    world.reviewer.rollback(flag)
    assert world.show(checkout).state == "promoted"


def test_a_pin_moves_to_another_source_of_the_same_value(world, flag, checkout):
    second = world.land(state={"feature.flag": True})

    world.reviewer.rollback(flag)

    assert [(pin.provider, pin.state) for pin in world.show(checkout).pins] == [(second.id, "held")]
    assert len(world.events("pin.moved")) == 1
    assert stranded(world, second) == [checkout.id]


def test_a_pin_moves_to_another_source_inside_a_file(world):
    first = world.land({"src/app.py": lines(l3="needle")})
    dependent = world.land({"a": ""}, requires=[{"file": "src/app.py", "contains": "needle"}])
    second = world.land({"src/app.py": lines(l3="needle", l17="needle")})

    world.reviewer.rollback(first)

    assert world.show(dependent).preconditions[0].providers == [second.id]
    assert stranded(world, second) == [dependent.id]


def test_a_rollback_of_the_last_writer_that_is_not_the_provider_goes_ahead(world):
    world.land(config())
    provider, later = world.land(config("true")), world.land(config("true", v9=1))
    dependent = world.land({"a": ""}, requires=[CONFIG_ON])

    world.reviewer.rollback(later)

    assert stranded(world, provider) == [dependent.id]


def test_a_precondition_that_is_once_still_holds_its_provider(world):
    lock = world.land(state={"lock": "bot"})
    deploy = world.land({"a": ""}, requires=[{"state": "lock", "equals": "bot", "once": True}])

    assert stranded(world, lock) == [deploy.id]


def test_a_plain_pin_cannot_be_revalidated(world, flag):
    plain = world.reviewer.promote(world.tester.pin(world.tester.offer({"a": ""}), on=flag))

    assert stranded(world, flag) == [plain.id]


def test_a_later_change_to_the_same_lines_is_a_dependent(world):
    first = world.land({"src/app.py": lines(l3="first")})
    world.land({"src/app.py": lines(l3="first", l17="apart")})
    third = world.land({"src/app.py": lines(l3="third", l17="apart")})

    assert stranded(world, first) == [third.id]
    world.reviewer.rollback(first, cascade=[third.id])
    assert world.read("src/app.py") == lines(l17="apart")


def test_a_revert_may_not_bring_back_a_colliding_path(world):
    removal = world.land({"README.md": None})
    world.land({"readme.md": "Something else"})

    assert world.refused(world.reviewer.rollback, removal).codes == ["conflict"]


def test_a_key_falls_back_to_the_newest_write_that_remains(world):
    first, second, third = (world.land(state={"k": number}) for number in range(3))

    world.reviewer.rollback(second)
    assert world.state("k").value == 2
    world.reviewer.rollback(third)
    assert (world.state("k").value, world.state("k").branch) == (0, first.id)


def test_only_a_human_reviewer_rolls_back_promoted_work_with_a_reason(world, flag):
    world.forbidden(world.critic.rollback, flag)
    assert world.invalid(world.reviewer.call, flag, "rollback", reason=" ") == "reason"
    assert (
        world.refused(world.reviewer.rollback, world.builder.offer({"a": ""})).code == "wrong_state"
    )
    world.reviewer.rollback(flag)
    assert world.refused(world.reviewer.rollback, flag).code == "wrong_state"


def test_a_waiting_dependent_never_blocks_a_rollback(world, flag):
    waiting = world.tester.offer({"a": ""}, requires=[FLAG_ON])
    pinned = world.tester.pin(world.tester.offer({"b": ""}), on=flag)

    world.reviewer.rollback(flag)

    assert world.refused(world.reviewer.promote, waiting).codes == ["stale", "precondition_unmet"]
    assert world.show(pinned).state == "working"


def test_rolled_back_work_returns_in_full(world):
    first = world.land({"a": "1"}, requirement="Add a")
    world.reviewer.rollback(first)
    again = world.tester.start(requirement="Add a")
    world.tester.push(again, {"b": "2"}, on=first.ref)

    world.reviewer.promote(world.tester.propose(again))

    assert (world.read("a"), world.read("b")) == ("1", "2")


def test_bytes_are_identical_after_promotion_and_after_rollback(world):
    old = {"logo.png": b"\0\1\2", "dos.txt": b"a\r\nb\r\n", "latin.txt": b"caf\xe9\n"}
    new = {name: content + b"\xff\r\n" for name, content in old.items()}
    world.land(old)

    def on_trunk():
        return {name: world.hosted.raw("cat-file", "blob", f"{TRUNK}:{name}") for name in old}

    change = world.land(new)
    world.land({"unrelated": ""})
    assert on_trunk() == new
    world.reviewer.rollback(change)
    assert on_trunk() == old


def test_all_that_an_identity_landed_since_a_date_goes_as_one_cascade(world, flag, checkout):
    earlier = world.land({"earlier": ""}, by=world.builder)
    world.repository.moves.filter(branch=earlier.id).update(created_at="2001-01-01T00:00Z")
    whose = {"identity": "builder", "since": "2002-01-01"}
    previewed = world.reviewer.get("/rollback", **whose).cascade
    assert previewed == [checkout.id, flag.id]
    latest = world.land({"latest": ""}, by=world.builder)

    world.refused(world.reviewer.post, "/rollback", reason="Rogue", cascade=previewed, **whose)
    gone = world.reviewer.post(
        "/rollback", reason="Rogue", cascade=[latest.id, *previewed], **whose
    )

    assert [branch.state for branch in gone] == ["rolled_back"] * 3
    assert world.show(earlier).state == "promoted"


def test_a_later_change_that_also_renames_the_file_is_a_dependent(world):
    first = world.land({"src/app.py": lines(l3="first")})
    renamed = world.land({"src/app.py": None, "src/main.py": lines(l3="second")})

    assert stranded(world, first) == [renamed.id]


def test_work_that_only_needed_an_earlier_rollback_is_not_named_as_a_dependent(world):
    early = world.land({"src/app.py": lines(l17="early")})
    target = world.land({"src/app.py": lines(l3="target", l17="early")})
    world.reviewer.rollback(early)
    world.land({"src/app.py": lines(l3="target", l17="bystander")})
    dependent = world.land({"src/app.py": lines(l3="dependent", l17="bystander")})

    assert world.refused(world.reviewer.rollback, target).refusals[0].branches == [dependent.id]
    world.reviewer.rollback(target, cascade=[dependent.id])

    assert world.read("src/app.py") == lines(l17="bystander")


def test_a_bystander_is_not_named_across_a_rename(world):
    target = world.land({"src/app.py": lines(l3="target")})
    world.land({"src/app.py": lines(l3="target", l17="one")})
    world.land({"src/app.py": None, "src/main.py": lines(l3="target", l17="one")})
    world.land({"src/main.py": lines(l3="target", l17="two")})
    dependent = world.land({"src/main.py": lines(l3="dependent", l17="two")})

    assert world.refused(world.reviewer.rollback, target).refusals[0].branches == [dependent.id]


@pytest.mark.parametrize("between", ["timeout = 60\n", None])
def test_whoever_last_changed_its_lines_is_a_dependent_although_git_reverts_cleanly(world, between):
    first, second, last = (
        world.land({"t.conf": text}) for text in ("timeout = 30\n", between, "timeout = 30\n")
    )

    assert stranded(world, first) == [second.id, last.id]


def test_a_change_that_was_rolled_back_is_no_dependent_but_the_next_one_is(world):
    first = world.land({"src/app.py": lines(l3="first")})
    world.reviewer.rollback(world.land({"src/app.py": lines(l3="second")}))
    assert world.reviewer.preview(first).blockers == []

    third = world.land({"src/app.py": lines(l3="third")})

    assert stranded(world, first) == [third.id]


def test_rolling_back_a_clean_up_does_not_bring_back_what_has_been_rolled_back_since(world):
    bad = world.land({"bad.txt": "bad", "more.txt": "more"}, by=world.builder)
    clean_up = world.tester.take_over(bad, {"bad.txt": None, "other.txt": "other"})
    clean_up = world.reviewer.promote(world.tester.propose(clean_up))
    world.reviewer.release(clean_up.pins[0])

    world.reviewer.rollback(bad)
    world.reviewer.rollback(clean_up)

    assert world.hosted.git("diff", world.repository.imported_commit, TRUNK) == ""


def test_a_file_added_to_a_renamed_folder_goes_with_the_rename(world):
    moved = {"src/app.py": None, "src/util.py": None, "lib/app.py": lines(), "lib/util.py": lines()}
    rename = world.land(moved)
    later = world.land({"lib/new.py": "new"})

    assert stranded(world, rename) == [later.id]
    world.reviewer.rollback(rename, cascade=[later.id])
    assert world.hosted.git("diff", world.repository.imported_commit, TRUNK) == ""


def test_a_human_may_roll_back_around_a_colliding_path(world):
    removal = world.land({"README.md": None, "a": "a"})
    world.land({"readme.md": "Something else"})
    (conflict,) = world.reviewer.preview(removal).blockers

    world.reviewer.rollback(removal, accept=[conflict.accept])

    assert world.files & {"README.md", "readme.md", "a"} == {"readme.md"}


def test_a_folder_that_stands_where_a_file_would_return_makes_a_dependent(world):
    deletion = world.land({"README.md": None})
    folder = world.land({"README.md/a": "a\n"})

    assert world.reviewer.preview(deletion).cascade == [folder.id]
