"""Runs statements for one work-item, and tracks how sure it is that the item gets to each."""

import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import NamedTuple

from pycparser import c_ast

from clspec.check.local import syntax
from clspec.check.local.syntax import Node
from clspec.check.local.values import ASSUMED, GROUP, LOCAL, RANGE, Value, unknown

STEPS = {"++": "+", "p++": "+", "--": "-", "p--": "-"}

_MOST_TURNS = 40
_TURNS_BEFORE_LEAP = 3
_MOST_STATEMENTS = 2000
_EXITS = (c_ast.Break, c_ast.Continue, c_ast.Return, c_ast.Goto)


class Doubt(IntEnum):
    NONE = 0
    RANGE = 1  # reached if the data fills a group
    ASSUMED = 2  # reached unless the build sets a macro
    DATA = 3  # reached for some arguments or groups
    GUARDED = 4  # perhaps never reached by this item


class Variable(NamedTuple):
    value: Value
    declared: Node  # its type


class Effects(NamedTuple):
    """What a piece of code may do to the variables around it."""

    assigned: set[str]
    addressed: set[str]
    named: set[str]
    exits: set[type]


class OutOfTime(Exception):
    """The item has run as many statements as it may."""


class _Exit(Exception):
    def __init__(self, kind: type, value: Value) -> None:
        self.kind, self.value = kind, value


@functools.lru_cache(maxsize=4096)
def effects(node: Node) -> Effects:
    found = Effects(set(), set(), set(), set())
    for each in syntax.walk(node):
        if isinstance(each, c_ast.ID):
            found.named.add(each.name)
        elif isinstance(each, c_ast.Assignment):
            found.assigned.update(syntax.variable_of(each.lvalue))
        elif isinstance(each, c_ast.UnaryOp) and (each.op in STEPS or each.op == "&"):
            (found.addressed if each.op == "&" else found.assigned).update(syntax.variable_of(each.expr))
        elif isinstance(each, _EXITS):
            found.exits.add(type(each))
    return found


def doubt_of(condition: Value) -> Doubt:
    if condition.number is None and not condition.taint & RANGE:
        return Doubt.GUARDED if condition.taint & (LOCAL | GROUP) == LOCAL else Doubt.DATA
    if condition.taint & ASSUMED:
        return Doubt.ASSUMED
    return Doubt.RANGE if condition.number is None else Doubt.NONE


