"""Operators on constants."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from clspec.ctext.constant import BINARY, UNARY
from clspec.host.values import (
    NONE,
    ONE,
    UNSET,
    ZERO,
    Character,
    Closure,
    Const,
    Handle,
    Load,
    Op,
    Record,
    Ref,
    Scalar,
    Status,
    Unknown,
    Value,
)

_MAX_BITS = 64
_MAX_TEXT = 1 << 20
_LENGTH_MODIFIER = re.compile(r"(%[-+ #0-9.]*)(?:hh?|ll?|[zjt]|I64)")
OBJECTS = (Ref, Handle, Closure)


def _plus(a: Any, b: Any) -> Any:
    if isinstance(a, str) and not isinstance(b, str):
        return a + str(b) if type(b) is Character else a[b:]
    return a + b


def _percent(template: str, *items: Scalar) -> str:
    if re.search(r"%[-+ #.]*\d{4}", template):
        raise ValueError("the field is too wide")
    return _LENGTH_MODIFIER.sub(r"\1", template) % items


def _braces(template: str, *items: Scalar) -> str:
    if re.search(r"\{[^}]*(\d{4}|[.\[{])", template):
        raise ValueError("the field is not a plain value")
    return template.format(*items)


_OPERATORS: dict[str, Callable[..., Any]] = {
    **BINARY,
    **{f"unary{symbol}": work for symbol, work in UNARY.items()},
    "+": _plus,
    "*": lambda a, b: (a + 0) * (b + 0),
    "/": lambda a, b: a / b if float in (type(a), type(b)) else BINARY["/"](a, b),
    "divide": operator.truediv,
    "//": operator.floordiv,
    "modulo": lambda a, b: _percent(a, b) if isinstance(a, str) else a % b,
    "**": lambda a, b: a ** min(b, _MAX_BITS + 1),
    "min": min,
    "max": max,
    "abs": abs,
    "int": int,
    "float": float,
    "bool": bool,
    "ceil": math.ceil,
    "floor": math.floor,
    "sqrt": math.sqrt,
    "log2": math.log2,
    "log": math.log,
    "round": lambda a: math.floor(a + 0.5),
    "round to even": round,
    "bit_length": int.bit_length,
    "text": str,
    "join": lambda *parts: "".join(map(str, parts)),
    "percent": _percent,
    "braces": _braces,
    "compare": lambda a, b: (a > b) - (a < b),
    "length": len,
    "upper": str.upper,
    "lower": str.lower,
}


def _object_test(symbol: str, operands: Sequence[Value]) -> Value | None:
    """An object is never null."""
    if symbol == "unary!" and type(operands[0]) in OBJECTS:
        return ZERO
    if symbol in ("==", "!="):
        for one, other in (operands, operands[::-1]):
            if type(one) in (*OBJECTS, Record) and type(other) is Const and not other.value:
                return ONE if symbol == "!=" else ZERO
    return None


def compute(symbol: str, operands: Sequence[Value]) -> Value:
    """A constant if the operands are, else the operation itself."""
    if type(operands[0]) in (Op, Load) and operands[-1] is not UNSET and symbol not in ("==", "!="):
        return Op(symbol, operands)
    constants = [operand for operand in operands if type(operand) is Const]
    if len(constants) < len(operands):
        if type(operands[0]) is Status and len(operands) - len(constants) == 1:
            return Status("an error code")
        if UNSET in operands:
            return Unknown("a variable that is not set")
        return _object_test(symbol, operands) or Op(symbol, operands)
    if NONE in constants and symbol in ("==", "!="):
        is_equal = all(constant.value is None or constant is ZERO for constant in constants)  # ZERO is any false value
        return ONE if is_equal == (symbol == "==") else ZERO
    trail = constants[0].trail
    for constant in constants[1:]:
        trail += tuple(at for at in constant.trail if at not in trail)
    try:
        result = _OPERATORS[symbol](*(0 if constant.value is None else constant.value for constant in constants))
        if len(result) > _MAX_TEXT if isinstance(result, str) else abs(result) >= 1 << _MAX_BITS:
            raise OverflowError
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return Unknown("arithmetic that has no usable result", trail[-1] if trail else None)
    return Const(int(result) if isinstance(result, bool) else result, trail[-24:])
