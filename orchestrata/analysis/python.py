"""Reading Python."""

import builtins
import re
import sys
from collections.abc import Iterator
from pathlib import PurePosixPath

from tree_sitter import Node

from orchestrata.analysis.outline import ANY_KEYWORD, ANY_NUMBER, ANYTHING, Ref, SymbolKind
from orchestrata.analysis.reader import Reader, Scope, positions, text

BUILT_IN = {*dir(builtins), "__file__", "__path__"}

_OPTIONAL = ("ImportError", "ModuleNotFoundError", "NameError", "AttributeError")
_EMPTY_BASES = ("object", "Generic", "Protocol", "ABC", "NamedTuple", "TypedDict")
_UNPACKING = (
    "pattern_list",
    "tuple_pattern",
    "list_pattern",
    "tuple",
    "list",
    "as_pattern_target",
    "list_splat_pattern",
    "dictionary_splat_pattern",
    "parenthesized_expression",
)


def modules(importer: str, spec: str) -> Iterator[str]:
    """Yields the paths, without a suffix, at which an imported module may be.

    An absolute import may start from any folder above the importing file. A module of the standard
    library yields nothing.
    """
    folders, tail = PurePosixPath(importer).parents, spec.lstrip(".").replace(".", "/")
    if dots := len(spec) - len(spec.lstrip(".")):
        yield from (str(folder / tail) for folder in folders[dots - 1 : dots])
    elif spec.partition(".")[0] not in sys.stdlib_module_names:
        yield from (
            str(f / source / tail) for f in reversed(folders) for source in ("", "src", "lib")
        )


