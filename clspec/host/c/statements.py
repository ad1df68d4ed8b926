"""Lowers the statements, declarations and lambdas of C and C++."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node as Syntax

from clspec.host import nodes
from clspec.host.c.expressions import call, element, snippet, type_of
from clspec.host.c.lowering import Lowering, expression, statement
from clspec.host.c.marks import TEST
from clspec.host.c.syntax import child, declarator, spelling
from clspec.host.c.text import names_in
from clspec.host.nodes import FALSE, TRUE, At, Capture, Declare, Expression, If, Jump, Label, Local, Statement, Type
from clspec.host.symbols import Class, Lowered, Parameter, Variable

_VALUE_NAME = re.compile(r"[A-Z_0-9]+|[a-z_]\w*(?<!_t)|k[A-Z]\w*")
_PARAMETER = re.compile(r"\w\s+\w|[*&]\s*$|^(?:void|int|char|float|double|bool|long)\b")


class Declared(NamedTuple):
    name: Syntax
    type: Type
    value: Expression | None
    arguments: Sequence[Expression] | None
    is_function: bool


def declared(low: Lowering, node: Syntax, is_local: bool = False) -> Iterator[Declared]:
    base = type_of(low, node.child_by_field_name("type"), node)
    defaults = node.children_by_field_name("default_value") + node.children_by_field_name("value")
    for item in node.children_by_field_name("declarator"):
        found = declarator(item)
        if found.name is None:
            continue
        type = (
            base._replace(form=found.form, is_double=found.is_double, length=found.length and low.lower(found.length))
            if found.form
            else base
        )
        given = found.value or (item.next_named_sibling if defaults and item.next_named_sibling in defaults else None)
        if found.parameters:
            arguments = None if type.name == "void" else _as_arguments(low, found.parameters, is_local)
            yield Declared(found.name, type, None, arguments, arguments is None)
        elif given and given.type == "argument_list":
            yield Declared(found.name, type, None, low.operands(given), False)
        else:
            yield Declared(found.name, type, low.lower(given) if given else None, None, False)


def _as_arguments(low: Lowering, parameters: Syntax, is_local: bool) -> list[Expression] | None:
    """`NDRange local(width, height)` has the grammar of a function's declaration."""
    listed = parameters.named_children
    texts = [spelling(item) for item in listed]
    if not listed or not low.unit.has_references or any(map(_PARAMETER.search, texts)):
        return None
    if not is_local and not all(_VALUE_NAME.fullmatch(text) and not text.startswith("cl_") for text in texts):
        return None
    return [snippet(low, text, low.at(item)) for text, item in zip(texts, listed, strict=True)]


def parameters(low: Lowering, node: Syntax | None) -> list[Parameter]:
    found: list[Parameter] = []
    for item in node.named_children if node else ():
        named = declarator(item.child_by_field_name("declarator"))
        type = type_of(low, item.child_by_field_name("type"), item)._replace(form=named.form, is_double=named.is_double)
        name = named.name
        if "type_parameter" in item.type:
            name = next((part for part in item.named_children if part.type == "type_identifier"), None)
        elif type.name == "void" and not named.form:
            continue
        default = item.child_by_field_name("default_value") or item.child_by_field_name("default_type")
        slot = low.declare(spelling(name) if name else f"unnamed{len(found)}", type)
        gathers = "*" if item.type.startswith("variadic") else ""
        found.append(Parameter(slot, type, low.lower(default) if default else None, gathers))
    if node and any(item.type == "..." for item in node.children):
        found.append(Parameter("...", gathers="*"))
    return found


def initializers(low: Lowering, definition: Syntax, at: At) -> Statement:
    given = []
    for listed in (item for item in definition.named_children if item.type == "field_initializer_list"):
        for item in listed.named_children:
            if len(parts := item.named_children) > 1:
                name = re.sub(r"<.*", "", spelling(parts[0]), flags=re.S).rpartition("::")[2]
                is_braced = parts[-1].type == "initializer_list"
                given.append((name, [low.lower(parts[-1])] if is_braced else low.operands(parts[-1])))
    return nodes.Construct(given, at)


