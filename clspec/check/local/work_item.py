"""Follows one work-item of the first group through a kernel, to find where it indexes past a `__local` array.

Integers that follow from the ids, the local size and constants are computed; all else is unknown.
A finding therefore comes with a witness: this item, this index. Where an unknown condition stands in the
way, the finding loses its certainty, or is dropped if the condition may be a bound on the local id.
"""

import contextlib
import math
import re
from typing import NamedTuple

from pycparser import c_ast

from clspec.check.local import syntax
from clspec.check.local.flow import STEPS, Doubt, Flow, OutOfTime, doubt_of
from clspec.check.local.surroundings import Function
from clspec.check.local.syntax import Node
from clspec.check.local.values import (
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
from clspec.model import Location, Size

_DEEPEST_CALL = 4
_LANES = {name: lane for names in ("xyzw", ("s0", "s1", "s2", "s3")) for lane, name in enumerate(names)}
_VECTOR_ACCESS = re.compile(r"v(?:load|store)(\d+)")
_ZERO = Value(0)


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
        self._entered = [kernel]
        self._overruns: list[Overrun] = []

    def run(self) -> list[Overrun]:
        with contextlib.suppress(OutOfTime, RecursionError):
            self.enter(self._function.tree, [])
        return self._overruns

    def declare(self, node: Node) -> None:
        self.define(node, unknown())
        dimensions, element = syntax.array_shape(node.type)
        if not syntax.is_local_variable(node):
            self.assign(node.name, self.evaluate(node.init))
            return
        lengths = [self.evaluate(each) for each in dimensions]
        numbers = tuple(length.number or 0 for length in lengths)
        array = Array(node.name, node.coord.line, syntax.base_name(element), numbers, taint_of(lengths))
        self.define(node, composite([_ZERO], array) if numbers and min(numbers) > 0 else unknown(LOCAL))

    def converted(self, value: Value, declared: Node) -> Value:
        if not value.parts:
            return convert(value, self._function.around.integer_type(declared))
        if not value.array:
            lane, count = syntax.integer_vector(declared)
            is_whole = count == len(value.parts)
            return composite(convert(part, lane) for part in value.parts) if is_whole else unknown(value.taint)
        if isinstance(declared, c_ast.PtrDecl | c_ast.ArrayDecl):
            rows, element = syntax.array_shape(declared.type)
            depth = len(value.array.lengths) - len(rows)
            if value.array.element == (syntax.base_name(element) or "") and (not rows or depth == len(value.parts)):
                return composite([*value.parts, *[_ZERO] * (depth - len(value.parts))], value.array)
        return unknown(LOCAL)

    def evaluate(self, node: Node | None) -> Value:
        match node:
            case c_ast.ID():
                variable = self.lookup(node.name)
                value = variable.value if variable else Value(self._function.around.constant(node.name))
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
        return unknown(value.taint) if value.number is None else Value(int(value.number != 0), taint=value.taint)

    def _logical(self, node: Node) -> Value:
        """Two unknown operands are as doubtful as the more doubtful one."""
        settles = int(node.op == "||")
        left = self._truth(node.left)
        if left.number == settles:
            return left
        with self.doubting(doubt_of(left)):
            right = self._truth(node.right)
        if left.number is None:
            self.forget(node.right)
        if right.number == settles or None not in (left.number, right.number):
            return right.tainted(left.taint & ASSUMED if left.number is None else left.taint)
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
        if (value := self._built_in(name, arguments)) is not None:
            return value
        match arguments:
            case [pointer, *_] if name.startswith("atom"):
                self._load(node, pointer)
            case [*_, index, pointer] if width := _VECTOR_ACCESS.fullmatch(name):
                self._load_last(node, pointer, binary("*", binary("+", index, Value(1)), Value(int(width[1]))))
            case [target, source, count, *_] if name in ("async_work_group_copy", "async_work_group_strided_copy"):
                self._load_last(node, target if target.array else source, count)
            case _ if len(self._calls) < _DEEPEST_CALL:
                is_fed = any(each.taint & LOCAL and (each.parts or each.number is not None) for each in arguments)
                if helper := self._function.around.helper(name, is_fed):
                    return self._follow(node, helper, arguments)
        return unknown(taint_of(arguments) | LOCAL | LOADED)  # Any other function may look at the local id.

    def _follow(self, call: Node, helper: Function, arguments: list[Value]) -> Value:
        caller, self._function = self._function, helper
        self._calls.append(call)
        self._entered.append(helper)
        try:
            return self.enter(helper.tree, arguments)
        finally:
            self._function = caller
            self._calls.pop()

    def _built_in(self, name: str, arguments: list[Value]) -> Value | None:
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
        if array and len(index) < len(array.lengths):
            return composite([*index, _ZERO], array)
        if array:
            root = node
            while isinstance(root, c_ast.ArrayRef):
                root = root.name
            is_direct = isinstance(root, c_ast.ID) and root.name == array.name and not self._calls
            if culprit := _past_a_row(array, index) if is_direct else _past_the_end(array, index):
                self._report(root, array, index, culprit)
        return unknown(taint_of([pointer]) | LOADED)

    def _report(self, node: Node, array: Array, index: tuple[Value, ...], culprit: Value) -> None:
        doubts = self.doubts
        # Any test on the way may be a bound on the global id.
        if Doubt.GUARDED in doubts or (culprit.taint & GROUP and any(doubts)):
            return
        inner = Location(self._function.file, node.coord.line) if self._calls else None
        outer = self._calls[0] if self._calls else node
        word = next((each.name for each in (outer, *outer) if isinstance(each, c_ast.ID)), "")
        subscripts = tuple(each.number for each in index)
        line, macro = outer.coord.line, ""
        if Doubt.ASSUMED in doubts or (array.taint | culprit.taint) & ASSUMED:
            macro = macro_near(self._entered, array.line, line)
        self._overruns.append(Overrun(max(doubts), macro, line, word, inner, array, subscripts, self._item))


def macro_near(functions: list[Function], *lines: int) -> str:
    """The macro to blame for an assumption: one on these lines of the first function, or else any."""
    near = (functions[0].assumed[line] for line in lines if line in functions[0].assumed)
    return next(near, "") or next(macro for function in functions for macro in function.assumed.values())


def _is_past(subscript: Value, room: int) -> bool:
    """An index with the top bit set is a negative one, which no size causes."""
    return bool(subscript.taint & LOCAL) and room <= (subscript.number or 0) < 1 << 31


def _past_a_row(array: Array, index: tuple[Value, ...]) -> Value | None:
    room = 1
    for length, subscript in zip(array.lengths, index, strict=True):
        room *= length
        if _is_past(subscript, room):
            return subscript
        if subscript.number != 0 or subscript.taint & LOCAL:  # `rows[0][i]` indexes a whole array as one row.
            room = 1
    return None


def _past_the_end(array: Array, index: tuple[Value, ...]) -> Value | None:
    """A pointer may cross rows."""
    flat = _ZERO
    for length, subscript in zip(array.lengths, index, strict=True):
        flat = binary("+", binary("*", flat, Value(length)), subscript)
    return flat if _is_past(flat, math.prod(array.lengths)) else None
