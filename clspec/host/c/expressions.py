"""Lowers the expressions and types of C and C++."""

import re

from tree_sitter import Node as Syntax

from clspec.ctext.scalars import host_size
from clspec.host import nodes
from clspec.host.c.lowering import MAX_TEXT, Lowering, expression, unparsed
from clspec.host.c.marks import TEST, unmarked, without_marks
from clspec.host.c.syntax import LIBRARIES, child, declarator, number, parse, spelling
from clspec.host.nodes import (
    FALSE,
    TRUE,
    Address,
    Assign,
    At,
    Call,
    Compound,
    Dereference,
    Expression,
    Literal,
    Local,
    Make,
    Member,
    Name,
    Opaque,
    Operation,
    Type,
    TypeName,
    Update,
    library_call,
)
from clspec.host.symbols import Field

_CASTS = {"static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"}
_WORDS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!="}
_STREAM = re.compile(r"(?i).*(in|ss|stream|file|fs|is|\))$")
_SPECIFIERS = ("struct_specifier", "class_specifier", "enum_specifier", "union_specifier")
_MAX_ITEMS = 1024
_MAX_STRING = 400


def snippet(low: Lowering, text: str, at: At) -> Expression:
    """An expression that is given as text."""
    if text.isdigit() and text[0] != "0" and len(text) < 20:
        return Literal(int(text), at)
    root = parse(f"int x = ({text});")
    value = declarator(root.children[0].child_by_field_name("declarator")).value
    if root.has_error or value is None:
        return unparsed(text, at)
    lines, low.lines = low.lines, low.lines[low.lines.index(at[1]) :]
    lowered = low.lower(value)
    low.lines = lines
    return lowered


def type_of(low: Lowering, node: Syntax | None, holder: Syntax | None = None) -> Type:
    """`holder` is the declaration, which has the qualifiers."""
    const = holder is not None and any(
        item.type == "type_qualifier" and item.text in (b"const", b"constexpr") for item in holder.named_children
    )
    library, scope = False, ""
    while node is not None:
        if node.type == "type_descriptor":
            found = type_of(low, node.child_by_field_name("type"), node)
            return found._replace(form=declarator(node.child_by_field_name("declarator")).form)
        if node.type == "qualified_identifier":
            scope = spelling(child(node, "scope"))
            library |= scope in LIBRARIES
        elif node.type in ("template_type", "template_function"):
            return Type(spelling(child(node, "name")), _template_arguments(low, node), "", const, None, library, scope)
        elif node.type not in _SPECIFIERS:
            return Type(" ".join(spelling(node).split()), (), "", const, None, library, scope)
        node = node.child_by_field_name("name")
    return Type(const=const)


def _template_arguments(low: Lowering, node: Syntax) -> tuple[Expression, ...]:
    return tuple(_template_argument(low, item) for item in child(node, "arguments").named_children)


def _template_argument(low: Lowering, node: Syntax) -> Expression:
    if node.type != "type_descriptor":
        return low.lower(node)
    inner = child(node, "type")
    if spelling(inner) in low.scope:
        return Local(low.scope[spelling(inner)])
    name = _qualified(low, inner) if inner.type in ("type_identifier", "qualified_identifier") else None
    return TypeName(type_of(low, node), name if type(name) is Name else None)


@expression("identifier", "type_identifier")
def _identifier(low: Lowering, node: Syntax) -> Expression:
    text = spelling(node)
    return low.tests[int(text.removeprefix(TEST))] if text.startswith(TEST) else low.name(text, node)


@expression("qualified_identifier", "template_function")
def _qualified(low: Lowering, node: Syntax) -> Expression:
    qualifier: TypeName | Local | None = None
    library = False
    while node.type == "qualified_identifier" and (name := node.child_by_field_name("name")):
        scope = node.child_by_field_name("scope")
        text = spelling(scope) if scope else ""
        library |= text in LIBRARIES and not (type(qualifier) is TypeName and qualifier.type.name)  # not `own::cl::`
        named = TypeName(type_of(low, scope)._replace(library=library))
        qualifier, node = Local(low.scope[text]) if text in low.scope else named, name
    if node.type in ("template_function", "template_type"):
        return Name(spelling(child(node, "name")), low.at(node), qualifier, _template_arguments(low, node))
    return Name(spelling(node), low.at(node), qualifier) if qualifier else low.name(spelling(node), node)


