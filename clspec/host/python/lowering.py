"""The state of lowering one Python scope, and the tables that say what lowers each kind of syntax."""

import ast
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from clspec.host.nodes import At, Expression, Local, Opaque, Statement

if TYPE_CHECKING:
    from clspec.host.python.unit import PythonUnit

_MAX_TEXT = 60

LowerExpression = Callable[["Lowering", Any], Expression]
LowerStatement = Callable[["Lowering", Any], list[Statement]]
E = TypeVar("E", bound=LowerExpression)
S = TypeVar("S", bound=LowerStatement)
_EXPRESSIONS: dict[type[ast.AST], LowerExpression] = {}
_STATEMENTS: dict[type[ast.AST], LowerStatement] = {}


def expression(*kinds: type[ast.AST]) -> Callable[[E], E]:
    def register(lower: E) -> E:
        _EXPRESSIONS.update(dict.fromkeys(kinds, lower))
        return lower

    return register


def statement(*kinds: type[ast.AST]) -> Callable[[S], S]:
    def register(lower: S) -> S:
        _STATEMENTS.update(dict.fromkeys(kinds, lower))
        return lower

    return register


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

    def target(self, node: ast.AST) -> Expression:
        place = self.lower(node)
        if type(place) is Local:
            self.assigned.append(place.slot)
        return place

    def block(self, body: Iterable[ast.stmt]) -> list[Statement]:
        return [found for node in body if (lower := _STATEMENTS.get(type(node))) for found in lower(self, node)]
