"""The queue's pure rules, played by the benchmark's simulation."""

from hypothesis import given
from hypothesis import strategies as st

from orchestrata.rules.checks import Standing
from orchestrata.rules.speculation import plan
from tests.benchmarks.queue import Halving, Load, Speculation, Window, figures


def all_at_once(count, culprits=(), *, slots=8, flakes=0.0, seed=0):
    """Plays a queue in which every branch is approved at the start. A round takes one minute."""
    day = Speculation(seed, Load(hours=0, check_minutes=1, flakes=flakes))
    day.slots, day.culprits = slots, set(culprits)
    day.approved_at, day.waiting = [0] * count, list(range(count))
    day.act()
    return day.play()


@given(st.lists(st.booleans(), max_size=70), st.integers(1, 10))
def test_the_good_land_and_the_bad_go_back_within_the_slots(is_bad, slots):
    day = all_at_once(len(is_bad), (n for n, bad in enumerate(is_bad) if bad), slots=slots)

    assert sorted(day.trunk) == [n for n, bad in enumerate(is_bad) if not bad]


@given(st.integers(0, 10_000), st.integers(1, 10))
def test_nobody_goes_back_without_two_failures_of_its_own(seed, slots):
    day = all_at_once(20, [7], slots=slots, flakes=0.3, seed=seed)

    twice = [tree for tree, outcomes in day.outcomes.items() if outcomes == [False, False]]
    assert all(any(n in tree for tree in twice) for n in set(range(20)) - day.trunk)


def test_a_green_batch_costs_one_run():
    assert all_at_once(64).tally["runs"] == 1


def test_one_culprit_among_32_takes_four_rounds_wherever_it_stands():
    assert max(max(all_at_once(32, [n]).waits) for n in range(32)) == 4


def test_the_next_batch_starts_on_top_of_one_that_runs():
    line = [Standing.UNASKED, Standing.RUNNING, Standing.UNASKED, Standing.UNASKED]

    assert [plan([], line, slots).check for slots in (1, 2)] == [(2,), (2, 4)]


def test_nobody_is_blamed_while_trunk_is_in_doubt():
    assert plan([Standing.FAILED], [], 8, may_blame=False).blame is None


def test_it_is_twice_as_quick_as_halving_with_fewer_runs_than_one_each():
    ours, halving, window = (
        figures(each, Load(hours=2), 2) for each in (Speculation, Halving, Window)
    )

    assert 2 * ours["median minutes"] <= halving["median minutes"]
    assert ours["runs"] < window["runs"]
