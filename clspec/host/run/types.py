"""The declared types along an access path."""

from collections.abc import Sequence
from typing import NamedTuple

from clspec.host.form import Class, Field, Type, Unit, Variable
from clspec.host.values import Cell, Path


class Declared(NamedTuple):
    type: Type
    definition: Class | None
    unit: Unit


def declared(type: Type, unit: Unit) -> Declared:
    return Declared(*unit.resolve(type), unit)


def element(outer: Declared) -> Declared | None:
    """What a pointer, smart pointer or container holds."""
    if outer.type.form in ("*", "[]") or outer.definition:
        return outer._replace(type=outer.type._replace(form=""))
    listed = [node[1] for node in outer.type.arguments if node[0] == "type"]
    if not listed:
        return None
    return declared(listed[1 if outer.type.name.endswith("map") and len(listed) > 1 else 0], outer.unit)


def _members(holder: Declared | None, key: Field) -> Sequence[Variable]:
    if key.variable:
        return [key.variable]
    if holder and not holder.definition and not holder.type.arguments and holder.unit.is_foreign(holder.type):
        return []
    holder = holder and element(holder)
    found = holder.definition.find(key) if holder and holder.definition else ()
    return [item for item in found or key.unit.members(key) if isinstance(item, Variable)]


def _of(variable: Variable) -> Declared:
    """Its type may be an alias that its class declares."""
    type = variable.type
    nested = variable.owner.find(type.name) if variable.owner and not type.library else ()
    if nested and isinstance(nested[0], Type):
        type = nested[0]._replace(form=type.form or nested[0].form)
    return declared(type, variable.unit)


def walk(cell: Cell, path: Path) -> tuple[list[Sequence[Variable]], Declared | None]:
    """The declarations that each name on the path may mean, and the type at its end."""
    current = declared(cell.type, cell.unit) if cell.type and cell.unit else None
    steps = []
    for key in path:
        if type(key) is Field:
            found = _members(current, key)
            steps.append(found)
            agree = len({(item.type.name, item.type.form) for item in found}) == 1
            current = _of(found[0]) if agree else None
        else:
            current = current and element(current)
    return steps, current
