"""The values of an OpenCL C expression, any of which may be unknown."""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

from clspec.ctext.constant import BINARY, UNARY, evaluate
from clspec.overruns.terms import Term, Trace, combined

_OPERATIONS: dict[str, Callable[[int, int], int]] = {**BINARY, "min": min, "max": max}
_ORDERINGS = ("<", "<=", ">", ">=")
_COMPARISONS = (*_ORDERINGS, "==", "!=")

# What a value was computed from.
LOCAL = 1  # the local id or the local size
GROUP = 2  # the group's place in the range
ASSUMED = 4  # a macro that the build may define otherwise
LOADED = 8  # memory, or a function that was not followed
RANGE = 16  # it is a test such as `get_global_id(0) < n`, which every item of a full group passes


class IntType(NamedTuple):
    bits: int
    signed: bool


INT = IntType(32, True)
SIZE_T = IntType(64, False)
BOOL = IntType(1, False)


class Array(NamedTuple):
    """A `__local` array, or the memory that a `__local` argument points to."""

    name: str
    line: int
    element: str | None
    extents: tuple["Value", ...]

    @property
    def lengths(self) -> tuple[int, ...]:
        return tuple(extent.number or 0 for extent in self.extents)


class Value(NamedTuple):
    number: int | None  # None: not known, or not an integer
    type: IntType = INT
    taint: int = 0
    array: Array | None = None  # what it points into
    parts: tuple["Value", ...] = ()  # a pointer's subscripts so far, or a vector's lanes
    trace: Trace | None = None  # how the number follows from the launch; only the tracer starts one

    def tainted(self, taint: int) -> "Value":
        if not taint & ~self.taint:
            return self
        parts = tuple([part.tainted(taint) for part in self.parts])
        return Value(self.number, self.type, self.taint | taint, self.array, parts, self.trace)

    @property
    def traced(self) -> Trace:
        return self.trace or Trace(self.number or 0)

    @property
    def outcome(self) -> frozenset[Term]:
        """What makes it true or false, as it is now."""
        if not self.trace:
            return frozenset()
        term, needs = self.trace
        return needs if isinstance(term, int) else needs | {term if self.number else ("==", term, 0)}

    @property
    def pinned(self) -> frozenset[Term]:
        """What makes it this very number."""
        term, needs = self.traced
        return needs if isinstance(term, int) else needs | {("==", term, self.number)}

    def given(self, condition: "Value", needs: frozenset[Term] | None = None) -> "Value":
        """This value, which it has because of how `condition` came out."""
        needs = condition.outcome if needs is None else needs
        value = self.tainted(condition.taint)
        if not needs:
            return value
        trace = None if self.number is None else Trace(self.traced.term, self.traced.needs | needs)
        return value._replace(parts=tuple([part.given(condition, needs) for part in self.parts]), trace=trace)


@functools.cache
def unknown(taint: int = 0) -> Value:
    return Value(None, INT, taint)


def taint_of(values: Iterable[Value]) -> int:
    taint = 0
    for value in values:
        taint |= value.taint
    return taint & ~RANGE


def composite(parts: Iterable[Value], array: Array | None = None) -> Value:
    parts = tuple(parts)
    return Value(None, INT, taint_of(parts), array, parts)


def _wrapped(number: int, to: IntType) -> int:
    if to == BOOL:
        return int(number != 0)
    number &= (1 << to.bits) - 1
    return number - (1 << to.bits) if to.signed and number >> (to.bits - 1) else number


def convert(value: Value, to: IntType | None) -> Value:
    """`value` as a variable of type `to` would hold it; None stands for any type but an integer."""
    if value.number is None or to is None:
        return unknown(value.taint)
    number, trace = _wrapped(value.number, to), value.trace
    if trace and isinstance(trace.term, int):
        trace = trace._replace(term=number)
    elif trace and to.bits < INT.bits:
        trace = trace._replace(needs=trace.needs | {("<", trace.term, 1 << (to.bits - to.signed))})
    return Value(number, to if to.bits >= INT.bits else INT, value.taint, trace=trace)


@functools.cache
def literal(text: str) -> Value:
    number = evaluate(text)
    if number is None:
        return unknown()
    suffix = text[len(text.rstrip("uUlL")) :].lower()
    bits = 64 if "l" in suffix or number >> 32 else 32
    return Value(number, IntType(bits, "u" not in suffix and not number >> (bits - 1)))


def _undecided(op: str, left: Value, right: Value) -> Value:
    """The result's taint says what kind of test it is, or could become."""
    taint = taint_of((left, right))
    if op in ("min", "max") and (left.number, right.number) != (None, None):  # The known side may be a bound.
        return unknown(taint | LOCAL)
    if op == "&" and unknown(LOCAL) in (left, right):  # It may stand for `&&`.
        return unknown(LOCAL)
    for one, other in ((left, right), (right, left)) if op in _COMPARISONS else ():
        if one.taint & (LOCAL | GROUP | LOADED) == LOCAL:
            return unknown(LOCAL)
        if one.taint & (LOCAL | GROUP | LOADED) == LOCAL | GROUP and other.number is None and op in _ORDERINGS:
            return unknown(LOCAL if other.taint & (LOCAL | GROUP) else taint | RANGE)
    return unknown(taint)


def _binary_on_parts(op: str, left: Value, right: Value) -> Value:
    if right.array and op == "+":
        left, right = right, left
    if left.array and not right.parts and op in ("+", "-"):
        return composite((*left.parts[:-1], binary(op, left.parts[-1], right)), left.array)
    if left.array or right.array or op in _COMPARISONS:
        return unknown(taint_of((left, right)))
    count = len(left.parts or right.parts)
    lanes = zip(left.parts or [left] * count, right.parts or [right] * count, strict=False)
    return composite(binary(op, a, b) for a, b in lanes)


def binary(op: str, left: Value, right: Value) -> Value:
    result = _computed(op, left, right)
    if result.number is None or not (left.trace or right.trace):
        return result
    (one, needs), (other, more) = left.traced, right.traced
    term = result.number if isinstance(one, int) and isinstance(other, int) else combined(op, one, other)
    if term is None:
        return unknown(LOCAL)
    return Value(result.number, result.type, result.taint, trace=Trace(term, needs | more))


def _computed(op: str, left: Value, right: Value) -> Value:
    if left.parts or right.parts:
        return _binary_on_parts(op, left, right)
    if left.number is None or right.number is None or (op in ("/", "%") and not right.number):
        return _undecided(op, left, right)
    taint = left.taint | right.taint
    if op in ("%", "&") or (op == "-" and left.taint & right.taint & GROUP):
        taint &= ~GROUP  # These are the ways from a global id back to a local one.
    if op in ("<<", ">>"):  # OpenCL takes the count modulo the width.
        return Value(_wrapped(BINARY[op](left.number, right.number % left.type.bits), left.type), left.type, taint)
    a, b = left.type, right.type
    common = a if (a.bits, b.signed) > (b.bits, a.signed) else b
    number = int(_OPERATIONS[op](_wrapped(left.number, common), _wrapped(right.number, common)))
    return Value(number, INT, taint) if op in _COMPARISONS else Value(_wrapped(number, common), common, taint)


def unary(op: str, value: Value) -> Value:
    if value.number is None or op not in UNARY:
        return unknown(value.taint)
    if value.trace:
        return {"!": binary("==", value, Value(0)), "+": value}.get(op, unknown(LOCAL))
    return convert(value._replace(number=int(UNARY[op](value.number))), INT if op == "!" else value.type)
