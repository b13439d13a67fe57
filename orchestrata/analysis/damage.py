"""Finding a syntax tree's errors, and the names that they may hide from the file's outline.

An error may be the author's or the grammar's: tree-sitter rejects some valid code, such as a bare
`&` in JSX text.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from tree_sitter import Node

_WORD = re.compile(rb"#?[\w$\x80-\xff]+")
# A word that starts a line as in `a = 1` or `a int`. Cut off from its block, it reads as a use.
_DECLARED = re.compile(rb"^[ \t]*([\w$\x80-\xff]++)(?![(.])", re.MULTILINE)
_BODIES = ("block", "statement_block", "statement_list", "class_body", "interface_body")


@dataclass(frozen=True)
class Damage:
    """The parts of a file that its syntax errors put in doubt."""

    first_line: int
    # The lines of each broken statement, from its start to where the parser resumed.
    text: str
    # Each word on those lines.
    words: set[str]
    # `words`, and each word elsewhere that was not read as a use. A parser that recovers from an
    # error can misplace later definitions, so the file may define any of these in any scope.
    may_define: set[str]


def assess(root: Node, source: bytes, use_offsets: Collection[int]) -> Damage:
    errors = list(_errors(root))
    rows = {row for error in errors for row in _rows_in_doubt(error)}
    broken = b"\n".join(line for row, line in enumerate(source.split(b"\n")) if row in rows)
    words = _decoded(_WORD.findall(broken))
    others = _decoded([w[0] for w in _WORD.finditer(source) if w.start() not in use_offsets])
    others |= _decoded(_DECLARED.findall(source))
    first_line = min(error.start_point[0] for error in errors) + 1
    return Damage(first_line, broken.decode(errors="replace"), words, words | others)


def _errors(root: Node) -> Iterator[Node]:
    """Yields each run of text that the parser skipped, and each node that lacks a token."""
    pending = [root] if root.has_error else []
    while pending:
        node = pending.pop()
        inner = [child for child in node.children if child.has_error]
        if node.is_error or not inner:
            yield node
        else:
            pending += inner


def _rows_in_doubt(error: Node) -> range:
    """Returns the rows from the start of the broken statement to where the parser resumed.

    That last row is included because the parser may take the token after the skipped text for part
    of the broken statement.
    """
    resumed = error.next_sibling if error.is_error else None
    end = resumed.start_point if resumed else error.end_point
    return range(_statement_of(error).start_point[0], end[0] + 1)


def _statement_of(node: Node) -> Node:
    while (parent := node.parent) and parent.parent and parent.type not in _BODIES:
        node = parent
    return node


def _decoded(words: list[bytes]) -> set[str]:
    return {word.decode(errors="replace") for word in set(words)}
