"""The kernels, their sizes, their arguments, and what NumPy says they must compute."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import distribution
from math import isqrt
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Extent = tuple[int, ...]


def times(extent: Extent) -> str:
    return "×".join(map(str, extent))


class Local(NamedTuple):
    """A `__local` argument."""

    floats: int


class Output(NamedTuple):
    """The buffer that the kernel writes."""

    expected: Array
    initial: Array | None = None  # None: a pattern that no result has
    stride: int = 1  # `expected` covers only every so-many rows


class Workload(NamedTuple):
    global_size: Extent
    arguments: tuple[Array | Local | Output | int, ...]


class Case(NamedTuple):
    kernel: str
    sizes: tuple[Extent, ...]
    workload: Callable[..., Workload]  # of the number of values, a power of four, and the local size
    package: str = ""  # the distribution whose file `path` is, if not the benchmark's own
    path: str = ""

    @property
    def title(self) -> str:
        return f"{self.package} {self.kernel}".strip()

    def copy(self, size: Extent) -> str:
        return f"{self.kernel}_clspec_{'x'.join(map(str, (*size, 1, 1)[:3]))}"

    def source(self) -> str:
        if self.package:
            return Path(str(distribution(self.package).locate_file(self.path))).read_text("utf-8")
        return (Path(__file__).parent / "kernels" / f"{self.kernel}.cl").read_text("utf-8")


@cache
def _values(count: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).random(count, np.float32)


def _square(count: int, seed: int = 0) -> Array:
    return _values(count, seed).reshape(isqrt(count), -1)


def _reduce(count: int, size: int) -> Workload:
    values = _values(count)
    return Workload((count // 2,), (values, Output(values.reshape(-1, 2 * size).sum(1)), count, Local(size)))


def _scan(count: int, size: int) -> Workload:
    values = _values(count)[: count // size * size].reshape(-1, size)
    return Workload((values.size,), (values, Output(values.cumsum(1)), Local(size)))


def _bitonic(count: int, size: int) -> Workload:
    values = _values(count).reshape(-1, size)
    return Workload((count,), (values, Output(np.sort(values)), Local(size)))


def _gemm(count: int, width: int, height: int) -> Workload:
    a, b = _square(count // 4), _square(count // 4, 1)
    return Workload(a.shape, (a, b, Output(a @ b), len(a), Local(width * height), Local(width * height)))


def _stencil(count: int, width: int, height: int) -> Workload:
    image = _square(count)
    n, padded = len(image), np.pad(image, 2, "edge")
    rows = np.sum([padded[y : y + n] for y in range(5)], 0)
    means = np.sum([rows[:, x : x + n] for x in range(5)], 0) / 25
    return Workload(image.shape, (image, Output(means), n, Local((width + 4) * (height + 4))))


def _histogram(count: int, size: int) -> Workload:
    data = np.random.default_rng(0).integers(0, 256, 4 * count, np.uint8)
    counts = Output(np.bincount(data).astype(np.uint32), np.zeros(256, np.uint32))
    return Workload((count // 16 // size * size,), (data, counts, data.size))


def _transpose(count: int, width: int, height: int) -> Workload:
    matrix = _square(count)
    return Workload(matrix.shape, (matrix, Output(matrix.T), len(matrix), Local((width + 1) * height)))


def _nbody(count: int, size: int) -> Workload:
    bodies = _values(max(count // 32, 4096)).reshape(-1, 4)
    stride = len(bodies) // 16
    delta = bodies[None, :, :3].astype(np.float64) - bodies[::stride, None, :3]
    pull = (delta * (bodies[:, 3] / ((delta**2).sum(2) + 0.01) ** 1.5)[..., None]).sum(1)
    output = Output(np.pad(pull, ((0, 0), (0, 1))).astype(np.float32), stride=stride)
    return Workload((len(bodies),), (bodies, output, len(bodies), Local(4 * size)))


def _softmax(count: int, size: int) -> Workload:
    rows = _values(count).reshape(-1, 4096)
    powers = np.exp(rows)
    return Workload((len(rows) * size,), (rows, Output(powers / powers.sum(1)[:, None]), 4096, Local(size)))


def _spmv(count: int, size: int) -> Workload:
    random, rows = np.random.default_rng(0), count // 512
    starts = np.append(0, random.integers(1, 512, rows).cumsum()).astype(np.int32)
    columns = random.integers(0, rows, starts[-1], np.int32)
    values, x = _values(count)[: starts[-1]], _values(rows, 1)
    y = Output(np.add.reduceat(values * x[columns], starts[:-1]))
    return Workload((rows * size,), (starts, columns, values, x, y, Local(size)))


def _fir(count: int, size: int) -> Workload:
    taps, length = _values(11, 1), (count - 10) // size * size
    signal = _values(count)[: length + 10]
    output = Output(np.correlate(signal, taps))
    return Workload((length,), (signal, taps, output, len(taps), Local(size + 10)))


def _fft(count: int, size: int) -> Workload:
    points = _values(count).view(np.complex64).reshape(-1, 2 * size)
    return Workload((points.size // 2,), (points, Output(np.fft.fft(points)), Local(4 * size)))


def _chain(count: int, size: int) -> Workload:
    seeds, steps, stride = _values(count)[: count // 16 // size * size], 32, size
    cells = [seeds[::stride] * (i % 7) + i for i in range(150)]
    for _ in range(steps):
        for i in range(150):
            cells[i] = 0.75 * cells[i] + 0.25 * cells[(i + 1) % 150]
    return Workload((seeds.size,), (seeds, Output(np.square(cells).sum(0), stride=stride), steps))


def _silx_sort(count: int, size: int) -> Workload:
    values = _values(count).reshape(-1, 8 * size)
    ordered = np.sort(values)
    ordered[1::2] = ordered[1::2, ::-1]  # Odd groups sort downwards.
    return Workload((count // 8,), (Output(ordered, values), Local(8 * size)))


def _silx_max_min(count: int, size: int) -> Workload:
    # As silx launches it: as many groups as a group has items. Each group also reads the first values.
    values = _values(max(count, size * size))
    blocks, first = values.reshape(-1, size, size), values[:size]
    bounds = [np.maximum(blocks.max((0, 2)), first.max()), np.minimum(blocks.min((0, 2)), first.min())]
    return Workload((size * size,), (values, Output(np.stack(bounds, 1)), values.size, Local(2 * size)))


def _pyfai_sum(count: int, size: int) -> Workload:
    values = (_values(count) * 1000).astype(np.int32)
    sums = values.reshape(-1, size).sum(1, np.int32).repeat(size)
    return Workload((count,), (values, Output(sums), Local(size)))


def _pyfai_scan(count: int, size: int) -> Workload:
    values = _values(count).reshape(-1, 2 * size)
    return Workload((count // 2,), (values, Output(values.cumsum(1)), Local(2 * size)))


def affine(*global_size: int) -> Workload:
    values = _values(int(np.prod(global_size)))
    return Workload(global_size, (values, Output(2 * values + 1)))


_POWERS = ((64,), (256,), (512,), (1024,))
_ANY = ((64,), (256,), (517,), (1024,))
_SQUARES = ((8, 8), (16, 16), (32, 32))
_SILX, _PYFAI = "silx/resources/opencl", "pyFAI/resources/openCL/collective"

# These kernels use their local size.
SIZED = (
    Case("reduce", _POWERS, _reduce),
    Case("scan", _ANY, _scan),
    Case("bitonic", _POWERS, _bitonic),
    Case("gemm", _SQUARES, _gemm),
    Case("stencil", ((16, 16), (32, 8), (32, 32)), _stencil),
    Case("histogram", _ANY, _histogram),
    Case("transpose", _SQUARES, _transpose),
    Case("nbody", _POWERS, _nbody),
    Case("softmax", _POWERS, _softmax),
    Case("spmv", ((32,), (64,), (128,), (256,)), _spmv),
    Case("fir", _ANY, _fir),
    Case("fft", _POWERS, _fft),
    Case("bsort_all", _POWERS, _silx_sort, "silx", f"{_SILX}/bitonic.cl"),
    Case("max_min_reduction_stage1", _POWERS[1:], _silx_max_min, "silx", f"{_SILX}/image/max_min.cl"),
    Case("test_sum_int_reduction", _POWERS, _pyfai_sum, "pyFAI", f"{_PYFAI}/reduction.cl"),
    Case("test_blelloch_scan", _POWERS, _pyfai_scan, "pyFAI", f"{_PYFAI}/scan.cl"),
)
REGISTER_HEAVY = Case("chain", _ANY[1:], _chain)
UNGROUPED = Case("affine", ((4, 64),), affine)
