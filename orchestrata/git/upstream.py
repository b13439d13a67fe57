"""Reading trunk from the upstream, and pushing to it with a lease."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from orchestrata.git import process, remotes
from orchestrata.git.repository import GitRepository
from orchestrata.git.transport import HOOKS
from orchestrata.rules.wording import headline

REMOTE = "upstream"
LAST_SEEN_REF = "refs/orchestrata/upstream"

# What `hooks/pre-push` prints.
_SENDING = "orchestrata: sending\n"
# A 4xx turns the request away unread, except 408 and 499, with which proxies report a time-out.
_TURNED_AWAY = re.compile(
    r"RPC failed; HTTP 4(?!08|99)\d\d|^fatal: (Authentication failed|could not read (User|Pass))",
    re.MULTILINE,
)


class Unreachable(Exception):
    pass


class PushResult(Enum):
    ACCEPTED = auto()
    # The upstream saw the commit and said no.
    REJECTED = auto()
    # The commit never reached git on the upstream, as when signing in fails.
    NOT_DELIVERED = auto()
    # The commit was sent, and an error or nothing came back. The commit may yet arrive.
    UNKNOWN = auto()


@dataclass(frozen=True)
class Pushed:
    verdict: PushResult
    words: str = ""


def fetch(git: GitRepository, ref: str, timeout: float) -> str:
    """Fetches a ref from the upstream and returns its tip. Call with the trunk lock held."""
    (git.path / f"{LAST_SEEN_REF}.lock").unlink(missing_ok=True)
    options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
    answer = _run(git, timeout, "fetch", *options, REMOTE, f"+{ref}:{LAST_SEEN_REF}")
    if not (answer.ok and (tip := git.read_ref(LAST_SEEN_REF))):
        raise Unreachable(_words(answer))
    return tip


def push(git: GitRepository, ref: str, old: str, new: str, timeout: float) -> Pushed:
    """Pushes `new` to the upstream's ref, provided that the ref is still at `old`."""
    options = ("--porcelain", "--no-follow-tags", f"--force-with-lease={ref}:{old}")
    hooks = ("-c", f"core.hooksPath={HOOKS}")
    answer = _run(git, timeout, *hooks, "push", *options, REMOTE, f"{new}:{ref}")
    return Pushed(_verdict(answer), _words(answer))


def _verdict(answer: remotes.Answer) -> PushResult:
    if answer.ok:
        return PushResult.ACCEPTED
    if "rejected]" in answer.output:
        return PushResult.REJECTED
    if answer.timed_out or (_SENDING in answer.errors and not _TURNED_AWAY.search(answer.errors)):
        return PushResult.UNKNOWN
    return PushResult.NOT_DELIVERED


def _run(git: GitRepository, timeout: float, *arguments: str) -> remotes.Answer:
    address = git.objects.config[f"remote.{REMOTE}.url"] or ""
    return remotes.run(*process.command(git.path, *arguments)[1:], address=address, timeout=timeout)


def _words(answer: remotes.Answer) -> str:
    reasons = re.findall(r"rejected\] \((.*)\)", answer.output)
    said = re.sub(
        r"^error: failed to push.*|^(remote|error|fatal): *(error: *)?",
        "",
        answer.errors.replace(_SENDING, ""),
        flags=re.MULTILINE,
    )
    return headline(" ".join([said, *(f"({reason})" for reason in reasons)]), most=2000)
