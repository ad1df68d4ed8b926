"""Tells whether a place can be reached in a world, without splitting that world further."""

from clspec.host.arithmetic import compute, truth_of
from clspec.host.solve.solver import Solver
from clspec.host.solve.worlds import World, assumed
from clspec.host.values import (
    ONE,
    UNSET,
    Changed,
    Choice,
    Const,
    Guard,
    Marker,
    Op,
    Outside,
    Pick,
    Reached,
    Status,
    Value,
)

_MAX_GUARDS = 24
_MAX_KNOWN_DEPTH = 7


def allows(solver: Solver, guard: Guard | None, world: World) -> bool:
    """False if a test on the way to a place surely fails in this world."""
    for _ in range(_MAX_GUARDS if world and not solver.is_flat else 0):
        while guard and type(guard.test) is Status:
            guard = guard.outer
        if not guard:
            break
        if _known_truth(solver, guard.test, world, _MAX_KNOWN_DEPTH) is (not guard.truth):
            return False
        guard = guard.outer
    return True


def _known_truth(solver: Solver, test: Value, world: World, depth: int) -> bool | None:
    if (known := world.get(("test", test))) is not None:
        return known is ONE
    if type(test) is Reached:
        truths, guard = set(), test.guard
        while guard and guard is not test.outer and depth:
            truth = _known_truth(solver, guard.test, world, depth - 1)
            truths.add(truth if truth is None else truth == guard.truth)
            guard = guard.outer
        return False if False in truths else None if None in truths or not depth else True
    leaf = _known(solver, test, world, depth)
    return None if leaf is None else assumed(leaf, world) if truth_of(leaf) is None else truth_of(leaf)


def _known(solver: Solver, value: Value, world: World, depth: int) -> Value | None:
    """What a value is in a world that decides all its choices."""
    if type(value) is Const:
        return value
    if (bound := world.get(value)) is not None:
        return bound
    solver.run.budget.spent += 1
    if type(value) is Op:
        operands = []
        for operand in value.operands:
            if not depth or not (known := _known(solver, operand, world, depth - 1)):
                return None
            operands.append(known)
        return compute(value.symbol, operands)
    if type(value) is Choice:
        truth = _known_truth(solver, value.test, world, depth - 1) if depth else None
        if (
            truth is None
            and type(value.yes if value.no is UNSET else value.no) is not Const
            and UNSET in (value.yes, value.no)
        ):
            truth = value.no is UNSET
        return (
            None if truth is None or not depth else _known(solver, value.yes if truth else value.no, world, depth - 1)
        )
    if type(value) is Pick:
        index = _known(solver, value.index, world, depth - 1) if depth else None
        return (
            _known(solver, value.items.get(index.value, value.other), world, depth - 1)
            if type(index) is Const
            else None
        )
    if type(value) in (Outside, Changed) and (
        value in solver.relevant or (type(value) is Changed and value.old in solver.relevant)
    ):
        found = solver.options(value, world, "test")
        return found[0][0] if len(found) == 1 else None
    return None if type(value) is Marker else value
