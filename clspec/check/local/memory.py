"""What a kernel's text says about its `__local` variables."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pycparser import c_ast

from clspec.check.local import syntax
from clspec.check.local.surroundings import Function, Surroundings
from clspec.check.local.values import ASSUMED
from clspec.check.local.work_item import Overrun, WorkItem, macro_near
from clspec.kernels.definitions import Definition
from clspec.model import Size, items

_STATEMENT = re.compile(r"[^;{}]+")
_DECLARATION = re.compile(r"(?:\s*#.*\n)*[\w\s]*\b(?:__)?local\b[^=]*")
_NAME = re.compile(r"\w+")
_WAVES = (32, 64)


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
        self._kernel = Function(None, definition.source.file.name, surroundings.assumed(definition), surroundings)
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
            seen = [overrun for item in _witnesses(size, lengths) for overrun in WorkItem(kernel, size, item).run()]
            seen.sort(key=lambda overrun: (overrun.doubt, bool(overrun.macro), overrun.line))
            found[size] = list({overrun.array.name: overrun for overrun in reversed(seen)}.values())
        return found


def _witnesses(size: Size, lengths: set[int]) -> list[Size]:
    """The items most likely to overrun: the group's corners, those at an array's edge, and its last wave's first."""
    x, y, z = (extent - 1 for extent in size)
    edges = sorted({each for length in lengths if length for each in (length, length - 1, length // 2)})
    leaders = [(items(size) - 1) // wave * wave for wave in _WAVES]
    found = [(x, y, z), (x, 0, 0), (0, y, 0), (0, 0, 0)]
    found += [(flat % size[0], flat // size[0] % size[1], flat // (size[0] * size[1])) for flat in (*edges, *leaders)]
    found += [(0, edge, 0) for edge in edges]
    return [item for item in dict.fromkeys(found) if item[1] <= y and item[2] <= z]
