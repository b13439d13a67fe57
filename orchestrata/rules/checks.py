"""What a check is, and what its results allow."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, fields
from enum import StrEnum, auto
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any

from orchestrata.rules.errors import Invalid, Refused
from orchestrata.rules.identities import Actor, Role, require_role
from orchestrata.rules.refusals import Code, Refusal

MAX_CHECKS = 20
MAX_LOG_CHARACTERS = 64_000

_LIMITS = {"timeout": 24 * 3600, "memory_mb": 1024**2}


class CheckState(StrEnum):
    PENDING = auto()
    PASSED = auto()
    FAILED = auto()


@dataclass(frozen=True)
class Check:
    """A check that a repository requires. Without `run`, an outside checker reports its result."""

    name: str
    run: str = ""
    timeout: int = 1800
    memory_mb: int = 2048
    binds: Collection[str] = ()
    network: bool = False

    def as_json(self) -> dict[str, Any]:
        """The stored form: the six original fields, and each later one that the check uses.

        A later field is left out while it has its default, so adding a field changes no digest.
        That default must therefore mean "as before the field existed", and must never change.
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


@dataclass(frozen=True)
class Result:
    name: str
    state: CheckState
    cause: str = ""


def overall(states: Collection[CheckState], expected: int) -> CheckState | None:
    """Combines the states of a tree's checks into one.

    Any failure gives FAILED. Otherwise the result is None until all `expected` checks have been
    asked for, and PASSED only once all have passed.
    """
    if CheckState.FAILED in states:
        return CheckState.FAILED
    if len(states) < expected:
        return None
    return CheckState.PENDING if CheckState.PENDING in states else CheckState.PASSED


def failures(results: Iterable[Result], *, accept: str | None = None) -> Iterator[Refusal]:
    for result in results:
        if result.state is CheckState.FAILED:
            way_on = "a human may accept going without checks" if accept else "push a fix"
            yield Refusal(
                Code.CHECK_FAILED,
                f"The check {result.name} failed: {result.cause}.",
                f"Read its log, and {way_on}. A reviewer can also run it again.",
                accept=accept,
            )


def require_may_report(
    actor: Actor, check: Check, state: CheckState, authors: Iterable[Actor]
) -> None:
    require_role(actor, Role.CHECKER, "report a check")
    if any(author.principal == actor.principal for author in authors):
        detail = f"{actor.name} shares a principal with an author, so its report cannot count."
        raise Refused(Refusal(Code.SELF_MERGE, detail, "Leave it to a checker that had no part."))
    if check.run or state is not CheckState.PENDING:
        why = "is run by the server" if check.run else f"has already {state}"
        hint = "List the runs that await a report, and take one of those."
        raise Refused(Refusal(Code.WRONG_STATE, f"This run of {check.name} {why}.", hint))


def require_current(check: Check, required: Collection[Check]) -> None:
    """Refuses a check whose definition an operator has since changed or removed.

    Running the old definition would give it network access and binds that were withdrawn.
    """
    if any(check.digest == each.digest for each in required):
        return
    if any(check.name == each.name for each in required):
        what, hint = "changed", "Open the branch, and run its latest run of the check again."
    else:
        what, hint = "removed", "Nothing waits for this check any more."
    detail = f"The check {check.name} has been {what} since this run, so it cannot run again."
    raise Refused(Refusal(Code.WRONG_STATE, detail, hint))


def clean_log(log: str) -> str:
    """Makes a log safe to store, and cuts the middle out of a long one.

    The start is kept because it says what ran, and the end because it says what failed.
    """
    log = log.replace("\0", "\N{SYMBOL FOR NULL}").encode(errors="replace").decode()
    if len(log) <= MAX_LOG_CHARACTERS:
        return log
    head = MAX_LOG_CHARACTERS // 8
    return f"{log[:head]}\n[The middle of the log is left out.]\n{log[head - MAX_LOG_CHARACTERS :]}"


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
    for limit, most in _LIMITS.items():
        if type(number := given.get(limit, 1)) is not int or not 1 <= number <= most:
            raise Invalid(key, f"`{limit}` of {name} must be a whole number from 1 to {most}.")
    if not isinstance(given.get("network", False), bool):
        raise Invalid(key, f"`network` of {name} must be true or false.")
    if not isinstance(binds, list) or not all(_is_absolute(bind) for bind in binds):
        raise Invalid(key, f"`binds` of {name} must be a list of absolute paths.")
    script = {"run": run.replace("\r\n", "\n")} if "run" in given else {}
    return given | script | {"name": name.strip()}


def _is_absolute(path: Any) -> bool:
    return isinstance(path, str) and path.isprintable() and PurePosixPath(path).is_absolute()
