"""Each stored form, pinned to values that released code computed. Fix the code, not the values."""

import json
from dataclasses import dataclass, field, fields, replace
from datetime import datetime, timedelta, timezone

import pytest

from orchestrata.models import DroppedPush, Event, EventKind, Identity, Intent
from orchestrata.rules import intents
from orchestrata.rules.check_definitions import Check
from orchestrata.rules.pins import PlannedPin
from orchestrata.rules.refusals import Code, Refusal, accept_token
from orchestrata.rules.renames import Rename
from tests.formats.releases import FORMS


def event_of(given):
    actor = Identity(pk=7, name=given["actor"]) if "actor" in given else None
    return Event(**given | {"at": datetime.fromisoformat(given["at"]), "actor": actor})


def names_in(kind):
    return {each.name for each in fields(kind)}


@pytest.mark.parametrize("golden", FORMS["events"])
def test_an_events_link_is_as_released_whatever_the_api_shows(golden, monkeypatch):
    monkeypatch.setattr(Event, "as_json", lambda _: {"another": "format"})
    event = event_of(golden["given"])
    assert event.linked_to("previous") == golden["link"]

    event.at = event.at.astimezone(timezone(timedelta(hours=2)))
    assert event.linked_to("previous") == golden["link"]


def test_every_column_of_an_event_is_covered_by_the_chain():
    """A new column would be outside the hash, and so open to tampering. Use `data` instead."""
    hashed = {"at", "kind", "code", "actor", "task", "branch", "summary", "data"}
    # These place an event in its chain, or follow from its kind.
    implied = {"id", "repository", "link", "is_refusal"}

    assert {each.name for each in Event._meta.concrete_fields} == hashed | implied


def test_released_codes_and_kinds_of_event_keep_their_values():
    assert set(FORMS["codes"]) <= set(Code)
    assert set(FORMS["event_kinds"]) <= set(EventKind)


@dataclass(frozen=True)
class LaterCheck(Check):
    tries: int = 1
    before: tuple[str, ...] = ()
    labels: dict[str, str] = field(default_factory=dict)
    host: str | None = None


@pytest.mark.parametrize("kind", [Check, LaterCheck])
@pytest.mark.parametrize("golden", FORMS["checks"])
def test_a_check_that_uses_no_later_field_is_stored_as_released(kind, golden):
    check = kind(**golden["given"])

    assert (check.as_json(), check.digest) == (golden["stored"], golden["digest"])
    assert kind(**golden["stored"]).digest == golden["digest"]


def test_a_later_field_changes_the_digest_only_when_it_is_used():
    plain = LaterCheck("ci")
    assert LaterCheck("ci", tries=1, before=[], labels={}).digest == plain.digest

    changes = [{"tries": 0}, {"before": ["make"]}, {"labels": {"a": ""}}, {"host": ""}]
    used = [replace(plain, **change) for change in changes]

    assert len({check.digest for check in (plain, *used)}) == 1 + len(changes)
    for check in used:
        assert LaterCheck(**json.loads(json.dumps(check.as_json()))).digest == check.digest


def test_refusals_are_stored_and_read_as_released():
    refusals = [
        Refusal(Code.HALTED, "Detail.", "Hint."),
        Refusal(Code.FLAGGED, "Détail.", "Hint.", (1, 2), (3,), ("a", "b"), "flagged:0", True),
    ]

    assert [Refusal.from_json(each) for each in FORMS["refusals"]] == refusals
    for refusal, released in zip(refusals, FORMS["refusals"], strict=True):
        assert refusal.as_json().items() >= released.items()
        assert refusal.as_json().keys() == names_in(Refusal)


def test_an_accepted_findings_token_is_as_released():
    assert accept_token(Code.UNDOES_PROMOTION, 4, 2, ("é.py", "b")) == FORMS["accept_token"]


def test_a_released_intent_of_every_kind_is_in_the_stored_form():
    assert {intent["kind"] for intent in FORMS["intents"]} == set(Intent.Kind)
    for intent in FORMS["intents"]:
        intents.require_stored_form(intent["kind"], intent["steps"])


def test_planned_pins_are_stored_and_read_as_released():
    steps = [step for intent in FORMS["intents"] for step in intent["steps"]]
    stored = [pin for step in steps for pin in step.get("ties", [])]

    assert stored
    for released in stored:
        written = intents.pin_as_json(intents.pin_from_json(released))
        assert written.items() >= released.items()
        assert written.keys() == names_in(PlannedPin)


@pytest.mark.parametrize("row", [Intent, DroppedPush])
@pytest.mark.parametrize(
    ("step", "fault"),
    [
        ({"branch": 1}, r"lacks \['commit'\]"),
        ({"branch": 1, "commit": "c", "pins": []}, r"has \['pins'\]"),
        ({"branch": "1", "commit": "c"}, "branch is '1'"),
        ({"branch": 1, "commit": "c", "hollow": "c"}, "hollow is 'c'"),
        ({"branch": 1, "commit": "c", "ties": [{"kind": "carried"}]}, r"ties\[0\] lacks"),
    ],
)
def test_a_step_in_another_form_is_not_stored(row, step, fault):
    with pytest.raises(intents.MalformedStep, match=fault):
        row(kind="promotion", steps=[step]).save()


def test_a_rename_keeps_its_stored_form():
    stored = {"identity": "new", "identity_id": 7, "former_name": "old"}

    assert Rename.from_json(stored) == Rename(7, "old", "new")
    assert Rename(7, "old", "new").as_json() == stored