@statement("compound_statement")
def block(low: Lowering, node: Syntax | None, shares_scope: bool = False) -> list[Statement]:
    if node is None:
        return []
    found: list[Statement] = []
    labels = len(low.labels)
    with low.nested(shares_scope):
        for item in node.named_children if node.type in ("compound_statement", "else_clause") else [node]:
            found += low.statement(item)
    return _with_loops(low, found, low.at(node)) if len(low.labels) > labels else found


def _with_loops(low: Lowering, body: list[Statement], at: At) -> list[Statement]:
    """What follows a label that a later `goto` goes back to becomes a loop."""
    for position, label in reversed(list(enumerate(body))):
        if type(label) is Label and low.jumps.get(label.label, 0) > low.labels.get(label.label, low.serial):
            del low.labels[label.label]
            end = f"{label.label} end"
            body[position + 1 :] = [nodes.Loop(None, [*body[position + 1 :], Jump(end), label], at), Label(end)]
    return body


@expression("compound_statement")
def _statement_expression(low: Lowering, node: Syntax) -> Expression:
    *body, last = block(low, node) or [FALSE]
    return nodes.Compound(body, last) if isinstance(last, Expression) else nodes.Compound([*body, last], FALSE)


@statement("using_declaration")
def _using(low: Lowering, node: Syntax) -> list[Statement]:
    if "namespace" not in spelling(node).split() and type(name := low.lower(node.named_children[-1])) is nodes.Name:
        low.used = low.used | {name.text: name}
    return []


@statement("static_assert_declaration", "union_specifier")
def _nothing(_: Lowering, __: Syntax) -> list[Statement]:
    return []


@statement("type_definition", "alias_declaration", "base_class_clause")
def _local_type(low: Lowering, node: Syntax) -> list[Statement]:
    """It is not followed, so the constructors of the classes that it names may get calls that are not seen."""
    found = (one for name in dict.fromkeys(names_in(spelling(node))) for one in low.unit.find(name))
    made = frozenset(one.name for one in found if isinstance(one, Class) and one.constructors)
    return [nodes.Opaque("a local type", low.at(node), (), made)] if made else []


@statement("expression_statement")
def _expressions(low: Lowering, node: Syntax) -> list[Statement]:
    return [
        call(low, item, True) if item.type == "call_expression" else low.lower(item) for item in node.named_children
    ]


@statement("declaration")
def _declaration(low: Lowering, node: Syntax) -> list[Statement]:
    parts = node.children
    found: list[Statement] = [low.broken(item) for item in parts if item.type == "ERROR"]
    storage = {spelling(item) for item in parts if item.type == "storage_class_specifier"}
    written = child(node, "type")
    if written.type in ("enum_specifier", "struct_specifier", "class_specifier"):
        found += low.statement(written)
    elif written.type == "type_identifier" and child(node, "declarator").type == "parenthesized_declarator":
        return [snippet(low, spelling(node).rstrip(";"), low.at(node))]  # `f(g(x));` looks like one.
    elif spelling(written) in low.scope and (stored := child(node, "declarator")).type == "reference_declarator":
        place = nodes.Address(low.changed(low.lower(stored.children[-1])))  # So does `archive & size;`.
        return [nodes.library_call("operator>>", [place], low.at(node), spelling(node))]
    for name, type, value, arguments, is_function in declared(low, node, True):
        if name.type == "structured_binding_declarator" and value:
            found += _unpacked(low, name, value, type.form)
        elif not is_function and "extern" not in storage:
            made = Declare(low.declare(spelling(name), type), low.at(name), value, type, arguments)
            if "static" in storage and not _is_fixed(low, spelling(name), made):
                variable = Variable(spelling(name), low.unit, made.at, type)
                variable.home = low.function
                found.append(nodes.Static(made, variable))
            else:
                found.append(made)
    return found


def _is_fixed(low: Lowering, name: str, made: Declare) -> bool:
    """A static that keeps its first value, which no parameter has a part in, is as good as a local."""
    given = [made.value] if made.value else made.arguments
    if not low.function:
        return True
    if not given or any(type(node) is Local for node in nodes.walk(given)):
        return False
    if not made.type.const and made.type.form != "*" and low.unit.resolve(made.type)[1]:
        return False  # Its members are written under their own names.
    return made.type.const or not low.function.may_assign(name, made.type.form == "[]")


