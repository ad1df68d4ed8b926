"""The number types of C and OpenCL, known by name."""

import re

from clspec.host.arithmetic import compute
from clspec.host.form import Type
from clspec.host.values import Const, Op, Value

INTEGER = re.compile(r"(cl_)?u?(int|long|short|char)(\d+_t)?|s?size_t|size_type|unsigned.*|long .*|ptrdiff_t|DWORD")
FLOAT = re.compile(r"(cl_)?(float|double)")
_UNSIGNED = re.compile(r"(cl_)?u")
_REAL = {"float", "ceil", "floor", "sqrt", "log2", "log", "**"}
_MAX_DEPTH = 4
_SIZES = {
    **dict.fromkeys(("char", "uchar", "unsigned char"), 1),
    **dict.fromkeys(("half", "short", "ushort", "unsigned short"), 2),
    **dict.fromkeys(("int", "uint", "unsigned", "unsigned int", "float"), 4),
    **dict.fromkeys(("double", "size_t", "cl_long", "cl_ulong", "long long"), 8),
}


def size_of(type: Type) -> int | None:
    if type.form:
        return 8 if type.form == "*" else None
    match = re.fullmatch(r"(?:cl_)?([a-z]+?)(2|3|4|8|16)?|u?int(8|16|32|64)_t", type.name)
    if type.name in _SIZES or not match:
        return _SIZES.get(type.name)
    if match[3]:
        return int(match[3]) // 8
    size = _SIZES.get(match[1]) or _SIZES.get("cl_" + match[1])
    return size and size * {None: 1, "3": 4}.get(match[2], int(match[2] or 1))


def _may_be_real(value: Value, depth: int) -> bool:
    """As far as the expression shows."""
    if type(value) is not Op or value.symbol == "int":
        return type(value) is Const and type(value.value) is float
    return value.symbol in _REAL or (depth > 0 and any(_may_be_real(part, depth - 1) for part in value.operands))


def as_number(value: Value, type: Type) -> Value:
    """The value once it is stored as the type, if both are numbers."""
    if type.form or not isinstance(value, Const | Op):
        return value
    if isinstance(value, Const) and not isinstance(value.value, int | float):
        return value
    if FLOAT.fullmatch(type.name):
        return compute("float", (value,))
    if type.name == "bool" and isinstance(value, Const):
        return compute("bool", (value,))
    if not INTEGER.fullmatch(type.name):
        return value
    if isinstance(value, Op):
        return Op("int", (value,)) if _may_be_real(value, _MAX_DEPTH) else value
    if isinstance(value.value, float):
        return compute("int", (value,))
    if not 0 <= int(value.value or 0) < 256 and _UNSIGNED.match(type.name) and (size := size_of(type) or 8) < 4:
        return compute("&", (value, Const(256**size - 1)))
    return value
