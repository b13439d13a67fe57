import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrata.rules.groups import Report, reconcile
from orchestrata.rules.reducers import Reducer, fold

NUMBERS = st.integers() | st.floats(-1e300, 1e300)
ITEMS = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.text(max_size=2),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=1), inner, max_size=2)
    ),
    max_leaves=3,
)
LISTS = st.lists(ITEMS, max_size=3)
WRITES = st.fixed_dictionaries(
    {}, optional={"add": NUMBERS, "max": NUMBERS, "min": NUMBERS, "extend": LISTS, "union": LISTS}
)


@given(st.dictionaries(st.text(min_size=1, max_size=3), WRITES, min_size=1, max_size=5), st.data())
def test_any_finishing_order_gives_the_same_values_to_the_last_bit(members, data):
    reports = [
        Report(name, [name], {key: json.dumps(value) for key, value in writes.items()})
        for name, writes in members.items()
    ]
    folds = {reducer.value: reducer for reducer in Reducer}

    outcome = reconcile(data.draw(st.permutations(reports)), 1, folds)

    assert outcome == reconcile(reports, 1, folds)
    assert outcome.writes.keys() == {key for writes in members.values() for key in writes}


@pytest.mark.parametrize(
    ("reducer", "parts", "result"),
    [
        ("add", {"c": 0.3, "b": 0.2, "a": 0.1}, 0.6000000000000001),
        ("extend", {"b": [1], "a": [2, 2]}, [2, 2, 1]),
        ("union", {"a": [10, "x", True], "b": [9, 1, 1.0, "x", None]}, [None, True, 1, 9, 10, "x"]),
        ("max", {"a": 1, "b": 2.5}, 2.5),
        ("min", {"a": 1, "b": 2.5}, 1),
    ],
)
def test_reducers(reducer, parts, result):
    assert json.dumps(fold(Reducer(reducer), parts)) == json.dumps(result)
