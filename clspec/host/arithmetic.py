"""Operators on values, computed where the operands are constants."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from clspec.ctext.constant import BINARY, UNARY
from clspec.ctext.scalars import host_size
from clspec.host.kinds import FLOAT, INTEGER
from clspec.host.nodes import Character, Scalar, Type
from clspec.host.values import ONE, ZERO, Closure, Const, Handle, Object, Op, Ref, Status, Unknown, Value, value_of

_MAX_BITS = 64
_MAX_TEXT = 1 << 20
_LENGTH_MODIFIER = re.compile(r"(%[-+ #0-9.]*)(?:hh?|ll?|[zjt]|I64)")
_OBJECTS = (Ref, Handle, Closure, Object)
_UNSIGNED = re.compile(r"(cl_)?u")
_REAL = {"float", "ceil", "floor", "sqrt", "log2", "log", "**", "divide"}
_COMPARISONS = {"==", "!=", "<", "<=", ">", ">=", "-"}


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
    "unary!": lambda a: not isinstance(a, str) and not a,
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
    "text": str,
    "truth": bool,
    "join": lambda *parts: "".join(map(str, parts)),
    "percent": _percent,
    "braces": _braces,
    "compare": lambda a, b: (a > b) - (a < b),
    "length": len,
}


def fold(symbol: str, operands: Sequence[Scalar]) -> Scalar:
    """None if there is no usable result."""
    if symbol == "is none":
        return int(operands[0] is None)
    try:
        result: Scalar = _OPERATORS[symbol](*(0 if operand is None else operand for operand in operands))
        if len(result) > _MAX_TEXT if isinstance(result, str) else abs(result or 0) >= 1 << _MAX_BITS:
            return None
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return None
    return int(result) if isinstance(result, bool) else result


def truth_of(value: Value) -> bool | None:
    """As C tests it, if that is known. A string is a pointer, and an object is never null."""
    if type(value) is Const:
        return isinstance(value.value, str) or bool(value.value)
    return True if type(value) in _OBJECTS else None


def _on_objects(symbol: str, first: Value, last: Value) -> Value | None:
    if symbol == "unary!" and type(first) is Handle:  # The call that made it may have failed.
        return Status(0)
    if symbol in ("unary!", "is none"):
        return ZERO if type(first) in _OBJECTS else None
    if type(first) is Ref and type(last) is Ref:
        is_comparable = first.holder is last.holder and symbol in _COMPARISONS
        return compute(symbol, (value_of(first.key), value_of(last.key))) if is_comparable else None
    if type(first) is Ref and symbol in ("+", "-") and not isinstance(first.key, str):
        key = compute(symbol, (value_of(first.key), last))
        return Ref(first.holder, key.value if type(key) is Const else key)
    if symbol in ("==", "!=") and False in (truth_of(first), truth_of(last)):
        return Status(int(symbol == "!=")) if Handle in (type(first), type(last)) else ONE if symbol == "!=" else ZERO
    return None


def compute(symbol: str, operands: Sequence[Value]) -> Value:
    """A constant if the operands are, else the operation itself."""
    first, last = operands[0], operands[-1]
    if type(first) is Const and type(last) is Const:
        constants = [operand for operand in operands if type(operand) is Const]
        if len(constants) == len(operands):
            trail = tuple(dict.fromkeys([at for constant in constants for at in constant.trail]))[-12:]
            result = fold(symbol, [constant.value for constant in constants])
            return Unknown("arithmetic that has no usable result") if result is None else Const(result, trail)
    elif type(first) is Status or type(last) is Status:
        known = [
            one.on_success if isinstance(one, Status) else one.value
            for one in operands
            if isinstance(one, Status | Const)
        ]
        if len(known) == len(operands):
            return Status(fold(symbol, known))
    elif type(first) in _OBJECTS or type(last) in _OBJECTS:
        return _on_objects(symbol, first, last) or Op(symbol, operands)
    return Op(symbol, operands)


def _may_be_real(value: Value, depth: int = 4) -> bool:
    """As far as the expression shows."""
    if type(value) is not Op or value.symbol == "int":
        return type(value) is Const and type(value.value) is float
    return value.symbol in _REAL or (depth > 0 and any(_may_be_real(part, depth - 1) for part in value.operands))


def as_number(value: Value, to: Type) -> Value:
    """The value once it is stored as the type, if both are numbers."""
    if to.name in ("int", "size_t") and type(value) is Const and type(value.value) is int:
        return value
    if (
        to.form in ("*", "[]")
        or type(value) in _OBJECTS
        or (type(value) is Const and not isinstance(value.value, int | float))
    ):
        return value
    if to.name in ("bool", "_Bool"):
        return compute("bool", (value,)) if type(value) is Const else value
    if FLOAT.fullmatch(to.name):
        return compute("float", (value,))
    if _may_be_real(value) and INTEGER.fullmatch(to.name):
        return compute("int", (value,))
    if type(value) is Const and _UNSIGNED.match(to.name) and (size := host_size(to.name) or 8) < 4:
        return compute("&", (value, Const(256**size - 1)))
    return value
