"""Follows one work-item of the first group through a kernel, to find where it indexes past a `__local` array.

Integers that follow from the ids, the local size and constants are computed; all else is unknown.
A finding therefore comes with a witness: this item, this index. Where an unknown condition stands in the
way, the finding loses its certainty, or is dropped if the condition may be a bound on the local id.
"""

import contextlib
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from pycparser import c_ast

from clspec.model import Location, Size
from clspec.overruns import syntax
from clspec.overruns.flow import STEPS, Doubt, Flow, OutOfTime, doubt_of
from clspec.overruns.surroundings import Function
from clspec.overruns.syntax import Node
from clspec.overruns.terms import Term
from clspec.overruns.values import (
    ASSUMED,
    GROUP,
    LOADED,
    LOCAL,
    SIZE_T,
    Array,
    Value,
    binary,
    composite,
    convert,
    literal,
    taint_of,
    unary,
    unknown,
)

_DEEPEST_CALL = 4
_LANES = {name: lane for names in ("xyzw", ("s0", "s1", "s2", "s3")) for lane, name in enumerate(names)}
_VECTOR_ACCESS = re.compile(r"v(?:load|store)(\d+)")
_ZERO, _ONE = Value(0), Value(1)


class Overrun(NamedTuple):
    doubt: Doubt
    macro: str  # one that the build may set, if the finding rests on that
    line: int  # in the kernel: of the access, or of the call that leads to it
    word: str  # what stands there
    inner: Location | None  # of the access, if that is in another function
    array: Array
    subscripts: tuple[int | None, ...]
    item: Size