class Flow(ABC):
    def __init__(self) -> None:
        self._blocks: list[dict[str, Variable]] = [{}]  # the innermost first
        self._addressed: set[str] = set()
        self._statements = 0
        self._doubt = Doubt.NONE  # from the conditions around the current statement
        self._left = dict.fromkeys(_EXITS, Doubt.NONE)  # from jumps that may have been taken

    @abstractmethod
    def evaluate(self, node: Node | None) -> Value: ...

    @abstractmethod
    def declare(self, node: Node) -> None: ...

    @abstractmethod
    def converted(self, value: Value, declared: Node) -> Value: ...

    @property
    def doubts(self) -> set[Doubt]:
        return {self._doubt, *self._left.values()}

    def enter(self, function: Node, arguments: list[Value]) -> Value:
        """Runs a function, and gives its result. Parameters past the arguments are not known."""
        caller = self._blocks, self._addressed, self._left
        with self.doubting(max(self.doubts)):
            self._blocks, self._addressed = [{}], effects(function.body).addressed
            self._left = dict.fromkeys(_EXITS, Doubt.NONE)
            try:
                given = iter(arguments)
                for parameter in function.decl.type.args or ():
                    if isinstance(parameter, c_ast.Decl):
                        self.define(parameter, unknown())
                        self.assign(parameter.name, next(given, unknown()))
                self._execute(function.body)
            except _Exit as jump:
                if not any(self._left.values()):
                    return self.converted(jump.value, function.decl.type.type)
            finally:
                self._blocks, self._addressed, self._left = caller
        return unknown(LOCAL)

    def define(self, declaration: Node, value: Value) -> None:
        self._blocks[0][declaration.name] = Variable(value, declaration.type)

    def lookup(self, name: str) -> Variable | None:
        for names in self._blocks:
            if name in names:
                return names[name]
        return None

    def assign(self, name: str, value: Value) -> Value:
        for names in self._blocks:
            if name in names:
                declared = names[name].declared
                value = unknown(LOCAL) if name in self._addressed else self.converted(value, declared)
                names[name] = Variable(value, declared)
                break
        return value

    def forget(self, node: Node) -> None:
        for name in effects(node).assigned:
            self.assign(name, unknown(LOCAL))

    @contextlib.contextmanager
    def doubting(self, doubt: Doubt) -> Iterator[None]:
        before, self._doubt = self._doubt, max(self._doubt, doubt)
        try:
            yield
        finally:
            self._doubt = before

    def choose(
        self, condition: Value, yes: Node | None, no: Node | None, run: Callable[[Node | None], Value | None]
    ) -> Value:
        """Runs the branch that `condition` picks, or each in turn where it is not known."""
        doubt = doubt_of(condition)
        branches = [branch for branch in (yes, no) if branch is not None]
        if condition.number is not None:
            try:
                with self.doubting(doubt):
                    return (run(yes if condition.number else no) or unknown()).tainted(condition.taint)
            finally:
                for branch in branches if condition.taint else ():
                    self._depend(branch, condition)
        taint = condition.taint & ~RANGE
        for branch in branches:
            blocks, self._blocks = self._blocks, [names.copy() for names in self._blocks]
            with contextlib.suppress(_Exit), self.doubting(doubt):
                taint |= (run(branch) or unknown()).taint
            self._blocks = blocks
            self._may_leave(branch, doubt)
        for branch in branches:
            self.forget(branch)
        return unknown(taint)

    def _may_leave(self, branch: Node, doubt: Doubt) -> None:
        for kind in effects(branch).exits:
            self._left[kind] = max(self._left[kind], doubt)

    def _depend(self, branch: Node, condition: Value) -> None:
        """Records that what `branch` does, taken or not, was decided by `condition`."""
        for name in effects(branch).assigned:
            if variable := self.lookup(name):
                self.assign(name, variable.value.tainted(condition.taint))
        self._may_leave(branch, doubt_of(condition))

    def _execute(self, node: Node | None) -> None:
        self._statements += 1
        if self._statements > _MOST_STATEMENTS:
            raise OutOfTime
        match node:
            case c_ast.Compound() | c_ast.For() | c_ast.While() | c_ast.DoWhile():
                outer, self._blocks = self._blocks, [{}, *self._blocks]
                try:
                    self._block(node)
                finally:
                    self._blocks = outer
            case c_ast.DeclList():
                for declaration in node.decls:
                    self.declare(declaration)
            case c_ast.Decl():
                self.declare(node)
            case c_ast.If():
                self.choose(self.evaluate(node.cond), node.iftrue, node.iffalse, self._execute)
            case c_ast.Switch():
                self._skip(node)
            case c_ast.Label():  # Code after it can be reached with any values.
                for names in self._blocks:
                    for name, variable in names.items():
                        if not isinstance(variable.declared, c_ast.ArrayDecl):
                            names[name] = Variable(unknown(LOCAL), variable.declared)
                self._execute(node.stmt)
            case _ if isinstance(node, _EXITS):
                raise _Exit(type(node), self.evaluate(node.expr) if isinstance(node, c_ast.Return) else unknown(LOCAL))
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
        with self.doubting(Doubt.NONE):
            for turn in range(_MOST_TURNS):
                if turn == _TURNS_BEFORE_LEAP:
                    self._leap(loop)
                untested = loop.cond is None or (not turn and isinstance(loop, c_ast.DoWhile))
                condition = Value(1) if untested else self.evaluate(loop.cond)
                if condition.number == 0:
                    return not condition.taint & ASSUMED
                # A loop whose count is the same for all items is taken to run at least once.
                if turn or condition.taint & (LOCAL | GROUP | ASSUMED):
                    self._doubt = max(self._doubt, doubt_of(condition))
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

    def _leap(self, loop: Node) -> None:
        """Moves a long `for (...; i < bound; i += step)` on to its last turn."""
        match loop:
            case c_ast.For(
                cond=c_ast.BinaryOp(op="<" | "<=" as op, left=c_ast.ID(name=name), right=bound),
                next=c_ast.UnaryOp(op="++" | "p++") | c_ast.Assignment(op="+=") as advance,
            ) if effects(advance).assigned == {name} and not effects(loop.stmt).exits:
                step = getattr(advance, "rvalue", None)
                fixed = effects(bound).named | (effects(step).named if step else set())
            case _:
                return
        if name in fixed or effects(bound).assigned or not effects(loop.stmt).assigned.isdisjoint({name, *fixed}):
            return
        counter, end = self.evaluate(loop.cond.left), self.evaluate(bound).number
        stride = self.evaluate(step).number if step else 1
        if counter.number is not None and end is not None and stride and stride > 0:
            turns = (end - (op == "<") - counter.number) // stride
            if turns > _MOST_TURNS // 4:
                self.forget(loop.stmt)
                self.assign(name, counter._replace(number=counter.number + turns * stride))

    def _skip(self, node: Node) -> None:
        """Passes over code that may have run any number of times."""
        exits = effects(node).exits
        if isinstance(node, c_ast.Switch) and c_ast.Continue in exits:
            self._left[c_ast.Continue] = Doubt.GUARDED
        if exits & {c_ast.Return, c_ast.Goto}:
            self._left[c_ast.Return] = Doubt.GUARDED
        self.forget(node)
