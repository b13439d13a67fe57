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
    """Without a line, it is about the whole file."""

    path: str
    comment: str
    line: int | None = None
    side: Side = Side.NEW

    @property
    def place(self) -> str:
        removed = " (before the change)" if self.side is Side.OLD else ""
        return f"{self.path}:{self.line}{removed}" if self.line else self.path


def clean_comments(comments: Sequence[LineComment]) -> list[LineComment]:
    if len(comments) > MAX_COMMENTS:
        raise Invalid("comments", f"Send at most {MAX_COMMENTS} line comments at once.")
    return [
        replace(each, comment=clean_text("comment", each.comment, required=True))
        for each in comments
    ]
