"""Folding the values that several members wrote to one key."""

import json
from collections.abc import Mapping
from enum import StrEnum, auto
from functools import reduce
from operator import add
from typing import Any

from orchestrata.rules.errors import Invalid
from orchestrata.rules.predicates import shown

# The largest number that may be folded. A whole group can add these without overflowing a float.
MAX_MAGNITUDE = 1e300


class Reducer(StrEnum):
    ADD = auto()
    EXTEND = auto()
    UNION = auto()
    MAX = auto()
    MIN = auto()


def require_foldable(reducer: Reducer, key: str, encoded: str) -> None:
    value = json.loads(encoded or "null")
    if reducer in (Reducer.EXTEND, Reducer.UNION):
        wanted, fits = "lists", isinstance(value, list)
    else:
        wanted = f"numbers up to {MAX_MAGNITUDE:g}"
        fits = type(value) in (int, float) and abs(value) <= MAX_MAGNITUDE
    if not fits:
        field, sent = ("value", shown(value)) if encoded else ("delete", "a deletion")
        raise Invalid(
            field, f"The group folds {key} with {reducer}, which takes {wanted}, not {sent}."
        )


def fold(reducer: Reducer, by_member: Mapping[str, Any]) -> Any:
    """Combines the members' values for one key with the reducer.

    Values are taken in order of member name, because neither `extend` nor adding floats commutes.
    """
    values = [by_member[name] for name in sorted(by_member)]
    match reducer:
        case Reducer.ADD:
            return reduce(add, values)
        case Reducer.EXTEND:
            return [item for items in values for item in items]
        case Reducer.UNION:
            distinct = {_rank(item): item for items in reversed(values) for item in reversed(items)}
            return [distinct[rank] for rank in sorted(distinct)]
        case Reducer.MAX:
            return max(values)
        case Reducer.MIN:
            return min(values)


def _rank(value: Any) -> tuple[int, Any]:
    """Returns a sort key for any JSON value. Two keys are equal only if the JSON values are."""
    match value:
        case None:
            return 0, 0
        case bool():
            return 1, value
        case int() | float():
            return 2, value
        case str():
            return 3, value
        case list():
            return 4, tuple(map(_rank, value))
        case _:
            return 5, tuple((key, _rank(value[key])) for key in sorted(value))
