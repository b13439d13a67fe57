"""Random histories, judged by an oracle. `HISTORIES=1000` or `HISTORIES=17:18` picks seeds."""

import os
from collections import Counter

import pytest

from orchestrata.rules.identities import Role
from tests.histories.history import History
from tests.world import Rejected

BATCH = 50
SEEDS = range(*map(int, os.environ.get("HISTORIES", "8").split(":")))


@pytest.mark.parametrize("first", SEEDS[::BATCH])
def test_nothing_is_erased_restored_or_lost_and_honest_work_lands(world, first):
    judge, tally, faults = world.agent("judge", Role.AUTHOR, Role.REVIEWER), Counter(), {}
    for seed in range(first, min(first + BATCH, SEEDS.stop)):
        history = History(world, judge, seed)
        try:
            tally.update(history.play())
        except (AssertionError, Rejected) as fault:
            faults[seed] = str(fault)
        if seed in faults or history.tally["honest stopped"]:
            print(f"Seed {seed}:", *history.log, faults.get(seed, ""), sep="\n")
        world.run_jobs()

    print(f"Tally from seed {first}: {dict(tally)}")
    assert faults == {}
    assert tally["honest stopped"] <= 0.05 * tally["honest"]
