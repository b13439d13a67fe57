"""The API's replies in sentences, each with the command to run next."""

import json
from collections.abc import Iterator
from textwrap import indent

from orchestrata.client import OrchestrataError
from orchestrata.client.replies import Branch, Group, Refusal, Task

_NEXT = {
    "working": "commit, then `orchestrata propose`",
    "proposed": "`orchestrata wait {id}`",
    "approved": "`orchestrata wait {id}`",
}
_AFTER_REFUSAL = {
    "duplicate": "orchestrata claim, for work that is still open",
    "lease_lapsed": "orchestrata claim {task} --checkout",
    "self_merge": "orchestrata wait",
    "stale": "git fetch && orchestrata status",
    "precondition_unmet": "orchestrata propose --requires JSON",
}


def task(found: Task) -> Iterator[str]:
    yield f"Task {found['id']} is {_spoken(found['state'])}: {found['requirement']}"
    for others, relation in (
        (found.get("overlaps"), "overlaps"),
        (found.get("similar"), "reads like"),
    ):
        if others:
            yield f"It {relation} task {', '.join(map(str, others))}."
    if found["branch"]:
        yield from branch(found["branch"])


def branch(found: Branch) -> Iterator[str]:
    revision = f", revision {found['revision']}" if found["revision"] else ""
    landed = f", as {found['commit']:.10}" if found["state"] == "promoted" else ""
    yield f"#{found['id']} is {_spoken(found['state'])}{revision}{landed}."
    if found["state"] == "working":
        yield f"Its ref is {found['ref']}."
    if found["route"]:
        whom = "an agent" if found["route"] == "agent" else "a human"
        yield f"Routed to {whom}: {found['route_reason']}."
    if found["context"] is not None:
        yield f"Context: {json.dumps(found['context'], ensure_ascii=False)}"
    for notice in found["notices"]:
        if notice["revision"] == found["revision"]:
            yield f"{notice['author'] or 'The gate'}: {indent(notice['detail'], '  ').strip()}"
            if notice["quote"]:
                yield f"  > {notice['quote']}"
    for blocker in found["blockers"]:
        yield from refusal("Blocked", blocker, pinning=True)
    if (step := _NEXT.get(found["state"])) and all(each["accept"] for each in found["blockers"]):
        yield f"Next: {step.format(id=found['id'])}."


def group(found: Group) -> Iterator[str]:
    yield f"Group {found['id']} is {_spoken(found['state'])}. {found['error'] or ''}".strip()
    for member in found["members"]:
        its = member["branch"]
        outcome = member["error"] or its["state"]
        yield f"  {member['name']}: #{its['id']}, {its['assignee']}, {outcome}"
    yield from (f"Flag: {flag}" for flag in found["flags"])
    yield from (f"{key} = {json.dumps(value)}" for key, value in found["values"].items())
    if found["merge"]:
        yield from branch(found["merge"])


def refusal(word: str, found: Refusal, *, pinning: bool) -> Iterator[str]:
    yield f"{word} ({found['code']}): {found['detail']}"
    yield f"  {found['hint']}"
    if found["code"] == "dangling_dependency":
        command = f"pin {found['branches'][0]}" if pinning else "rollback BRANCH --preview"
        yield f"  Next: orchestrata {command}"
    elif not found["accept"]:
        command = _AFTER_REFUSAL.get(found["code"], "orchestrata status")
        yield f"  Next: {command.format(task=next(iter(found['tasks']), ''))}"
    if found["accept"]:
        yield f"  A human accepts it with: --accept {found['accept']} --reason TEXT"


def failure(error: OrchestrataError, *, pinning: bool) -> Iterator[str]:
    for each in error.refusals:
        yield from refusal("Refused", each, pinning=pinning)
    if not error.refusals:
        yield f"Error: {error.detail} {error.hint}".strip()


def _spoken(state: str) -> str:
    return state.replace("_", " ")
