"""Lowers the statements and declarations of C and C++."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node as Syntax

from clspec.host import form
from clspec.host.c.expressions import Expressions, unparsed
from clspec.host.c.prepare import TEST
from clspec.host.c.syntax import child, declarator, parse, spelling
from clspec.host.c.text import masked, names_in, occurrences
from clspec.host.form import At, Function, Lowered, Node, Parameter, Type, Variable
from clspec.host.values import ZERO

_WRITTEN = re.compile(r"(\w+)\s*(?:\[[^\]]*\]\s*)*(?:[-+*/|&<>]*=(?!=)|\+\+|--)|(?:&|\+\+|--)\s*(\w+)")
_INERT = {"type_definition", "alias_declaration", "using_declaration", "static_assert_declaration", "union_specifier"}
_GOTO = re.compile(r"\bgoto\s+(\w+)")
_SERIOUS = re.compile(r"[{}]|nqueue|CreateKernel")
_VALUE_NAME = re.compile(r"[A-Z_0-9]+|[a-z_]\w*(?<!_t)|k[A-Z]\w*")


class Declared(NamedTuple):
    name: Syntax
    type: Type
    value: Node | None
    arguments: Sequence[Node] | None
    is_function: bool


class Statements(Expressions):
    function: Function | None = None
    is_damaged = False
    serial = 0
    is_transparent = False
    _gotos: tuple[str, dict[str, int]] | None = None

    def declare(self, name: str, type: Type) -> str:
        """The arms of an `#if` declare the same variable."""
        if not (self.is_transparent and name in self.scope):
            self.serial += 1
            self.scope[name] = f"{name}#{self.serial}" if name in self.types else name
        self.types[self.scope[name]] = type
        return self.scope[name]

    def declared(self, node: Syntax, is_local: bool = False) -> Iterator[Declared]:
        base = self.type(node.child_by_field_name("type"), node)
        for item in node.children_by_field_name("declarator"):
            found = declarator(item)
            if found.name is None:
                continue
            type = base._replace(form=found.form, length=found.length and self.lower(found.length))
            following = item.next_named_sibling
            defaults = node.children_by_field_name("default_value") + node.children_by_field_name("value")
            given = found.value or (following if following in defaults else None)
            if found.parameters:
                arguments = self._as_arguments(found.parameters, is_local)
                yield Declared(found.name, type, None, arguments, arguments is None)
            elif given and given.type == "argument_list":
                yield Declared(found.name, type, None, self.operands(given), False)
            else:
                yield Declared(found.name, type, given and self.lower(given), None, False)

    def _as_arguments(self, parameters: Syntax, is_local: bool) -> list[Node] | None:
        """`NDRange local(width, height)` has the grammar of a function's declaration."""
        listed = parameters.named_children
        texts = [spelling(item) for item in listed]
        if not listed or not self.unit.has_references:
            return None
        if any(re.search(r"\w\s+\w|[*&]\s*$|^(?:void|int|char|float|double|bool|long)\b", text) for text in texts):
            return None
        if not is_local and not all(_VALUE_NAME.fullmatch(text) and not text.startswith("cl_") for text in texts):
            return None
        return [self.snippet(text, self.at(item)) for text, item in zip(texts, listed, strict=True)]

    def snippet(self, text: str, at: At) -> Node:
        root = parse(f"int x = ({text});")
        value = declarator(root.children[0].child_by_field_name("declarator")).value
        if root.has_error or value is None:
            return unparsed(text, at)
        line, self.line = self.line, at[1]
        lowered = self.lower(value)
        self.line = line
        return lowered

    def parameters(self, node: Syntax | None) -> list[Parameter]:
        found: list[Parameter] = []
        for item in node.named_children if node else ():
            named = declarator(item.child_by_field_name("declarator"))
            type = self.type(item.child_by_field_name("type"), item)._replace(form=named.form)
            name = named.name
            if "type_parameter" in item.type:
                name = next((part for part in item.named_children if part.type == "type_identifier"), None)
            elif type.name == "void" and not named.form:
                continue
            default = item.child_by_field_name("default_value") or item.child_by_field_name("default_type")
            slot = self.declare(spelling(name) if name else f"unnamed{len(found)}", type)
            gathers = "*" if item.type.startswith("variadic") else ""
            found.append(Parameter(slot, type, default and self.lower(default), gathers))
        if node and any(item.type == "..." for item in node.children):
            found.append(Parameter("...", gathers="*"))
        return found

    def initializers(self, definition: Syntax, at: At) -> Node:
        given = []
        for listed in (item for item in definition.named_children if item.type == "field_initializer_list"):
            for item in listed.named_children:
                if len(parts := item.named_children) > 1:
                    name = re.sub(r"<.*", "", spelling(parts[0]), flags=re.S).rpartition("::")[2]
                    is_braced = parts[-1].type == "initializer_list"
                    given.append((name, [self.lower(parts[-1])] if is_braced else self.operands(parts[-1])))
        return ("construct", given, at)

    def statements(self, node: Syntax | None, is_transparent: bool = False) -> list[Node]:
        """The statements of a block, in a scope of their own."""
        if node is None:
            return []
        outer = self.scope, self.is_transparent
        self.scope, self.is_transparent = self.scope if is_transparent else dict(self.scope), is_transparent
        found: list[Node] = []
        for item in node.named_children if node.type in ("compound_statement", "else_clause") else [node]:
            found += self.statement(item)
        self.scope, self.is_transparent = outer
        return found

    def statement(self, node: Syntax) -> list[Node]:
        kind = node.type
        if kind == "compound_statement":
            return self.statements(node)
        method = getattr(self, "on_" + kind, None)
        if method:
            lowered: list[Node] = method(node)
            return lowered
        return [] if kind in _INERT else [("do", self._ERROR(node))]

    def _ERROR(self, node: Syntax) -> Node:
        """What it seems to assign is no longer known."""
        text = spelling(node)
        self.is_damaged |= bool(_SERIOUS.search(text))
        unknown = ("unknown", "code that did not parse", self.at(node), ())
        names = {one or other for one, other in _WRITTEN.findall(text)}
        stores = [self.store(self.name(name, node), unknown, node) for name in sorted(names)]
        return ("seq", [*stores, unparsed(text, self.at(node))])

    def on_expression_statement(self, node: Syntax) -> list[Node]:
        return [
            ("do", self._call_expression(item, True) if item.type == "call_expression" else self.lower(item))
            for item in node.named_children
        ]

    def on_declaration(self, node: Syntax) -> list[Node]:
        found: list[Node] = [("do", self._ERROR(item)) for item in node.children if item.type == "ERROR"]
        storage = {spelling(item) for item in node.named_children if item.type == "storage_class_specifier"}
        written = child(node, "type")
        if written.type in ("enum_specifier", "struct_specifier", "class_specifier"):
            found += self.statement(written)
        elif written.type == "type_identifier" and child(node, "declarator").type == "parenthesized_declarator":
            return [("do", self.snippet(spelling(node).rstrip(";"), self.at(node)))]  # `f(g(x));` looks like one.
        for name, type, value, arguments, is_function in self.declared(node, True):
            at = self.at(name)
            if name.type == "structured_binding_declarator" and value:
                found += self._unpacked(name, value, type.form)
            elif is_function or "extern" in storage:
                continue
            elif "static" in storage and self.function and not self._is_fixed(spelling(name), type, value, arguments):
                variable = Variable(spelling(name), self.unit, at, type, value)
                variable.home = self.function
                found.append(("static", self.declare(spelling(name), type), variable, value, arguments, at))
            else:
                found.append(("declare", self.declare(spelling(name), type), type, value, arguments, at))
        return found

    def _is_fixed(self, name: str, type: Type, value: Node | None, arguments: Sequence[Node] | None) -> bool:
        """A static that keeps its first value, which no parameter has a part in, is as good as a local."""
        if not (value or arguments) or "'local'" in repr(value or arguments):
            return False
        if not type.const and type.form != "*" and self.unit.resolve(type)[1]:
            return False  # Its members are written under their own names.
        uses = self.unit.mentions.direct(name, type.form == "[]")
        return type.const or sum(use.may_write and use.function is self.function for use in uses) <= 1

    def _unpacked(self, names: Syntax, value: Node, form: str) -> list[Node]:
        type = Type(form=form)
        at, whole = self.at(names), self.declare("#whole", type)
        found: list[Node] = [("declare", whole, type, value, None, at)]
        for position, name in enumerate(names.named_children):
            part = self.element(("local", whole), position, at)
            found.append(("declare", self.declare(spelling(name), type), type, part, None, at))
        return found

    def on_enum_specifier(self, node: Syntax) -> list[Node]:
        found: list[Node] = []
        value: Node = ("const", ZERO)
        body = node.child_by_field_name("body")
        for item in body.named_children if body else ():
            value = self.part(item, "value") if item.child_by_field_name("value") else value
            slot = self.declare(spelling(child(item, "name")), Type(const=True))
            found.append(("declare", slot, Type(const=True), value, None, self.at(item)))
            value = ("op", "+", (("local", slot), ("number", 1)))
        return found

    def _condition(self, node: Syntax | None) -> tuple[list[Node], Node | None]:
        """The declarations in a condition, and its value."""
        if node is None:
            return [], None
        if node.type != "condition_clause":
            return [], self.lower(node)
        first = node.child_by_field_name("initializer")
        before = [found for item in (first.named_children if first else ()) for found in self.statement(item)]
        value = child(node, "value")
        if value.type != "declaration":
            return before, self.part(node, "value")
        made = self.on_declaration(value)
        return before, ("block", made, ("local", made[-1][1])) if made else self._ERROR(value)

    def on_if_statement(self, node: Syntax) -> list[Node]:
        condition = child(node, "condition")
        is_directive = (condition.text or b"").startswith(b"(" + TEST.encode())
        outer, self.scope = self.scope, self.scope if is_directive else dict(self.scope)
        before, test = self._condition(condition)
        then = self.statements(node.child_by_field_name("consequence"), is_directive)
        otherwise = self.statements(node.child_by_field_name("alternative"), is_directive)
        self.scope = outer
        return [*before, ("if", test, then, otherwise)]

    def on_for_statement(self, node: Syntax) -> list[Node]:
        outer, self.scope = self.scope, dict(self.scope)
        before: list[Node] = []
        if first := node.child_by_field_name("initializer"):
            before = self.statement(first) if first.type == "declaration" else [("do", self.lower(first))]
        mark = len(self.assigned)
        _, test = self._condition(node.child_by_field_name("condition"))
        update = node.child_by_field_name("update")
        step = update and self.lower(update)
        body = self.statements(node.child_by_field_name("body"))
        self.scope = outer
        tests_first = node.type != "do_statement"
        return [*before, ("loop", test, body, step, tests_first, self.at(node), tuple(self.assigned[mark:]))]

    on_while_statement = on_do_statement = on_for_statement

    def on_for_range_loop(self, node: Syntax) -> list[Node]:
        outer, self.scope = self.scope, dict(self.scope)
        items, at, mark = self.part(node, "right"), self.at(node), len(self.assigned)
        self.serial += 1
        serial, found = self.serial, declarator(node.child_by_field_name("declarator"))
        type = self.type(node.child_by_field_name("type"), node)._replace(form=found.form)
        if found.name and found.name.type == "structured_binding_declarator":
            target = self._unpacked(found.name, form.item(serial, at), type.form)
        else:
            slot = self.declare(spelling(found.name) if found.name else "", type)
            target = [("declare", slot, type, form.item(serial, at), None, at)]
        body = self.statements(node.child_by_field_name("body"))
        self.scope = outer
        return form.each(items, [*target, *body], at, self.assigned[mark:], serial)

    def on_switch_statement(self, node: Syntax) -> list[Node]:
        outer, self.scope = self.scope, dict(self.scope)
        before, value = self._condition(node.child_by_field_name("condition"))
        cases: list[tuple[list[Node | None], list[Node]]] = []
        for item in child(node, "body").named_children:
            parts = [item]
            if item.type == "case_statement":
                label = item.child_by_field_name("value")
                if not cases or cases[-1][1]:
                    cases.append(([], []))
                cases[-1][0].append(label and self.lower(label))
                parts = item.named_children[bool(label) :]
            (cases[-1][1] if cases else before).extend(found for part in parts for found in self.statement(part))
        self.scope = outer
        return [*before, ("switch", value, cases)]

    def on_case_statement(self, node: Syntax) -> list[Node]:
        """A label inside a nested block, which may be entered from anywhere."""
        self.is_damaged = True
        return [found for item in node.named_children for found in self.statement(item)]

    def on_return_statement(self, node: Syntax) -> list[Node]:
        return [("return", next(iter(self.operands(node)), None), self.at(node))]

    def on_break_statement(self, _: Syntax) -> list[Node]:
        return [("break",)]

    def on_continue_statement(self, _: Syntax) -> list[Node]:
        return [("continue",)]

    def on_throw_statement(self, _: Syntax) -> list[Node]:
        return [("stop",)]

    def on_goto_statement(self, node: Syntax) -> list[Node]:
        return [("goto", spelling(child(node, "label")))]

    def on_labeled_statement(self, node: Syntax) -> list[Node]:
        label = spelling(child(node, "label"))
        text, ends = self._gotos or self._find_gotos(node)
        code = text[node.start_byte : ends.get(label, 0)]  # what a later goto repeats
        slots = [
            slot
            for name, slot in self.scope.items()
            if any(self.unit.mentions.writes(code, at, name, True) for at in occurrences(code, name))
            or re.search(rf"\b{name}(?:\.\w+)+\s*[-+*/<>]*=[^=]", code)
        ]
        return [("label", label, slots, self.at(node)), *self.statement(node.named_children[-1])]

    def _find_gotos(self, node: Syntax) -> tuple[str, dict[str, int]]:
        """The parsed code, and where the last goto to each label ends."""
        while node.parent:
            node = node.parent
        text = " " * node.start_byte + masked(spelling(node))
        self._gotos = text, {match[1]: match.end() for match in _GOTO.finditer(text)}
        return self._gotos

    def on_attributed_statement(self, node: Syntax) -> list[Node]:
        return self.statement(node.named_children[-1])

    def on_function_definition(self, node: Syntax) -> list[Node]:
        """A macro that is not known, with a block after it, such as a loop."""
        mark = len(self.assigned)
        body = self.statements(node.child_by_field_name("body"))
        test = ("unknown", "a macro that is not known", self.at(node), ())
        return [("loop", test, body, None, True, self.at(node), tuple(self.assigned[mark:]))]

    def on_try_statement(self, node: Syntax) -> list[Node]:
        blocks = [self.statements(item.child_by_field_name("body") or item) for item in node.named_children]
        return [("try", blocks[0], blocks[1:])]

    on_seh_try_statement = on_try_statement

    def on_struct_specifier(self, node: Syntax) -> list[Node]:
        """The methods of a local class count as lambdas that other code calls."""
        body = node.child_by_field_name("body")
        methods = [item for item in (body.named_children if body else ()) if item.type == "function_definition"]
        return [("do", self._closure(item, declarator(child(item, "declarator")).parameters, [])) for item in methods]

    on_class_specifier = on_struct_specifier

    def _lambda_expression(self, node: Syntax) -> Node:
        outer, self.scope = self.scope, dict(self.scope)
        lowered = self._closure(node, child(node, "declarator").child_by_field_name("parameters"), self._copies(node))
        self.scope = outer
        return lowered

    def _copies(self, node: Syntax) -> list[tuple[str, Type, Node]]:
        """What a lambda takes when it is made."""
        found = []
        listed = [part.strip() for part in spelling(child(node, "captures"))[1:-1].split(",")]
        used = names_in(spelling(child(node, "body"))) if "=" in listed else listed
        for name in dict.fromkeys(used):
            if name in self.scope and f"&{name}" not in listed:
                type = self.types[self.scope[name]]
                found.append((self.scope[name], type._replace(form=type.form.strip("&")), ("local", self.scope[name])))
        for capture in child(node, "captures").named_children:
            if capture.type == "lambda_capture_initializer":
                value, type = self.part(capture, "right"), Type(form="&" * spelling(capture).startswith("&"))
                found.append((self.declare(spelling(child(capture, "left")), type), type, value))
        return found

    def _closure(self, node: Syntax, listed: Syntax | None, copies: Sequence[tuple[str, Type, Node]]) -> Node:
        outer, self.scope, at = self.scope, dict(self.scope), self.at(node)
        parameters = self.parameters(listed)
        body = self.statements(node.child_by_field_name("body"))
        self.scope = outer
        return ("lambda", Lowered(f"the lambda at {at[0]}:{at[1]}", self.unit, at, parameters, body, None), copies)
