"""What a check is, and the values that its fields may take."""

import json
from collections.abc import Collection
from dataclasses import dataclass, fields
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any

from orchestrata.rules.errors import Invalid

MAX_CHECKS = 20

_LIMITS = {"timeout": (1, 24 * 3600), "memory_mb": (1, 1024**2), "retries": (0, 5)}


@dataclass(frozen=True)
class Check:
    """A check that a repository requires. Without `run`, an outside checker reports its result."""

    name: str
    run: str = ""
    timeout: int = 1800
    memory_mb: int = 2048
    binds: Collection[str] = ()
    network: bool = False
    # Further tries before a failure counts against approved work.
    retries: int = 1

    def as_json(self) -> dict[str, Any]:
        """The stored form: the six original fields, and each later one that the check uses.

        A later field is left out while it has its default, so adding a field changes no digest.
        Under that default a result must mean what it meant before, and it must never change.
        """
        original = {
            "name": self.name,
            "run": self.run,
            "timeout": self.timeout,
            "memory_mb": self.memory_mb,
            "binds": list(self.binds),
            "network": self.network,
        }
        later = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in original}
        default = type(self)(self.name)
        return original | {
            name: value
            for name, value in later.items()
            # Compared as JSON, since a setting's `[]` is the same as a default of `()`.
            if _encoded(value) != _encoded(getattr(default, name))
        }

    @property
    def digest(self) -> str:
        """A hash of the definition. Results are stored under it, so a changed check runs again."""
        return sha256(_encoded(self.as_json()).encode()).hexdigest()[:32]


def _encoded(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def clean_checks(key: str, value: Any) -> list[dict[str, Any]]:
    if (
        not isinstance(value, list)
        or len(value) > MAX_CHECKS
        or not all(isinstance(each, dict) for each in value)
    ):
        example = '[{"name": "tests", "run": "pytest"}]'
        raise Invalid(key, f"Use a list of up to {MAX_CHECKS} checks, such as {example}.")
    cleaned = [_clean(key, {k: v for k, v in each.items() if v is not None}) for each in value]
    if len({each["name"] for each in cleaned}) < len(cleaned):
        raise Invalid(key, "Give each check a name of its own.")
    return cleaned


def _clean(key: str, given: dict[str, Any]) -> dict[str, Any]:
    known = [field.name for field in fields(Check)]
    if unknown := sorted(given.keys() - set(known)):
        raise Invalid(key, f"A check has no {unknown[0]!r}. Choose from {', '.join(known)}.")
    name, run, binds = given.get("name"), given.get("run", "true"), given.get("binds", [])
    if not isinstance(name, str) or not 0 < len(name.strip()) <= 100 or not name.isprintable():
        raise Invalid(key, "Each check needs a name, of up to 100 characters.")
    if not isinstance(run, str) or not run.strip() or "\0" in run:
        raise Invalid(
            key, f"`run` of {name} must be a shell command. Leave it out for an outside checker."
        )
    for limit, (least, most) in _LIMITS.items():
        if type(number := given.get(limit, 1)) is not int or not least <= number <= most:
            raise Invalid(
                key, f"`{limit}` of {name} must be a whole number from {least} to {most}."
            )
    if not isinstance(given.get("network", False), bool):
        raise Invalid(key, f"`network` of {name} must be true or false.")
    if not isinstance(binds, list) or not all(_is_absolute(bind) for bind in binds):
        raise Invalid(key, f"`binds` of {name} must be a list of absolute paths.")
    script = {"run": run.replace("\r\n", "\n")} if "run" in given else {}
    return given | script | {"name": name.strip()}


def _is_absolute(path: Any) -> bool:
    return isinstance(path, str) and path.isprintable() and PurePosixPath(path).is_absolute()
