"""The sizes of scalar and vector types, in kernels and in host code."""

import re
from typing import NamedTuple

_BYTES = {"char": 1, "short": 2, "half": 2, "int": 4, "float": 4, "long": 8, "double": 8}
_REAL = ("half", "float", "double")
_NUMERIC = re.compile(rf"(u?)({'|'.join(_BYTES)})(2|3|4|8|16)?")
_FIXED_WIDTH = re.compile(r"u?int(8|16|32|64)_t")
_HOST_BYTES = {"unsigned": 4, "size_t": 8, "long long": 8}


class Numeric(NamedTuple):
    """A scalar or vector type of OpenCL C."""

    lane_bytes: int
    lanes: int
    is_integer: bool
    is_signed: bool

    @property
    def size(self) -> int:
        return self.lane_bytes * (4 if self.lanes == 3 else self.lanes)


def numeric(name: str) -> Numeric | None:
    """The type that a name such as `ulong` or `float4` has in a kernel."""
    match = _NUMERIC.fullmatch(name)
    return Numeric(_BYTES[match[2]], int(match[3] or 1), match[2] not in _REAL, not match[1]) if match else None


def host_size(name: str) -> int | None:
    """The bytes of a type in 64-bit host code. A plain `long` has none: Windows and Linux differ."""
    if fixed := _FIXED_WIDTH.fullmatch(name):
        return int(fixed[1]) // 8
    if name in ("long", "ulong", "unsigned long"):
        return None
    found = numeric(name.removeprefix("cl_").replace("unsigned ", "u"))
    return found.size if found else _HOST_BYTES.get(name)
