"""C integer arithmetic on values that may be unknown."""

from collections.abc import Callable
from typing import NamedTuple

from clspec.kernels.constant import BINARY, UNARY, evaluate

_OPERATIONS: dict[str, Callable[[int, int], int]] = {**BINARY, "min": min, "max": max}
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")

# What a value was computed from.
LOCAL = 1  # the local id or the local size
GROUP = 2  # the group's place in the range
ASSUMED = 4  # a macro that the build may define otherwise


class IntType(NamedTuple):
    bits: int
    signed: bool


INT = IntType(32, True)
SIZE_T = IntType(64, False)
BOOL = IntType(1, False)


class Value(NamedTuple):
    number: int | None  # None: not known, or not an integer
    type: IntType = INT
    taint: int = 0

    def tainted(self, taint: int) -> "Value":
        return Value(self.number, self.type, self.taint | taint)


def unknown(taint: int = 0) -> Value:
    return Value(None, INT, taint)


def convert(value: Value, to: IntType | None) -> Value:
    """`value` as a variable of type `to` would hold it; None stands for any type but an integer."""
    if value.number is None or to is None:
        return unknown(value.taint)
    number = int(value.number != 0) if to == BOOL else value.number & ((1 << to.bits) - 1)
    if to.signed and number >> (to.bits - 1):
        number -= 1 << to.bits
    return Value(number, to if to.bits >= INT.bits else INT, value.taint)


def literal(text: str) -> Value:
    number = evaluate(text)
    if number is None:
        return unknown()
    suffix = text[len(text.rstrip("uUlL")) :].lower()
    bits = 64 if "l" in suffix or number >> 32 else 32
    return Value(number, IntType(bits, "u" not in suffix and not number >> (bits - 1)))


def binary(op: str, left: Value, right: Value) -> Value:
    taint = left.taint | right.taint
    if left.number is None or right.number is None or (op in "/%" and not right.number):
        return unknown(taint)
    if op in ("<<", ">>"):  # OpenCL takes the count modulo the width.
        shifted = BINARY[op](left.number, right.number % left.type.bits)
        return convert(Value(shifted, left.type, taint), left.type)
    common = max(left.type, right.type, key=lambda each: (each.bits, not each.signed))
    a, b = (convert(side, common).number or 0 for side in (left, right))
    return convert(Value(int(_OPERATIONS[op](a, b)), common, taint), INT if op in _COMPARISONS else common)


def unary(op: str, value: Value) -> Value:
    if value.number is None or op not in UNARY:
        return unknown(value.taint)
    return convert(value._replace(number=int(UNARY[op](value.number))), INT if op == "!" else value.type)
