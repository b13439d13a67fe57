"""What a precondition asks of one file or state key, and whether a value satisfies it."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from functools import cached_property
from typing import Any, Self

from orchestrata.rules import documents
from orchestrata.rules.errors import Invalid
from orchestrata.rules.paths import clean_file, composed
from orchestrata.rules.subjects import MAX_NESTING, Subject, clean_key, encode_value
from orchestrata.rules.wording import headline
from orchestrata.rules.yaml_documents import Tagged

MAX_PRECONDITIONS = 200

_TESTS = ("exists", "equals", "contains")


@dataclass(frozen=True)
class Reading:
    """What was found at the place that a predicate tests.

    A reading with a `problem`, such as an ambiguous path, satisfies no predicate.
    """

    exists: bool = False
    value: Any = None
    problem: str = ""


@dataclass(frozen=True)
class Predicate:
    """The test that a precondition makes of one file or state key.

    It is kept as JSON text, so that `true` and `1` stay apart when predicates are compared.
    """

    encoded: str

    @classmethod
    def of(cls, **declared: Any) -> Self:
        return cls(json.dumps(declared, sort_keys=True))

    @cached_property
    def declared(self) -> dict[str, Any]:
        return dict(json.loads(self.encoded))

    @property
    def subject(self) -> Subject:
        declared = self.declared
        return (
            Subject.file(declared["file"])
            if "file" in declared
            else Subject.state(declared["state"])
        )

    @property
    def test(self) -> str:
        return next(test for test in _TESTS if test in self.declared)

    @property
    def expected(self) -> Any:
        return self.declared[self.test]

    @property
    def at(self) -> str | list[str] | None:
        return self.declared.get("at")

    def is_once(self, *, survives_own_writes: bool) -> bool:
        """Whether the precondition stops binding later changes once its branch has landed."""
        asks_absence = self.test == "exists" and not self.expected
        return not survives_own_writes or bool(self.declared.get("once", asks_absence))

    def inside(self, document: documents.Document) -> Reading:
        """Returns the reading at this predicate's `at` path in a parsed document."""
        at = self.at or []
        path = at if isinstance(at, list) else documents.steps(at)
        found = document.find(path, exact=isinstance(at, list))
        if not found:
            return Reading()
        several = isinstance(document.root, documents.Several)
        if (several and self.test == "exists") or all(same(found[0], one) for one in found[1:]):
            return Reading(True, found[0])
        why = (
            "the file has several documents. Begin `at` with one's position, such as `[0]`"
            if several
            else "keys there contain dots. Give `at` as a list of keys"
        )
        return Reading(problem=f"{self.place} could mean {len(found)} different values, as {why}")

    def holds(self, reading: Reading) -> bool:
        if reading.problem:
            return False
        if self.test == "exists":
            return bool(reading.exists == self.expected)
        compare = same if self.test == "equals" else _contains
        return reading.exists and compare(reading.value, self.expected)

    @property
    def place(self) -> str:
        at = ".".join(self.at) if isinstance(self.at, list) else self.at
        return f"{at} in {self.subject.name}" if at else self.subject.name

    def __str__(self) -> str:
        """Completes the sentence "Needs …"."""
        if self.test == "exists":
            return f"{self.place} to {'exist' if self.expected else 'be absent'}"
        return (
            f"{self.place} {'=' if self.test == 'equals' else 'to contain'} {shown(self.expected)}"
        )

    def describe(self, reading: Reading) -> str:
        """Returns a clause for a message that says what was found, such as "it is absent"."""
        if reading.problem:
            return reading.problem
        if not reading.exists:
            return "it is absent"
        if self.at or not self.subject.is_file:
            return f"it is {shown(reading.value)}"
        if self.test == "exists":
            return "it exists"
        if self.holds(reading):
            return "it has that text"
        undecodable = "\N{REPLACEMENT CHARACTER}" in reading.value or "\0" in reading.value
        return "it lacks that text" + undecodable * ", and is not UTF-8 text"


def clean_predicates(declared: Iterable[Mapping[str, Any]]) -> list[Predicate]:
    cleaned = [_clean(f"requires.{index}", dict(one)) for index, one in enumerate(declared)]
    if len(cleaned) > MAX_PRECONDITIONS:
        raise Invalid("requires", f"Declare at most {MAX_PRECONDITIONS} preconditions.")
    return list(dict.fromkeys(cleaned))


def same(found: Any, expected: Any) -> bool:
    """Whether two values are equal as in JSON, where `true` is not 1.

    A TOML date equals its ISO 8601 text, and YAML's `!Ref a` equals `{"!Ref": "a"}`.
    """
    pairs = [(found, expected)]
    while pairs:
        one, other = (each.as_json() if isinstance(each, Tagged) else each for each in pairs.pop())
        if isinstance(one, dict | list):
            ours, theirs = dict(documents.members(one)), dict(documents.members(other))
            if not isinstance(other, type(one)) or ours.keys() != theirs.keys():
                return False
            pairs += [(ours[key], theirs[key]) for key in ours]
        elif not _same_scalar(one, other):
            return False
    return True


def shown(value: Any) -> str:
    """Returns a value as JSON text, shortened to fit in a message."""
    with suppress(TypeError, ValueError, RecursionError):
        text = json.dumps(value, ensure_ascii=False, default=_as_json)[:200]
        return headline(text.encode(errors="backslashreplace").decode(), most=80)
    return "a value that JSON cannot show"


def _as_json(value: Any) -> Any:
    return value.as_json() if isinstance(value, Tagged) else str(value)


def _same_scalar(one: Any, other: Any) -> bool:
    if isinstance(one, date | time) and isinstance(other, str):
        with suppress(ValueError):
            other = type(one).fromisoformat(other)
    return isinstance(one, bool) == isinstance(other, bool) and one == other


def _contains(found: Any, expected: Any) -> bool:
    found = documents.untagged(found)
    if isinstance(found, list):
        return any(same(item, expected) for item in found)
    return isinstance(found, str) and _plain(expected) in _plain(found)


def _plain(text: str) -> str:
    return composed(text.replace("\r\n", "\n"))


def _clean(field: str, declared: dict[str, Any]) -> Predicate:
    if ("file" in declared) == ("state" in declared):
        raise Invalid(field, "A precondition has one subject: `file` or `state`.")
    if sum(test in declared for test in _TESTS) != 1:
        raise Invalid(field, "A precondition has one test: `exists`, `equals` or `contains`.")
    if declared.get("contains") == "":
        raise Invalid(f"{field}.contains", "Everything contains the empty text. Use `exists`.")
    encode_value(f"{field}.equals", declared.get("equals"))
    if "state" in declared:
        declared["state"] = clean_key(f"{field}.state", declared["state"])
    else:
        declared["file"] = clean_file(f"{field}.file", declared["file"])
    if "at" in declared:
        declared["at"] = _clean_at(f"{field}.at", declared["at"], declared.get("file", ""))
    elif "file" in declared and "equals" in declared:
        raise Invalid(f"{field}.at", "Say which value in the file to compare, or use `contains`.")
    return Predicate.of(**declared)


def _clean_at(field: str, at: str | list[str], file: str) -> str | list[str]:
    if not documents.format_of(file):
        raise Invalid(
            field, "`at` looks inside a file whose name ends in .json, .toml, .yaml or .yml."
        )
    at = at.strip() if isinstance(at, str) else at
    if not 0 < len(at if isinstance(at, list) else documents.steps(at)) <= MAX_NESTING:
        raise Invalid(field, f"Name 1 to {MAX_NESTING} keys, as in `feature.flag`.")
    return at
