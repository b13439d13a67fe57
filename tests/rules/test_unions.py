import pytest

from orchestrata.git.edits import hunks
from orchestrata.rules import unions
from orchestrata.rules.unions import Keep


def merged(keep, *sides):
    """Each side is its lines, with `|` between them."""
    base, ours, theirs = ([f"{e}\n".encode() for e in side.split("|")] for side in sides)
    result = unions.merge(base, hunks(base, ours), hunks(base, theirs), keep)
    return result and "|".join(line.decode()[:-1] for line in result)


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "result"),
    [
        ("- old", "- a|- old", "- b|- old", "- a|- b|- old"),
        ("- old", "- a|- b|- old", "- a|- c|- old", "- a|- b|- c|- old"),
        ("- old", "- a|  why|- old", "- b|  why|- old", "- a|  why|- b|  why|- old"),
        ("# 1", "# 2|- a|# 1", "# 2|- b|# 1", "# 2|- a|- b|# 1"),
        ("# 1", "# New|- a|# Fix|- f|# 1", "# New|- b|# 1", "# New|- a|- b|# Fix|- f|# 1"),
        ("x", "x|# A|- a|# F|- b", "x|# A|- c|# F|- d", "x|# A|- a|- c|# F|- b|- d"),
        ("x", "x|# api|- Bump", "x|# cli|- Bump", "x|# api|- Bump|# cli|- Bump"),
        (
            "x",
            "x|v1|---|Breaks: no",
            "x|v2|---|Breaks: no",
            "x|v1|---|Breaks: no|v2|---|Breaks: no",
        ),
        ("x", "x|v1|---||- a", "x|v1|---||- b", "x|v1|---||- a|- b"),
        ("x", "x|# 1|## A|- a", "x|# 2|## A|- b", "x|# 1|## A|- a|# 2|## A|- b"),
        ("x", "x|# 1|## A|- a|# 0", "x|# 1|## F|- b", "x|# 1|## A|- a|## F|- b|# 0"),
        ("- old", "- old|# Gone|- a", "- old|- b", "- old|- b|# Gone|- a"),
        ("- old", "- old|# 0.1|- a", "- old|## Fix|- b", "- old|## Fix|- b|# 0.1|- a"),
        ("- gone|- old", "- old", "- gone|- b|- old", "- b|- old"),
        ("# Next|- old", "# 2.0|- old", "# Next|- b|- old", None),
        ("- old", "- older", "- oldest", None),
        ("- a|- old", "- old", "- a, mended|- old", None),
    ],
)
def test_insertions_are_kept_and_edits_conflict(base, ours, theirs, result):
    assert merged(Keep.INSERTIONS, base, ours, theirs) == result


def test_a_revert_may_restore_a_line_beside_a_later_insertion():
    assert merged(Keep.NEIGHBOURS, "- new", "- new|- later", "- old") == "- old|- later"
    assert merged(Keep.NEIGHBOURS, "- new", "- newer", "- old") is None


def test_a_union_keeps_both_versions_of_a_line():
    assert merged(Keep.EVERYTHING, "a|b", "a1|b", "a2|b") == "a1|a2|b"


@pytest.mark.parametrize(
    ("later", "result"),
    [
        ("- b", "x|# Next|## New|- b"),
        ("## Fixed|- b", "x|# Next|## Fixed|- b"),
        ("# Older|- b", "x|# Older|- b"),
    ],
)
def test_a_revert_leaves_the_headings_that_later_entries_stand_under(later, result):
    landed = "x|# Next|## New|- a"
    assert merged(Keep.NEIGHBOURS, landed, f"{landed}|{later}", "x") == result
