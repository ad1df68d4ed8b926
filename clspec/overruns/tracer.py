"""Runs a work-item with a term beside each value, so that one run tells at which launches an access overruns.

This is concolic execution: the run takes one path, on sample values, and each access comes with the conditions of
that path. An access behind a condition that is not known is left out, so what remains is certain.
"""

from collections import defaultdict

from pycparser import c_ast

from clspec.model import Location, Size
from clspec.overruns import syntax, terms
from clspec.overruns.limit import PLENTY, Access, launch_values
from clspec.overruns.surroundings import Function
from clspec.overruns.syntax import Node
from clspec.overruns.terms import Leaf, Term, Trace
from clspec.overruns.values import (
    ASSUMED,
    GROUP,
    INT,
    LOCAL,
    SIZE_T,
    Array,
    IntType,
    Value,
    binary,
    composite,
    unknown,
)
from clspec.overruns.work_item import WorkItem

SAMPLE_MACRO = 16  # stands for a macro that has no value yet

_LEAVES = {
    "get_local_id": "id",
    "get_local_size": "size",
    "get_enqueued_local_size": "size",
    "get_global_size": "global",
    "get_global_offset": "offset",
}
_NO_OFFSET: dict[Leaf, int] = {("offset", axis): 0 for axis in range(3)}


def _traced(leaf: Leaf, number: int, kind: IntType = SIZE_T) -> Value:
    return Value(number, kind, LOCAL, trace=Trace(leaf))


class Tracer(WorkItem):
    MOST_TURNS, TURNS_BEFORE_LEAP, SHORTEST_LEAP, MOST_STATEMENTS = 3, 1, 0, 600
    TRUSTS_LOOPS = False

    def __init__(self, kernel: Function, size: Size, item: Size) -> None:
        super().__init__(kernel, size, item)
        self._values = launch_values(size) | {("id", axis): item[axis] for axis in range(3)}
        self.accesses: list[Access] = []
        self.indexes: dict[tuple[str, int], set[Term]] = defaultdict(set)  # by array, certain or not
        self.conditions: set[Term] = set()  # each that it has met
        self.asked: set[Leaf] = set()

    def arguments(self) -> list[Value]:
        parameters = self._function.tree.decl.type.args or ()
        return [self._argument(n, each) for n, each in enumerate(parameters) if isinstance(each, c_ast.Decl)]

    def _argument(self, number: int, parameter: Node) -> Value:
        around = self._function.around
        if kind := around.integer_type(parameter.type):
            return _traced(("argument", number), min(PLENTY, (1 << kind.bits - kind.signed) - 1), kind)
        if not syntax.is_local_pointer(parameter):
            return unknown()
        element = parameter.type.type
        length = binary("/", _traced(("bytes", number), PLENTY), Value(around.least_bytes(element)))
        return composite([Value(0)], Array(parameter.name, parameter.coord.line, syntax.base_name(element), (length,)))

    def free_name(self, name: str) -> Value:
        if macro := self._function.around.open_macro(name):
            return _traced(("macro", name), SAMPLE_MACRO if macro.value is None else macro.value, INT)
        return super().free_name(name)

    def _leaf(self, kind: str, axis: int) -> Value:
        self.asked.add((kind, axis))
        return _traced((kind, axis), self._values[kind, axis])

    def built_in(self, name: str, arguments: list[Value]) -> Value | None:
        match name, arguments:
            case "get_local_linear_id", []:
                flat = self._leaf("id", 2)
                for axis in (1, 0):
                    flat = binary("+", binary("*", flat, self._leaf("size", axis)), self._leaf("id", axis))
                return flat
            case _, [Value(0 | 1 | 2 as axis) as given] if name.startswith("get_"):
                if name == "get_global_id":
                    value = binary("+", self._leaf("offset", axis), self._leaf("id", axis)).tainted(GROUP)
                elif name == "get_num_groups":
                    size, whole = self._leaf("size", axis), self._leaf("global", axis)
                    value = binary("/", binary("-", binary("+", whole, size), Value(1)), size)
                elif name in _LEAVES:
                    value = self._leaf(_LEAVES[name], axis)
                else:
                    return super().built_in(name, arguments)
                return value.given(given, given.pinned)
        return super().built_in(name, arguments)

    def note(self, outcome: frozenset[Term]) -> None:
        self.conditions |= outcome

    def access(self, node: Node, array: Array, index: tuple[Value, ...], subscript: Value, room: Value) -> None:
        if subscript.number is None or room.number is None:
            return
        (term, needs), (limit, more) = subscript.traced, room.traced
        self.indexes[array.name, array.line].add(term)
        if any(self.doubts) or (subscript.taint | room.taint) & ASSUMED:
            return
        if isinstance(term, int) and isinstance(limit, int) and term < limit:
            return
        # The dispatcher remembers that no index is too large, which pays only if that seldom changes.
        offsets = {("==", leaf, 0) for leaf in terms.leaves(term) if leaf in _NO_OFFSET}
        term = terms.replaced(term, _NO_OFFSET)
        if (isinstance(term, int) and not 0 <= term < terms.TOP) or terms.kinds(term) & {"argument", "global"}:
            return
        if not terms.kinds(limit) & {"argument", "global", "offset", "id"} and not (
            isinstance(limit, int) and limit >= terms.TOP
        ):
            line, word = self.culprit(node)
            where = Location(self.entered[0].file, line)
            needs = needs.union(more, self.path, offsets, *(each.traced.needs for each in index))
            lengths = tuple(each.traced.term for each in array.extents)
            self.accesses.append(Access(term, limit, tuple(sorted(needs, key=repr)), array.name, lengths, where, word))
