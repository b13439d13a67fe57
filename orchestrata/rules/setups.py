"""Which tree a check's set-up may run on, and what of its result a run may have.

A set-up has the network, so it runs only on code that is on trunk, that a human has allowed, or
that is approved to land.
"""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from hashlib import sha256

from orchestrata.rules import paths
from orchestrata.rules.check_definitions import Check
from orchestrata.rules.errors import Forbidden, Refused
from orchestrata.rules.identities import Actor, Role, require_role
from orchestrata.rules.refusals import Code, Refusal
from orchestrata.rules.wording import listed

_INSTALLED = ("node_modules", "*.egg-info", "_version.py", ".pnp.*", ".yarn", "install-state.gz")


@dataclass(frozen=True)
class Origin:
    """The commit to run a set-up on, and the fingerprint of the set-up files there."""

    commit: str
    fingerprint: str
    is_trunk: bool

    def key(self, check: Check) -> str:
        """Names the result. Trunk never gets one that was built by code which might not land."""
        return _hashed([check.setup, list(check.binds), self.fingerprint, self.is_trunk])


@dataclass(frozen=True)
class Grounds:
    """What is known of a tree that is to be checked, and of its set-up files."""

    commit: str
    fingerprint: str
    # Commits of trunk with the same set-up files.
    on_trunk: Collection[str] = ()
    # Commits with the same set-up files, which a human has allowed.
    allowed: Collection[str] = ()
    # It is a rollback's tree or the queue's, or a revision that has a human's yes.
    is_cleared: bool = False
    fails_on_trunk: bool = False


def origin(grounds: Grounds) -> Origin | None:
    """Returns where the tree's set-up comes from, or None if it must wait for a human."""
    own = Origin(grounds.commit, grounds.fingerprint, is_trunk=False)
    # It may be trunk's set-up that is broken, and then a repair needs its own.
    if grounds.is_cleared and grounds.fails_on_trunk:
        return own
    for commit in grounds.on_trunk:
        return Origin(commit, grounds.fingerprint, is_trunk=True)
    for commit in grounds.allowed:
        return Origin(commit, grounds.fingerprint, is_trunk=False)
    return own if grounds.is_cleared else None


def fingerprint(patterns: Collection[str], entries: Mapping[str, str]) -> str:
    """Hashes the names, modes and contents of those of a tree's files that the patterns cover."""
    return _hashed([(path, entries[path]) for path in sorted(paths.matching(patterns, entries))])


def why_only_a_human(files: Collection[str]) -> str:
    if not files:
        return ""
    return f"it changes {listed(files, most=3)}, and no human has allowed its set-up yet"


def require_may_allow(actor: Actor) -> None:
    require_role(actor, Role.REVIEWER, "allow a set-up")
    if not actor.is_human:
        raise Forbidden(
            "Only a human may allow a set-up, as it runs a branch's code with the network.",
            "Leave it in the humans' inbox.",
        )


def require_waiting(branch: int, files: Collection[str]) -> None:
    if not files:
        detail = f"#{branch} has no set-up that waits for a human."
        raise Refused(Refusal(Code.WRONG_STATE, detail, "Any that it needs has been allowed."))


def is_installed(name: str) -> bool:
    """Whether a new file or folder of this name is a package manager's, and no build's output."""
    return any(fnmatchcase(name, pattern) for pattern in _INSTALLED)


def is_copy_of_tree(direct_url: bytes, tree: str) -> bool:
    """Whether a Python package's `direct_url.json` says that it was copied from inside `tree`."""
    try:
        said = json.loads(direct_url)
        is_inside = f"{said['url']}/".startswith(f"file://{tree}/")
        return is_inside and not said["dir_info"].get("editable")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False


def _hashed(value: object) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:32]
