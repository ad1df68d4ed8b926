"""Compares memory: bits first, then element by element within a tolerance."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

SCALARS: Mapping[str, np.dtype[Any]] = {
    name: np.dtype(code)
    for name, code in {
        **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
        **{"long": "i8", "ulong": "u8", "half": "f2", "float": "f4", "double": "f8"},
    }.items()
}

# By scalar type: relative for floating-point types, and absolute for integers, where the default is 0.
Tolerance = Mapping[str, float]
DEFAULT_TOLERANCE: Tolerance = MappingProxyType({"half": 2e-3, "float": 5e-5, "double": 1e-12})

_CHUNK_BYTES = 1 << 24


class Field(NamedTuple):
    """A run of scalars in an element, such as an array in a struct."""

    path: str  # as in `.position.s1`; empty if the element is one scalar
    offset: int
    scalar: str
    length: int = 1


class Layout(NamedTuple):
    """An element type. Bytes that no field covers are padding."""

    name: str
    size: int
    fields: tuple[Field, ...]

    @classmethod
    def vector(cls, scalar: str, width: int = 1) -> "Layout":
        step = SCALARS[scalar].itemsize
        if width == 1:
            return cls(scalar, step, (Field("", 0, scalar),))
        lanes = tuple(Field(f".s{lane:x}", lane * step, scalar) for lane in range(width))
        return cls(f"{scalar}{width}", step * (4 if width == 3 else width), lanes)


BYTES = Layout.vector("uchar")._replace(name="byte")


class Difference(NamedTuple):
    """How two blocks of memory differ. With `wrong` 0 they are within the tolerance, and the rest shows nothing."""

    wrong: int  # scalars beyond the tolerance
    total: int  # scalars compared
    error: float  # the largest, in the terms of the tolerance, also among those within it
    element: int = 0  # the first one that is beyond the tolerance
    field: str = ""
    scalar: str = ""
    expected: str = ""
    actual: str = ""

    @property
    def is_close(self) -> bool:
        return not self.wrong


def same_bits(one: Bytes, other: Bytes) -> bool:
    chunks = range(0, len(one), _CHUNK_BYTES)
    return all(np.array_equal(one[at : at + _CHUNK_BYTES], other[at : at + _CHUNK_BYTES]) for at in chunks)


def _errors(expected: NDArray[Any], actual: NDArray[Any]) -> NDArray[np.float64]:
    """Of values whose bits differ.

    A sum that nearly cancels has the rounding error of its terms, so a floating-point error is relative to the
    expected value or, if that is larger, to the median of those that differ. NaNs are alike whatever their bits.
    Where nothing but denormals differ, they are compared by their own size: kernels keep integers in floats so.
    """
    if expected.dtype.kind != "f":
        gap = np.maximum(expected, actual) - np.minimum(expected, actual)
        return np.asarray(gap.view(f"u{gap.itemsize}"), np.float64)
    smallest = float(np.finfo(expected.dtype).smallest_normal)
    with np.errstate(all="ignore"):
        wanted, got = expected.astype(np.float64), actual.astype(np.float64)
        sizes = np.abs(wanted)
        finite = np.sort(sizes[np.isfinite(sizes)])
        typical = finite[(len(finite) - 1) // 2] if len(finite) else 0.0
        least = smallest if np.any(finite >= smallest) else float(np.finfo(expected.dtype).smallest_subnormal)
        errors = np.abs(wanted - got) / np.maximum(sizes, max(typical, least))
        errors[np.isnan(errors)] = np.inf
        flushed = ((wanted == 0) | (got == 0)) & (sizes < smallest) & (np.abs(got) < smallest)
        errors[flushed | (np.isnan(wanted) & np.isnan(got))] = 0
    return np.asarray(errors, np.float64)


def _parts(size: int, layout: Layout) -> Iterator[tuple[int, int, Layout]]:
    """Byte ranges of whole elements, then whatever is left as bytes."""
    whole, step = size - size % layout.size, max(1, _CHUNK_BYTES // layout.size) * layout.size
    yield from ((at, min(at + step, whole), layout) for at in range(0, whole, step))
    if whole < size:
        yield whole, size, BYTES


def _values(memory: Bytes, layout: Layout, field: Field) -> NDArray[Any]:
    dtype, rows = SCALARS[field.scalar], len(memory) // layout.size
    return np.ndarray((rows, field.length), dtype, memory.data, field.offset, (layout.size, dtype.itemsize))


def compare(
    expected: Bytes, actual: Bytes, layout: Layout = BYTES, tolerance: Tolerance = DEFAULT_TOLERANCE
) -> Difference | None:
    """None if the bits are the same."""
    if same_bits(expected, actual):
        return None
    count, total, worst = 0, 0, 0.0
    first: tuple[int, Difference] | None = None  # with its offset in bytes
    for start, end, part in _parts(len(expected), layout):
        for field in part.fields:
            wanted, got = (_values(memory[start:end], part, field) for memory in (expected, actual))
            total += wanted.size
            bits = f"u{wanted.itemsize}"
            rows, columns = np.nonzero(wanted.view(bits) != got.view(bits))
            errors = _errors(wanted[rows, columns], got[rows, columns])
            worst = max(worst, float(errors.max(initial=0)))
            (beyond,) = np.nonzero(errors > (0 if part is BYTES else tolerance.get(field.scalar, 0)))
            count += len(beyond)
            if not len(beyond):
                continue
            row, column = int(rows[beyond[0]]), int(columns[beyond[0]])
            offset = start + row * part.size + field.offset + column * wanted.itemsize
            if first is None or offset < first[0]:
                path = field.path + (f"[{column}]" if field.length > 1 else "")
                values = str(wanted[row, column]), str(got[row, column])
                first = offset, Difference(0, 0, 0, offset // layout.size, path, field.scalar, *values)
    return (first[1] if first else Difference(0, 0, 0))._replace(wrong=count, total=total, error=worst)
