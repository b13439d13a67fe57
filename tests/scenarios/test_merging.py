"""Lists such as changelogs, and the merge attributes of trunk."""

import os

import pytest

from tests.world import lines

LOG = "# Log\n\n## Unreleased\n\n{}- Old\n"


def land_in_turn(world, path, *texts):
    """Proposes each text on the same trunk, then promotes those that still merge."""
    offers = [world.builder.offer({path: text}) for text in texts]
    for offer in offers:
        world.run_jobs()
        if (offer := world.show(offer)).state == "proposed":
            world.reviewer.promote(offer)
    return [world.show(offer) for offer in offers]


@pytest.mark.parametrize("path", ["CHANGELOG.md", "packages/core/NEWS"])
def test_insertions_at_one_place_are_all_kept_and_each_can_leave_alone(world, path):
    world.land({path: LOG.format("")})

    landed = land_in_turn(world, path, *(LOG.format(f"- New {n}\n") for n in range(3)))

    assert world.read(path) == LOG.format("- New 0\n- New 1\n- New 2\n")
    world.reviewer.rollback(landed[1])
    world.reviewer.rollback(landed[0])
    assert world.read(path) == LOG.format("- New 2\n")


def test_rolling_back_the_first_entry_of_a_new_list_leaves_the_others(world):
    first, _ = land_in_turn(world, "CHANGES", "- One\n", "- Two\n")

    world.reviewer.rollback(first)

    assert world.read("CHANGES") == "- Two\n"


def test_two_edits_of_one_entry_still_conflict(world):
    world.land({"CHANGELOG.md": "- Old\n"})

    landed = land_in_turn(world, "CHANGELOG.md", "- Old, mended\n", "- Old, reworded\n")

    assert [each.state for each in landed] == ["promoted", "working"]


def test_union_paths_can_be_changed(world):
    world.configure(union_paths=["README.md"])
    world.land({"CHANGELOG.md": LOG.format("")})

    logs = land_in_turn(world, "CHANGELOG.md", LOG.format("- A\n"), LOG.format("- B\n"))
    land_in_turn(world, "README.md", "# App\nOne\n", "# App\nTwo\n")

    assert (logs[1].state, world.read("README.md")) == ("working", "# App\nOne\nTwo\n")


def test_a_union_attribute_keeps_both_sides_and_a_rollback_takes_only_its_own(world):
    world.land({"src/.gitattributes": "*.txt merge=union\n", "src/names.txt": "a\n"})

    first, _ = land_in_turn(world, "src/names.txt", "a\nb\n", "a\nc\n")

    assert world.read("src/names.txt") == "a\nb\nc\n"
    world.reviewer.rollback(first)
    assert world.read("src/names.txt") == "a\nc\n"


@pytest.mark.parametrize("attribute", ["-merge", "binary", "merge=binary"])
def test_a_file_that_trunk_says_never_to_merge_is_not_blended(world, attribute):
    world.land({".gitattributes": f"app.py {attribute}\n"})

    _, second = land_in_turn(world, "src/app.py", lines(l3="one"), lines(l17="two"))

    assert (second.state, second.notices[-1].paths) == ("working", ["src/app.py"])


def test_a_proposals_own_attributes_decide_nothing(world):
    second = world.builder.offer({"src/app.py": lines(l3="two"), ".gitattributes": "* merge=union"})
    world.land({"src/app.py": lines(l3="one")})
    world.run_jobs()

    assert world.show(second).state == "working"


def test_a_merge_driver_is_never_run(world, tmp_path):
    world.hosted.git("config", "merge.custom.driver", f"touch {tmp_path}/ran")
    world.land({".gitattributes": "* merge=custom\n"})

    land_in_turn(world, "src/app.py", lines(l3="one"), lines(l17="two"))

    assert world.read("src/app.py") == lines(l3="one", l17="two")
    assert not (tmp_path / "ran").exists()


def test_a_rollback_leaves_a_heading_that_a_later_entry_stands_under(world):
    log = "# Log\n### Added\n- Old\n"
    world.land({"CHANGELOG.md": log})
    entries = (f"{log}### Removed\n- {entry}\n" for entry in "AB")
    first, _ = land_in_turn(world, "CHANGELOG.md", *entries)

    world.reviewer.rollback(first)

    assert world.read("CHANGELOG.md") == f"{log}### Removed\n- B\n"


def test_an_entry_that_two_branches_wrote_pins_the_second_to_the_first(world):
    world.land({"CHANGELOG.md": "# Log\n"})
    entries = ("# Log\n- Bump\n- A\n", "# Log\n- Bump\n- B\n")

    first, second = land_in_turn(world, "CHANGELOG.md", *entries)

    assert world.reviewer.preview(first).cascade == [second.id]


@pytest.mark.parametrize(
    ("path", "end"), [("CHANGELOG.md", "\r\n"), (os.fsdecode(b"caf\xe9/CHANGELOG.md"), "\n")]
)
def test_lists_merge_whatever_their_names_and_line_ends(world, path, end):
    world.land({path: end.join(["# Log", "- Old"])})

    land_in_turn(world, path, *(end.join(["# Log", "- Old", new]) for new in ("- A", "- B")))

    assert world.read(path) == end.join(["# Log", "- Old", "- A", "- B"])
