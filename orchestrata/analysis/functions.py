"""The lines that each function of a source file takes up."""

from collections.abc import Iterator

from tree_sitter import Node

from orchestrata.analysis import blobs, languages
from orchestrata.git import diffs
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

_memory = blobs.Memory(1024)


def spans(git: GitRepository, path: str, entry: TreeEntry) -> tuple[Span, ...]:
    """Returns the lines, counted from 0, of each function that is not inside another.

    A file that is not analysed has none.
    """
    language = languages.language_of(path)
    if not language or diffs.size(git, entry) > languages.MAX_BYTES:
        return ()

    def read() -> tuple[Span, ...]:
        found = _outermost(languages.parse(language, diffs.content(git, entry)))
        return tuple(sorted(Span(each.start_point.row, each.end_point.row + 1) for each in found))

    return _memory.recall((language, entry), read)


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
