"""Follows one work-item through a kernel, to find where it indexes past a `__local` array.

Integers that follow from the local id, the local size and constants are computed; all else is unknown.
A finding therefore comes with a witness: this item, this index. Where an unknown condition stands in the
way, the finding loses its certainty, or is dropped if the condition may be a bound on the local id.
"""

import contextlib
import functools
from collections import ChainMap
from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import NamedTuple

from pycparser import c_ast

from clspec.check import syntax
from clspec.check.syntax import Node
from clspec.check.values import (
    ASSUMED,
    GROUP,
    LOCAL,
    SIZE_T,
    IntType,
    Value,
    binary,
    convert,
    literal,
    unary,
    unknown,
)
from clspec.model import Size

_MOST_ITERATIONS = 40
_MOST_STATEMENTS = 2000
_STEPS = {"++": "+", "p++": "+", "--": "-", "p--": "-"}
_EXITS = (c_ast.Break, c_ast.Continue, c_ast.Return, c_ast.Goto)


class Doubt(IntEnum):
    NONE = 0
    ASSUMED = 1  # reached unless the build sets a macro
    DATA = 2  # reached for some arguments or groups
    GUARDED = 3  # perhaps never reached by this item


class Overrun(NamedTuple):
    doubt: Doubt
    assumed: bool  # it rests on a macro that the build may set
    line: int
    array: str
    declared_line: int
    lengths: tuple[int, ...]
    subscripts: tuple[int | None, ...]
    item: Size


class Context(NamedTuple):
    """What the interpreter needs to know about the text around the kernel."""

    integer_type: Callable[[Node], IntType | None]
    assumed: dict[int, str]


class _Variable(NamedTuple):
    value: Value
    type: IntType | None = None
    lengths: tuple[Value, ...] = ()  # of a local array
    line: int = 0


class _Exit(Exception):
    def __init__(self, kind: type) -> None:
        self.kind = kind


@functools.lru_cache(maxsize=4096)
def _effects(node: Node) -> tuple[frozenset[str], frozenset[str], frozenset[type]]:
    """The variables that `node` may assign, those whose address it takes, and the ways it may jump."""
    assigned, addressed, exits = set(), set(), set()
    for each in syntax.walk(node):
        if isinstance(each, c_ast.Assignment) and isinstance(each.lvalue, c_ast.ID):
            assigned.add(each.lvalue.name)
        elif isinstance(each, c_ast.UnaryOp) and isinstance(each.expr, c_ast.ID):
            if each.op in _STEPS:
                assigned.add(each.expr.name)
            elif each.op == "&":
                addressed.add(each.expr.name)
        elif isinstance(each, _EXITS):
            exits.add(type(each))
    return frozenset(assigned), frozenset(addressed), frozenset(exits)


def _doubt(condition: Value) -> Doubt:
    if condition.number is not None:
        return Doubt.ASSUMED if condition.taint & ASSUMED else Doubt.NONE
    return Doubt.GUARDED if condition.taint & (LOCAL | GROUP) == LOCAL else Doubt.DATA


