"""Integer constant expressions."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

_MAX_SHIFT = 64


def _divide(a: int, b: int) -> int:
    quotient = abs(a) // abs(b)
    return quotient if (a < 0) == (b < 0) else -quotient


UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.inv,
    "!": operator.not_,
}
BINARY: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda a, b: a - b * _divide(a, b),
    "<<": lambda a, b: a << min(b, _MAX_SHIFT),
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
}


def _literal(text: str) -> int | None:
    match = re.fullmatch(r"(0[xX][0-9a-fA-F]{1,16}|(0[0-7]{0,22})|[1-9]\d{0,19})[uUlL]*", text)
    return int(match[1], 8 if match[2] else 0) if match else None


def fold(node: Any) -> int | None:
    """The value of a pycparser expression, if it is constant."""
    kind = type(node).__name__
    if kind == "Constant":
        return _literal(node.value)
    if kind == "UnaryOp" and node.op in UNARY:
        value = fold(node.expr)
        return None if value is None else int(UNARY[node.op](value))
    if kind == "TernaryOp":
        condition = fold(node.cond)
        return None if condition is None else fold(node.iftrue if condition else node.iffalse)
    if kind == "BinaryOp":
        left, right = fold(node.left), fold(node.right)
        try:
            return None if left is None or right is None else int(BINARY[node.op](left, right))
        except (ZeroDivisionError, ValueError):
            return None
    return None


@lru_cache(maxsize=1024)
def evaluate(text: str) -> int | None:
    """The value of an expression whose macros are expanded, if it is constant."""
    value = _literal(text.strip("() "))
    if value is not None:
        return value
    from pycparser import CParser, c_parser

    try:
        (declaration,) = CParser().parse(f"int value = ({text});").ext
        return fold(declaration.init)
    except (c_parser.ParseError, RecursionError, ValueError):
        return None
