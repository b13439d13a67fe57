import pytest

from orchestrata.rules.tasks import Work


@pytest.mark.parametrize(
    "retyped",
    [
        "add retries",
        "Add\u00a0 retries\r\n",
        "Add retries…",
        "\ufeffAdd retries ?!",
        "Ａdd retries。",
    ],
)
def test_retyping_a_requirement_does_not_make_it_new(retyped):
    assert Work(retyped).repeats(Work("Add retries"))


@pytest.mark.parametrize(
    ("one", "other"),
    [("Support C", "Support C++"), ("Support C", "Support C#"), ("Set it to 1.5", "Set it to 15")],
)
def test_punctuation_that_carries_meaning_is_kept(one, other):
    assert not Work(one).repeats(Work(other))


def test_an_empty_impact_set_overlaps_everything_for_duplicates_alone():
    everywhere, somewhere = Work("Tidy"), Work("Tidy", ["src"])

    assert everywhere.repeats(somewhere)
    assert not everywhere.overlaps(somewhere)
