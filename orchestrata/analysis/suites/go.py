"""Reads the tests of Go's `testing` package and of testify."""

import re

from tree_sitter import Node

from orchestrata.analysis.languages import Captures
from orchestrata.analysis.suites import sheet as notes
from orchestrata.analysis.suites.sheet import Sheet, members, part, plain, text

QUERY = """
[(function_declaration) (method_declaration)] @function
(call_expression) @call (return_statement) @return (if_statement) @if (comment) @comment
(composite_literal type: [(slice_type) (map_type) (implicit_length_array_type)]) @table
"""

_FUNCTIONS = ("function_declaration", "method_declaration", "func_literal")
_TEST = re.compile(r"(?!TestMain$)(?:Test|Fuzz|Example)(?![a-z])")
_FAILS = re.compile(r"(?:t|tb|tt|b|f|\w+\.T\(\))\.(?:Errorf?|Fatalf?|Fail|FailNow)$")
_ASSERTS = re.compile(
    r"(?:assert|require|is|qt)\.(?!New$)|(?:s|suite)\.(?:Require|Assert|Equal|NotEqual|True|False"
    r"|Nil|NotNil|NoError|Error|Len|Contains|Empty)|Expect\("
)
_TRIVIAL = re.compile(r"\w+\.True\(t,true[,)]")
_FAILED_CALL = re.compile(r"\w*[eE]rr\w*!=nil$")
_CALLED = re.compile(r"(\w+)\(")
_PLATFORM = re.compile(
    r"_(aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris"
    r"|wasip1|windows|386|amd64|arm|arm64|mips\w*|ppc64\w*|riscv64|s390x|wasm)_test\.go$"
)


def read(sheet: Sheet, found: Captures) -> None:
    for node in found["function"]:
        name = part(node, "name")
        sheet.open(node, name, node.child_by_field_name("body"), is_test=bool(_TEST.match(name)))
    calls = [(node, part(node, "function")[:200]) for node in found["call"]]
    for node, function in calls:
        if function.endswith(".Run"):
            given = members(node.child_by_field_name("arguments"))
            if len(given) == 2 and given[0].type.endswith("string_literal"):
                sheet.open(node, text(given[0])[1:-1], given[1], is_test=True)
    sheet.nest(found["comment"], found["if"])
    for node, function in calls:
        _call(sheet, node, function)
    for node in found["table"]:
        if _is_table(node):
            sheet.table(node.child_by_field_name("body"))
    sheet.early_returns(found["return"], _FUNCTIONS)
    _build_constraints(sheet, found["comment"])


def _call(sheet: Sheet, node: Node, function: str) -> None:
    name = function.rpartition(".")[2]
    sheet.at(node).calls[name] += 1
    if _FAILS.match(function):
        when = notes.condition(node, _FUNCTIONS)
        branch = next((a for a in notes.ancestors(node) if a.type == "if_statement"), None)
        start = branch.child_by_field_name("initializer") if branch and when else None
        guards = (
            _called(start or branch.prev_named_sibling)
            if branch and _FAILED_CALL.match(when)
            else ""
        )
        guards = "" if notes.ASSERTING_NAME.match(guards) else guards
        sheet.assertion(node, f"{guards or plain(start)} {when or plain(node)}", guards)
    elif _ASSERTS.match(function) or (notes.ASSERTING_NAME.match(name) and "(t," in plain(node)):
        guards = ""
        if name == "NoError" and node.parent:
            guards = _called(node.child_by_field_name("arguments"))
            guards = guards or _called(node.parent.prev_named_sibling)
        if not _TRIVIAL.match(said := plain(node)) and name not in ("Require", "Assert"):
            sheet.assertion(node, guards + said, guards)
    elif name in ("Skip", "Skipf", "SkipNow") and _FAILS.match(function.replace(name, "Fail")):
        sheet.skip(node, notes.condition(node, _FUNCTIONS))
    elif notes.SKIPPING_NAME.match(name):
        sheet.skip(node, name)


def _called(node: Node | None) -> str:
    return found[1] if (found := _CALLED.search(text(node)[:300])) else ""


def _is_table(node: Node) -> bool:
    """Whether a literal lists test cases, as opposed to the data that one case works on."""
    holder = node.parent
    if holder and holder.type == "range_clause":
        return "struct" in part(node, "type")
    declaration = holder.parent if holder and holder.type == "expression_list" else None
    if not declaration:
        return False
    name = part(declaration, "left") or part(declaration, "name")
    return bool(notes.TABLE_NAME.search(name)) or "struct {" in part(node, "type")


def _build_constraints(sheet: Sheet, comments: list[Node]) -> None:
    """Notes each term of `//go:build` as a condition, as every further one leaves more out."""
    for node in comments:
        if constraint := re.match(r"//(?:go:build| \+build) (.*)", text(node)):
            for term in constraint[1].split("&&"):
                sheet.skip_file(notes.line(node), "" if term.strip() == "ignore" else term.strip())
            break
    if platform := _PLATFORM.search(sheet.path):
        sheet.skip_file(1, platform[1])
