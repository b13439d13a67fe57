"""Reads the tests of Jest, Vitest, Mocha, Playwright, AVA, `node:test` and Deno."""

import re

from tree_sitter import Node

from orchestrata.analysis.languages import Captures
from orchestrata.analysis.suites import sheet as notes
from orchestrata.analysis.suites.sheet import Sheet, members, part, plain, text
from orchestrata.rules.suites import Case, Mark

QUERY = """
(call_expression) @call (return_statement) @return (if_statement) @if (comment) @comment
(function_declaration) @function (variable_declarator) @variable (try_statement) @try
(for_in_statement right: (array) @loop)
"""

_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "method_definition")
_TESTS = {"it", "test", "specify", "xit", "xtest", "fit", "step"}
_GROUPS = {"describe", "suite", "context", "xdescribe", "xcontext", "fdescribe"}
_NEVER_RUN = {"skip", "todo", "ignore", "fixme", "fails", "failing", "fail"}
_NEVER_RUN |= {"xit", "xtest", "xdescribe", "xcontext"}
_CONDITIONAL = {"skipIf", "runIf", "if", "todoIf"}
_ONLY = {"only", "fit", "fdescribe"}
_MODIFIERS = {"each", "for", "concurrent", "sequential", "serial", "parallel"}
_KNOWN = _TESTS | _GROUPS | _NEVER_RUN | _CONDITIONAL | _ONLY | _MODIFIERS
_AVA = {"is", "not", "true", "false", "truthy", "falsy", "deepEqual", "equal", "ok", "throws"}
_TRIVIAL = re.compile(r"expect\((\w+)\)\.to(?:Be|Equal)\(\1\)$|(?:assert(?:\.ok)?|expect)\(true\)")


def read(sheet: Sheet, found: Captures) -> None:
    # In `a(b).c(d)` both calls start at one byte, and only the outer one is of interest.
    outermost: dict[int, Node] = {}
    for node in sorted(found["call"], key=lambda node: (node.start_byte, node.end_byte)):
        outermost[node.start_byte] = node
    chains = [(node, *_chain(node)) for node in outermost.values()]
    opened = {node: _open(sheet, node, names, inner) for node, names, inner in chains}
    _open_helpers(sheet, found)
    for block in found["try"]:
        handler = part(block, "handler")
        if handler and not re.search("throw|expect|assert|fail|done|reject", handler):
            sheet.never_fails(block.child_by_field_name("body"))
    sheet.nest(found["comment"], found["if"])
    for node, names, inner in chains:
        if not opened[node]:
            _call(sheet, node, names)
        for name in ("each", "for"):
            _table(sheet, inner.get(name))
    for node in found["variable"]:
        if notes.TABLE_NAME.search(part(node, "name")):
            _table(sheet, node.child_by_field_name("value"))
    for node in found["loop"]:
        sheet.table(node)
    sheet.early_returns(found["return"], _FUNCTIONS)


def _chain(call: Node) -> tuple[list[str], dict[str, Node]]:
    """Returns the names in a call like `a.b(x).c(y)`, and the first argument of each inner call."""
    names: list[str] = []
    inner: dict[str, Node] = {}
    given, node = None, call.child_by_field_name("function")
    while node:
        if node.type == "call_expression":
            given = next(iter(members(node.child_by_field_name("arguments"))), None)
            node = node.child_by_field_name("function")
        elif node.type in ("member_expression", "identifier", "this"):
            names.append(part(node, "property") or text(node))
            inner |= {names[-1]: given} if given else {}
            given, node = None, node.child_by_field_name("object")
        else:
            names.append("")
            break
    return names[::-1], inner


def _open(sheet: Sheet, node: Node, names: list[str], inner: dict[str, Node]) -> Case | None:
    """Opens the test or group that a call declares, if it declares one."""
    names = names[1:] if names[0] in ("Deno", "t") else names
    if not names or names[0] not in _TESTS | _GROUPS or not _KNOWN.issuperset(names):
        return None
    arguments = members(node.child_by_field_name("arguments"))
    if not arguments:
        return None
    options = {
        part(pair, "key") or text(pair): pair.child_by_field_name("value")
        for each in arguments
        if each.type == "object"
        for pair in members(each)
    }
    has_body = len(arguments) > 1 or arguments[0].type in (*_FUNCTIONS, "object")
    is_titled = arguments[0].type in ("string", "template_string")
    if names[-1] in ("skip", "fixme", "fail") and not (
        is_titled or arguments[-1].type in _FUNCTIONS
    ):
        return None
    title = text(options.get("name")) or part(arguments[0], "name") or text(arguments[0])[:2000]
    if is_titled:
        sheet.blank(arguments[0])
    body = inner.get("each") or inner.get("for") or arguments[0]
    case = sheet.open(node, title.strip("'\"`"), body, is_test=_GROUPS.isdisjoint(names))
    when = [""] * (not has_body or not _NEVER_RUN.isdisjoint(names))
    when += [notes.as_condition(inner.get(name)) for name in _CONDITIONAL.intersection(names)]
    when += [notes.as_condition(options[name]) for name in _NEVER_RUN.intersection(options)]
    is_off = not _CONDITIONAL.intersection(names) & {"runIf", "if"}
    case.skips += [Mark(case.line, each) for each in when if not (each == "false" and is_off)]
    case.is_only = not _ONLY.isdisjoint(names) or plain(options.get("only")) == "true"
    return case


def _open_helpers(sheet: Sheet, found: Captures) -> None:
    """Opens each named function at the top of the file."""
    for node in found["function"] + found["variable"]:
        value = node.child_by_field_name("value") or node
        if value.type in _FUNCTIONS and all(
            a.type not in _FUNCTIONS for a in notes.ancestors(node)
        ):
            sheet.open(node, part(node, "name"), value, is_test=False)


def _call(sheet: Sheet, node: Node, names: list[str]) -> None:
    sheet.at(node).calls[names[-1]] += 1
    is_bare_expect = names == ["expect"]
    is_matcher = names[0] == "expect" and not _starts_with_call(node)
    asserts = notes.ASSERTING_NAME.match(names[0]) and not (is_bare_expect or is_matcher)
    if asserts or "should" in names or (names[0] == "t" and names[-1] in _AVA):
        if not _TRIVIAL.match(said := plain(node)):
            sheet.assertion(node, said)
    elif "expect" in names[1:]:
        for number in range(names.count("expect")):
            sheet.assertion(node, f"{number} {plain(node)}")
    elif len(names) == 2 and names[0] in ("this", "t", "ctx", "context", "test"):
        if names[1] in ("skip", "todo", "fixme"):
            given = [
                a for a in members(node.child_by_field_name("arguments")) if a.type != "string"
            ]
            when = notes.as_condition(given[0]) if given else notes.condition(node, _FUNCTIONS)
            sheet.skip(node, when)
    elif notes.SKIPPING_NAME.match(names[-1]):
        sheet.skip(node, names[-1])


def _starts_with_call(node: Node) -> bool:
    """Whether this is `expect(value)…`, and not a matcher such as `expect.any(String)`."""
    return bool(re.match(rb"expect(?:\.(?:soft|poll))?\s*[(<]", node.text or b""))


def _table(sheet: Sheet, node: Node | None) -> None:
    if node and node.type in ("as_expression", "satisfies_expression"):
        node = members(node)[0]
    if node and node.type == "array":
        sheet.table(node)
