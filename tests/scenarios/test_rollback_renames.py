"""Rolling back work on files whose later renames git cannot see from the two ends alone."""

from itertools import pairwise

import pytest

from tests.world import TRUNK, World, lines

OWN, HEADER = "the target's line\n", "# Copyright Acme\n"


def rename(world, *names):
    return [world.land({old: None, new: world.read(old)}) for old, new in pairwise(names)]


def roll_back_with_its_cascade(world, target):
    cascade = world.reviewer.preview(target).cascade
    world.reviewer.rollback(target, cascade=cascade)
    return sorted(cascade)


def files_with(world, line):
    return [name for name in sorted(world.files) if line in world.read(name)]


@pytest.mark.parametrize("names", [["b.txt"], ["b.txt", "c.txt"]])
def test_a_new_file_is_followed_after_it_has_outgrown_its_likeness(world, names):
    target = world.land({"a.txt": OWN})
    later = [*rename(world, "a.txt", *names), world.land({names[-1]: OWN + lines()})]

    assert roll_back_with_its_cascade(world, target) == [each.id for each in later]
    assert world.hosted.git("diff", world.repository.imported_commit, TRUNK) == ""


@pytest.mark.parametrize("copied", [OWN, ""])
def test_a_line_is_taken_from_its_own_file_although_another_has_the_old_name(world, copied):
    target = world.land({"src/app.py": lines() + OWN})
    rename(world, "src/app.py", "src/old.py")
    newcomer = world.land({"src/app.py": f"version two\n{lines()}{copied}"})

    assert newcomer.id in roll_back_with_its_cascade(world, target)
    assert files_with(world, OWN) == []


def test_a_removed_line_returns_to_its_own_file_although_another_has_the_old_name(world):
    world.land({"src/app.py": lines() + OWN})
    target = world.land({"src/app.py": lines()})
    rename(world, "src/app.py", "src/old.py")
    world.land({"src/app.py": f"version two\n{lines()}"})

    roll_back_with_its_cascade(world, target)

    assert [world.read(name) for name in files_with(world, OWN)] == [lines() + OWN]


def test_a_line_is_followed_when_two_files_swap_names(world):
    world.land({"blue.txt": f"blue\n{lines()}", "green.txt": f"green\n{lines()}"})
    target = world.land({"blue.txt": f"blue\n{lines()}{OWN}"})
    rename(world, "blue.txt", "spare.txt")
    rename(world, "green.txt", "blue.txt")
    rename(world, "spare.txt", "green.txt")

    roll_back_with_its_cascade(world, target)

    assert files_with(world, OWN) == []


@pytest.mark.parametrize("is_renamed_back", [False, True])
def test_an_unrelated_file_under_a_name_that_the_new_file_once_had_stays(world, is_renamed_back):
    target = world.land({"a.txt": HEADER + OWN})
    (renaming,) = rename(world, "a.txt", "b.txt")
    if is_renamed_back:
        rename(world, "b.txt", "a.txt")
    else:
        world.reviewer.rollback(renaming)
    world.land({"b.txt": HEADER + lines()})

    roll_back_with_its_cascade(world, target)

    assert files_with(world, HEADER) == ["b.txt"]


def test_a_file_that_outside_commits_renamed_and_replaced_is_a_conflict(
    live_server, transactional_db, home, tmp_path
):
    world = World(tmp_path, live_server.url, in_process=True, upstream=True)
    target = world.land({"src/app.py": lines() + OWN})
    world.push_upstream({"src/app.py": None, "src/old.py": lines() + OWN})
    world.push_upstream({"src/app.py": f"version two\n{lines()}{OWN}"})
    world.poll()

    (conflict,) = world.refused(world.reviewer.rollback, target).refusals

    assert (conflict.code, conflict.paths) == ("conflict", ["src/old.py"])
