"""The phrases, such as "Fixes #12", with which a commit's message closes an issue on a forge.

This is the union of the defaults of GitHub, GitLab and Gitea. All three know close, fix and resolve
with their -s and -d forms. GitLab adds the -ing forms, implement, lists of issues, and tracker keys
such as `SHOP-12`.
"""

import re
from dataclasses import dataclass

_EVERYWHERE = r"close[sd]?|fix(?:e[sd])?|resolve[sd]?"
_KEYWORD = rf"\b(?i:{_EVERYWHERE}|closing|fixing|resolving|implement(?:s|ed|ing)?)\b"
_NUMBERED = (
    r"(?:[\w./-]{0,200}[#!][0-9]{1,18}|(?i:GH|GL)-[0-9]{1,18}"
    r"|https?://[\w.:/~%-]{1,300}/(?:issues|pulls?|work_items)(?:/incident)?/[0-9]{1,18})\b"
    r"|\[(?:issue|work_item):[\w./-]{1,200}\]"
)
_KEY = r"[A-Z][A-Z0-9_]{1,30}-[0-9]{1,18}\b"


def _phrase(issue: str) -> str:
    one = rf"(?:issues? +)?(?:{issue})"
    return rf"(?P<keyword>{_KEYWORD}):? +(?P<issues>{one}(?:(?:,? and |, ?| ){one}){{0,50}})"


# A tracker key counts only on a line of its own, since "Fix UTF-8 decoding" names no issue.
_IN_PROSE = re.compile(_phrase(_NUMBERED))
_WHOLE_LINE = re.compile(rf"(?:Issue: )?{_phrase(f'{_NUMBERED}|{_KEY}')}\.?")
# These are looser than any forge, since a needless change costs less than a closed issue.
_BEFORE_NUMBER = re.compile(rf"({_KEYWORD}[:\s]*+)(?:(?i:issues?)\s++)?(?={_NUMBERED})")
_BEFORE_KEY = re.compile(rf"({_KEYWORD}[:\s]++(?:issues?\s++)?)({_KEY})")


@dataclass(frozen=True)
class Closing:
    """A keyword and its issues. Both stay as written, so each forge closes what it would have."""

    keyword: str
    issues: str

    def __str__(self) -> str:
        return f"{self.keyword.capitalize()} {self.issues}"

    @property
    def effect(self) -> tuple[bool, str]:
        """A value that is equal for two phrases which close the same issues on the same forges."""
        return bool(re.fullmatch(_EVERYWHERE, self.keyword.lower())), self.issues.lower()


def in_prose(text: str) -> list[Closing]:
    return [Closing(found["keyword"], found["issues"]) for found in _IN_PROSE.finditer(text)]


def whole_line(line: str) -> Closing | None:
    """Returns the line's closing phrase, if the line says nothing else."""
    found = _WHOLE_LINE.fullmatch(line.strip())
    return Closing(found["keyword"], found["issues"]) if found else None


def defused(text: str) -> str:
    """Parts each keyword from its issue, so that the text still links to it and closes nothing."""
    text = _BEFORE_NUMBER.sub(lambda found: f"{found[1].rstrip()} ticket ", text)
    return _BEFORE_KEY.sub(r'\1"\2"', text)
