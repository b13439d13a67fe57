from hypothesis import given
from hypothesis import strategies as st

from orchestrata.rules.checks import CheckState
from orchestrata.rules.queue import Do, next_step


@given(st.lists(st.booleans(), max_size=64))
def test_the_queue_lands_the_good_returns_the_bad_and_checks_little(is_bad):
    waiting, landed, returned, results = list(range(len(is_bad))), [], [], {}
    while waiting:
        trees = [(*landed, *waiting[:count]) for count in range(1, len(waiting) + 1)]
        step = next_step([results.get(tree) for tree in trees])
        tree = trees[step.count - 1]
        if step.do is Do.CHECK:
            assert tree not in results
            results[tree] = CheckState.FAILED if any(is_bad[n] for n in tree) else CheckState.PASSED
        elif step.do is Do.LAND:
            landed, waiting = list(tree), waiting[step.count :]
        else:
            returned.append(waiting.pop(0))

    assert returned == [n for n, bad in enumerate(is_bad) if bad]
    assert len(results) <= 1 + 7 * len(returned)
