"""Reading trunk from the upstream, and pushing to it with a lease."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from orchestrata.git import process, remotes
from orchestrata.git.repository import GitRepository
from orchestrata.rules.wording import headline

REMOTE = "upstream"
LAST_SEEN_REF = "refs/orchestrata/upstream"


class Unreachable(Exception):
    pass


class Verdict(Enum):
    ACCEPTED = auto()
    FAILED = auto()
    REJECTED = auto()
    TIMED_OUT = auto()


@dataclass(frozen=True)
class Pushed:
    verdict: Verdict
    words: str = ""


def fetch(git: GitRepository, ref: str, timeout: float) -> str:
    """Call with the trunk lock held. Gives the upstream's tip."""
    (git.path / f"{LAST_SEEN_REF}.lock").unlink(missing_ok=True)
    options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
    answer = _run(git, timeout, "fetch", *options, REMOTE, f"+{ref}:{LAST_SEEN_REF}")
    if not (answer.ok and (tip := git.read_ref(LAST_SEEN_REF))):
        raise Unreachable(_words(answer))
    return tip


def push(git: GitRepository, ref: str, old: str, new: str, timeout: float) -> Pushed:
    options = ("--porcelain", "--no-verify", "--no-follow-tags", f"--force-with-lease={ref}:{old}")
    answer = _run(git, timeout, "push", *options, REMOTE, f"{new}:{ref}")
    if answer.ok:
        return Pushed(Verdict.ACCEPTED)
    if answer.timed_out:
        return Pushed(Verdict.TIMED_OUT, answer.errors)
    return Pushed(
        Verdict.REJECTED if "rejected]" in answer.output else Verdict.FAILED, _words(answer)
    )


def _run(git: GitRepository, timeout: float, *arguments: str) -> remotes.Answer:
    return remotes.run(*process.command(git.path, *arguments)[1:], timeout=timeout)


def _words(answer: remotes.Answer) -> str:
    reasons = re.findall(r"rejected\] \((.*)\)", answer.output)
    said = re.sub(
        r"^error: failed to push.*|^(remote|error|fatal): *(error: *)?",
        "",
        answer.errors,
        flags=re.MULTILINE,
    )
    return headline(" ".join([said, *(f"({reason})" for reason in reasons)]), most=2000)
