"""Conversations about a task's work: whom they wait for, and where their line has gone."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum, auto

from orchestrata.rules import lines
from orchestrata.rules.edits import Hunk
from orchestrata.rules.errors import Forbidden, Invalid
from orchestrata.rules.identities import Actor, Role, require_role

MAX_THREADS, MAX_REPLIES = 1000, 200
# A replacement longer than this is not searched for the line that is most like the old one.
_MAX_LINES_COMPARED = 200


class ThreadState(StrEnum):
    OPEN = auto()
    RESOLVED = auto()


@dataclass(frozen=True)
class Followed:
    """The index of a line in a later version of its file, and whether it reads the same there."""

    index: int
    is_same: bool


def is_question(speakers: Sequence[Actor], last_words: str) -> bool:
    """Whether the last comment of a thread is an agent's that opens it, or that asks something."""
    return not speakers[-1].is_human and (len(speakers) == 1 or "?" in last_words)


def awaits_human(speakers: Sequence[Actor], last_words: str, *, awaited: bool) -> bool:
    """Whether a thread waits for a human, now that these speakers have commented in this order.

    It does once an agent asks a question or answers a human. No agent's comment ends that.
    """
    is_with_human = any(each.is_human for each in speakers)
    is_asked = is_question(speakers, last_words)
    return not speakers[-1].is_human and (awaited or is_asked or is_with_human)


def require_room(field: str, count: int, most: int, what: str) -> None:
    if count >= most:
        raise Invalid(field, f"There are {most:,} {what} already, which is the limit.")


def require_may_resolve(actor: Actor, authors: Collection[str]) -> None:
    """Raises unless the actor is a reviewer, and their principal is not among the authors'."""
    if actor.principal in authors:
        raise Forbidden(
            f"{actor.name} is an author of this work, so may not resolve its threads.",
            "Answer the thread, and leave it to a reviewer to resolve.",
        )
    require_role(actor, Role.REVIEWER, "resolve a thread")


def follow(hunks: Sequence[Hunk], index: int) -> Followed:
    """Follows a line through an edit.

    A line that was moved is found by its text. One that was rewritten gives the most similar line
    of its replacement, and one that was deleted the line that now stands in its place.
    """
    start = lines.shifted(hunks, index)
    if not (hunk := lines.removing(hunks, index)):
        return Followed(start, is_same=True)
    text, offset = hunk.removed[index - hunk.start], index - hunk.start
    copies = [
        each.start + position
        for each in lines.inverted(hunks)
        for position, line in enumerate(each.removed)
        if line == text
    ]
    if len(copies) == 1 and text.strip(b" \t\r\n{}()[];,"):
        return Followed(copies[0], is_same=True)
    added = [line[:500] for line in hunk.added[:_MAX_LINES_COMPARED]]
    if alike := get_close_matches(text[:500], added, n=1):
        return Followed(start + added.index(alike[0]), is_same=False)
    return Followed(start + max(0, min(offset, len(hunk.added) - 1)), is_same=False)
