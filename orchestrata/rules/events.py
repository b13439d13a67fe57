"""The chain that makes the history tamper-evident, and how much one agent may add to it."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any

from orchestrata.rules.errors import Throttled

REPEATS_WINDOW, MAX_REPEATS = timedelta(minutes=10), 100
MAX_REFUSALS = 5000
_ITEMS_KEPT, _CHARACTERS_KEPT, _ROOM = 20, 1000, 8000


def hashed_form(
    *,
    at: datetime,
    kind: str,
    code: str,
    actor: str | None,
    task: int | None,
    branch: int | None,
    summary: str,
    data: Mapping[str, Any],
) -> dict[str, Any]:
    """What an event's link covers. `actor` is the name that the actor had at the time.

    Never change this form: commits on trunk hold links, so old events cannot be hashed again.
    A new fact about an event goes into `data`.
    """
    return {
        "id": None,
        "at": at.astimezone(UTC).isoformat(),
        "kind": kind,
        "code": code or None,
        "actor": actor,
        "task": task,
        "branch": branch,
        "summary": summary,
        "data": data,
    }


def link(previous: str, event: Mapping[str, Any]) -> str:
    """Hashes an event's `hashed_form` together with the link of the event before it."""
    return sha256(json.dumps([previous, event], sort_keys=True).encode()).hexdigest()


def require_within_budget(name: str, *, repeats: int, refusals: int) -> None:
    """Raises `Throttled` if an agent has had too many refusals, of one sort or in all.

    Past the budget, a request that would be refused is turned away and adds no event.
    """
    if repeats >= MAX_REPEATS:
        raise Throttled(
            f"{name} has met this same refusal {MAX_REPEATS} times in ten minutes.", 600
        )
    if refusals >= MAX_REFUSALS:
        raise Throttled(f"{name} has been refused {MAX_REFUSALS:,} times today.", 3600)


def clipped(data: dict[str, Any]) -> dict[str, Any]:
    """Shortens the lists and strings in a refusal's data if the data is too large to record.

    The sender of a refused request chooses its size, so only an outline is kept.
    """
    for items, characters in ((None, None), (_ITEMS_KEPT, _CHARACTERS_KEPT), (3, 200)):
        kept: dict[str, Any] = _clip(data, items, characters)
        if len(json.dumps(kept)) <= _ROOM:
            break
    return kept


def _clip(value: Any, items: int | None, characters: int | None) -> Any:
    if isinstance(value, dict):
        return {key: _clip(each, items, characters) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_clip(each, items, characters) for each in value[:items]]
    return value[:characters] if isinstance(value, str) else value
