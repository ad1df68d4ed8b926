"""Lowers the expressions of C and C++."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tree_sitter import Node as Syntax

from clspec.host.c.prepare import TEST
from clspec.host.c.syntax import LIBRARIES, child, declarator, number, spelling
from clspec.host.form import At, Field, Node, Type
from clspec.host.scalars import size_of
from clspec.host.values import ONE, ZERO, Character, Const, EmptyString

if TYPE_CHECKING:
    from clspec.host.c.unit import CUnit

_CASTS = {"static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"}
_WORDS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!="}
_STREAM = re.compile(r"(?i).*(in|ss|stream|file|fs|is|\))$")
_CALLED = re.compile(r"(\w+)\s*[(<]")
_MAX_ITEMS = 1024
_MAX_TEXT = 60
_MAX_STRING = 400


class Expressions(ABC):
    def __init__(self, unit: "CUnit", line: int, tests: Sequence[Node] = (), file: str = "") -> None:
        """`line` is the number of the parsed text's first line."""
        self.unit, self.file, self.line, self.tests = unit, file or unit.name, line, tests
        self.scope: dict[str, str] = {}  # the slot of each name in sight
        self.types: dict[str, Type] = {}
        self.assigned: list[str] = []

    @abstractmethod
    def _lambda_expression(self, node: Syntax) -> Node: ...

    @abstractmethod
    def statements(self, node: Syntax) -> list[Node]: ...

    @abstractmethod
    def _ERROR(self, node: Syntax) -> Node: ...

    def at(self, node: Syntax) -> At:
        return (self.file, self.line + node.start_point[0])

    def lower(self, node: Syntax) -> Node:
        method = getattr(self, "_" + node.type, None)
        lowered: Node = method(node) if method else unparsed(spelling(node), self.at(node))
        return lowered

    def part(self, node: Syntax, field: str) -> Node:
        found = node.child_by_field_name(field)
        return self.lower(found) if found else ("unknown", "code that did not parse", self.at(node), ())

    def operands(self, node: Syntax | None) -> list[Node]:
        return [self.lower(item) for item in node.named_children] if node else []

    def type(self, node: Syntax | None, holder: Syntax | None = None) -> Type:
        """`holder` is the declaration, which has the qualifiers."""
        const = bool(holder) and any(
            item.type == "type_qualifier" and item.text in (b"const", b"constexpr")
            for item in (holder.named_children if holder else ())
        )
        library, scope = False, ""
        while node is not None:
            if node.type == "type_descriptor":
                found = self.type(node.child_by_field_name("type"), node)
                return found._replace(form=declarator(node.child_by_field_name("declarator")).form)
            if node.type == "qualified_identifier":
                scope = spelling(child(node, "scope"))
                library |= scope in LIBRARIES
            elif node.type in ("template_type", "template_function"):
                arguments = tuple(map(self.template_argument, child(node, "arguments").named_children))
                return Type(spelling(child(node, "name")), arguments, "", const, None, library, scope)
            elif not node.type.endswith(("struct_specifier", "class_specifier", "enum_specifier", "union_specifier")):
                return Type(" ".join(spelling(node).split()), (), "", const, None, library, scope)
            node = node.child_by_field_name("name")
        return Type(const=const)

    def template_argument(self, node: Syntax) -> Node:
        if node.type != "type_descriptor":
            return self.lower(node)
        inner = child(node, "type")
        if spelling(inner) in self.scope:
            return ("local", self.scope[spelling(inner)])
        is_name = inner.type in ("type_identifier", "qualified_identifier")
        name = self._qualified_identifier(inner) if is_name else None
        return ("type", self.type(node), name) if name and name[0] == "name" else ("type", self.type(node))

    def name(self, text: str, node: Syntax, qualifier: Node | None = None, arguments: Sequence[Node] = ()) -> Node:
        if qualifier is None and text in self.scope:
            return ("local", self.scope[text])
        return ("name", text, qualifier, arguments, self.at(node))

    def _identifier(self, node: Syntax) -> Node:
        text = spelling(node)
        if text in self.scope:
            return ("local", self.scope[text])
        if text.startswith(TEST):
            return self.tests[int(text.removeprefix(TEST))]
        return ("name", text, None, (), self.at(node))

    _type_identifier = _identifier

    def _qualified_identifier(self, node: Syntax) -> Node:
        qualifier: Node | None = None
        library = False
        while node.type == "qualified_identifier" and (name := node.child_by_field_name("name")):
            scope = node.child_by_field_name("scope")
            text = spelling(scope) if scope else ""
            library |= text in LIBRARIES
            named = ("type", self.type(scope)._replace(library=library))
            qualifier, node = ("local", self.scope[text]) if text in self.scope else named, name
        if node.type in ("template_function", "template_type"):
            arguments = [self.template_argument(item) for item in child(node, "arguments").named_children]
            return self.name(spelling(child(node, "name")), node, qualifier, arguments)
        return self.name(spelling(node), node, qualifier)

    _template_function = _qualified_identifier

    def _number_literal(self, node: Syntax) -> Node:
        value = number(spelling(node))
        at = self.at(node)
        return ("unknown", "a number", at, ()) if value is None else ("const", Const(value, (at,)))

    def _char_literal(self, node: Syntax) -> Node:
        text = spelling(node)
        return (
            ("const", Const(Character(ord(text[1]))))
            if len(text) == 3
            else ("unknown", "a character", self.at(node), ())
        )

    def _string_literal(self, node: Syntax) -> Node:
        text = spelling(node).partition('"')[2][:-1][:_MAX_STRING].replace("\\\\", "\\")
        text = text[1:-1] if node.type == "raw_string_literal" else text
        return ("const", Const(text or EmptyString(), (self.at(node),)))

    _raw_string_literal = _string_literal

    def _concatenated_string(self, node: Syntax) -> Node:
        return ("op", "join", [self.lower(item) for item in node.named_children[:16]])

    def _true(self, _: Syntax) -> Node:
        return ("const", ONE)

    def _false(self, _: Syntax) -> Node:
        return ("const", ZERO)

    def _null(self, node: Syntax) -> Node:
        return ("const", Const(None, (self.at(node),)))

    def _this(self, _: Syntax) -> Node:
        return ("this",)

    def _parenthesized_expression(self, node: Syntax) -> Node:
        inner = node.named_children
        return self.lower(inner[0]) if len(inner) == 1 else ("seq", self.operands(node))

    _extension_expression = _parenthesized_expression

    def _compound_statement(self, node: Syntax) -> Node:
        *body, last = self.statements(node) or [("do", ("const", ZERO))]
        return ("block", body, last[1]) if last[0] == "do" else ("block", [*body, last], ("const", ZERO))

    def _comma_expression(self, node: Syntax) -> Node:
        return ("seq", self.operands(node))

    def _conditional_expression(self, node: Syntax) -> Node:
        test = self.part(node, "condition")
        yes = node.child_by_field_name("consequence")
        return ("cond", test, self.lower(yes) if yes else test, self.part(node, "alternative"))

    def _binary_expression(self, node: Syntax) -> Node:
        parts = node.children
        if len(parts) != 3:
            return self._ERROR(node)
        symbol = _WORDS.get(parts[1].type, parts[1].type)
        left, right = self.lower(parts[0]), self.lower(parts[2])
        if symbol in ("&&", "||"):
            return ("and" if symbol == "&&" else "or", left, right)
        if symbol == ">>" and self.unit.has_references and self._reads_stream(node, left):
            self.note(right)
            read = ("name", "operator>>", ("type", Type(library=True)), (), self.at(node))
            return ("seq", [left, ("call", read, [("address", right)], (), self.at(node), _short(node), False, False)])
        if symbol == "<<" and (target := self._text_stream(left)):
            return ("seq", [left, self.store(target, ("op", "join", (target, right)), node), target])
        return ("op", symbol, (left, right))

    def _reads_stream(self, node: Syntax, left: Node) -> bool:
        """A shift would be pointless as a statement. In a condition, the left side tells."""
        parent = node.parent
        while parent and parent.type in ("binary_expression", "parenthesized_expression", "unary_expression"):
            if parent.type == "binary_expression" and parent.children[1].type not in (">>", "&&", "||"):
                return False
            parent = parent.parent
        if not parent or parent.type != "condition_clause":
            return bool(parent and parent.type == "expression_statement")
        name = self.types[left[1]].name if left[0] == "local" else spelling(node.children[0])
        return left[0] == "seq" or bool(_STREAM.match(name))

    def _text_stream(self, node: Node) -> Node | None:
        node = node[1][-1] if node[0] == "seq" and node[1] else node
        return node if node[0] == "local" and self.types[node[1]].name.endswith("stringstream") else None

    def _unary_expression(self, node: Syntax) -> Node:
        symbol = node.children[0].type
        return ("op", "unary" + _WORDS.get(symbol, symbol), (self.part(node, "argument"),))

    def _pointer_expression(self, node: Syntax) -> Node:
        return ("address" if node.children[0].type == "&" else "deref", self.part(node, "argument"))

    def note(self, target: Node) -> None:
        if target[0] == "local":
            self.assigned.append(target[1])

    def store(self, target: Node, value: Node, node: Syntax) -> Node:
        self.note(target)
        return ("assign", target, value, self.at(node))

    def _assignment_expression(self, node: Syntax) -> Node:
        target, value, symbol = self.part(node, "left"), self.part(node, "right"), child(node, "operator").type
        if target[0] == "call" and target[1][:2] == ("name", "tie"):
            at, whole = self.at(node), ("local", "#tied")
            parts = [self.store(part, self.element(whole, n, at), node) for n, part in enumerate(target[2])]
            return ("block", [("declare", whole[1], Type(), value, None, at)], ("seq", parts))
        if symbol == "=":
            return self.store(target, value, node)
        self.note(target)
        return ("update", target, symbol[:-1], value, self.at(node), False)

    def element(self, whole: Node, position: int, at: At) -> Node:
        """Of a pair or a tuple."""
        getter = ("name", "get", ("type", Type(library=True)), [("number", position)], at)
        return ("call", getter, [whole], (), at, "an element", False, False)

    def _update_expression(self, node: Syntax) -> Node:
        target, symbol = self.part(node, "argument"), child(node, "operator")
        self.note(target)
        return ("update", target, symbol.type[0], ("const", ONE), self.at(node), symbol.start_byte > node.start_byte)

    def _subscript_expression(self, node: Syntax) -> Node:
        index = self.operands(node.child_by_field_name("indices")) or [("const", ZERO)]
        return ("index", self.part(node, "argument"), index[0], self.at(node))

    def _field_expression(self, node: Syntax) -> Node:
        base, name = self.part(node, "argument"), child(node, "field")
        if _is_member_pointer(node):  # Any member may be meant.
            callee = ("name", "operator.*", ("type", Type(library=True)), (), self.at(node))
            pointer = base if child(node, "operator").type == "->*" else ("address", base)
            return ("call", callee, [pointer], (), self.at(node), _short(node), False, False)
        arguments: list[Node] = []
        while name.type in ("dependent_name", "template_method", "qualified_identifier") and name.named_children:
            if name.type == "template_method":
                arguments = [self.template_argument(item) for item in child(name, "arguments").named_children]
            name = name.child_by_field_name("name") or name.named_children[0]
        form = "arrow" if child(node, "operator").type == "->" else "field"
        if form == "field" and base[0] == "deref":
            form, base = "arrow", base[1]
        text, at = self.unit.unmarked(spelling(name), self.at(name))
        return (form, base, Field(text, self.unit), at, arguments)

    def cast(self, type: Type, value: Node, node: Syntax) -> Node:
        if value[0] == "list":
            return ("make", type, [value], self.at(node), False)
        return value if type.form else ("cast", type, value)

    def _cast_expression(self, node: Syntax) -> Node:
        written, value = child(node, "type"), self.part(node, "value")
        name = spelling(written)
        if name in self.scope or (name.isupper() and name in self.unit.macros.names and self._is_signed(value)):
            if value[0] in ("deref", "address"):  # `(N) * x` looks like a cast.
                return ("op", "*" if value[0] == "deref" else "&", (self.name(name, node), value[1]))
            if self._is_signed(value):
                return ("op", "+", (self.name(name, node), value))
        return self.cast(self.type(written), value, node)

    def _is_signed(self, value: Node) -> bool:
        is_negative = value[0] == "const" and isinstance(value[1].value, int) and value[1].value < 0
        return is_negative or value[0] == "deref" or (value[0] == "op" and value[1] in ("unary-", "unary+"))

    def _compound_literal_expression(self, node: Syntax) -> Node:
        type, value = self.type(node.child_by_field_name("type")), self.part(node, "value")
        return ("make", type, [value], self.at(node), type.form == "[]")

    def _new_expression(self, node: Syntax) -> Node:
        type = self.type(node.child_by_field_name("type"))
        given = node.child_by_field_name("arguments")
        if sized := node.child_by_field_name("declarator"):
            type = type._replace(form="[]", length=self.part(sized, "length"))
        arguments = [self.lower(given)] if given and given.type == "initializer_list" else self.operands(given)
        return ("make", type, arguments if given else None, self.at(node), True)

    def _initializer_list(self, node: Syntax) -> Node:
        items: list[tuple[object, Node]] = []
        if node.named_child_count > _MAX_ITEMS:
            return ("unknown", f"a list of more than {_MAX_ITEMS} items", self.at(node), ())
        for item in node.named_children:
            if item.type != "initializer_pair":
                items.append((None, self.lower(item)))
                continue
            first = child(item, "designator")
            is_index = first.type == "subscript_designator"
            key = self.lower(first.named_children[0]) if is_index else Field(spelling(first).strip(". "), self.unit)
            items.append((key, self.part(item, "value")))
        return ("list", items, self.at(node), False)

    def _sizeof_expression(self, node: Syntax) -> Node:
        if written := node.child_by_field_name("type"):
            type = self.type(written)
            is_name = type.name.isidentifier() and not type.form and child(written, "type").type == "type_identifier"
            return ("sizeof", self.name(type.name, node) if is_name else None, size_of(type))
        return ("sizeof", self.part(node, "value"), None)

    def _call_expression(self, node: Syntax, is_dropped: bool = False) -> Node:
        function = child(node, "function")
        arguments = self.operands(node.child_by_field_name("arguments"))
        if function.type == "primitive_type" and arguments:
            return self.cast(self.type(function), arguments[0], node)
        callee, at = self.part(node, "function"), self.at(node)
        if function.type == "parenthesized_expression" and _is_member_pointer(inner := function.named_children[0]):
            callee = self.name(spelling(inner.children[-1]), inner)
        while callee[0] == "deref" and callee[1][0] in ("name", "local", "field", "arrow"):
            callee = callee[1]
        if callee[0] == "name":
            if callee[1] in _CASTS and arguments and callee[3] and callee[3][0][0] == "type":
                return self.cast(callee[3][0][1], arguments[0], node)
            text, at = self.unit.unmarked(callee[1], callee[4])
            callee = ("name", text, *callee[2:])
        elif callee[0] in ("field", "arrow"):
            at = callee[3]
        return ("call", callee, arguments, (), at, _short(node), is_dropped, False)

    def _parameter_pack_expansion(self, node: Syntax) -> Node:
        pattern = self.part(node, "pattern")
        is_forwarded = pattern[0] == "call" and pattern[1][:2] in (("name", "forward"), ("name", "move")) and pattern[2]
        pack = pattern[2][0] if is_forwarded else pattern
        return ("spread", pack if pack[0] == "local" else unparsed(spelling(node), self.at(node)))

    def _user_defined_literal(self, node: Syntax) -> Node:
        return self.lower(node.named_children[0])

    def _delete_expression(self, _: Syntax) -> Node:
        return ("const", ZERO)


def _is_member_pointer(node: Syntax) -> bool:
    return child(node, "operator").type in (".*", "->*")


def unparsed(text: str, at: At) -> Node:
    return ("unparsed", f"`{' '.join(text.split())[:_MAX_TEXT]}`", at, frozenset(_CALLED.findall(text)))


def _short(node: Syntax) -> str:
    text = (node.text or b"")[: 2 * _MAX_TEXT].decode(errors="replace")
    return text if len(text) <= _MAX_TEXT and "\n" not in text else " ".join(text.split())[:_MAX_TEXT] + "..."
