"""What a language's reader notes down about a test file, and nesting those notes into cases."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from orchestrata.rules.suites import Case, Mark, words

# The grammars reject some valid code, and recover within a few lines.
_MAX_DAMAGED_LINES = 10
# Nested nodes are each read in full, so the work grows with the square of the depth.
_MAX_DEPTH = 40
_MAX_MARK_BYTES = 2000
_LAYOUT = re.compile(r'("[^"\n]*+")|[\s;]+|,(?=\s{0,200}[])}])')
_NEVER = ("false", "False", "0")
_NOTHING = ("", "None", "undefined")
_ALWAYS = ("true", "True", "1")

TABLE_NAME = re.compile(r"(?i)(?:cases|tests|table|scenarios|tcs|tts)$")
# A call by such a name is taken to assert or to skip, even if it is defined in another file.
ASSERTING_NAME = re.compile(r"_?(?:assert|expect|verify|check)(?:[A-Z_]|$)")
SKIPPING_NAME = re.compile(r"_?(?:[sS]kip_?(?:[iI]f|[uU]nless|[oO]n|[wW]ithout)|maybe_?[sS]kip)")


class TooDamaged(Exception):
    pass


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def part(node: Node, name: str) -> str:
    return text(node.child_by_field_name(name))


def plain(node: Node | None) -> str:
    """Returns a node's text without what a formatter might change."""
    start = (node.text or b"")[:_MAX_MARK_BYTES] if node else b""
    return "".join(filter(None, _LAYOUT.split(start.decode(errors="replace").replace("'", '"'))))