@expression("number_literal")
def _number(low: Lowering, node: Syntax) -> Expression:
    value = number(spelling(node))
    return Opaque("a number", low.at(node)) if value is None else Literal(value, low.at(node))


@expression("char_literal")
def _character(low: Lowering, node: Syntax) -> Expression:
    text = spelling(node)
    return Literal(nodes.Character(ord(text[1]))) if len(text) == 3 else Opaque("a character", low.at(node))


@expression("string_literal", "raw_string_literal")
def _string(low: Lowering, node: Syntax) -> Expression:
    text = spelling(node).partition('"')[2][:-1][:_MAX_STRING].replace("\\\\", "\\")
    return Literal(text[1:-1] if node.type == "raw_string_literal" else text, low.at(node))


@expression("concatenated_string")
def _joined(low: Lowering, node: Syntax) -> Expression:
    return Operation("join", [low.lower(item) for item in node.named_children[:16]])


@expression("true", "false", "delete_expression")
def _boolean(_: Lowering, node: Syntax) -> Expression:
    return TRUE if node.type == "true" else FALSE


@expression("null")
def _null(low: Lowering, node: Syntax) -> Expression:
    return Literal(None, low.at(node))


@expression("this")
def _this(_: Lowering, __: Syntax) -> Expression:
    return nodes.This()


@expression("ERROR")
def _error(low: Lowering, node: Syntax) -> Expression:
    return low.broken(node)


@expression("parenthesized_expression", "extension_expression", "comma_expression")
def _last(low: Lowering, node: Syntax) -> Expression:
    *before, last = low.operands(node) or [FALSE]
    return Compound(before, last) if before else last


@expression("conditional_expression")
def _conditional(low: Lowering, node: Syntax) -> Expression:
    test, yes = low.part(node, "condition"), node.child_by_field_name("consequence")
    return nodes.Conditional(test, low.lower(yes) if yes else test, low.part(node, "alternative"))


@expression("binary_expression")
def _binary(low: Lowering, node: Syntax) -> Expression:
    parts = node.children
    if len(parts) != 3:
        return low.broken(node)
    symbol, at = _WORDS.get(parts[1].type, parts[1].type), low.at(node)
    left, right = low.lower(parts[0]), low.lower(parts[2])
    if symbol in ("&&", "||"):
        return nodes.Logical(symbol == "&&", left, right)
    if symbol in (">>", "&") and low.unit.has_references and _reads_stream(low, node, left):
        return Compound([left], library_call("operator>>", [Address(low.changed(right))], at, _short(node)))
    stream = left.value if type(left) is Compound else left
    if symbol == "<<" and type(stream) is Local and low.types[stream.slot].name.endswith("stringstream"):
        return Compound([left, Assign(low.changed(stream), Operation("join", (stream, right)), at)], stream)
    return Operation(symbol, (left, right), at)


def _reads_stream(low: Lowering, node: Syntax, left: Expression) -> bool:
    """A shift, or an archive's `&`, would be pointless as a statement. Elsewhere the left side tells."""
    parent = node.parent
    while parent and parent.type in ("binary_expression", "parenthesized_expression", "unary_expression"):
        if parent.type == "binary_expression" and parent.children[1].type not in (node.children[1].type, "&&", "||"):
            return False
        parent = parent.parent
    if not parent or parent.type not in ("condition_clause", "return_statement") or node.children[1].type == "&":
        return bool(parent and parent.type == "expression_statement")
    name = low.types[left.slot].name if type(left) is Local else spelling(node.children[0])
    return type(left) is Compound or bool(_STREAM.match(name))


@expression("unary_expression")
def _unary(low: Lowering, node: Syntax) -> Expression:
    symbol = node.children[0].type
    return Operation("unary" + _WORDS.get(symbol, symbol), (low.part(node, "argument"),))


