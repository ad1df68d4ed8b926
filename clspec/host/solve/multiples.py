"""Tells whether a global size is rounded to a multiple of the local size."""

from clspec.host.solve.worlds import World, identity
from clspec.host.values import ONE, ZERO, Const, Op, Value

_MAX_DEPTH = 6


def _is_zero(value: Value, world: World) -> bool:
    """Whether a test in this world says so."""
    holding = (Op("==", (value, ZERO)), Op("<=", (value, ZERO)))
    return world.get(("test", identity(value))) is ZERO or any(world.get(("test", identity(t))) is ONE for t in holding)


def is_multiple(value: Value, divisor: int, world: World, depth: int = 0) -> bool:
    """Whether an expression that is not constant rounds to a multiple, in one of the usual ways."""
    if type(value) is Const:
        return isinstance(value.value, int | float) and value.value % divisor == 0
    if divisor == 1 or any(_is_zero(Op(symbol, (value, Const(divisor))), world) for symbol in ("%", "modulo")):
        return True
    if type(value) is not Op or depth > _MAX_DEPTH:
        return False
    symbol, operands = value.symbol, value.operands
    multiples = (is_multiple(operand, divisor, world, depth + 1) for operand in reversed(operands))
    if symbol == "<<":
        shift = operands[1].value if type(operands[1]) is Const else None
        return isinstance(shift, int) and 0 <= shift < 64 and (1 << shift) % divisor == 0
    if symbol == "*":
        return any(multiples)
    if symbol == "&":
        return divisor & (divisor - 1) == 0 and any(multiples)
    if symbol in ("+", "-"):
        return not any(_residue(value, divisor, world, depth + 1).values())
    return symbol in ("min", "max", "int", "unary-") and all(multiples)


def _residue(value: Value, divisor: int, world: World, depth: int) -> dict[object, int]:
    """A sum as coefficients modulo the divisor, in which `x % divisor` counts as `x`."""
    total: dict[object, int] = {}
    pending = [(value, 1)]
    while pending:
        term, sign = pending.pop()
        if type(term) is Op and term.symbol in ("+", "-"):
            pending += [(term.operands[0], sign), (term.operands[1], -sign if term.symbol == "-" else sign)]
        elif type(term) is Op and term.symbol in ("%", "modulo") and is_multiple(term.operands[1], divisor, {}, depth):
            pending.append((term.operands[0], sign))
        elif type(term) is Const and isinstance(term.value, int):
            total[1] = (total.get(1, 0) + sign * term.value) % divisor
        elif not is_multiple(term, divisor, world, depth):
            total[identity(term)] = total.get(identity(term), 0) + sign
    return total
