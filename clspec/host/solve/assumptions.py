"""What follows from a world: the assumptions that were made on the way to a value."""

from collections.abc import Sequence
from typing import Any

from clspec.host.arithmetic import OBJECTS, compute
from clspec.host.run.store import is_null
from clspec.host.values import (
    ARRAY,
    COUNT,
    ONE,
    ZERO,
    Choice,
    Const,
    Guard,
    Load,
    Op,
    Pick,
    Record,
    Value,
)

World = dict[Any, Any]

MAX_GUARDS = 24
_MAX_GUARD_DEPTH = 9
_FLIPPED = {"!=": ("==", False), ">=": ("<", False), ">": ("<", True), "<=": ("<", True)}


def identity(leaf: Value) -> object:
    return (leaf.value,) if type(leaf) is Const else leaf


class Assumptions:
    def __init__(self) -> None:
        self.steps = 0
        self._terms: dict[object, Value] = {}  # Equal operations are one value, so one assumption covers them all.

    def _term(self, key: object, value: Value) -> Value:
        return self._terms.setdefault(key, value)

    def is_zero(self, symbol: str, value: Value, number: int, world: World) -> bool:
        """Whether the world has assumed that an operation on a value and a number gives zero."""
        term = self._terms.get((symbol, identity(value), (number,)))
        return term is not None and self.truth(term, world) is False

    def apply(self, symbol: str, operands: Sequence[Value]) -> Value:
        result = compute(symbol, operands)
        if type(result) is not Op:
            return result
        if symbol == "float" or (symbol in ("int", "unary+") and type(operands[0]) is not Op):
            return operands[0]
        if symbol in _FLIPPED:
            plain, is_swapped = _FLIPPED[symbol]
            term = self.apply(plain, operands[::-1] if is_swapped else operands)
            return term if symbol == ">" else self.apply("unary!", (term,))
        if symbol == "==" and type(operands[0]) is Const:
            result = Op(symbol, operands[::-1])
        return self._term((symbol, *map(identity, result.operands)), result)

    def truth(self, leaf: Value, world: World) -> bool | None:
        leaf = world.get(leaf, leaf)
        if type(leaf) is Const:
            return bool(leaf.value)
        if type(leaf) is Record and leaf.kind is ARRAY and (0 not in leaf.fields or COUNT not in leaf.fields):
            return world.get((leaf,))  # A Python collection is false while it is empty.
        if type(leaf) in (*OBJECTS, Record):
            return True
        if type(leaf) is Op and leaf.symbol == "unary!":
            truth = self.truth(leaf.operands[0], world)
            return None if truth is None else not truth
        if type(leaf) is Op and leaf.symbol == "==" and world.get((leaf.operands[0],)) and is_null(leaf.operands[1]):
            return False
        known: bool | None = world.get((leaf,))
        return known

    def _assume(self, leaf: Value, truth: bool, world: World) -> World:
        if type(leaf) is Op and leaf.symbol == "unary!":
            return self._assume(leaf.operands[0], not truth, world)
        world = {**world, (leaf,): truth}
        if type(leaf) is Op and leaf.symbol == "==" and type(other := leaf.operands[1]) is Const:
            if truth:
                world[leaf.operands[0]] = other
            elif other.value in (0, None):
                world[leaf.operands[0],] = True
        elif not truth and type(leaf) is not Op:
            world[leaf] = ZERO
        return world

    def known(self, value: Value, world: World, done: dict[Value, Value], depth: int) -> Value:
        """The value as far as the world already settles it."""
        if type(value) is Const or depth > _MAX_GUARD_DEPTH:
            return value
        if value in world:
            bound: Value = world[value]
            return bound
        if value not in done:
            self.steps += 1
            done[value] = self._known(value, world, done, depth + 1)
        return done[value]

    def _known(self, value: Value, world: World, done: dict[Value, Value], depth: int) -> Value:
        def truth(test: Value) -> bool | None:
            return world[test,] if (test,) in world else self.truth(self.known(test, world, done, depth), world)

        if type(value) is Choice:
            side = truth(value.test)
            return value if side is None else self.known(value.yes if side else value.no, world, done, depth)
        if type(value) is Load and value in self._terms:
            return self.known(self._terms[value], world, done, depth)
        if type(value) is Pick:
            index = self.known(value.index, world, done, depth)
            item = value.items.get(index.value) if type(index) is Const else None
            return self.known(item, world, done, depth) if item else value
        if type(value) is not Op or value.symbol in ("sizeof", "rank", "unless empty"):
            return value
        if value.symbol in ("and", "or"):
            truths, stop = [truth(operand) for operand in value.operands], value.symbol == "or"
            return Const(int(stop)) if stop in truths else value if None in truths else Const(int(not stop))
        if value.symbol == "unary!" and (side := truth(value.operands[0])) is not None:
            return ZERO if side else ONE
        term = self.apply(value.symbol, [self.known(operand, world, done, depth) for operand in value.operands])
        result: Value = world.get(term, term)
        return result

    def allows(self, guard: Guard | None, world: World) -> bool:
        """False if the world contradicts a test on the way to a statement."""
        done: dict[Value, Value] = {}
        for _ in range(MAX_GUARDS if world else 0):
            if guard is None:
                break
            truth = world.get((guard.test,))
            if (self.truth(self.known(guard.test, world, done, 0), world) if truth is None else truth) is (
                not guard.holds
            ):
                return False
            guard = guard.outer
        return True
