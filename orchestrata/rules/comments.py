"""A reviewer's comments on the lines of a revision."""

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
    """A reviewer's comment on one line of a file, or on the whole file if `line` is None.

    `revision` is the revision that the line number refers to. 0 stands for the revision that is
    being decided on.
    """

    path: str
    comment: str
    line: int | None = None
    side: Side = Side.NEW
    revision: int = 0

    def text(self, newest_revision: int) -> str:
        """Returns `path:line: comment`, naming the revision too if the branch has a newer one."""
        removed = " (before the change)" if self.side is Side.OLD else ""
        place = f"{self.path}:{self.line}{removed}" if self.line else self.path
        older = f" in revision {self.revision}" if self.revision != newest_revision else ""
        return f"{place}{older}: {self.comment}"


def clean_comments(comments: Sequence[LineComment], revision: int) -> list[LineComment]:
    if len(comments) > MAX_COMMENTS:
        raise Invalid("comments", f"Send at most {MAX_COMMENTS} line comments at once.")
    if later := [each.revision for each in comments if each.revision > revision]:
        raise Invalid(
            "comments", f"A line comment is on revision {later[0]}. Open that to send it."
        )
    return [
        replace(
            each,
            comment=clean_text("comment", each.comment, required=True),
            revision=each.revision or revision,
        )
        for each in comments
    ]
