"""The settings of a repository's gate, and the values that each may take."""

import re
from collections.abc import Callable
from typing import Any

from orchestrata.rules.checks import clean_checks
from orchestrata.rules.errors import Invalid
from orchestrata.rules.paths import clean_patterns

MAX_LEASE_SECONDS = 365 * 24 * 3600
PATH_SETTINGS = ("human_paths", "barrier_paths", "quiet_paths", "union_paths")


def _boolean(key: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise Invalid(key, "Use true or false.")
    return value


def _patterns(key: str, value: Any) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise Invalid(key, 'Use a list of paths, such as ["deploy/", "*.sql"].')
    return clean_patterns(key, value)


def require_from_root(key: str, typed: list[str], is_on_trunk: Callable[[str], bool]) -> None:
    """A full path on someone's disk would be taken for one in the repository, and guard nothing."""
    for pattern in typed:
        if (top := re.match(r"\s*/([\w.-]+)/[^/]+/.", pattern)) and not is_on_trunk(top[1]):
            raise Invalid(
                key,
                f"{pattern!r} looks like a path on a disk, as trunk has no {top[1]!r}. Start from "
                "the repository's root, without the first slash.",
            )


def clean_seconds(key: str, value: Any) -> int:
    if type(value) is not int or not 1 <= value <= MAX_LEASE_SECONDS:
        raise Invalid(key, f"Use a whole number of seconds from 1 to {MAX_LEASE_SECONDS}.")
    return value


def _targets(key: str, value: Any) -> list[str]:
    if not isinstance(value, list) or not all(
        isinstance(item, str) and "://" in item for item in value
    ):
        raise Invalid(key, 'Use a list of Apprise URLs, such as ["ntfys://ntfy.example/topic"].')
    return [item.strip() for item in value]


def shown(key: str, value: Any) -> Any:
    """A notification URL holds its service's token, so only its scheme is ever shown."""
    return [f"{url.partition('://')[0]}://…" for url in value] if key == "notify" else value


SETTINGS: dict[str, Callable[[str, Any], Any]] = {
    "requester_may_promote": _boolean,
    **dict.fromkeys(PATH_SETTINGS, _patterns),
    "lease_seconds": clean_seconds,
    "checks": clean_checks,
    "poll_seconds": clean_seconds,
    "notify": _targets,
}


def clean_setting(key: str, value: Any) -> Any:
    if key not in SETTINGS:
        raise Invalid("key", f"{key!r} is not a setting. Choose from {', '.join(SETTINGS)}.")
    return SETTINGS[key](key, value)