@expression("pointer_expression")
def _pointer(low: Lowering, node: Syntax) -> Expression:
    operand = low.part(node, "argument")
    return Address(operand) if node.children[0].type == "&" else Dereference(operand, low.at(node))


def element(whole: Expression, position: int, at: At) -> Expression:
    """Of a pair, a tuple or a struct."""
    return Call(Name("get", at, nodes.LIBRARY, [Literal(position)]), [whole], at, "an element")


@expression("assignment_expression")
def _assignment(low: Lowering, node: Syntax) -> Expression:
    target, value, at = low.changed(low.part(node, "left")), low.part(node, "right"), low.at(node)
    if type(target) is Call and type(target.callee) is Name and target.callee.text == "tie":
        whole = Local("#tied")
        parts = [Assign(low.changed(part), element(whole, n, at), at) for n, part in enumerate(target.arguments)]
        return Compound([nodes.Declare(whole.slot, at, value), *parts], whole)
    symbol = child(node, "operator").type
    return Assign(target, value, at) if symbol == "=" else Update(target, symbol[:-1], value, at)


@expression("update_expression")
def _increment(low: Lowering, node: Syntax) -> Expression:
    target, symbol = low.changed(low.part(node, "argument")), child(node, "operator")
    return Update(target, symbol.type[0], TRUE, low.at(node), symbol.start_byte > node.start_byte)


@expression("subscript_expression")
def _subscript(low: Lowering, node: Syntax) -> Expression:
    keys = low.operands(node.child_by_field_name("indices")) or [FALSE]
    return nodes.Index(low.part(node, "argument"), keys[0], low.at(node))


@expression("field_expression")
def _field(low: Lowering, node: Syntax) -> Expression:
    base, name, symbol = low.part(node, "argument"), child(node, "field"), child(node, "operator").type
    if symbol in (".*", "->*"):  # Any member may be meant.
        return library_call("operator.*", [base if symbol == "->*" else Address(base)], low.at(node), _short(node))
    arguments: tuple[Expression, ...] = ()
    while name.type in ("dependent_name", "template_method", "qualified_identifier") and name.named_children:
        arguments = _template_arguments(low, name) if name.type == "template_method" else arguments
        name = name.child_by_field_name("name") or name.named_children[0]
    if symbol == "." and type(base) is Dereference:
        symbol, base = "->", base.pointer
    text, at = unmarked(spelling(name), low.at(name))
    return Member(base, Field(text, low.unit), at, symbol == "->", arguments)


def _converted(to: Type, value: Expression, at: At) -> Expression:
    if type(value) is nodes.Items:
        return Make(to, [value], at)
    return value if to.form == "&" else nodes.Cast(to, value, at)


@expression("cast_expression")
def _cast(low: Lowering, node: Syntax) -> Expression:
    written, value = child(node, "type"), low.part(node, "value")
    name = spelling(written)
    if name in low.scope or (name.isupper() and low.is_macro(name) and _is_signed(value)):
        if type(value) is Dereference:  # `(N) * x` looks like a cast.
            return Operation("*", (low.name(name, node), value.pointer))
        if type(value) is Address:
            return Operation("&", (low.name(name, node), value.place))
        if _is_signed(value):
            return Operation("+", (low.name(name, node), value))
    to = type_of(low, written)
    return _converted(to, value if to.name == "void" else _downcast(value, low.at(node)), low.at(node))


def _downcast(value: Expression, at: At) -> Expression:
    if type(value) is Dereference and type(value.pointer) is nodes.This:
        return Dereference(_downcast(value.pointer, at), at)
    return library_call("#derived", [value], at) if type(value) is nodes.This else value


def _is_signed(value: Expression) -> bool:
    if type(value) is Literal:
        return isinstance(value.value, int) and value.value < 0
    return type(value) is Dereference or (type(value) is Operation and value.symbol in ("unary-", "unary+"))


@expression("compound_literal_expression")
def _compound_literal(low: Lowering, node: Syntax) -> Expression:
    return Make(type_of(low, node.child_by_field_name("type")), [low.part(node, "value")], low.at(node))


