"""The lines that each function of a source file takes up."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from tree_sitter import Node

from orchestrata.analysis import languages
from orchestrata.git.repository import GitRepository
from orchestrata.git.trees import TreeEntry
from orchestrata.rules.lines import Span

_FUNCTIONS = {
    *("function_definition", "function_declaration", "generator_function_declaration"),
    *("method_declaration", "method_definition", "func_literal"),
    *("function_expression", "generator_function", "arrow_function"),
}
# The callback of such a call only groups tests, as a class groups methods.
_SUITES = (b"describe", b"suite", b"context", b"test.describe")


def spans(git: GitRepository, path: str, entry: TreeEntry) -> tuple[Span, ...]:
    """Returns the lines, counted from 0, of each function that is not inside another.

    A file that is not analysed has none.
    """
    return _spans(git.path, path, entry) if languages.language_of(path) else ()


@lru_cache(maxsize=1024)
def _spans(repository: Path, path: str, entry: TreeEntry) -> tuple[Span, ...]:
    root = languages.parse(GitRepository(repository), path, entry)
    found = _outermost(root) if root else ()
    return tuple(sorted(Span(node.start_point.row, node.end_point.row + 1) for node in found))


def _outermost(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type not in _FUNCTIONS or _is_suite(node):
            waiting += node.named_children
        elif node.parent and node.parent.type == "decorated_definition":
            yield node.parent
        else:
            yield node


def _is_suite(function: Node) -> bool:
    arguments = function.parent
    call = arguments.parent if arguments and arguments.type == "arguments" else None
    callee = call.child_by_field_name("function") if call else None
    return bool(callee and callee.text and callee.text.startswith(_SUITES))
