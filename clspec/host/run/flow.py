"""Runs statements. Both sides of an open test run, and their memories merge."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, ClassVar

from clspec.host.arithmetic import compute
from clspec.host.form import Block, Node
from clspec.host.run.store import Memory, State, Store
from clspec.host.values import (
    ONE,
    UNSET,
    ZERO,
    Cell,
    Const,
    Guard,
    Load,
    Op,
    Record,
    Ref,
    Status,
    Unknown,
    Value,
)

_MAX_INTERRUPTED = 16


def guarded(guard: Guard | None, test: Value, holds: bool) -> Guard:
    return Guard(test, holds, guard, guard.depth + 1 if guard else 1)


def since(guard: Guard | None, outer: Guard | None) -> list[Guard]:
    found = []
    while guard is not None and guard is not outer:
        found.append(guard)
        guard = guard.outer
    return found


def _common(one: Guard | None, other: Guard | None) -> Guard | None:
    while one is not other and one and other:
        one, other = (one.outer, other) if one.depth > other.depth else (one, other.outer)
    return one if one is other else None


def _condition(guards: Sequence[Guard]) -> Value:
    tests = [guard.test if guard.holds else Op("unary!", (guard.test,)) for guard in reversed(guards)]
    return Op("and", tests) if len(tests) > 1 else tests[0] if tests else Unknown("a jump")


def decided(test: Value) -> bool | None:
    if type(test) is Const:
        return bool(test.value)
    truth = compute("unary!", (test,))
    return not truth.value if type(truth) is Const else None


class Flow(Store, ABC):
    handlers: ClassVar[dict[str, Callable[[Any, Node], Any]]]  # by the kind of node
    jumps = 0

    def __init_subclass__(cls) -> None:
        cls.handlers = {name[1:]: getattr(cls, name) for name in dir(cls) if name[0] == "_" and name[1] != "_"}

    @abstractmethod
    def evaluate(self, node: Node) -> Value: ...

    def execute(self, block: Block) -> None:
        self.spend(len(block))
        for node in block:
            if self.alive or node[0] == "label":
                self.handlers[node[0]](self, node)

    def _do(self, node: Node) -> None:
        self.evaluate(node[1])

    def _stop(self, _: Node) -> None:
        self.alive = False

    def leave(self, target: str) -> None:
        if self.alive:
            self.frame.exits.setdefault(target, []).append(State(self.memory, self.guard))
            self.jumps += target != "return"
        self.alive = False

    def _break(self, node: Node) -> None:
        self.leave(node[0])

    _continue = _break

    def _goto(self, node: Node) -> None:
        self.leave(f":{node[1]}")

    def _label(self, node: Node) -> None:
        self.join(self.frame.exits.pop(f":{node[1]}", []))
        for slot in node[2] if self.alive else ():  # A later goto may come back here.
            if cell := self.frame.slots.get(slot):
                self.spoil(Ref(cell), Unknown("a variable in a loop made with goto", likely=UNSET), node[3], False)

    def _merge(self, test: Value, yes: Memory, no: Memory) -> Memory:
        for cell, value in yes.items() - no.items():
            other = no.get(cell) or (self.load(cell) if cell.is_shared else UNSET)
            no[cell] = self._merged_cell(cell, test, value, other)
        for cell in self.outside:
            if cell.is_shared and cell in no and cell not in yes:
                no[cell] = self._merged_cell(cell, test, self.load(cell), no[cell])
        return no

    def _merged_cell(self, cell: Cell, test: Value, yes: Value, no: Value) -> Value:
        if type(yes) is Record and type(no) is Load and no.cell is cell:
            no = Record({}, yes.base if type(yes.base) is Load and yes.base.cell is cell else no)
        elif type(no) is Record and type(yes) is Load and yes.cell is cell:
            yes = Record({}, no.base if type(no.base) is Load and no.base.cell is cell else yes)
        return self.merged(test, yes, no)

    def join(self, states: Sequence[State]) -> None:
        """Goes on from any of the states, oldest first, or from the present one."""
        states = [*states, State(self.memory, self.guard)] if self.alive else states
        self.alive = bool(states)
        if len(states) == 1:
            self.memory, self.guard = states[0]
        elif states:
            outer = reduce(_common, (state.guard for state in states))
            tests = [_condition(since(state.guard, outer)) for state in states]
            self.memory = states[-1].memory
            for test, state in zip(tests[-2::-1], states[-2::-1], strict=True):
                self.memory = self._merge(test, state.memory, self.memory)
            self.guard = guarded(outer, Op("or", tests), True)

    def branch(self, test: Value, then: Callable[[], Value | None], otherwise: Callable[[], Value | None]) -> Value:
        truth = decided(test)
        if truth is not None:
            return (then() if truth else otherwise()) or UNSET
        before, outer, jumps = self.memory, self.guard, self.jumps
        self.memory = dict(before)
        self.guard = yes_guard = guarded(outer, test, True)
        yes_value = then()
        yes = State(self.memory, self.guard) if self.alive else None
        self.memory, self.alive = before, True
        self.guard = no_guard = guarded(outer, test, False)
        no_value = otherwise()
        if yes and self.alive:
            self.memory = self._merge(test, yes.memory, self.memory)
            if yes.guard is yes_guard and self.guard is no_guard:
                self.guard = outer
            else:
                sides = [_condition(since(guard, outer)) for guard in (yes.guard, self.guard)]
                self.guard = guarded(outer, Op("or", sides), True)
            return self.merged(test, yes_value or UNSET, no_value or UNSET)
        if yes:
            (self.memory, self.guard), self.alive = yes, True
        if type(test) is Status and jumps == self.jumps and self.guard in (yes_guard, no_guard):
            self.guard = outer
        return (yes_value if yes else no_value) or UNSET

    def _if(self, node: Node) -> None:
        test = self.evaluate(node[1])
        if self.alive and (node[2] or node[3]):
            self.branch(test, lambda: self.execute(node[2]), lambda: self.execute(node[3]))

    def within(self, target: str, work: Callable[[], None]) -> list[State]:
        """The states that jump to the target while `work` runs."""
        exits = self.frame.exits
        outer, exits[target] = exits.get(target, []), []
        work()
        found, exits[target] = exits[target], outer
        return found

    def _switch(self, node: Node) -> None:
        value = self.evaluate(node[1])
        tests = [
            _any([compute("==", (value, self.evaluate(label))) for label in labels if label]) for labels, _ in node[2]
        ]
        no_match = compute("unary!", (_any(tests),))
        start = State(self.memory, self.guard)

        def enter(test: Value) -> None:
            truth = decided(test)
            if truth is not False:
                self.join([State(dict(start.memory), start.guard if truth else guarded(start.guard, test, True))])

        def cases() -> None:
            for test, (labels, body) in zip(tests, node[2], strict=True):
                enter(_any([test, no_match]) if None in labels else test)
                self.execute(body)
            if not any(None in labels for labels, _ in node[2]):
                enter(no_match)

        self.alive = False
        self.join(self.within("break", cases))

    def _try(self, node: Node) -> None:
        before = State(dict(self.memory), self.guard)
        test = Unknown("an exception")
        self.guard = guarded(before.guard, test, False)
        outer, history = self.history, dict[Cell, list[Value]]()
        self.history = history
        self.execute(node[1])
        self.history = outer
        ends = [State(self.memory, self.guard)] if self.alive else []
        thrown = before.memory
        for cell, values in history.items():
            if outer is not None:
                outer.setdefault(cell, []).extend(values)
            self._interrupt(thrown, cell, values)
        for handler in node[2]:
            self.memory, self.alive = dict(thrown), True
            self.guard = guarded(guarded(before.guard, test, True), Unknown("an exception"), True)
            self.execute(handler)
            ends += [State(self.memory, self.guard)] if self.alive else []
        self.alive = False
        self.join(ends)

    def _interrupt(self, memory: Memory, cell: Cell, values: Sequence[Value]) -> None:
        """An exception may leave the cell with any of the values."""
        old = memory.get(cell) or (self.load(cell) if cell.is_shared else values[0])
        if len(values) <= _MAX_INTERRUPTED:
            for value in values:
                old = memory[cell] = self._merged_cell(cell, Unknown("an exception"), value, old)
        elif cell.is_shared:
            memory.pop(cell, None)  # Its writers account for them.
        else:
            lost = Unknown("a variable that an exception interrupts", cell.at, likely=values[-1])
            memory[cell] = Record({}, lost, old.kind) if type(old) is Record else lost


def _any(tests: Sequence[Value]) -> Value:
    if any(decided(test) for test in tests):
        return ONE
    tests = [test for test in tests if decided(test) is None]
    return Op("or", tests) if len(tests) > 1 else tests[0] if tests else ZERO
