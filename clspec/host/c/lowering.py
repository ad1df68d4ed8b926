"""The state of lowering one piece of C or C++, and the tables that say what lowers each kind of syntax."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from tree_sitter import Node as Syntax

from clspec.host.c.marks import without_marks
from clspec.host.c.syntax import spelling
from clspec.host.handlers import Handlers
from clspec.host.nodes import Assign, At, Compound, Expression, Local, Name, Opaque, Statement, Type
from clspec.host.symbols import Function, Unit

MAX_TEXT = 60
_CALLED = re.compile(r"(\w+)\s*[(<]")
_WRITTEN = re.compile(r"(\w+)\s*(?:\[[^\]]*\]\s*)*(?:[-+*/|&<>]*=(?!=)|\+\+|--)|(?:&|\+\+|--)\s*(\w+)")
_SERIOUS = re.compile(r"[{}]|nqueue|CreateKernel")

_EXPRESSIONS, _STATEMENTS = Handlers[Expression](), Handlers[list[Statement]]()
expression, statement = _EXPRESSIONS.register, _STATEMENTS.register


def unparsed(text: str, at: At) -> Opaque:
    return Opaque(f"`{' '.join(without_marks(text).split())[:MAX_TEXT]}`", at, (), frozenset(_CALLED.findall(text)))


class Lowering:
    def __init__(self, unit: Unit, is_macro: Callable[[str], bool], file: str, lines: Sequence[int]) -> None:
        """`lines` holds the file's line for each of the parsed text."""
        self.unit, self.is_macro, self.file, self.lines = unit, is_macro, file, lines
        self.tests: Sequence[Expression] = ()  # the conditions of the `#if` lines in the text
        self.function: Function | None = None
        self.scope: dict[str, str] = {}  # the slot of each name in sight
        self.used: dict[str, Name] = {}  # what each `using` declaration brings in
        self.types: dict[str, Type] = {}
        self.assigned: list[str] = []
        self.targets = {"break": "", "continue": ""}  # the labels that these go to
        self.jumps: dict[str, int] = {}  # the number of the last jump to each label
        self.labels: dict[str, int] = {}
        self.serial = 0
        self.is_damaged = False
        self._shares_scope = False

    def next_serial(self) -> int:
        self.serial += 1
        return self.serial

    def at(self, node: Syntax) -> At:
        return (self.file, self.lines[node.start_point[0]])

    def lower(self, node: Syntax) -> Expression:
        lower = _EXPRESSIONS.get(node.type)
        return lower(self, node) if lower else unparsed(spelling(node), self.at(node))

    def part(self, node: Syntax, field: str) -> Expression:
        found = node.child_by_field_name(field)
        return self.lower(found) if found else Opaque("code that did not parse", self.at(node))

    def operands(self, node: Syntax | None) -> list[Expression]:
        return [self.lower(item) for item in node.named_children] if node else []

    def statement(self, node: Syntax) -> list[Statement]:
        lower = _STATEMENTS.get(node.type)
        return lower(self, node) if lower else [self.broken(node)]

    @contextmanager
    def nested(self, shares_scope: bool = False) -> Iterator[None]:
        """A block's scope. The arms of an `#if` share the one around them, and so declare the same variables."""
        outer = self.scope, self._shares_scope, self.targets, self.used
        self.scope, self._shares_scope = self.scope if shares_scope else dict(self.scope), shares_scope
        yield
        self.scope, self._shares_scope, self.targets, self.used = outer

    def declare(self, name: str, type: Type) -> str:
        if not (self._shares_scope and name in self.scope):
            self.scope[name] = f"{name}#{self.next_serial()}" if name in self.types else name
        self.types[self.scope[name]] = type
        return self.scope[name]

    def name(self, text: str, node: Syntax) -> Local | Name:
        if text in self.scope:
            return Local(self.scope[text])
        return Name(text, self.at(node), self.used[text].scope if text in self.used else None)

    def changed(self, target: Expression) -> Expression:
        if type(target) is Local:
            self.assigned.append(target.slot)
        return target

    def broken(self, node: Syntax) -> Expression:
        """Text that did not parse. What it seems to assign is no longer known."""
        text, at = spelling(node), self.at(node)
        self.is_damaged |= bool(_SERIOUS.search(text))
        names = sorted({one or other for one, other in _WRITTEN.findall(text)})
        unknown = Opaque("code that did not parse", at)
        return Compound(
            [Assign(self.changed(self.name(name, node)), unknown, at) for name in names], unparsed(text, at)
        )