class WorkItem(Flow):
    def __init__(self, kernel: Function, size: Size = (1, 1, 1), item: Size = (0, 0, 0)) -> None:
        super().__init__()
        self._size, self._item = size, item
        self._function = kernel
        self._calls: list[Node] = []
        self.entered = [kernel]
        self._overruns: list[Overrun] = []

    def run(self) -> list[Overrun]:
        with contextlib.suppress(OutOfTime, RecursionError):
            self.enter(self._function.tree, self.arguments())
        return self._overruns

    def arguments(self) -> list[Value]:
        return []

    def note(self, outcome: frozenset[Term]) -> None:
        pass

    def free_name(self, name: str) -> Value:
        """The value of a name that is no variable of the function."""
        return Value(self._function.around.constant(name))

    def declare(self, node: Node) -> None:
        self.define(node, unknown())
        dimensions, element = syntax.array_shape(node.type)
        if not syntax.is_local_variable(node):
            self.assign(node.name, self.evaluate(node.init))
            return
        extents = tuple([self.evaluate(each) for each in dimensions])
        array = Array(node.name, node.coord.line, syntax.base_name(element), extents)
        self.define(node, composite([_ZERO], array) if extents and min(array.lengths) > 0 else unknown(LOCAL))
        self.share(node.name)

    def converted(self, value: Value, declared: Node) -> Value:
        if not value.parts:
            return convert(value, self._function.around.integer_type(declared))
        if not value.array:
            lane, count = syntax.integer_vector(declared)
            is_whole = count == len(value.parts)
            return composite(convert(part, lane) for part in value.parts) if is_whole else unknown(value.taint)
        if isinstance(declared, c_ast.PtrDecl | c_ast.ArrayDecl):
            rows, element = syntax.array_shape(declared.type)
            depth = len(value.array.extents) - len(rows)
            if value.array.element == (syntax.base_name(element) or "") and (not rows or depth == len(value.parts)):
                return composite([*value.parts, *[_ZERO] * (depth - len(value.parts))], value.array)
        return unknown(LOCAL)

    def evaluate(self, node: Node | None) -> Value:
        match node:
            case c_ast.ID():
                variable = self.lookup(node.name)
                value = variable.value if variable else self.free_name(node.name)
                return value.tainted(self._assumption(node))
            case c_ast.Constant():
                value = literal(node.value) if "int" in node.type and node.value[0].isdigit() else unknown()
                return value.tainted(self._assumption(node))
            case c_ast.BinaryOp() if node.op in ("&&", "||"):
                return self._logical(node)
            case c_ast.BinaryOp():
                return binary(node.op, self.evaluate(node.left), self.evaluate(node.right))
            case c_ast.UnaryOp():
                return self._unary(node)
            case c_ast.TernaryOp():
                return self.choose(self.evaluate(node.cond), node.iftrue, node.iffalse, self.evaluate)
            case c_ast.Assignment():
                value, old = self.evaluate(node.rvalue), self.evaluate(node.lvalue)
                return self._store(node.lvalue, value if node.op == "=" else binary(node.op[:-1], old, value))
            case c_ast.Cast():
                return self._cast(node)
            case c_ast.ArrayRef():
                return self._load(node, self._address(node))
            case c_ast.StructRef(type="->"):
                return self._load(node, self.evaluate(node.name))
            case c_ast.StructRef():
                whole, lane = self.evaluate(node.name), _LANES.get(node.field.name, math.inf)
                return whole.parts[int(lane)] if lane < len(whole.parts) else unknown(whole.taint)
            case c_ast.FuncCall():
                return self._call(node)
            case c_ast.InitList():
                return composite(map(self.evaluate, node.exprs))
            case c_ast.ExprList():
                return unknown(taint_of(map(self.evaluate, node.exprs)))
        return unknown()

    def _assumption(self, node: Node) -> int:
        return ASSUMED if node.coord.line in self._function.assumed else 0

    def _cast(self, node: Node) -> Value:
        is_literal = isinstance(node.expr, c_ast.ExprList)  # such as (int2)(x, y)
        value = composite(map(self.evaluate, node.expr.exprs)) if is_literal else self.evaluate(node.expr)
        return self.converted(value, node.to_type.type)

    def _store(self, place: Node, value: Value) -> Value:
        if isinstance(place, c_ast.ID):
            return self.assign(place.name, value)
        for name in syntax.variable_of(place):
            if variable := self.lookup(name):
                whole = variable.value
                lanes = list(whole.parts) or [whole] * syntax.integer_vector(variable.declared)[1]
                lane = _LANES.get(place.field.name, len(lanes)) if isinstance(place.name, c_ast.ID) else len(lanes)
                is_lane = lane < len(lanes)
                lanes[lane : lane + 1] = [value]
                self.assign(name, composite(lanes) if is_lane else unknown(whole.taint | value.taint))
        return unknown(value.taint)

    def _truth(self, node: Node) -> Value:
        value = self.evaluate(node)
        if value.number is None:
            return unknown(value.taint)
        self.note(value.outcome)
        return Value(int(value.number != 0)).given(value)

    def _logical(self, node: Node) -> Value:
        """Two unknown operands are as doubtful as the more doubtful one."""
        settles = int(node.op == "||")
        left = self._truth(node.left)
        if left.number == settles:
            if left.trace:
                self.forget(node.right)
            return left
        with self.doubting(doubt_of(left), left.outcome):
            right = self._truth(node.right)
        if left.number is None or left.trace:
            self.forget(node.right)
        if right.number == settles or None not in (left.number, right.number):
            return right.tainted(left.taint & ASSUMED) if left.number is None else right.given(left)
        undecided = max((side for side in (left, right) if side.number is None), key=doubt_of)
        return undecided.tainted((left.taint | right.taint) & ASSUMED)

    def _unary(self, node: Node) -> Value:
        if node.op == "&" and isinstance(node.expr, c_ast.ArrayRef):
            address = self._address(node.expr)
            return address if address.array else unknown(LOCAL)
        if node.op in ("sizeof", "&"):  # Neither reads its operand.
            return unknown(LOCAL)
        old = self.evaluate(node.expr)
        if node.op == "*":
            return self._load(node, old)
        if node.op in STEPS:
            new = self._store(node.expr, binary(STEPS[node.op], old, Value(1)))
            return old if node.op.startswith("p") else new
        return unary(node.op, old)

    def _call(self, node: Node) -> Value:
        name = node.name.name if isinstance(node.name, c_ast.ID) else ""
        arguments = [self.evaluate(each) for each in node.args or ()]
        if (value := self.built_in(name, arguments)) is not None:
            return value
        match arguments:
            case [pointer, *_] if name.startswith("atom"):
                self._load(node, pointer)
            case [*_, index, pointer] if width := _VECTOR_ACCESS.fullmatch(name):
                self._load_last(node, pointer, binary("*", binary("+", index, Value(1)), Value(int(width[1]))))
            case [target, source, count, *_] if name in ("async_work_group_copy", "async_work_group_strided_copy"):
                # The whole group makes the copy, so a constant count is as much a fault as one from the size.
                self._load_last(node, target if target.array else source, count.tainted(LOCAL))
            case _ if len(self._calls) < _DEEPEST_CALL:
                is_fed = any(each.taint & LOCAL and (each.parts or each.number is not None) for each in arguments)
                if helper := self._function.around.helper(name, is_fed):
                    return self._follow(node, helper, arguments)
        return unknown(taint_of(arguments) | LOCAL | LOADED)  # Any other function may look at the local id.

    def _follow(self, call: Node, helper: Function, arguments: list[Value]) -> Value:
        caller, self._function = self._function, helper
        self._calls.append(call)
        self.entered.append(helper)
        try:
            return self.enter(helper.tree, arguments)
        finally:
            self._function = caller
            self._calls.pop()

    def built_in(self, name: str, arguments: list[Value]) -> Value | None:
        taint = taint_of(arguments)
        match name, arguments:
            case "get_local_id", [Value(0 | 1 | 2 as axis)]:
                return Value(self._item[axis], SIZE_T, taint | LOCAL)
            case "get_global_id", [Value(0 | 1 | 2 as axis)]:
                return Value(self._item[axis], SIZE_T, taint | LOCAL | GROUP)
            case "get_local_size" | "get_enqueued_local_size", [Value(0 | 1 | 2 as axis)]:
                return Value(self._size[axis], SIZE_T, taint | LOCAL)
            case "get_local_linear_id", []:
                (x, y, z), (width, height, _) = self._item, self._size
                return Value((z * height + y) * width + x, SIZE_T, LOCAL)
            case "get_group_id", _:
                return Value(0, SIZE_T, GROUP)
            case "get_global_size" | "get_num_groups", _:
                return unknown()
            case "min" | "max", [left, right]:
                return binary(name, left, right)
            case "clamp", [value, low, high]:
                return binary("min", binary("max", value, low), high)
            case _, [value] if name.startswith("convert_") and (to := syntax.integer_type(name.partition("_")[2])):
                return convert(value, to)
            case "mul24", [left, right]:
                return binary("*", left, right)
            case "mad24", [left, right, addend]:
                return binary("+", binary("*", left, right), addend)
        return None

    def _address(self, node: Node) -> Value:
        base, subscript = self.evaluate(node.name), self.evaluate(node.subscript)
        if base.array:
            return binary("+", base, subscript)
        return unknown(taint_of((base, subscript)))

    def _load_last(self, node: Node, pointer: Value, count: Value) -> None:
        if count.number:
            self._load(node, binary("+", pointer, binary("-", count, Value(1))))

    def _load(self, node: Node, pointer: Value) -> Value:
        """What `pointer` points to: a row, or an element, whose subscripts are then checked."""
        array, index = pointer.array, pointer.parts
        if array and len(index) < len(array.extents):
            return composite([*index, _ZERO], array)
        if array:
            root = node
            while isinstance(root, c_ast.ArrayRef):
                root = root.name
            is_direct = isinstance(root, c_ast.ID) and root.name == array.name and not self._calls
            for subscript, room in _row_bounds(array, index) if is_direct else _flat_bound(array, index):
                self.access(root, array, index, subscript, room)
        return unknown(taint_of([pointer]) | LOADED)

    def culprit(self, node: Node) -> tuple[int, str]:
        """The line in the kernel of an access, or of the call that leads to it, and the word that stands there."""
        outer = self._calls[0] if self._calls else node
        return outer.coord.line, next((each.name for each in (outer, *outer) if isinstance(each, c_ast.ID)), "")

    def access(self, node: Node, array: Array, index: tuple[Value, ...], subscript: Value, room: Value) -> None:
        """Is told of each subscript that must be below `room`. One with its top bit set is negative, at any size."""
        if not (subscript.taint & LOCAL and (room.number or 0) <= (subscript.number or 0) < 1 << 31):
            return
        doubts = self.doubts
        # Any test on the way may be a bound on the global id.
        if Doubt.GUARDED in doubts or (subscript.taint & GROUP and any(doubts)):
            return
        inner = Location(self._function.file, node.coord.line) if self._calls else None
        (line, word), macro = self.culprit(node), ""
        if Doubt.ASSUMED in doubts or taint_of([*array.extents, subscript]) & ASSUMED:
            macro = macro_near(self.entered, array.line, line)
        subscripts = tuple(each.number for each in index)
        self._overruns.append(Overrun(max(doubts), macro, line, word, inner, array, subscripts, self._item))


def macro_near(functions: list[Function], *lines: int) -> str:
    """The macro to blame for an assumption: one on these lines of the first function, or else any."""
    near = (functions[0].assumed[line] for line in lines if line in functions[0].assumed)
    return next(near, "") or next(macro for function in functions for macro in function.assumed.values())


def _row_bounds(array: Array, index: tuple[Value, ...]) -> Iterator[tuple[Value, Value]]:
    room = _ONE
    for extent, subscript in zip(array.extents, index, strict=True):
        room = binary("*", room, extent)
        yield subscript, room
        if subscript.number != 0 or subscript.taint & LOCAL:  # `rows[0][i]` indexes a whole array as one row.
            room = _ONE


def _flat_bound(array: Array, index: tuple[Value, ...]) -> Iterator[tuple[Value, Value]]:
    """A pointer may cross rows."""
    flat, room = index[0], array.extents[0]
    for extent, subscript in zip(array.extents[1:], index[1:], strict=True):
        flat, room = binary("+", binary("*", flat, extent), subscript), binary("*", room, extent)
    yield flat, room
