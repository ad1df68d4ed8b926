"""Changes the captured data a little. Zeros and small integers round exactly, and so hide a change of rounding."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clspec.replay.compare import SCALARS, Bytes, Layout, same_bits

_NOISE_LENGTH = 65_521  # a prime, so that the rows of an array get different noise
_PROBE_LENGTH = 4096
# Words with these exponents are taken for floats: about 1e-10 to 1e10.
_PLAUSIBLE_EXPONENTS = (94, 160)
_PIXEL_TYPES = ("char", "uchar", "short", "ushort")
_PIXEL_PERIOD = 24  # bytes that hold whole pixels of one to four channels
_LEAST_FRAME_BYTES = 256
_PIXEL_LIMIT = 64  # Bytes below this make no NaN, if the kernel reads them as floats.


def _perturb(values: NDArray[Any], is_gentle: bool, random: np.random.Generator) -> None:
    """`values` is a view of one dimension. Subnormals, infinities and NaNs stay, since they may be packed integers."""
    kind, word = np.finfo(values.dtype), np.dtype(f"u{values.itemsize}")
    length = min(len(values), _NOISE_LENGTH)
    noise = random.integers(1, 1 << (kind.nmant // 3 if is_gentle else kind.nmant * 2 // 3), length, word)
    fill = random.uniform(0.25, 0.5, length).astype(values.dtype)
    for start in range(0, len(values), _NOISE_LENGTH):
        part = values[start : start + length]
        bits, size = part.view(word), np.abs(part)
        with np.errstate(invalid="ignore"):
            np.bitwise_xor(
                bits, noise[: len(part)], out=bits, where=(size >= kind.smallest_normal) & (size <= kind.max)
            )
            if not is_gentle:
                np.copyto(part, fill[: len(part)], where=size == 0)


def _holds_floats(data: Bytes) -> bool:
    """For a buffer that a kernel takes as bytes and casts, as OpenCV's do."""
    words = data[: len(data) // 4 * 4].view(np.uint32)
    probe = words[:: len(words) // _PROBE_LENGTH | 1]
    exponents = probe[probe != 0] >> 23 & 0xFF
    lowest, highest = _PLAUSIBLE_EXPONENTS
    return len(exponents) > 0 and bool(np.mean((exponents >= lowest) & (exponents <= highest)) > 0.99)


def _is_blank_frame(data: Bytes, layout: Layout) -> bool:
    """Pixels or samples that are all alike, as when a camera gives black."""
    return (
        layout.name.rstrip("0123456789") in _PIXEL_TYPES
        and len(data) >= _LEAST_FRAME_BYTES
        and same_bits(data[_PIXEL_PERIOD:], data[:-_PIXEL_PERIOD])
    )


def perturb(data: Bytes, layout: Layout, is_gentle: bool, random: np.random.Generator) -> bool:
    """Changes `data` in place, and tells whether it holds any floating-point type.

    Each value moves by under 1%, and zeros become fractions. Gently, it moves far less and zeros stay, for a kernel
    that derives addresses or loop bounds from them. Other integers may be indices, so only a blank frame gets noise: in
    one half, since it may be a mask.
    """
    if layout.size == 1 and _holds_floats(data):
        layout = Layout.vector("float")
    if not is_gentle and _is_blank_frame(data, layout):
        dtype = SCALARS[layout.fields[0].scalar]
        half = np.array_split(np.ndarray(len(data) // dtype.itemsize, dtype, data.data), 2)[1]
        half[:] = np.resize(random.integers(_PIXEL_LIMIT, size=_NOISE_LENGTH, dtype=dtype), len(half))
    fields = [field for field in layout.fields if SCALARS[field.scalar].kind == "f" and len(data) >= layout.size]
    for field in fields:
        dtype = SCALARS[field.scalar]
        for offset in range(field.offset, field.offset + field.length * dtype.itemsize, dtype.itemsize):
            _perturb(np.ndarray(len(data) // layout.size, dtype, data.data, offset, (layout.size,)), is_gentle, random)
    return bool(fields)
