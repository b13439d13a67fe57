"""Reads the tests of pytest and unittest."""

import re

from tree_sitter import Node

from orchestrata.analysis.languages import Captures
from orchestrata.analysis.suites import sheet as notes
from orchestrata.analysis.suites.sheet import Sheet, members, part, plain, text
from orchestrata.rules.suites import Case, Mark

QUERY = """
[(function_definition) (class_definition)] @definition
(call) @call (assert_statement) @assert (raise_statement) @raise (return_statement) @return
(decorator) @decorator (assignment) @assignment (if_statement) @if (try_statement) @try
(for_statement right: [(list) (tuple)] @loop) (comment) @comment
"""

_FUNCTIONS = ("function_definition", "lambda")
_ASSERTS = re.compile(r"(?:pytest\.)?(?:raises|warns|deprecated_call)$|(?:pytest|self)\.fail$")
_SKIPS = re.compile(r"(?:pytest\.)?(?:skip|xfail)$|self\.skipTest$|(?:\w+\.)?SkipTest$")
_SKIP_MARK = re.compile(r"(?:^|\.)(skip\w*|xfail\w*|expectedFailure)$")
_HOLDS_MARKS = ("list", "tuple", "argument_list", "keyword_argument")
_SETS_UP = ("setUp", "setUpClass", "setUpModule", "setup_method", "setup_class", "setup_module")
_TRIVIAL = re.compile(r"(?:True|1|.*[)\]\"\w]orTrue)$|\(?(\w+)==\1\)?$")
_SWALLOWS = re.compile(r"except\s*(?::|.{0,80}\b(?:AssertionError|(?:Base)?Exception)\b)")


def read(sheet: Sheet, found: Captures) -> None:
    _open_cases(sheet, found["definition"])
    for block in found["try"]:
        handlers = [text(each) for each in members(block) if each.type == "except_clause"]
        if any(_SWALLOWS.match(h) and not re.search("raise|fail|assert", h) for h in handlers):
            sheet.never_fails(block.child_by_field_name("body"))
    sheet.nest(found["comment"], found["if"])
    for node in found["assert"]:
        if not _TRIVIAL.match(said := "".join(map(plain, members(node)[:1]))):
            sheet.assertion(node, said)
    for node in found["raise"]:
        if text(node).startswith("raise AssertionError"):
            sheet.assertion(node, plain(node))
    for node in found["call"]:
        _call(sheet, node)
    for node in found["loop"]:
        sheet.table(node)
    _marks(sheet, found)
    sheet.early_returns(found["return"], _FUNCTIONS)


def _open_cases(sheet: Sheet, definitions: list[Node]) -> None:
    bases = {
        text(b) for node in definitions for b in members(node.child_by_field_name("superclasses"))
    }
    latest: dict[tuple[Node | None, str], Case] = {}
    for node in definitions:
        outer = [each for each in notes.ancestors(node) if each.type.endswith("_definition")]
        if any(each.type == "function_definition" for each in outer):
            continue
        whole = outer[0] if outer and outer[0].type == "decorated_definition" else node
        name = part(node, "name")
        decorators = " ".join(map(text, members(whole)[:-1])) if whole != node else ""
        is_class = node.type == "class_definition"
        is_test = not is_class and name.startswith("test") and ".fixture" not in decorators
        case = sheet.open(whole, name, whole, is_test=is_test)
        case.line = notes.line(node)
        if name_node := node.child_by_field_name("name"):
            sheet.blank(name_node)
        is_run = name.startswith("Test") or part(node, "superclasses") or name in bases
        if is_class and not is_run and "def test" in text(node):
            case.skips.append(Mark(case.line, "not collected"))
        # A second definition of a name replaces the first, which then never runs.
        if (shadowed := latest.get(key := (whole.parent, name))) and (is_test or is_class):
            shadowed.skips.append(Mark(case.line, ""))
        latest[key] = case


def _call(sheet: Sheet, node: Node) -> None:
    function = part(node, "function")[-200:]
    name = function.rpartition(".")[2]
    case = sheet.at(node)
    case.calls[name] += 1
    if _ASSERTS.match(function) or notes.ASSERTING_NAME.match(name):
        is_statement = node.parent and node.parent.type in ("expression_statement", "await")
        if (is_statement or not name.startswith(("check", "verify"))) and not plain(node).endswith(
            "assertTrue(True)"
        ):
            sheet.assertion(node, plain(node))
    elif name == "parametrize":
        rows = members(node.child_by_field_name("arguments"))[1:2]
        if rows and rows[0].type in ("list", "tuple"):
            sheet.table(rows[0])
    elif _SKIPS.match(function) or name == "importorskip":
        when = plain(node) if name == "importorskip" else notes.condition(node, _FUNCTIONS)
        if node.parent and node.parent.type != "decorator":
            is_for_all = case.title in _SETS_UP and case.parent
            (case.parent if is_for_all and case.parent else case).skips.append(
                Mark(notes.line(node), when)
            )
    elif notes.SKIPPING_NAME.match(name) and node.parent and node.parent.type.endswith("statement"):
        sheet.skip(node, name)


def _marks(sheet: Sheet, found: Captures) -> None:
    """Notes the skips in decorators, `pytestmark` and `pytest.param`, and tables with a name."""
    aliases: dict[str, str] = {}
    for node in found["assignment"]:
        name, value = part(node, "left"), node.child_by_field_name("right")
        if value is None:
            continue
        if name == "pytestmark":
            _skip_marks(sheet, value, aliases)
        elif name == "__test__" and text(value) == "False":
            sheet.skip(node, "")
        elif value.type in ("list", "tuple") and notes.TABLE_NAME.search(name):
            sheet.table(value)
        elif value.type == "call" and (when := _skips_when(value, aliases)) is not None:
            aliases[name] = when
    for node in found["decorator"]:
        for value in members(node):
            _skip_marks(sheet, value, aliases)


def _skip_marks(sheet: Sheet, node: Node, aliases: dict[str, str]) -> None:
    if (when := _skips_when(node, aliases)) is not None:
        sheet.skip(node, when)
    elif node.type in _HOLDS_MARKS or (node.type == "call" and "marks" in text(node)):
        for child in members(node):
            _skip_marks(sheet, child, aliases)


def _skips_when(node: Node, aliases: dict[str, str]) -> str | None:
    """Returns the condition of a mark that skips, or None for any other expression."""
    if node.type not in ("call", "attribute", "identifier"):
        return None
    name = part(node, "function") if node.type == "call" else text(node)
    if name in aliases or not (mark := _SKIP_MARK.search(name)):
        return aliases.get(name)
    if mark[1] in ("skip", "expectedFailure"):
        return ""
    arguments = members(node.child_by_field_name("arguments"))
    given = [a for a in arguments if a.type != "keyword_argument" or part(a, "name") == "condition"]
    return notes.as_condition(given[0]) if given else "" if mark[1] == "xfail" else name
