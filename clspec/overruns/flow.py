"""Runs statements for one work-item, and tracks how sure it is that the item gets to each."""

import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import NamedTuple

from pycparser import c_ast

from clspec.overruns import syntax
from clspec.overruns.syntax import Node
from clspec.overruns.terms import Term
from clspec.overruns.values import ASSUMED, GROUP, LOCAL, RANGE, Value, binary, unknown

STEPS = {"++": "+", "p++": "+", "--": "-", "p--": "-"}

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
    MOST_TURNS, TURNS_BEFORE_LEAP, SHORTEST_LEAP, MOST_STATEMENTS = 40, 3, 10, 2000
    TRUSTS_LOOPS = True  # a loop whose count is the same for all items is taken to run at least once

    def __init__(self) -> None:
        self._blocks: list[dict[str, Variable]] = [{}]  # the innermost first
        self._addressed: set[str] = set()
        self._statements = 0
        self._doubt = Doubt.NONE  # from the conditions around the current statement
        self._left = dict.fromkeys(_EXITS, Doubt.NONE)  # from jumps that may have been taken
        self._needs: frozenset[Term] = frozenset()  # the outcomes of the conditions around the current statement
        self._passed: frozenset[Term] = frozenset()  # and of those that decided on a jump

    @abstractmethod
    def evaluate(self, node: Node | None) -> Value: ...

    @abstractmethod
    def declare(self, node: Node) -> None: ...

    @abstractmethod
    def converted(self, value: Value, declared: Node) -> Value: ...

    @property
    def doubts(self) -> set[Doubt]:
        return {self._doubt, *self._left.values()}

    @property
    def path(self) -> frozenset[Term]:
        """What a launch and a work-item must meet to get here."""
        return self._needs | self._passed

    @abstractmethod
    def note(self, outcome: frozenset[Term]) -> None:
        """Is told how each condition came out."""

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

    def share(self, name: str) -> None:
        """Marks a variable that others may change."""
        self._addressed = self._addressed | {name}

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
    def doubting(self, doubt: Doubt, outcome: frozenset[Term] = frozenset()) -> Iterator[None]:
        before = self._doubt, self._needs
        self._assume(doubt, outcome)
        try:
            yield
        finally:
            self._doubt, self._needs = before

    def _assume(self, doubt: Doubt, outcome: frozenset[Term]) -> None:
        self._doubt = max(self._doubt, doubt)
        if outcome:
            self._needs |= outcome
            self.note(outcome)

    def choose(
        self, condition: Value, yes: Node | None, no: Node | None, run: Callable[[Node | None], Value | None]
    ) -> Value:
        """Runs the branch that `condition` picks, or each in turn where it is not known."""
        doubt = doubt_of(condition)
        branches = [branch for branch in (yes, no) if branch is not None]
        if condition.number is not None:
            try:
                with self.doubting(doubt, condition.outcome):
                    return (run(yes if condition.number else no) or unknown()).given(condition)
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
                self.assign(name, variable.value.given(condition))
        if effects(branch).exits:
            self._passed |= condition.outcome
        self._may_leave(branch, doubt_of(condition))

    def _execute(self, node: Node | None) -> None:
        self._statements += 1
        if self._statements > self.MOST_STATEMENTS:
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
                self._passed |= self._needs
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
        """Runs a loop while its course is known. True if that was to its end, and is so for any launch."""
        is_fixed = True
        with self.doubting(Doubt.NONE):
            for turn in range(self.MOST_TURNS):
                if turn == self.TURNS_BEFORE_LEAP:
                    self._leap(loop)
                untested = loop.cond is None or (not turn and isinstance(loop, c_ast.DoWhile))
                condition = Value(1) if untested else self.evaluate(loop.cond)
                is_fixed = is_fixed and not condition.trace
                if condition.number == 0:
                    self.note(condition.outcome)
                    return is_fixed and not condition.taint & ASSUMED
                if turn or condition.taint & (LOCAL | GROUP | ASSUMED) or not self.TRUSTS_LOOPS:
                    self._assume(doubt_of(condition), condition.outcome)
                if condition.taint and condition.number is not None:
                    self._depend(getattr(loop, "next", None) or loop.stmt, condition)
                try:
                    self._execute(loop.stmt)
                except _Exit as jump:
                    if jump.kind is c_ast.Break:
                        return is_fixed and all(self._left[kind] == outer[kind] for kind in outer)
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
        counter, end = self.evaluate(loop.cond.left), self.evaluate(bound)
        stride = self.evaluate(step) if step else Value(1)
        if counter.number is None or end.number is None or not stride.number or stride.number < 0:
            return
        turns = (end.number - (op == "<") - counter.number) // stride.number
        last = counter._replace(number=counter.number + turns * stride.number)
        if counter.trace or end.trace or stride.trace:
            span = binary("-", binary("-", end, Value(int(op == "<"))), counter)
            last = binary("+", counter, binary("*", binary("/", span, stride), stride))
        elif not self.TRUSTS_LOOPS:
            last = last.tainted(end.taint | stride.taint)
        if turns > self.SHORTEST_LEAP:
            self.forget(loop.stmt)
            self.assign(name, last)

    def _skip(self, node: Node) -> None:
        """Passes over code that may have run any number of times."""
        exits = effects(node).exits
        if isinstance(node, c_ast.Switch) and c_ast.Continue in exits:
            self._left[c_ast.Continue] = Doubt.GUARDED
        if exits & {c_ast.Return, c_ast.Goto}:
            self._left[c_ast.Return] = Doubt.GUARDED
        self.forget(node)