class WorkItem:
    def __init__(self, context: Context, size: Size = (1, 1, 1), item: Size = (0, 0, 0)) -> None:
        self._context, self._size, self._item = context, size, item
        self._scope: ChainMap[str, _Variable] = ChainMap()
        self._addressed: frozenset[str] = frozenset()
        self._statements = 0
        self._doubt = Doubt.NONE  # from the conditions around the current statement
        self._left = dict.fromkeys(_EXITS, Doubt.NONE)  # from jumps that may have been taken
        self._overruns: list[Overrun] = []

    def run(self, function: Node) -> list[Overrun]:
        self._addressed = _effects(function.body)[1]
        for parameter in function.decl.type.args or ():
            if isinstance(parameter, c_ast.Decl):
                self._scope[parameter.name] = _Variable(unknown(), self._context.integer_type(parameter.type))
        with contextlib.suppress(_Exit, RecursionError):
            self._execute(function.body)
        return self._overruns

    def _execute(self, node: Node | None) -> None:
        self._statements += 1
        if self._statements > _MOST_STATEMENTS:
            raise _Exit(c_ast.Return)
        match node:
            case c_ast.Compound() | c_ast.For() | c_ast.While() | c_ast.DoWhile():
                self._scope = self._scope.new_child()
                try:
                    self._block(node)
                finally:
                    self._scope = self._scope.parents
            case c_ast.DeclList():
                for declaration in node.decls:
                    self._declare(declaration)
            case c_ast.Decl():
                self._declare(node)
            case c_ast.If():
                self._choose(self.evaluate(node.cond), node.iftrue, node.iffalse, self._execute)
            case c_ast.Switch():
                self._skip(node)
            case c_ast.Label():  # Code after it can be reached with any values.
                for name in list(self._scope):
                    self._assign(name, unknown(LOCAL))
                self._execute(node.stmt)
            case _ if isinstance(node, _EXITS):
                raise _Exit(type(node))
            case _:
                self.evaluate(node)

    def _block(self, node: Node) -> None:
        if isinstance(node, c_ast.Compound):
            for statement in node.block_items or ():
                self._execute(statement)
            return
        self._execute(getattr(node, "init", None))
        outer = {kind: self._left[kind] for kind in (c_ast.Break, c_ast.Continue)}
        try:
            if not self._iterate(node, outer):
                self._skip(node)
        finally:
            self._left |= outer

    def _iterate(self, loop: Node, outer: dict[type, Doubt]) -> bool:
        """Runs a loop while its course is known. True if that was to its end."""
        with self._doubting(Doubt.NONE):
            for count in range(_MOST_ITERATIONS):
                untested = loop.cond is None or (not count and isinstance(loop, c_ast.DoWhile))
                condition = Value(1) if untested else self.evaluate(loop.cond)
                if condition.number == 0:
                    return not condition.taint & ASSUMED
                # A loop whose count is the same for all items is taken to run at least once.
                if count or condition.taint:
                    self._doubt = max(self._doubt, _doubt(condition))
                if condition.taint and condition.number is not None:
                    self._depend(getattr(loop, "next", None) or loop.stmt, condition)
                try:
                    self._execute(loop.stmt)
                except _Exit as jump:
                    if jump.kind is c_ast.Break:
                        return all(self._left[kind] == outer[kind] for kind in outer)
                    if jump.kind is not c_ast.Continue:
                        raise
                if condition.number is None or any(self._left[kind] != outer[kind] for kind in outer):
                    break
                self.evaluate(getattr(loop, "next", None))
        return False

    def _skip(self, node: Node) -> None:
        """Passes over code that may have run any number of times."""
        exits = _effects(node)[2]
        if isinstance(node, c_ast.Switch) and c_ast.Continue in exits:
            self._left[c_ast.Continue] = Doubt.GUARDED
        if exits & {c_ast.Return, c_ast.Goto}:
            self._left[c_ast.Return] = Doubt.GUARDED
        self._forget(node)

    def _forget(self, node: Node) -> None:
        for name in _effects(node)[0]:
            self._assign(name, unknown(LOCAL))

    @contextlib.contextmanager
    def _doubting(self, doubt: Doubt) -> Iterator[None]:
        before, self._doubt = self._doubt, max(self._doubt, doubt)
        try:
            yield
        finally:
            self._doubt = before

    def _choose(
        self, condition: Value, yes: Node | None, no: Node | None, run: Callable[[Node | None], Value | None]
    ) -> Value:
        """Runs the branch that `condition` picks, or each in turn where it is not known."""
        doubt = _doubt(condition)
        branches = [branch for branch in (yes, no) if branch is not None]
        if condition.number is not None:
            with self._doubting(doubt):
                result = run(yes if condition.number else no) or unknown()
            for branch in branches if condition.taint else ():
                self._depend(branch, condition)
            return result.tainted(condition.taint)
        taint = condition.taint
        for branch in branches:
            scope, self._scope = self._scope, ChainMap(dict(self._scope))
            with contextlib.suppress(_Exit), self._doubting(doubt):
                taint |= (run(branch) or unknown()).taint
            self._scope = scope
            for kind in _effects(branch)[2]:
                self._left[kind] = max(self._left[kind], doubt)
        for branch in branches:
            self._forget(branch)
        return unknown(taint)

    def _depend(self, branch: Node, condition: Value) -> None:
        """Records that what `branch` does, taken or not, was decided by `condition`."""
        assigned, _, exits = _effects(branch)
        for name in assigned & self._scope.keys():
            self._assign(name, self._scope[name].value.tainted(condition.taint))
        for kind in exits:
            self._left[kind] = max(self._left[kind], _doubt(condition))

    def _declare(self, node: Node) -> None:
        if syntax.is_local_variable(node):
            lengths = tuple(self.evaluate(each) for each in syntax.array_shape(node.type)[0])
            self._scope[node.name] = _Variable(unknown(LOCAL), None, lengths, node.coord.line)
        else:
            self._scope[node.name] = _Variable(unknown(), self._context.integer_type(node.type))
            self._assign(node.name, self.evaluate(node.init))

    def _assign(self, name: str, value: Value) -> Value:
        for names in self._scope.maps:
            if name in names:
                value = unknown(LOCAL) if name in self._addressed else convert(value, names[name].type)
                names[name] = names[name]._replace(value=value)
                break
        return value

    def evaluate(self, node: Node | None) -> Value:
        match node:
            case c_ast.ID():
                variable = self._scope.get(node.name)
                return (variable.value if variable else unknown()).tainted(self._assumption(node))
            case c_ast.Constant():
                value = literal(node.value) if "int" in node.type and node.value[0].isdigit() else unknown()
                return value.tainted(self._assumption(node))
            case c_ast.BinaryOp(op="&&" | "||"):
                return self._logical(node)
            case c_ast.BinaryOp():
                return binary(node.op, self.evaluate(node.left), self.evaluate(node.right))
            case c_ast.UnaryOp():
                return self._unary(node)
            case c_ast.TernaryOp():
                return self._choose(self.evaluate(node.cond), node.iftrue, node.iffalse, self.evaluate)
            case c_ast.Assignment():
                value, old = self.evaluate(node.rvalue), self.evaluate(node.lvalue)
                value = value if node.op == "=" else binary(node.op[:-1], old, value)
                if isinstance(node.lvalue, c_ast.ID):
                    return self._assign(node.lvalue.name, value)
                if isinstance(node.lvalue, c_ast.StructRef) and isinstance(node.lvalue.name, c_ast.ID):
                    self._assign(node.lvalue.name.name, unknown(old.taint | value.taint))
                return unknown(value.taint)
            case c_ast.Cast():
                return convert(self.evaluate(node.expr), self._context.integer_type(node.to_type.type))
            case c_ast.ArrayRef():
                return self._access(node)
            case c_ast.StructRef():
                return unknown(self.evaluate(node.name).taint)
            case c_ast.FuncCall():
                return self._call(node)
            case c_ast.ExprList() | c_ast.InitList():
                return unknown(_taint([self.evaluate(each) for each in node.exprs]))
        return unknown()

    def _assumption(self, node: Node) -> int:
        return ASSUMED if node.coord.line in self._context.assumed else 0

    def _logical(self, node: Node) -> Value:
        """Two unknown operands are as doubtful as the more doubtful one."""
        settles = int(node.op == "||")
        left = binary("!=", self.evaluate(node.left), Value(0))
        if left.number == settles:
            return left
        with self._doubting(_doubt(left)):
            right = binary("!=", self.evaluate(node.right), Value(0))
        if left.number is None:
            self._forget(node.right)
        if right.number == settles or None not in (left.number, right.number):
            return right.tainted(left.taint & ASSUMED if left.number is None else left.taint)
        return max((side for side in (left, right) if side.number is None), key=_doubt)

    def _unary(self, node: Node) -> Value:
        if node.op in ("sizeof", "&"):  # Neither reads its operand.
            return unknown(LOCAL)
        old = self.evaluate(node.expr)
        if node.op in _STEPS and isinstance(node.expr, c_ast.ID):
            new = self._assign(node.expr.name, binary(_STEPS[node.op], old, Value(1)))
            return old if node.op.startswith("p") else new
        return unary(node.op, old)

    def _call(self, node: Node) -> Value:
        name = node.name.name if isinstance(node.name, c_ast.ID) else ""
        operands = list(node.args or ())
        if name.startswith("atom") and operands and getattr(operands[0], "op", "") == "&":
            operands[0] = operands[0].expr
        arguments = [self.evaluate(each) for each in operands]
        taint = _taint(arguments)
        match name, arguments:
            case "get_local_id", [Value(0 | 1 | 2 as axis)]:
                return Value(self._item[axis], SIZE_T, taint | LOCAL)
            case "get_local_size" | "get_enqueued_local_size", [Value(0 | 1 | 2 as axis)]:
                return Value(self._size[axis], SIZE_T, taint | LOCAL)
            case "get_local_linear_id", []:
                (x, y, z), (width, height, _) = self._item, self._size
                return Value((z * height + y) * width + x, SIZE_T, LOCAL)
            case "get_global_id" | "get_group_id", _:
                return unknown(GROUP)
            case "min" | "max", [left, right]:
                return binary(name, left, right)
            case "clamp", [value, low, high]:
                return binary("min", binary("max", value, low), high)
            case "mul24", [left, right]:
                return binary("*", left, right)
            case "mad24", [left, right, addend]:
                return binary("+", binary("*", left, right), addend)
        return unknown(taint | LOCAL)  # Any other function may look at the local id.

    def _access(self, node: Node) -> Value:
        index: list[Value] = []
        while isinstance(node, c_ast.ArrayRef):
            index.insert(0, self.evaluate(node.subscript))
            node = node.name
        array = self._scope.get(node.name) if isinstance(node, c_ast.ID) else None
        if array and array.lengths and len(index) >= len(array.lengths):
            self._compare(node, array, index[: len(array.lengths)])
        return unknown(_taint([self.evaluate(node), *index]))

    def _compare(self, name: Node, array: _Variable, index: list[Value]) -> None:
        lengths = [length.number or 0 for length in array.lengths]
        if not all(lengths):
            return
        room = 1
        for axis, subscript in enumerate(index):
            room *= lengths[axis]
            # An index with the top bit set is a negative one, which no size causes.
            if subscript.taint & LOCAL and room <= (subscript.number or 0) < 1 << 31:
                doubts = {self._doubt, *self._left.values()}
                assumed = Doubt.ASSUMED in doubts or bool(_taint([*array.lengths, subscript]) & ASSUMED)
                if Doubt.GUARDED not in doubts:
                    numbers = tuple(each.number for each in index)
                    where = (name.coord.line, name.name, array.line)
                    self._overruns.append(Overrun(max(doubts), assumed, *where, tuple(lengths), numbers, self._item))
                return
            # `rows[0][i]` is the usual way to index a whole array as one row.
            if subscript.number != 0 or subscript.taint & LOCAL:
                room = 1


def _taint(values: list[Value]) -> int:
    return functools.reduce(lambda taint, value: taint | value.taint, values, 0)