@expression("new_expression")
def _new(low: Lowering, node: Syntax) -> Expression:
    made, given = type_of(low, node.child_by_field_name("type")), node.child_by_field_name("arguments")
    if node.child_by_field_name("declarator"):
        made = made._replace(form="[]")
    arguments = [low.lower(given)] if given and given.type == "initializer_list" else low.operands(given)
    return Make(made, arguments if given else None, low.at(node), True)


@expression("initializer_list")
def _braces(low: Lowering, node: Syntax) -> Expression:
    if node.named_child_count > _MAX_ITEMS:
        return Opaque(f"a list of more than {_MAX_ITEMS} items", low.at(node))
    items: list[tuple[Expression | Field | None, Expression]] = []
    for item in node.named_children:
        if item.type != "initializer_pair":
            items.append((None, low.lower(item)))
            continue
        first = child(item, "designator")
        is_index = first.type == "subscript_designator"
        key = low.lower(first.named_children[0]) if is_index else Field(spelling(first).strip(". "), low.unit)
        key = Opaque("a range of positions", low.at(item)) if first.type == "subscript_range_designator" else key
        items.append((key, low.part(item, "value")))
    return nodes.Items(items, low.at(node))


@expression("sizeof_expression")
def _sizeof(low: Lowering, node: Syntax) -> Expression:
    written = node.child_by_field_name("type")
    if not written:
        operand = low.part(node, "value")
        return nodes.SizeOf(operand, host_size(operand.text) if type(operand) is Name else None)
    found = type_of(low, written)
    size = 8 if found.form == "*" else None if found.form else host_size(found.name)
    is_name = not size and not found.form and child(written, "type").type == "type_identifier"
    return nodes.SizeOf(low.name(found.name, node) if is_name else None, size)


@expression("call_expression")
def call(low: Lowering, node: Syntax, is_dropped: bool = False) -> Expression:
    function, at = child(node, "function"), low.at(node)
    arguments = low.operands(node.child_by_field_name("arguments"))
    if function.type == "primitive_type" and arguments:
        return _converted(type_of(low, function), arguments[0], at)
    callee = low.part(node, "function")
    inner = function.named_children[0] if function.type == "parenthesized_expression" else function
    if inner is not function and child(inner, "operator").type in (".*", "->*"):
        callee = low.name(spelling(inner.children[-1]), inner)
    if type(callee) is Dereference and type(callee.pointer) is Name:
        callee = callee.pointer
    if type(callee) is Name:
        if callee.text in _CASTS and arguments and callee.arguments:
            to = callee.arguments[0]
            value = arguments[0] if callee.text == "const_cast" else _downcast(arguments[0], at)
            value = _converted(to.type, value, at) if type(to) is TypeName else value
            may_fail = callee.text == "dynamic_cast" and not (type(to) is TypeName and to.type.form == "&")
            return library_call("dynamic_pointer_cast", [value], at) if may_fail else value
        text, at = unmarked(callee.text, callee.at)
        callee = callee if text == callee.text else callee._replace(text=text)
    elif type(callee) is Member:
        at = callee.at
    return Call(callee, arguments, at, _short(node), (), is_dropped)


@expression("parameter_pack_expansion")
def _expansion(low: Lowering, node: Syntax) -> Expression:
    pack = low.part(node, "pattern")
    if type(pack) is Call and type(pack.callee) is Name and pack.callee.text in ("forward", "move") and pack.arguments:
        pack = pack.arguments[0]
    return nodes.Spread(pack if type(pack) is Local else unparsed(spelling(node), low.at(node)))


@expression("user_defined_literal")
def _suffixed(low: Lowering, node: Syntax) -> Expression:
    return low.lower(node.named_children[0])


def _short(node: Syntax) -> str:
    text = without_marks((node.text or b"")[: 2 * MAX_TEXT].decode(errors="replace"))
    return text if len(text) <= MAX_TEXT and "\n" not in text else " ".join(text.split())[:MAX_TEXT] + "..."
