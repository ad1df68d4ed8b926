"""The number types of C and OpenCL, known by name."""

import re

from clspec.host.form import Type

INTEGER = re.compile(r"(cl_)?u?(int|long|short|char)(\d+_t)?|s?size_t|size_type|unsigned.*|long .*|ptrdiff_t|DWORD")
FLOAT = re.compile(r"(cl_)?(float|double)")
_SIZES = {"char": 1, "uchar": 1, "half": 2, "short": 2, "ushort": 2, "int": 4, "uint": 4, "unsigned": 4, "float": 4}
_SIZES |= {"double": 8, "size_t": 8, "cl_long": 8, "cl_ulong": 8, "long long": 8, "unsigned char": 1, "unsigned int": 4}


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
