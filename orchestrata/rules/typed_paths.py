"""Reading a line of path patterns as people type it: with commas, braces, quotes or a comment."""

import re

from orchestrata.rules.errors import Invalid

MAX_EXPANDED_LENGTH = 16_384

_QUOTES = "\"'`\u201c\u201d\u2018\u2019"
# A line without any of these characters is taken whole, as one pattern.
_SYNTAX = re.compile(rf"[\s,;#{_QUOTES}]|^\[|\]$")
_BULLET = re.compile(r"^-\s+")
# Brackets hold a list, unless they could be a glob's or a name's, as in `[ab]` and `[...slug]`.
_LIST = re.compile(r"\[(?!\.\.\.)(?=[^\[\]]*[/*,.])([^\[\]]*)\],?|\[\s*\]?|\],?")
_ITEM = re.compile(
    rf"""
    (?:\#|//)(?:\s.*|$) | (?<=\s)\#.*                        # a comment
    | (?:^\[\s*)?
      (?P<quoted>"[^"]*" | '[^']*' | `[^`]*` | [\u201c\u2018][^{_QUOTES}]*[\u201d\u2019])
      \s* (?:\]|(?=[,;\#{_QUOTES}]|//|$))
    | (?P<bare>(?:
        \{{(?:[^{{}}]|\{{[^{{}}]*\}})*\}} | \[[^\[\]]*\]     # a comma in these separates nothing
        | [^\s,;]
        | (?<=[^\s/,;]) \s+ (?=[^\s,;*\#/]|\#\d)             # a space inside a name
    )+)
    """,
    re.VERBOSE,
)
_ALTERNATIVES = re.compile(r"\{([^{},]*,[^{}]*)\}")


def split(field: str, line: str) -> list[str]:
    """The patterns that one line names. A comment names none."""
    line = line.strip()
    if not _SYNTAX.search(line):
        return [line]
    line = _BULLET.sub("", line)
    if listed := _LIST.fullmatch(line):
        line = listed[1] or ""
    items = (
        found["bare"] or found["quoted"][1:-1] for found in _ITEM.finditer(line) if found.lastgroup
    )
    return [each for item in items for each in _expanded(field, item)]


def quoted(field: str, pattern: str) -> str:
    """The pattern, written so that `split` gives it back whole."""
    return pattern if split(field, pattern) == [pattern] else f'"{pattern}"'


def _expanded(field: str, item: str) -> list[str]:
    """Expands braces: `*.{yml,sql}` gives `*.yml` and `*.sql`. Braces with no comma are kept."""
    pending, length = [item], len(item)
    done: list[str] = []
    while pending:
        if found := _ALTERNATIVES.search(each := pending.pop()):
            before, after = each[: found.start()], each[found.end() :]
            choices = [before + word.strip() + after for word in found[1].split(",")]
            pending += reversed(choices)
            length += sum(map(len, choices)) - len(each) + len(choices)
            if length > MAX_EXPANDED_LENGTH:
                raise Invalid(field, f"{item[:80]!r} has too many alternatives. Use a glob.")
        else:
            done.append(each)
    return list(dict.fromkeys(done))