class PythonReader(Reader):
    WILDCARD = re.compile(r"\b(from|import)\b.*\*|\b__getattr__\b")

    on_parenthesized_expression = on_type = on_await = Reader.first
    on_comment = on_future_import_statement = on_nonlocal_statement = Reader.skip

    def on_string(self, node: Node) -> Ref | None:
        self.visit_all(child for child in node.named_children if child.type == "interpolation")
        return None

    def on_attribute(self, node: Node) -> Ref | None:
        return self.member(self.field(node, "object"), node.child_by_field_name("attribute"))

    def on_keyword_argument(self, node: Node) -> None:
        self.field(node, "value")

    def on_call(self, node: Node) -> Ref | None:
        callee, arguments = self.field(node, "function"), node.child_by_field_name("arguments")
        self.visit(arguments)
        given = arguments.named_children if arguments and arguments.type == "argument_list" else []
        keywords = [each.named_children[0] for each in given if each.type == "keyword_argument"]
        kinds = [each.type for each in given if each.type not in ("comment", "dictionary_splat")]
        count = None if "list_splat" in kinds else len(kinds) - len(keywords) or None
        return self.call(callee, arguments or node, count, keywords)

    def on_import_statement(self, node: Node) -> None:
        for each in node.children_by_field_name("name"):
            module, alias = _aliased(each)
            self.use((f"@{module}",), each)
            bound = module if alias else module.partition(".")[0]
            self.bind(alias or bound, SymbolKind.IMPORT, (f"@{bound}",))

    def on_import_from_statement(self, node: Node) -> None:
        module = self.use((f"@{text(node.child_by_field_name('module_name'))}",), node)
        if node.named_children[-1].type == "wildcard_import":
            self.symbols[""].bases.append(module)
        for each in node.children_by_field_name("name"):
            name, alias = _aliased(each)
            self.bind(alias or name, SymbolKind.IMPORT, self.use((*module, name), each))

    def on_global_statement(self, node: Node) -> None:
        for name in node.named_children:
            self.bind(text(name), scope=self.top)

    def on_try_statement(self, node: Node) -> None:
        """Reads a `try`, ignoring the uses in its body if it catches an error for a missing name.

        Code that expects a name to be missing does not depend on that name.
        """
        handlers = [each for each in node.named_children if each.type == "except_clause"]
        caught = " ".join(text(each.child_by_field_name("value")) for each in handlers)
        before = self.records_uses
        self.records_uses = before and not any(name in caught for name in _OPTIONAL)
        self.field(node, "body")
        self.records_uses = before
        self.visit_all(each for each in node.named_children if each.type != "block")

    def on_class_definition(self, node: Node) -> None:
        name, supers = (
            text(node.child_by_field_name("name")),
            node.child_by_field_name("superclasses"),
        )
        symbol = self.bind(name, SymbolKind.CLASS)
        for each in supers.named_children if supers else ():
            base = self.visit(each)
            plain = text(each).partition("[")[0].rpartition(".")[2]
            if each.type not in ("keyword_argument", "comment") and plain not in _EMPTY_BASES:
                symbol.bases.append(base or ANYTHING)
        self._type_parameters(node)
        with self.inside(name, is_class=True):
            self.field(node, "body")

    def on_function_definition(self, node: Node) -> None:
        name, outer = text(node.child_by_field_name("name")), self.scope
        self._type_parameters(node)
        symbol = self.bind(name, SymbolKind.FUNCTION, self.field(node, "return_type"))
        parameters = [self._parameter(each) for each in _parameters(node)]
        with self.inside(name) as scope:
            static = text(node.prev_named_sibling) == "@staticmethod"
            if outer.is_class and parameters and not static and parameters[0][0].isidentifier():
                scope.aliases[parameters.pop(0)[0]] = outer.name
            for parameter, annotation in parameters:
                self.bind(parameter.strip("*") or "_", target=annotation)
            self.field(node, "body")
        symbol.accepts |= _accepted([parameter for parameter, _ in parameters])

    def on_lambda(self, node: Node) -> None:
        with self.inside("<lambda>"):
            for each in _parameters(node):
                self.bind(self._parameter(each)[0].strip("*"))
            self.field(node, "body")

    def on_assignment(self, node: Node) -> None:
        annotation, value = self.field(node, "type"), self.field(node, "right")
        self._assign(node.child_by_field_name("left"), annotation or value)

    def on_named_expression(self, node: Node) -> None:
        self._assign(node.child_by_field_name("name"), self.field(node, "value"))

    def on_for_statement(self, node: Node) -> None:
        self._assign(target := node.child_by_field_name("left"), None)
        self.visit_all(each for each in node.named_children if each != target)

    on_for_in_clause = on_for_statement

    def on_as_pattern_target(self, node: Node) -> None:
        self._assign(node, None)

    def on_type_alias_statement(self, node: Node) -> None:
        self._bind_all(node.child_by_field_name("left"))
        self.field(node, "right")

    def on_case_clause(self, node: Node) -> None:
        """Reads a `case`, binding every bare name in its pattern, as any may be a capture."""
        for pattern in node.named_children:
            read = self._bind_all if pattern.type == "case_pattern" else self.visit
            read(pattern)

    def _assign(self, target: Node | None, value: Ref | None) -> None:
        if target is None:
            return
        if target.type == "identifier":
            self.bind(text(target), target=value)
        elif target.type in _UNPACKING:
            for each in target.named_children:
                self._assign(each, None)
        elif target.type == "attribute":
            self._assign_attribute(target, value)
        else:
            self.visit(target)

    def _assign_attribute(self, target: Node, value: Ref | None) -> None:
        receiver, name = (
            target.child_by_field_name("object"),
            text(target.child_by_field_name("attribute")),
        )
        if owner := self.scope.aliases.get(text(receiver)):
            self.bind(name, target=value, scope=Scope(owner, is_class=True))
        else:
            self.visit(receiver)
            self.loose.add(name)

    def _parameter(self, node: Node) -> tuple[str, Ref | None]:
        """Returns a parameter's name, with any stars, and its type."""
        self.field(node, "value")
        named = node.named_children[0] if node.type.endswith("_parameter") else node
        return text(named), self.field(node, "type")

    def _type_parameters(self, node: Node) -> None:
        self._bind_all(node.child_by_field_name("type_parameters"))

    def _bind_all(self, node: Node | None) -> None:
        if node is None or (node.type == "dotted_name" and node.named_child_count > 1):
            return
        if node.type == "identifier":
            self.bind(text(node))
        for child in node.named_children[node.type in ("class_pattern", "keyword_pattern") :]:
            self._bind_all(child)


def _aliased(node: Node) -> tuple[str, str]:
    return text(node.child_by_field_name("name") or node), text(node.child_by_field_name("alias"))


def _parameters(function: Node) -> list[Node]:
    found = function.child_by_field_name("parameters")
    ignored = ("comment", "positional_separator")
    return [each for each in found.named_children if each.type not in ignored] if found else []


def _accepted(parameters: list[str]) -> set[str]:
    plain = next((n for n, name in enumerate(parameters) if name.startswith("*")), len(parameters))
    accepted = positions(plain) | {f"{name}=" for name in parameters if name.isidentifier()}
    for name in parameters:
        if name.startswith("*") and name != "*":
            accepted.add(ANY_KEYWORD if name.startswith("**") else ANY_NUMBER)
    return accepted
