"""Reading a JavaScript module: its code, and what it imports and exports, as ES or CommonJS."""

import re

from tree_sitter import Node

from orchestrata.analysis.javascript_code import CodeReader
from orchestrata.analysis.javascript_nodes import bound_names, parts, specifiers
from orchestrata.analysis.outline import ANYTHING, EXPORTS, Ref, Symbol, SymbolKind
from orchestrata.analysis.reader import Scope, text

_EXPORTED = Scope(EXPORTS, is_class=True)


class JavaScriptReader(CodeReader):
    WILDCARD = re.compile(r"\*\s*from\b|\bexport\s*[*=]|\bexports\b")

    def __init__(self) -> None:
        super().__init__()
        self.symbols[EXPORTS] = Symbol(SymbolKind.CLASS)

    def on_import_statement(self, node: Node) -> None:
        clause = node.named_children[0]
        source = node.child_by_field_name("source") or clause.child_by_field_name("source")
        module = self.module(source or node)
        for each in clause.named_children if clause.type != "string" else ():
            if each.type == "named_imports":
                for name, alias in specifiers(each):
                    self.bind(alias, SymbolKind.IMPORT, self.member(module, name))
                    self.declare(alias, name or each)
            elif each.type == "namespace_import":
                self.bind(text(each.named_children[0]), SymbolKind.IMPORT, module)
            elif each.type == "identifier":
                whole = clause.type == "import_require_clause"
                self.bind(
                    text(each),
                    SymbolKind.IMPORT,
                    module if whole else self.use((*module, "default"), each),
                )

    def on_export_statement(self, node: Node) -> None:
        source, keywords = node.child_by_field_name("source"), [each.type for each in node.children]
        module = self.module(source) if source else None
        if module and "*" in keywords:
            self.symbols[EXPORTS].bases.append(module)
        for each in parts(node):
            if each.type == "export_clause":
                for name, alias in specifiers(each):
                    self._export(alias, self.member(module, name) if module else self.visit(name))
            elif each.type == "namespace_export":
                self._export(text(each.named_children[0]), module)
            elif "=" in keywords:
                self._export_whole(each)
            elif each != source:
                self._export_declaration(each, is_default="default" in keywords)

    def on_assignment_expression(self, node: Node) -> None:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if left and right and left.type == "member_expression":
            if text(left) == "module.exports":
                return self._export_whole(right)
            if text(left.child_by_field_name("object")) in ("exports", "module.exports"):
                return self.define(text(left.child_by_field_name("property")), right, _EXPORTED)
        return super().on_assignment_expression(node)

    def _export(self, name: str, target: Ref | None) -> None:
        self.bind(name, SymbolKind.IMPORT, target, _EXPORTED)

    def _export_declaration(self, node: Node, *, is_default: bool) -> None:
        value = self.visit(node)
        declaration = node.named_children[0] if node.type == "ambient_declaration" else node
        declared = (
            each.child_by_field_name("name")
            for each in (declaration, *parts(declaration))
            if each == declaration or each.type == "variable_declarator"
        )
        names = [name for pattern in declared for name in bound_names(pattern)]
        if is_default:
            self._export("default", self.named(names[0]) if names else value)
        else:
            for name in names:
                self._export(name, self.named(name))

    def _export_whole(self, value: Node) -> None:
        if value.type != "object":
            self.define("default", value, _EXPORTED)
            self.symbols[EXPORTS].bases.append(ANYTHING)
            return
        self._export("default", (f"%{EXPORTS}",))
        for each in parts(value):
            key = each.child_by_field_name("key") or each.child_by_field_name("name") or each
            if each.type == "spread_element":
                self.symbols[EXPORTS].bases.append(self.first(each) or ANYTHING)
            else:
                self.define(
                    text(key).strip("'\""), each.child_by_field_name("value") or each, _EXPORTED
                )