def _unpacked(low: Lowering, names: Syntax, value: Expression, form: str) -> list[Statement]:
    type, at = Type(form=form), low.at(names)
    whole = low.declare("#whole", type)
    found: list[Statement] = [Declare(whole, at, value, type)]
    for position, name in enumerate(names.named_children):
        found.append(Declare(low.declare(spelling(name), type), at, element(Local(whole), position, at), type))
    return found


@statement("enum_specifier")
def _enumeration(low: Lowering, node: Syntax) -> list[Statement]:
    found: list[Statement] = []
    value: Expression = FALSE
    body = node.child_by_field_name("body")
    for item in body.named_children if body else ():
        value = low.part(item, "value") if item.child_by_field_name("value") else value
        slot = low.declare(spelling(child(item, "name")), Type(const=True))
        found.append(Declare(slot, low.at(item), value, Type(const=True)))
        value = nodes.Operation("+", (Local(slot), TRUE))
    return found


def _condition(low: Lowering, node: Syntax) -> tuple[list[Statement], Expression]:
    """The declarations in a condition, and its value."""
    if node.type != "condition_clause":
        return [], low.lower(node)
    first = node.child_by_field_name("initializer")
    before = [found for item in (first.named_children if first else ()) for found in low.statement(item)]
    value = child(node, "value")
    if value.type != "declaration":
        return before, low.part(node, "value")
    made = _declaration(low, value)
    last = made[-1] if made else None
    return before, nodes.Compound(made, Local(last.slot)) if type(last) is Declare else low.broken(value)


@statement("if_statement")
def _if(low: Lowering, node: Syntax) -> list[Statement]:
    condition = node.child_by_field_name("condition")
    if not condition:
        return [low.broken(node)]
    is_directive = (condition.text or b"").startswith(b"(" + TEST.encode())
    with low.nested(is_directive):
        before, test = _condition(low, condition)
        then = block(low, node.child_by_field_name("consequence"), is_directive)
        return [*before, If(test, then, block(low, node.child_by_field_name("alternative"), is_directive))]


def _loop_body(low: Lowering, node: Syntax) -> tuple[list[Statement], Label]:
    """The body up to where `continue` goes, and the label for `break`."""
    serial = low.next_serial()
    low.targets = {"break": f"break {serial}", "continue": f"continue {serial}"}
    return [*block(low, node.child_by_field_name("body")), Label(f"continue {serial}")], Label(f"break {serial}")


@statement("for_statement", "while_statement", "do_statement", "function_definition")
def _loop(low: Lowering, node: Syntax) -> list[Statement]:
    """What looks like a function here is a macro that is not known, with a block after it."""
    with low.nested():
        before: list[Statement] = []
        if first := node.child_by_field_name("initializer"):
            before = low.statement(first) if first.type == "declaration" else [low.lower(first)]
        mark, at, condition = len(low.assigned), low.at(node), node.child_by_field_name("condition")
        test = _condition(low, condition)[1] if condition else None
        test = nodes.Opaque("a macro that is not known", at) if node.type == "function_definition" else test
        update = node.child_by_field_name("update")
        step: list[Statement] = [low.lower(update)] if update else []
        body, end = _loop_body(low, node)
    if node.type == "do_statement" and test:
        if type(test) is nodes.Literal and not test.value:
            return [*body, end]
        step.append(If(test, (), [Jump(end.label)]))
        test = None
    return [*before, nodes.Loop(test, [*body, *step], at, tuple(low.assigned[mark:])), end]


@statement("for_range_loop")
def _range_loop(low: Lowering, node: Syntax) -> list[Statement]:
    with low.nested():
        items, at, mark, serial = low.part(node, "right"), low.at(node), len(low.assigned), low.next_serial()
        found, item = declarator(node.child_by_field_name("declarator")), nodes.current_item(serial, at)
        type = type_of(low, node.child_by_field_name("type"), node)._replace(form=found.form)
        if found.name and found.name.type == "structured_binding_declarator":
            target = _unpacked(low, found.name, item, type.form)
        else:
            target = [Declare(low.declare(spelling(found.name) if found.name else "", type), at, item, type)]
        body, end = _loop_body(low, node)
    return [*nodes.for_each(items, [*target, *body], at, low.assigned[mark:], serial), end]