def members(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def line(node: Node) -> int:
    return node.start_point[0] + 1


def ancestors(node: Node) -> Iterator[Node]:
    for _ in range(_MAX_DEPTH):
        if not (parent := node.parent):
            return
        yield (node := parent)


def condition(node: Node, functions: tuple[str, ...]) -> str:
    """Returns the nearest condition under which a node runs in its function, or "" for none."""
    for outer in ancestors(node):
        if outer.type in functions:
            break
        if outer.type in ("if_statement", "elif_clause"):
            return as_condition(outer.child_by_field_name("condition"))
        if outer.type.endswith(("_case", "case_clause", "except_clause", "catch_clause")):
            return outer.type
    return ""


def as_condition(node: Node | None) -> str:
    return "" if (found := plain(node)).strip("()") in _ALWAYS else found


@dataclass
class _Scope:
    start: int
    end: int
    case: Case
    # Where the words that describe the case start, which is after its name.
    body: int
    inner: list["_Scope"] = field(default_factory=list)

    @property
    def is_helper(self) -> bool:
        return not (self.case.is_test or self.inner)


class Sheet:
    """The notes on one file. Open every case, then `nest`, then note what is inside them."""

    def __init__(self, path: str, source: bytes, root: Node) -> None:
        if b"\0" in source or _damaged_lines(root) > min(
            _MAX_DAMAGED_LINES, line_count(source) / 2
        ):
            raise TooDamaged
        self.path, self._source = path, bytearray(source)
        self._scopes = [_Scope(0, len(source) + 2, Case(path, "", 1, False), 0)]
        self._starts: list[int] = []
        self._owners: list[Case] = []
        self._dead = bytearray(len(source) + 2)

    def open(self, node: Node, title: str, body: Node | None, *, is_test: bool) -> Case:
        case = Case(self.path, title, line(node), is_test)
        self._scopes.append(_Scope(node.start_byte, node.end_byte, case, (body or node).start_byte))
        return case

    def blank(self, node: Node) -> None:
        """Leaves a comment or a name out of the words that describe a case."""
        end = min(node.end_byte, len(self._source))
        self._source[node.start_byte : end] = b" " * (end - node.start_byte)

    def never_fails(self, node: Node | None) -> None:
        """Notes a block whose assertions cannot fail a test."""
        if node:
            self._dead[node.start_byte : node.end_byte] = b"\1" * (node.end_byte - node.start_byte)

    def nest(self, comments: list[Node], branches: list[Node]) -> None:
        for comment in comments:
            self.blank(comment)
        for branch in branches:
            if plain(branch.child_by_field_name("condition")).strip("()") in _NEVER:
                self.never_fails(branch.child_by_field_name("consequence"))
        self._scopes.sort(key=lambda scope: (scope.start, -scope.end))
        stack = self._scopes[:1]
        for scope in self._scopes[1:]:
            while stack[-1].end <= scope.start:
                stack.pop()
            scope.case.parent = stack[-1].case
            stack[-1].case.has_subtests |= scope.case.is_test
            stack[-1].inner.append(scope)
            stack.append(scope)
            if len(stack) > _MAX_DEPTH:
                raise TooDamaged
        self._index(self._scopes[0])

    def _index(self, scope: _Scope) -> None:
        self._starts.append(scope.start)
        self._owners.append(scope.case)
        if self._dead[scope.start] and scope.case.is_test:
            scope.case.skips.append(Mark(scope.case.line, ""))
        for inner in scope.inner:
            self._index(inner)
            self._starts.append(inner.end)
            self._owners.append(scope.case)

    def at(self, node: Node) -> Case:
        return self._owners[bisect_right(self._starts, node.start_byte) - 1]

    def assertion(self, node: Node, said: str, guards: str = "") -> None:
        if not self._dead[node.start_byte]:
            self.at(node).assertions.append(Mark(line(node), said, guards))

    def table(self, rows: Node | None) -> None:
        for row in members(rows):
            self.at(row).rows.append(Mark(line(row), plain(row)))

    def skip(self, node: Node, when: str) -> None:
        self.at(node).skips.append(Mark(line(node), when))

    def skip_file(self, number: int, when: str) -> None:
        self._scopes[0].case.skips.append(Mark(number, when))

    def early_returns(self, returns: list[Node], functions: tuple[str, ...]) -> None:
        """Notes as a skip each return that comes before a test's assertions.

        A conditional return after an assertion is the usual end of a table's error case.
        """
        starts = {scope.case: scope.start for scope in self._scopes if scope.case.is_test}
        lines = {case: sorted(mark.line for mark in case.assertions) for case in starts}
        for node in returns:
            case = self.at(node)
            if case not in starts or text(next(iter(members(node)), None)) not in _NOTHING:
                continue
            first, last = (lines[case][0], lines[case][-1]) if lines[case] else (line(node), 0)
            if len(case.skips) >= _MAX_DEPTH or not (case.has_subtests or last >= line(node)):
                continue
            inside = [a for a in ancestors(node) if a.type in functions]
            when = condition(node, functions)
            is_own = sum(function.start_byte >= starts[case] for function in inside) == 1
            if is_own and (not when or first >= line(node)):
                self.skip(node, when)

    def cases(self) -> list[Case]:
        helpers = {s.case.title: list(s.case.skips) for s in self._scopes if s.is_helper}
        for scope in self._scopes:
            case = scope.case
            edges = [scope.body, *(e for s in scope.inner for e in (s.start, s.end)), scope.end]
            own = (self._source[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
            case.words = words(b" ".join(own).decode(errors="replace"))
            called = [s for name in case.calls if case.is_test for s in helpers.get(name, ())]
            skips = [*case.skips, *called, *(case.parent.skips if case.parent else ())]
            case.skips = list({skip.text: skip for skip in reversed(skips)}.values())[:_MAX_DEPTH]
        return [scope.case for scope in self._scopes]


def line_count(source: bytes) -> int:
    return source.count(b"\n") + 1


def _damaged_lines(root: Node) -> int:
    """Returns the length of the longest stretch that the parser could not read."""
    longest, pending = 0, [root] if root.has_error else []
    while pending:
        if (node := pending.pop()).is_error:
            longest = max(longest, node.end_point[0] - node.start_point[0] + 1)
        else:
            pending += [child for child in node.children if child.has_error]
    return longest
