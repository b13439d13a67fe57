"""Reading Go."""

import re

from tree_sitter import Node

from orchestrata.analysis.outline import ANY_NUMBER, ANYTHING, Ref, SymbolKind
from orchestrata.analysis.reader import Reader, text

BUILT_IN = {
    *("any", "append", "bool", "byte", "cap", "clear", "close", "comparable", "complex", "copy"),
    *("delete", "error", "float32", "float64", "int", "int8", "int16", "int32", "int64", "len"),
    *("make", "max", "min", "new", "panic", "print", "println", "recover", "rune", "string"),
    *("uint", "uint8", "uint16", "uint32", "uint64", "uintptr", "_"),
}


class GoReader(Reader):
    WILDCARD = re.compile(r'(^|\s)\.\s*"')

    on_type_identifier = on_package_identifier = Reader.on_identifier
    on_pointer_type = on_generic_type = on_parenthesized_expression = Reader.first
    on_unary_expression = on_literal_element = on_type_elem = Reader.first
    on_package_clause = on_comment = on_interpreted_string_literal = Reader.skip

    def on_selector_expression(self, node: Node) -> Ref | None:
        return self.member(self.field(node, "operand"), node.child_by_field_name("field"))

    def on_qualified_type(self, node: Node) -> Ref | None:
        return self.member(self.field(node, "package"), node.child_by_field_name("name"))

    def on_call_expression(self, node: Node) -> Ref | None:
        callee, arguments = self.field(node, "function"), node.child_by_field_name("arguments")
        self.visit_all(filter(None, [node.child_by_field_name("type_arguments"), arguments]))
        kinds = [each.type for each in (arguments or node).named_children if each.type != "comment"]
        # A lone call may supply several arguments.
        unknown = "variadic_argument" in kinds or kinds == ["call_expression"]
        return self.call(callee, arguments or node, None if unknown else len(kinds), ())

    def on_composite_literal(self, node: Node) -> Ref | None:
        kind = node.child_by_field_name("type")
        of = self.visit(kind)
        element = kind and kind.type != "map_type" and kind.child_by_field_name("element")
        self._literal(node.child_by_field_name("body"), of, self.visit(element or None))
        return of

    def on_literal_value(self, node: Node) -> None:
        self._literal(node, None, None)

    def on_import_spec(self, node: Node) -> None:
        path, alias = (
            text(node.child_by_field_name("path"))[1:-1],
            text(node.child_by_field_name("name")),
        )
        module = self.use((f"@{path}",), node)
        if alias == ".":
            self.symbols[""].bases.append(module)
        elif alias != "_":
            usual = re.sub(r"[/.]v\d+$", "", path).rpartition("/")[2].removeprefix("go-")
            self.bind(alias or usual, SymbolKind.IMPORT, module)

    def on_type_spec(self, node: Node) -> None:
        name, kind = text(node.child_by_field_name("name")), node.child_by_field_name("type")
        symbol = self.bind(name, SymbolKind.CLASS)
        with self.inside(name, is_class=True):
            self.field(node, "type_parameters")
            underlying = self.visit(kind)
        if underlying:
            symbol.bases.append(underlying)

    on_type_alias = on_type_spec

    def on_field_declaration(self, node: Node) -> None:
        of, names = (
            self._type_of_member(node),
            [text(n) for n in node.children_by_field_name("name")],
        )
        if not self.scope.is_class:
            self.loose.update(names)
            return
        if not names:
            self.symbols[self.scope.name].bases.append(of or ANYTHING)
        for name in names or (of or ())[-1:]:
            self.bind(name, target=of)

    def on_interface_type(self, node: Node) -> None:
        embedded = self.visit_all(node.named_children)
        if self.scope.is_class:
            self.symbols[self.scope.name].bases += filter(None, embedded)

    def on_function_declaration(self, node: Node) -> None:
        name = text(node.child_by_field_name("name"))
        symbol = self.bind(name, SymbolKind.FUNCTION)
        with self.inside(name):
            self.visit_all(
                filter(
                    None,
                    map(node.child_by_field_name, ("receiver", "type_parameters", "parameters")),
                )
            )
            symbol.target = self.field(node, "result")
            self.field(node, "body")
        listed = node.child_by_field_name("parameters")
        parameters = [each for each in (listed or node).named_children if each.type != "comment"]
        count = sum(len(each.children_by_field_name("name")) or 1 for each in parameters)
        variadic = parameters and parameters[-1].type.startswith("variadic")
        symbol.accepts |= {ANY_NUMBER if variadic else f"#{count}"}

    on_method_elem = on_function_declaration

    def on_method_declaration(self, node: Node) -> None:
        receiver = re.search(
            r"(\w+)\s*(\[.*\])?\s*,?\s*\)$", text(node.child_by_field_name("receiver")), re.DOTALL
        )
        with self.inside(receiver[1] if receiver else "_", is_class=True):
            self.on_function_declaration(node)

    def on_func_literal(self, node: Node) -> None:
        with self.inside("<function>"):
            self.visit_all(node.named_children)

    on_function_type = on_func_literal

    def on_parameter_list(self, node: Node) -> Ref | None:
        """Visits the parameters and returns the first one's type.

        In a list of results, the first type is the one that matters.
        """
        return self.first(node)

    def on_parameter_declaration(self, node: Node) -> Ref | None:
        of = self.field(node, "type")
        values = (
            self.visit_all(value.named_children)
            if (value := node.child_by_field_name("value"))
            else []
        )
        for position, name in enumerate(
            n for n in node.children_by_field_name("name") if n.is_named
        ):
            self.bind(text(name), target=of or next(iter(values[position:]), None))
        return of

    on_variadic_parameter_declaration = on_var_spec = on_const_spec = on_parameter_declaration

    def on_type_parameter_declaration(self, node: Node) -> None:
        self.scope.aliases |= {text(name): "<type>" for name in node.children_by_field_name("name")}
        self.field(node, "type")

    def on_short_var_declaration(self, node: Node) -> None:
        left = node.child_by_field_name("left") or node.child_by_field_name("alias")
        right = node.child_by_field_name("right")
        values = (
            self.visit_all(right.named_children)
            if right and node.type == "short_var_declaration"
            else []
        )
        if not values:
            self.visit_all(each for each in node.named_children if each != left)
        for position, name in enumerate(left.named_children if left else ()):
            self.bind(text(name), target=next(iter(values[position:]), None))

    on_range_clause = on_receive_statement = on_type_switch_statement = on_short_var_declaration

    def _type_of_member(self, node: Node) -> Ref | None:
        """Reads a field's type outside the struct's scope, where no field hides a type's name."""
        with self.inside("<field>"):
            return self.field(node, "type")

    def _literal(self, body: Node | None, of: Ref | None, element: Ref | None) -> None:
        for each in body.named_children if body else ():
            *keys, value = each.named_children if each.type == "keyed_element" else [each]
            for key in keys[:1]:
                if key.named_children and key.named_children[0].type == "identifier":
                    self.member(of, key)
                else:
                    self.visit(key)
            if value.named_children and value.named_children[0].type == "literal_value":
                self._literal(value.named_children[0], element, None)
            else:
                self.visit(value)
