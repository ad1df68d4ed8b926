"""What a kernel's text says about its `__local` variables."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pycparser import c_ast

from clspec.kernels.definitions import Definition
from clspec.model import Size
from clspec.overruns import syntax
from clspec.overruns.limit import witnesses
from clspec.overruns.surroundings import Function, Surroundings
from clspec.overruns.values import ASSUMED
from clspec.overruns.work_item import Overrun, WorkItem, macro_near

_STATEMENT = re.compile(r"[^;{}]+")
_DECLARATION = re.compile(r"(?:\s*#.*\n)*[\w\s]*\b(?:__)?local\b[^=]*")
_NAME = re.compile(r"\w+")


class LocalVariable(NamedTuple):
    name: str
    line: int
    lengths: tuple[int, ...]  # 0 where it is not known
    least_bytes: int
    assumed: bool  # a macro that the build may set decides its size


class LocalMemory:
    """One kernel's local memory. Only the declarations are parsed until overruns are asked for."""

    def __init__(self, text: str, definition: Definition, surroundings: Surroundings) -> None:
        self._text = text
        self._kernel = Function(None, definition, frozenset(), surroundings.assumed(definition), surroundings)
        uses = Counter(_NAME.findall(text))
        self.variables = [
            self._variable(node, surroundings)
            for node in self._declarations()
            if syntax.is_local_variable(node) and uses[node.name] > 1  # Compilers drop an unused one.
        ]

    @property
    def least_bytes(self) -> int:
        return sum(variable.least_bytes for variable in self.variables)

    def macro_near(self, *lines: int) -> str:
        return macro_near([self._kernel], *lines)

    def _declarations(self) -> list[syntax.Node]:
        kept, line = "", 0
        for statement in _STATEMENT.finditer(self._text, self._text.find("{") + 1):
            if "local" in statement[0] and _DECLARATION.fullmatch(statement[0]):
                start = self._text.count("\n", 0, statement.start())
                kept += "\n" * (start - line) + statement[0] + ";"
                line = start + statement[0].count("\n")
        function = syntax.parse(f"void f(){{ {kept} }}") if kept else None
        return list(function.body) if function else []

    def _variable(self, node: syntax.Node, surroundings: Surroundings) -> LocalVariable:
        dimensions, element = syntax.array_shape(node.type)
        values = [WorkItem(self._kernel).evaluate(dimension) for dimension in dimensions]
        lengths = tuple(max(value.number or 0, 0) for value in values)
        least = math.prod(length or 1 for length in lengths) * surroundings.least_bytes(element)
        assumed = node.coord.line in self._kernel.assumed or any(value.taint & ASSUMED for value in values)
        return LocalVariable(node.name, node.coord.line, lengths, least, assumed)

    def overruns(self, sizes: Sequence[Size]) -> dict[Size, list[Overrun]]:
        """For each size, the surest and earliest overrun of each array."""
        lengths = {length for variable in self.variables for length in variable.lengths}
        function = syntax.parse(self._text) if sizes and lengths else None
        if not isinstance(function, c_ast.FuncDef):
            return {}
        found, kernel = {}, self._kernel._replace(tree=function)
        for size in sizes:
            seen = [overrun for item in witnesses(size, lengths) for overrun in WorkItem(kernel, size, item).run()]
            seen.sort(key=lambda overrun: (overrun.doubt, bool(overrun.macro), overrun.line))
            found[size] = list({overrun.array.name: overrun for overrun in reversed(seen)}.values())
        return found
