"""Schemathesis drives every call of the API from its own schema, and must meet no 5xx."""

import itertools

import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from orchestrata.api import waiting
from orchestrata.rules.identities import Role
from orchestrata.sandbox import bubblewrap
from tests.tour import every_page

pytestmark = pytest.mark.slow

# Any other status comes from the call's own work, and shows that a request got that far.
TURNED_AWAY = {400, 401, 403, 404, 405, 422}
USABLE = {
    **dict.fromkeys(("comment", "error", "key", "reason", "requirement"), "Some text"),
    "cascade": [],
    "identity": "tester",
    "members": [{"name": name, "assignee": "builder"} for name in ("one", "two")],
    "passed": True,
    "policy": "all_or_nothing",
    "revision": 1,
    "since": "2000-01-01",
}
# What a call needs though its schema does not require it, by the last part of its path.
ALSO_NEEDED = {
    "list": {"text": "A task"},
    "similar": {"requirement": "A task"},
    "trials": {"check": {"run": "true"}},
    "writes": {"value": 1},
}


def test_no_call_fails_with_a_server_error(world, monkeypatch):
    monkeypatch.setattr(waiting, "MAX_SECONDS", 0.01)
    # No trial is run, so none needs a sandbox.
    monkeypatch.setattr(bubblewrap, "require_usable", lambda *_: None)
    every_page(world, "text")
    repository, operator = world.repository, world.human("operator", *Role)
    repository.trials.create(definition={}, commit=repository.tip, asked_by=operator.identity)
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", get_wsgi_application())
    callers = (operator, world.builder, world.reviewer)
    statuses, unreached = set(), []

    for operation in (each.ok() for each in schema.get_all_operations()):
        ids, fields = real_ids(repository, operation), usable_fields(repository, operation)
        if not (caller := first_to_get_through(operation, callers, ids, fields)):
            unreached.append(operation.label)
            continue
        statuses |= (seen := fuzz(operation, [caller, *callers], ids, fields))
        unreached += [operation.label] * (seen <= {401, 404})

    assert not unreached, "\n".join(unreached)
    assert {200, 201, 404, 409, 422} <= statuses


def fuzz(operation, callers, ids, fields):
    """Returns the statuses. The further `astray` a case is, the more of it stays made up."""
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)
    ids, statuses = itertools.cycle(ids), set()

    @settings(max_examples=25, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(cases, st.sampled_from(callers), st.integers(0, 5))
    def survives(case, caller, astray):
        if astray < 5 and case.path_parameters:
            case.path_parameters["repo"] = "app"
        if astray < 4 and "id" in case.path_parameters:
            case.path_parameters["id"] = next(ids)
        sent = case.query if operation.method.upper() == "GET" else case.body
        if astray < 2 and isinstance(sent, dict):
            sent |= fields
        statuses.add(send(case, caller))

    survives()
    return statuses


def first_to_get_through(operation, callers, ids, fields):
    """Returns a caller for whom the call does its own work with these fields, on one of the ids."""
    place = "query" if operation.method.upper() == "GET" else "body"
    for caller, id in itertools.product(callers, ids):
        names = {"repo": "app", "id": id, "key": "text"}
        sent = {place: fields} if fields or operation.body else {}
        if send(operation.Case(path_parameters=names, **sent), caller) not in TURNED_AWAY:
            return caller
    return None


def send(case, caller):
    status = case.call(headers={"Authorization": f"Bearer {caller.token}"}).status_code
    assert status < 500, case.as_curl_command()
    return status


def real_ids(repository, operation):
    if "/{id}" not in operation.path:
        return [None]
    name = operation.path.partition("/{id}")[0].rpartition("/")[2]
    table = getattr(repository, "check_runs" if name == "checks" else name)
    return list(table.order_by("pk").values_list("pk", flat=True))


def usable_fields(repository, operation):
    """Returns a value that the call takes for each field that it needs."""
    document = operation.schema.raw_schema
    call = document["paths"][operation.path][operation.method.lower()]
    needed = [e["name"] for e in call["parameters"] if e["in"] == "query" and e["required"]]
    if body := call.get("requestBody"):
        described = body["content"]["application/json"]["schema"]
        name = described.get("allOf", [described])[0]["$ref"].rpartition("/")[2]
        needed += document["components"]["schemas"][name].get("required", [])
    usable = USABLE | {"on": repository.branches.earliest("pk").pk}
    also = ALSO_NEEDED.get(operation.path.rpartition("/")[2], {})
    return {name: usable[name] for name in needed} | also
