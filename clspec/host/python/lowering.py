"""The state of lowering one Python scope, and the tables that say what lowers each kind of syntax."""

import ast
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from clspec.host.handlers import Handlers
from clspec.host.nodes import LIBRARY, At, Conditional, Expression, Local, ModuleName, Name, Opaque, Statement, any_of

if TYPE_CHECKING:
    from clspec.host.python.unit import PythonUnit

_MAX_TEXT = 60

_EXPRESSIONS, _STATEMENTS = Handlers[Expression](), Handlers[list[Statement]]()
expression, statement = _EXPRESSIONS.register, _STATEMENTS.register


def alternatives(node: Expression) -> list[Expression]:
    return [*alternatives(node.yes), *alternatives(node.no)] if type(node) is Conditional else [node]


class Lowering:
    def __init__(self, unit: "PythonUnit", scope: Mapping[str, str] | None = None) -> None:
        self.unit, self.scope = unit, dict(scope or {})  # the slot of each name in sight
        self.assigned: list[str] = []
        self.is_function = self.is_generator = False
        self.around: tuple[list[Statement] | int, ...] = ()  # each `finally` block and loop's number, innermost first

    def at(self, node: ast.AST) -> At:
        return (self.unit.name, getattr(node, "lineno", 1))

    def text(self, node: ast.AST) -> str:
        text = self.unit.segment(node)
        return text if len(text) <= _MAX_TEXT else text[:_MAX_TEXT] + "..."

    def lower(self, node: ast.AST) -> Expression:
        lower = _EXPRESSIONS.get(type(node))
        return lower(self, node) if lower else self.opaque(node)

    def optional(self, node: ast.AST | None) -> Expression | None:
        return None if node is None else self.lower(node)

    def opaque(self, node: ast.AST) -> Expression:
        operands = [self.lower(part) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        return Opaque(f"`{self.text(node)}`", self.at(node), operands)

    def global_name(self, name: str, at: At, module: Any = None) -> Expression:
        """In this file, or in another module."""
        found = [
            ModuleName(home, at) if home and not known else Name(known, at, ModuleName(home, at) if home else LIBRARY)
            for home, known in (module or self.unit).origins(name)
        ]
        return any_of(found, at)

    def target(self, node: ast.AST) -> Expression:
        place = self.lower(node)
        place = alternatives(place)[0] if type(node) is ast.Name else place
        if type(place) is Local:
            self.assigned.append(place.slot)
        return place

    def block(self, body: Iterable[ast.stmt]) -> list[Statement]:
        return [found for node in body if (lower := _STATEMENTS.get(type(node))) for found in lower(self, node)]
