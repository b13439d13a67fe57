"""Comments on a revision, or on its files and lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from orchestrata.rules.errors import Invalid
from orchestrata.rules.text import clean_text

MAX_COMMENTS = 200


class Side(StrEnum):
    OLD = auto()
    NEW = auto()


@dataclass(frozen=True)
class LineComment:
    """A comment on a line, on a whole file if `line` is None, or on no file if `path` is blank.

    `revision` is the revision that the line number refers to. With a decision, 0 stands for the
    revision that is being decided on.
    """

    path: str
    comment: str
    line: int | None = None
    side: Side = Side.NEW
    revision: int = 0

    @property
    def place(self) -> str:
        removed = " (before the change)" if self.side is Side.OLD else ""
        return f"{self.path}:{self.line}{removed}" if self.line else self.path

    def text(self, newest_revision: int) -> str:
        """Returns `path:line: comment`, naming the revision too if the branch has a newer one."""
        older = f" in revision {self.revision}" if self.revision != newest_revision else ""
        return f"{self.place}{older}: {self.comment}" if self.path else self.comment


def clean_comments(comments: Sequence[LineComment]) -> list[LineComment]:
    if len(comments) > MAX_COMMENTS:
        raise Invalid("comments", f"Send at most {MAX_COMMENTS} line comments at once.")
    if any(each.line and not each.path for each in comments):
        raise Invalid("path", "Name the file that the line is in.")
    return [
        replace(each, comment=clean_text("comment", each.comment, required=True))
        for each in comments
    ]


def clean_with_decision(comments: Sequence[LineComment], revision: int) -> list[LineComment]:
    """Cleans the line comments that go with a decision on a revision."""
    if later := [each.revision for each in comments if each.revision > revision]:
        raise Invalid(
            "comments", f"A line comment is on revision {later[0]}. Open that to send it."
        )
    return [replace(each, revision=each.revision or revision) for each in clean_comments(comments)]