@statement("switch_statement")
def _switch(low: Lowering, node: Syntax) -> list[Statement]:
    serial = low.next_serial()
    subject, end = Local(f"#switch{serial}"), f"break {serial}"
    body: list[Statement] = []
    with low.nested():
        before, value = _condition(low, child(node, "condition"))
        before.append(Declare(subject.slot, low.at(node), value))
        low.targets, otherwise = low.targets | {"break": end}, end
        for item in child(node, "body").named_children:
            parts = [item]
            if item.type == "case_statement":
                key, label = item.child_by_field_name("value"), f"case {low.next_serial()}"
                before += [If(nodes.Operation("==", (subject, low.lower(key))), [Jump(label)])] if key else []
                otherwise = otherwise if key else label
                body.append(Label(label))
                parts = item.named_children[bool(key) :]
            body += [found for part in parts for found in low.statement(part)]
    return [*before, Jump(otherwise), *body, Label(end)]


@statement("case_statement")
def _stray_case(low: Lowering, node: Syntax) -> list[Statement]:
    """A label inside a nested block, which may be entered from anywhere."""
    low.is_damaged = True
    return [found for item in node.named_children for found in low.statement(item)]


@statement("return_statement")
def _return(low: Lowering, node: Syntax) -> list[Statement]:
    return [nodes.Return(next(iter(low.operands(node)), None), low.at(node))]


@statement("break_statement", "continue_statement")
def _leave(low: Lowering, node: Syntax) -> list[Statement]:
    return [Jump(low.targets[node.type.removesuffix("_statement")])]


@statement("throw_statement")
def _throw(_: Lowering, __: Syntax) -> list[Statement]:
    return [nodes.Throw()]


@statement("goto_statement")
def _goto(low: Lowering, node: Syntax) -> list[Statement]:
    label = spelling(child(node, "label"))
    low.jumps[label] = low.next_serial()
    return [Jump(label)]


@statement("labeled_statement")
def _label(low: Lowering, node: Syntax) -> list[Statement]:
    label = spelling(child(node, "label"))
    low.labels[label] = low.next_serial()
    return [Label(label), *(found for part in node.named_children[1:] for found in low.statement(part))]


@statement("try_statement", "seh_try_statement")
def _try(low: Lowering, node: Syntax) -> list[Statement]:
    blocks = [block(low, item.child_by_field_name("body") or item) for item in node.named_children]
    return [nodes.Try(blocks[0], blocks[1:])]


@statement("struct_specifier", "class_specifier")
def _local_class(low: Lowering, node: Syntax) -> list[Statement]:
    """Its methods count as lambdas that other code calls."""
    body = node.child_by_field_name("body")
    methods = [item for item in (body.named_children if body else ()) if item.type == "function_definition"]
    bases = (one for item in node.children if item.type == "base_class_clause" for one in low.statement(item))
    return [*bases, *(_closure(low, one, declarator(child(one, "declarator")).parameters, []) for one in methods)]


@expression("lambda_expression")
def _lambda(low: Lowering, node: Syntax) -> Expression:
    with low.nested():
        return _closure(low, node, child(node, "declarator").child_by_field_name("parameters"), _captures(low, node))


def _captures(low: Lowering, node: Syntax) -> list[Capture]:
    found = []
    listed = [part.strip() for part in spelling(child(node, "captures"))[1:-1].split(",")]
    for name in dict.fromkeys(names_in(spelling(child(node, "body"))) if "=" in listed else listed):
        if name in low.scope and f"&{name}" not in listed:
            slot = low.scope[name]
            found.append(Capture(slot, low.types[slot]._replace(form=low.types[slot].form.strip("&")), Local(slot)))
    for capture in child(node, "captures").named_children:
        if capture.type == "lambda_capture_initializer":
            value, type = low.part(capture, "right"), Type(form="&" * spelling(capture).startswith("&"))
            found.append(Capture(low.declare(spelling(child(capture, "left")), type), type, value))
    return found


def _closure(low: Lowering, node: Syntax, listed: Syntax | None, captures: Sequence[Capture]) -> Expression:
    with low.nested():
        at, given = low.at(node), parameters(low, listed)
        body = block(low, node.child_by_field_name("body"))
    return nodes.Lambda(Lowered("a lambda", low.unit, at, given, body, None), captures)
