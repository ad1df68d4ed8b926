"""Integer expressions over what a launch decides, which say how a value came about.

A term means something only while each of its steps stays within 0 to 2^31 - 1. In that range C's integer types of 32
bits and more all compute alike, so a term needs no types. `templates/dispatcher/source/formula.c` evaluates them too.
"""

import operator
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

TOP = 1 << 31

# The order of both is that of the dispatcher's codes.
LEAVES = ("id", "size", "global", "offset", "argument", "bytes", "macro")
OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a // b if b else -1,
    "%": lambda a, b: a % b if b else -1,
    "<<": lambda a, b: a << b if b < 31 else -1,
    ">>": lambda a, b: a >> b if b < 31 else -1,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    "min": min,
    "max": max,
}
_MIRRORED = {">": "<", ">=": "<="}
_MOST_STEPS = 48

# A leaf is one of LEAVES with a dimension, an argument's number or a macro's name.
Leaf = tuple[str, int | str]
Term = int | tuple[Any, ...]  # a number, a leaf, or (operator, term, term)


class Trace(NamedTuple):
    """A value is `term` for every launch and work-item that makes each of `needs` true."""

    term: Term
    needs: frozenset[Term] = frozenset()


def steps(term: Term) -> Iterator[Term]:
    """Its parts, each after its operands."""
    if isinstance(term, tuple) and len(term) == 3:
        yield from steps(term[1])
        yield from steps(term[2])
    yield term


@lru_cache(maxsize=4096)
def leaves(term: Term) -> frozenset[Leaf]:
    if isinstance(term, int):
        return frozenset()
    return leaves(term[1]) | leaves(term[2]) if len(term) == 3 else frozenset([term])


def kinds(term: Term) -> set[str]:
    return {kind for kind, _ in leaves(term)}


@lru_cache(maxsize=4096)
def _length(term: Term) -> int:
    return 1 + _length(term[1]) + _length(term[2]) if isinstance(term, tuple) and len(term) == 3 else 1


def combined(op: str, left: Term, right: Term) -> Term | None:
    """None if no term can say it. One operand is not a number."""
    if op in _MIRRORED:
        op, left, right = _MIRRORED[op], right, left
    if op in ("+", "*", "&") and isinstance(left, int):
        left, right = right, left
    if isinstance(right, int):
        if op == "&":
            right &= TOP - 1
        elif op in ("+", "-") and right < 0:
            op, right = "-" if op == "+" else "+", -right
        if (op, right) in (("+", 0), ("-", 0), ("*", 1), ("/", 1)):
            return left
    is_in_range = all(0 <= each < TOP for each in (left, right) if isinstance(each, int))
    return (op, left, right) if is_in_range and _length(left) + _length(right) < _MOST_STEPS else None


def replaced(term: Term, values: Mapping[Leaf, int]) -> Term:
    if isinstance(term, int):
        return term
    if len(term) == 2:
        return values.get(term, term)
    left, right = replaced(term[1], values), replaced(term[2], values)
    return right if (term[0], left) == ("+", 0) else left if (term[0], right) == ("+", 0) else (term[0], left, right)


def evaluate(term: Term, values: Mapping[Leaf, int]) -> int:
    """-1 if a leaf has no value, or a step leaves the range."""
    if isinstance(term, int):
        return term
    if len(term) == 2:
        return values.get(term, -1)
    if (left := evaluate(term[1], values)) < 0 or (right := evaluate(term[2], values)) < 0:
        return -1
    result = OPERATORS[term[0]](left, right)
    return int(result) if 0 <= result < TOP else -1
