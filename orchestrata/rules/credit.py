"""The co-authors, sign-offs and closing references that a squashed commit keeps."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from orchestrata.rules import closing
from orchestrata.rules.closing import Closing
from orchestrata.rules.people import Person

# How many of a branch's newest commits are read, and how many trailers of one kind are kept.
MAX_COMMITS = 500
MAX_TRAILERS = 100

_PERSON_LINE = re.compile(
    r"(co-authored-by|signed-off-by)[ \t]*+:([^<>]*+)<([^<>]*+)>", re.IGNORECASE
)
_REVERTS = re.compile(r"^This reverts commit ([0-9a-f]{7,40})\b", re.MULTILINE)
# Git makes these subjects by quoting the subject of another commit.
_QUOTING = ('Revert "', 'Reapply "', "fixup! ", "squash! ", "amend! ")


@dataclass(frozen=True)
class LoggedCommit:
    """One commit of a branch. `trees` has its first parent's tree, and then its own."""

    id: str
    message: str
    author: Person | None
    trees: tuple[str, str]
    is_merge: bool = False

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()


@dataclass
class Credit:
    closings: list[Closing] = field(default_factory=list)
    co_authors: list[Person] = field(default_factory=list)
    sign_offs: list[Person] = field(default_factory=list)

    def take_lines(self, text: str) -> str:
        """Takes in each line that only gives credit, and returns the rest of the text."""
        return "\n".join(line for line in text.split("\n") if not self._take_line(line))

    def take_text(self, text: str) -> str:
        """Like `take_lines`, but also takes in the closing phrases that stay in the text."""
        rest = self.take_lines(text)
        self.closings += closing.in_prose(rest)
        return rest

    def take_commit(self, commit: LoggedCommit) -> None:
        body = commit.message.partition("\n")[2]
        if commit.is_merge:
            # Merging is not writing, and a merge's message may list the subjects of trunk.
            self.take_lines(body)
            return
        self.take_authors([commit.author] if commit.author else [])
        if not commit.subject.startswith(_QUOTING):
            self.closings += closing.in_prose(commit.subject)
        self.take_text(body)

    def take_authors(self, authors: Iterable[Person]) -> None:
        self.co_authors += (each for each in authors if each.has_real_address)

    def trailers(self, author: Person | None = None) -> tuple[list[str], int]:
        """Returns the trailers for a commit by `author`, and how many the limit left out."""
        co_authors = _distinct(self.co_authors)
        if author:
            co_authors.pop(author.email.lower(), None)
        closings: dict[object, Closing] = {}
        for each in self.closings:
            closings.setdefault(each.effect, each)
        # "Fixes #12" alone is no trailer, and would make git take the whole block for prose.
        kinds = (
            [f"Issue: {each}" for each in closings.values()],
            [f"Co-authored-by: {each}" for each in co_authors.values()],
            [f"Signed-off-by: {each}" for each in _distinct(self.sign_offs).values()],
        )
        kept = [line for lines in kinds for line in lines[:MAX_TRAILERS]]
        return kept, sum(map(len, kinds)) - len(kept)

    def _take_line(self, line: str) -> bool:
        if phrase := closing.whole_line(line):
            self.closings.append(phrase)
            return True
        found = _PERSON_LINE.fullmatch(line.strip())
        if not found or not (person := Person.written(found[2], found[3])):
            return False
        is_sign_off = found[1].lower() == "signed-off-by"
        (self.sign_offs if is_sign_off else self.co_authors).append(person)
        return True


def standing(commits: Sequence[LoggedCommit]) -> list[LoggedCommit]:
    """Returns the commits that still stand. Both lists are oldest first.

    A revert and the commit that it reverts cancel out. They are paired from the newest back, so
    reverting a revert brings the first commit back. An `amend!` commit replaces its target's text.
    """
    earlier, kept = list(commits), []
    while earlier:
        commit = earlier.pop()
        if (reverted := next(_reverted_by(commit, earlier), None)) is not None:
            del earlier[reverted]
            continue
        if commit.subject.startswith("amend! "):
            for index in _with_subject(commit.subject.removeprefix("amend! "), earlier):
                earlier[index] = replace(earlier[index], message="")
                break
        kept.append(commit)
    return kept[::-1]


def _reverted_by(commit: LoggedCommit, earlier: Sequence[LoggedCommit]) -> Iterator[int]:
    """Yields the positions of the commits that this one may revert, the likeliest first."""
    if named := _REVERTS.search(commit.message):
        yield from (index for index, each in enumerate(earlier) if each.id.startswith(named[1]))
        # After a re-base, the message names a commit that is gone, but still quotes its subject.
        verb, _, quoted = commit.subject.partition(" ")
        if verb in ("Revert", "Reapply"):
            yield from _with_subject(
                quoted[1:-1] if verb == "Revert" else f"Revert {quoted}", earlier
            )
    before, after = commit.trees
    if earlier and before != after and earlier[-1].trees == (after, before):
        yield len(earlier) - 1


def _with_subject(subject: str, commits: Sequence[LoggedCommit]) -> Iterator[int]:
    return (index for index in reversed(range(len(commits))) if commits[index].subject == subject)


def _distinct(people: Iterable[Person]) -> dict[str, Person]:
    by_address: dict[str, Person] = {}
    for person in people:
        by_address.setdefault(person.email.lower(), person)
    return by_address
