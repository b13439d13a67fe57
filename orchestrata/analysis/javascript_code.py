"""Reading JavaScript's expressions and declarations, and the declarations that TypeScript adds."""

from tree_sitter import Node

from orchestrata.analysis.javascript_nodes import (
    accepted_arguments,
    bound_names,
    is_outermost,
    key_of,
    listed_object,
    parts,
)
from orchestrata.analysis.outline import (
    ANYTHING,
    CALL,
    EXPORTS,
    Ref,
    Shape,
    SymbolKind,
)
from orchestrata.analysis.reader import Reader, Scope, positions, text

_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")


class CodeReader(Reader):
    on_type_identifier = on_shorthand_property_identifier = Reader.on_identifier
    on_parenthesized_expression = on_await_expression = on_non_null_expression = Reader.first
    on_extends_clause = Reader.first
    on_comment = on_string = on_jsx_closing_element = on_type_predicate_annotation = Reader.skip

    def on_this(self, node: Node) -> Ref | None:
        scope: Scope | None = self.scope
        while scope and "this" not in scope.aliases:
            scope = scope.parent
        return (f"%{scope.aliases['this']}",) if scope and scope.aliases["this"] else None

    def on_member_expression(self, node: Node) -> Ref | None:
        return self.member(self.field(node, "object"), node.child_by_field_name("property"))

    def on_subscript_expression(self, node: Node) -> Ref | None:
        of, index = self.field(node, "object"), node.child_by_field_name("index")
        self.visit(index)
        return self.quoted_member(of, index) if of and index else None

    def quoted_member(self, of: Ref, string: Node) -> Ref | None:
        is_plain = string.type == "string" and text(string)[1:-1].isidentifier()
        return self.member(of, string.named_children[0]) if is_plain else None

    def expect(self, value: Node | None, declared: Ref | None) -> None:
        """Notes that a value must be of a declared type, which means nothing in JavaScript."""

    def assign_own(self, owner: Ref, name: Node | None, value: Ref | None) -> None:
        self.bind(text(name), target=value, scope=Scope(owner[0][1:], is_class=True))

    def shape_of(self, declaration: Node) -> Shape | None:
        return None

    def fewest_arguments(self, parameters: list[Node]) -> int:
        return 0

    def on_nested_type_identifier(self, node: Node) -> Ref | None:
        return self.member(self.field(node, "module"), node.child_by_field_name("name"))

    def on_call_expression(self, node: Node) -> Ref | None:
        function = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        arguments = node.child_by_field_name("arguments")
        given = parts(arguments) if arguments and arguments.type == "arguments" else []
        if (
            given
            and given[0].type == "string"
            and function
            and function.text in (b"require", b"import")
        ):
            return self.module(given[0])
        callee = self.visit(function)
        self.visit_all(each for each in node.named_children if each != function)
        options = parts(given[-1]) if given and given[-1].type == "object" else []
        keys = [each.child_by_field_name("key") or each for each in options]
        spread = any(each.type == "spread_element" for each in given)
        keywords = [key for key in keys if key.type.endswith("property_identifier")]
        for position, each in enumerate(given):
            self.expect(each, _parameter(callee, position))
        is_counted = not spread and (arguments is None or arguments.type == "arguments")
        return self.call(callee, arguments or node, len(given) if is_counted else None, keywords)

    on_new_expression = on_call_expression

    def on_jsx_opening_element(self, node: Node) -> None:
        name = node.child_by_field_name("name")
        component = self.visit(name) if not text(name).islower() else None
        attributes = node.children_by_field_name("attribute")
        self.visit_all(attributes)
        for each in attributes if (props := _parameter(component, 0)) else ():
            key, *value = parts(each) if each.type == "jsx_attribute" else [each]
            if key.type == "property_identifier" and text(key).isidentifier():
                self.expect(next(iter(value), None), self.member(props, key))
        self.call(
            component,
            node,
            None,
            (a.named_children[0] for a in attributes if a.type == "jsx_attribute"),
        )

    on_jsx_self_closing_element = on_jsx_opening_element

    def on_object(self, node: Node) -> None:
        for each in node.named_children:
            key = each.child_by_field_name("key") or each.child_by_field_name("name") or each
            if key.type.endswith("property_identifier") or key.type == "string":
                self.loose.add(text(key).strip("'\""))
            self.visit(each)

    def on_assignment_expression(self, node: Node) -> None:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if not (left and right and left.type == "member_expression"):
            self.visit_all(node.named_children)
            return
        receiver, name = (
            left.child_by_field_name("object"),
            text(left.child_by_field_name("property")),
        )
        if receiver and receiver.type == "this" and (owner := self.visit(receiver)):
            self.assign_own(owner, left.child_by_field_name("property"), self.visit(right))
        elif text(receiver).endswith(".prototype"):
            self.define(
                name, right, Scope(text(receiver).removesuffix(".prototype"), is_class=True)
            )
        else:
            self.loose.add(name)
            self.visit_all(filter(None, [receiver, right]))

    def on_variable_declarator(self, node: Node) -> None:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        annotation = self.field(node, "type")
        if (
            self.scope is self.top
            and node.parent
            and node.parent.type == "lexical_declaration"
            and is_outermost(node.parent)
        ):
            self.declare(text(name), node)
        if name and name.type == "identifier" and value and not annotation:
            self.define(text(name), value, self.scope)
        else:
            found = self.visit(value)
            self.expect(value, annotation)
            self._pattern(name, annotation or found)

    def on_function_declaration(self, node: Node) -> None:
        self._function(node, text(node.child_by_field_name("name")), self.scope)

    on_generator_function_declaration = on_function_signature = on_function_declaration
    on_method_signature = on_abstract_method_signature = on_function_declaration

    def on_method_definition(self, node: Node) -> None:
        if self.scope.is_class and node.parent and node.parent.type == "class_body":
            self.on_function_declaration(node)
        else:
            self.on_function_expression(node)

    def on_function_expression(self, node: Node) -> None:
        with self.inside("<function>") as scope:
            if node.type != "arrow_function":
                scope.aliases["this"] = ""
            if name := node.child_by_field_name("name"):
                self.bind(text(name))
            self.field(node, "return_type")
            self._signature_and_body(node)

    on_arrow_function = on_generator_function = on_function_expression
    on_function_type = on_call_signature = on_construct_signature = on_constructor_type = (
        on_function_expression
    )

    def on_class_declaration(self, node: Node) -> None:
        name = text(node.child_by_field_name("name")) or "<class>"
        symbol = self.bind(name, SymbolKind.CLASS)
        with self.inside(name, is_class=True) as scope:
            scope.aliases["this"] = scope.name
            for each in parts(node):
                if each.type in ("class_heritage", "extends_type_clause"):
                    symbol.bases += [base or ANYTHING for base in self.visit_all(parts(each))]
                elif each.type != "type_identifier":
                    self.visit(each)

    on_class = on_abstract_class_declaration = on_interface_declaration = on_class_declaration
    on_enum_declaration = on_class_declaration

    def on_field_definition(self, node: Node) -> None:
        name = text(node.child_by_field_name("name") or node.child_by_field_name("property"))
        annotation, value = self.field(node, "type"), node.child_by_field_name("value")
        if not self.scope.is_class:
            self.loose.add(name)
        elif value and not annotation:
            self.define(name, value, self.scope)
        else:
            self.visit(value)
            self.expect(value, annotation)
            self.bind(name, target=annotation).shape = self.shape_of(node)

    on_public_field_definition = on_property_signature = on_enum_assignment = on_field_definition

    def on_enum_body(self, node: Node) -> None:
        for each in parts(node):
            self.bind(text(each.child_by_field_name("name") or each))
            self.visit(each)

    def on_for_in_statement(self, node: Node) -> None:
        bound = node.child_by_field_name("left") or node.child_by_field_name("parameter")
        self._pattern(bound, None)
        self.visit_all(each for each in node.named_children if each != bound)

    on_catch_clause = on_for_in_statement

    def on_type_parameter(self, node: Node) -> None:
        name, *rest = parts(node)
        self.scope.aliases[text(name)] = "<type>"
        self.visit_all(rest)

    on_mapped_type_clause = on_infer_type = on_type_parameter

    def module(self, source: Node) -> Ref:
        return self.use((f"@{text(source)[1:-1]}",), source)

    def define(self, name: str, value: Node, scope: Scope) -> None:
        if value.type in (*_FUNCTIONS, "method_definition"):
            self._function(value, name, scope)
            return
        if scope is self.top and (listed := listed_object(value)):
            self._define_object(name, listed)
            return
        target = self.visit(value)
        is_alias = (
            target and (target[0].startswith("@") or scope.name == EXPORTS) and target[-1] != "()"
        )
        self.bind(name, SymbolKind.IMPORT if is_alias else SymbolKind.VALUE, target, scope)

    def _define_object(self, name: str, listed: Node) -> None:
        """Reads a constant such as a table of routes, whose keys others use as members."""
        symbol = self.bind(name, SymbolKind.CLASS)
        for each in parts(listed):
            key = each.child_by_field_name("key") or each.child_by_field_name("name") or each
            found = self.first(each) if each.type == "spread_element" else self.visit(each)
            if key.type.endswith("property_identifier") or key.type == "string":
                self.bind(text(key).strip("'\""), scope=Scope(name, is_class=True))
            else:
                symbol.bases.append(found or ANYTHING)

    def _function(self, node: Node, name: str, scope: Scope) -> None:
        symbol, owner = self.bind(name, SymbolKind.FUNCTION, scope=scope), self.scope
        with self.inside(name) as inner:
            if node.type != "arrow_function" and not owner.is_class:
                inner.aliases["this"] = ""
            if own_name := node.type == "function_expression" and node.child_by_field_name("name"):
                self.bind(text(own_name))
            symbol.target = self.field(node, "return_type")
            accepts, symbol.parameters = self._signature_and_body(node)
            # Which overload a call means is not worked out, so its arguments have no known type.
            symbol.parameters *= not symbol.accepts
            symbol.shape = None if symbol.accepts else self.shape_of(node)
            symbol.accepts |= accepts
            self.expect(node.child_by_field_name("body"), symbol.target)

    def _signature_and_body(self, node: Node) -> tuple[set[str], list[Ref | None]]:
        """Returns the argument steps that the function accepts, and its parameters' types."""
        listed, single = (
            node.child_by_field_name("parameters"),
            node.child_by_field_name("parameter"),
        )
        parameters = parts(listed) if listed else [single] if single else []
        patterns = [
            each.child_by_field_name("pattern") or each.child_by_field_name("left") or each
            for each in parameters
        ]
        types = [self.field(each, "type") for each in parameters]
        for each, pattern, annotation in zip(parameters, patterns, types, strict=True):
            self.visit(each.child_by_field_name("value") or each.child_by_field_name("right"))
            self._pattern(pattern, annotation)
            is_field = any(
                part.type in ("accessibility_modifier", "readonly") for part in each.children
            )
            if is_field and self.scope.parent:
                self.bind(text(pattern), target=annotation, scope=self.scope.parent)
        self.visit_all(
            each
            for each in node.named_children
            if each not in (listed, single, *map(node.child_by_field_name, ("name", "return_type")))
        )
        accepted = accepted_arguments(patterns, uses_arguments=b"arguments" in (node.text or b""))
        return accepted - positions(self.fewest_arguments(parameters) - 1), types

    def _pattern(self, node: Node | None, of: Ref | None) -> None:
        if node is None or node.type != "object_pattern":
            for name in bound_names(node):
                self.bind(name, target=of if node and node.type == "identifier" else None)
            return
        for each in parts(node):
            key, inner = (
                key_of(each),
                each.child_by_field_name("value") or each.child_by_field_name("left") or each,
            )
            self.field(each, "right")
            member = (
                self.member(of, key)
                if key.type.endswith(("_identifier", "_identifier_pattern"))
                else None
            )
            is_import = member and of and of[0].startswith("@") and "()" not in of
            for name in (names := list(bound_names(inner))):
                self.bind(
                    name,
                    SymbolKind.IMPORT if is_import else SymbolKind.VALUE,
                    member if names == [text(inner)] else None,
                )


def _parameter(function: Ref | None, position: int) -> Ref | None:
    return (*function, f"<{position}") if function and function[-1] != CALL else None
