"""The variables, enumerators, aliases and prototypes that a declaration of C or C++ holds."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tree_sitter import Node as Syntax

from clspec.ctext.brackets import closing
from clspec.host.c import statements
from clspec.host.c.expressions import type_of
from clspec.host.c.lowering import Lowering
from clspec.host.c.prepare import Prepared, prepare
from clspec.host.c.skim import Item, template_end
from clspec.host.c.syntax import child, declarator, parse, spelling
from clspec.host.nodes import (
    FALSE,
    Expression,
    Literal,
    Make,
    Opaque,
    Operation,
    Type,
    any_of,
)
from clspec.host.symbols import (
    Class,
    Definition,
    Parameter,
    Variable,
)

if TYPE_CHECKING:
    from clspec.host.c.unit import CUnit

_PLAIN = re.compile(r"(const\s++)?(\w++)(?=[\s*])\s*+(\*?)\s*+(\w++)\s*+;")
_NOT_TYPES = {"struct", "class", "union", "enum", "using", "friend", "const", "extern", "static"}
_MACRO_CALL = re.compile(r"(?:\s*+[A-Z_][A-Z_0-9]++\s*+\([^;{}]{0,400}?\)(?=\s*+\w))*+")


def parameter_list(root: Syntax) -> Syntax | None:
    return declarator(root.children[0].child_by_field_name("declarator")).parameters if root.children else None


def _enumerators(unit: "CUnit", item: Item, owner: Class | None, text: str) -> list[tuple[str, Definition]]:
    lowerer, root = unit.lowering(item.start), parse(f"enum {text};")
    found: list[tuple[str, Definition]] = []
    base: Expression = FALSE
    count = 0
    for entry in child(root.children[0], "body").named_children:
        if entry.child_by_field_name("value"):
            base, count = lowerer.part(entry, "value"), 0
        name, value = spelling(child(entry, "name")), Operation("+", (base, Literal(count)))
        variable = Variable(name, unit, lowerer.at(entry), Type("int", const=True), value, owner)
        variable.scope = item.scope
        found.append((name, variable))
        count += 1
    return found


def read_declaration(unit: "CUnit", item: Item) -> list[tuple[str, Definition]]:
    """The variables and type aliases that a declaration defines."""
    owner = unit.class_of(item.owner) if item.owner else None
    if item.kind == "enum":
        prepared = prepare(unit, item.start, item.end)
        return _opened(
            prepared, [one for each in prepared.versions for one in _enumerators(unit, item, owner, each.text)]
        )
    plain = _PLAIN.fullmatch(unit.code, item.start, item.end) if not item.text else None
    if plain and plain[2] not in unit.macros and plain[2] not in _NOT_TYPES:
        type, at = Type(plain[2], (), plain[3], bool(plain[1])), (unit.name, unit.directives.number(plain.start(4)))
        variable = Variable(plain[4], unit, at, type, None, owner, bool(owner))
        variable.scope = item.scope
        return [(plain[4], variable)]
    skipped = _MACRO_CALL.match(unit.code, item.start, item.end)
    start = template_end(unit.code, skipped.end() if skipped else item.start, item.end)
    found: list[tuple[str, Definition]] = []
    prepared = prepare(unit, start, item.end)
    for version in prepared.versions:
        lowerer = unit.lowering(start)
        for parameter in owner.template if owner else ():
            lowerer.declare(parameter.name, parameter.type)
        for node in parse(" ".join(item.text.split()) + " " + version.text).named_children:
            found += _definitions(lowerer, node, item, owner)
    for _, definition in found:
        if isinstance(definition, Variable):
            definition.cost = prepared.cost // len(found)
    return _opened(prepared, found)


def _opened(prepared: Prepared, found: list[tuple[str, Definition]]) -> list[tuple[str, Definition]]:
    """If some `#if` arms, macros or includes were left out, each variable may have another first value."""
    for variable in dict(found).values() if prepared.is_partial else ():
        if isinstance(variable, Variable) and variable.initial:
            unknown = Opaque(f"`{variable.name}`, whose declaration is not read in full", variable.at)
            variable.initial = any_of([variable.initial, unknown], variable.at)
    return found


def _definitions(lowerer: Lowering, node: Syntax, item: Item, owner: Class | None) -> list[tuple[str, Definition]]:
    if node.type == "alias_declaration":
        return [(spelling(child(node, "name")), type_of(lowerer, node.child_by_field_name("type")))]
    if node.type not in ("declaration", "type_definition"):
        return []
    found: list[tuple[str, Definition]] = []
    storage = {spelling(part) for part in node.named_children if part.type == "storage_class_specifier"}
    for written, type, value, arguments, is_function in statements.declared(lowerer, node):
        scope, _, name = re.sub(r"(?s)<.*?>+\s*", "", spelling(written)).rpartition("::")
        if node.type == "type_definition":
            found += [(name, type)] if name != type.name else []
        elif not is_function and not ("extern" in storage and value is None) and not (owner and arguments):
            at = lowerer.at(written)
            initial = Make(type, arguments, at) if arguments else value
            variable = Variable(name, lowerer.unit, at, type, initial, owner, bool(owner) and "static" not in storage)
            variable.scope = scope.rpartition("::")[2].strip() or item.scope
            variable.is_private = not owner and "static" in storage
            found.append((name, variable))
    return found


def read_prototype(unit: "CUnit", item: Item, name: str) -> Sequence[Parameter]:
    match = re.compile(rf"\b{re.escape(name)}\s*\(").search(unit.code, item.start, item.end)
    if not match:
        return ()
    opening = match.end() - 1
    text = prepare(unit, opening, closing(unit.code, opening)).versions[0].text
    return statements.parameters(unit.lowering(opening), parameter_list(parse(f"void f{text}{{}}")))
