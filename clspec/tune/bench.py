"""Runs copies on one sample at a time, in a worker process: times them, and hashes the memory that they leave."""

import contextlib
import functools
import statistics
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from clspec.capture.model import Image, Sample, Value
from clspec.device import BuildError, Device, cl, microseconds
from clspec.model import Remap, Size
from clspec.replay.compare import BYTES, Bytes, Layout
from clspec.replay.elements import image_layout
from clspec.replay.launch import LaunchError, enqueue, launch
from clspec.replay.memory import Memory, users
from clspec.replay.storage import NotReplayable, Storage, load
from clspec.tune.perturb import perturb

Data = Literal["captured", "perturbed", "gentle"]

# No query gives the size of a GPU's last cache. This much for each compute unit covers those of today.
_FLUSH_BYTES_PER_UNIT = 1 << 20
# A launch this long is timed once, and neither the cache nor the timer's noise matters to it.
LONG_MICROSECONDS = 20_000
_MICROSECONDS_PER_TIMING = 2_000
_MOST_ROUNDS = 5
_HOPELESS_RATIO = 2


class Runnable(NamedTuple):
    """A kernel in a built program, and the application's way to launch it."""

    binary: bytes
    options: str
    name: str
    dimensions: int
    size: Size | None
    remap: Remap | None = None
    global_size: Size | None = None  # in place of the sample's


class Timing(NamedTuple):
    """In microseconds. A program's launches find the cache somewhere between the two."""

    warm: float  # just after another launch on the same memory
    cold: float  # with none of its memory in the cache

    @property
    def mean(self) -> float:
        return (self.warm + self.cold) / 2


def _digest(data: Bytes) -> bytes:
    return xxh3_128_digest(data.data)


class _Snapshot:
    """One set of inputs, kept on the device so that it is quick to put back."""

    def __init__(self, device: Device, memory: Memory, contents: list[Bytes], values: dict[int, bytes]) -> None:
        self._queue, self._blocks, self.values = device.queue, memory.blocks, values
        self.digests = [_digest(data) for data in contents]
        memory.reset(contents)
        self._spares = [cl.Buffer(device.context, cl.mem_flags.READ_WRITE, block.size) for block in self._blocks]
        for block, spare in zip(self._blocks, self._spares, strict=True):
            block.copy_to(spare)
        self._queue.finish()

    def restore(self, indices: Sequence[int]) -> None:
        for index in indices:
            self._blocks[index].copy_from(self._spares[index])


def _perturb_block(sample: Sample, index: int, data: Bytes, layouts: Sequence[Layout], *how: Any) -> None:
    """Once for each stretch of it that an argument names."""
    stretches = {(each.offset, getattr(each, "size", len(data))): (n, each) for n, each in users(sample, index).items()}
    for (offset, size), (number, argument) in stretches.items():
        layout = image_layout(argument) if isinstance(argument, Image) else layouts[number]
        perturb(data[offset : offset + size], layout, *how)


@contextlib.contextmanager
def _as_fault() -> Iterator[None]:
    """Drivers report a kernel's fault, or a lack of memory, at whichever call comes next."""
    try:
        yield
    except cl.Error as error:
        raise LaunchError(error.code, has_started=True) from None


class Bench:
    """Methods raise BuildError, LaunchError or NotReplayable. Only `run` and `time` start kernels."""

    def __init__(self, wanted: str) -> None:
        self._device = Device(wanted)
        flush = self._device.handle.max_compute_units * _FLUSH_BYTES_PER_UNIT
        self._flush = cl.Buffer(self._device.context, 0, min(flush, self._device.handle.max_mem_alloc_size // 4 * 4))
        self._program = functools.lru_cache(maxsize=16)(self._device.load)
        self._snapshots: dict[Data, _Snapshot] = {}
        self._blocks: list[Storage] = []

    def load(self, sample: Sample, layouts: Sequence[Layout]) -> None:
        """`layouts` has each argument's element type."""
        self._snapshots.clear()
        self._blocks.clear()
        self._sample, self._layouts = sample, layouts
        self._memory = Memory(self._device, sample)
        self._blocks = self._memory.blocks

    def stage(self, data: Data) -> list[bytes]:
        """Makes that set of inputs ready, and returns each block's digest."""
        if data not in self._snapshots:
            contents = [load(block.before) for block in self._sample.memory]
            values = {}
            if data != "captured":
                how = data == "gentle", np.random.default_rng(0)
                for index, block in enumerate(contents):
                    _perturb_block(self._sample, index, block, self._layouts, *how)
                for number, (argument, layout) in enumerate(zip(self._sample.arguments, self._layouts, strict=True)):
                    if isinstance(argument, Value) and layout != BYTES and layout.size > 1:
                        value = np.frombuffer(argument.data, np.uint8).copy()
                        perturb(value, layout, *how)
                        values[number] = value.tobytes()
            try:
                self._snapshots[data] = _Snapshot(self._device, self._memory, contents, values)
            except cl.Error as error:
                raise NotReplayable(f"this device has no room for spare copies of its memory: {error}") from None
        return self._snapshots[data].digests

    def _bound(self, runnable: Runnable, data: Data) -> tuple[Any, int, Sequence[int], Size | None, Size]:
        """The kernel with its arguments set, and the rest of what `launch` takes."""
        try:
            kernel = self._program(runnable.binary, runnable.options).kernel(runnable.name)
        except cl.Error as error:
            raise BuildError(error.code, f"the program has no kernel '{runnable.name}'") from None
        self._memory.bind(kernel)
        for number, value in self._snapshots[data].values.items():
            kernel.set_arg(number, value)
        whole, local = runnable.global_size or self._sample.global_size, runnable.size
        if not (remap := runnable.remap):
            return kernel, runnable.dimensions, whole, local, self._sample.offset
        assert remap.group
        kernel.set_arg(len(self._sample.arguments), np.array([*whole, 0, *(local or (1, 1, 1)), 0], np.uint64))
        extents = zip(whole, remap.group, remap.coarsening, strict=True)
        padded = [-(-extent // (group * factor)) * group for extent, group, factor in extents]
        return kernel, runnable.dimensions, padded, remap.group, self._sample.offset

    @_as_fault()
    def run(self, runnable: Runnable, data: Data) -> float:
        """Launches it once on that set of inputs, and returns the microseconds."""
        bound = self._bound(runnable, data)
        self._snapshots[data].restore(range(len(self._blocks)))
        return launch(self._device, *bound)

    @_as_fault()
    def digests(self, indices: Sequence[int]) -> list[bytes]:
        return [_digest(self._blocks[index].read()) for index in indices]

    @_as_fault()
    def time(self, runnable: Runnable, written: Sequence[int], to_beat: float) -> Timing:
        """On the captured data, of which a launch changes the `written` blocks. It is brief with a hopeless one."""
        first = self.run(runnable, "captured")
        # A CPU's driver may compile within the first launch.
        if first > LONG_MICROSECONDS and self._device.handle.type & cl.device_type.GPU:
            return Timing(first, first)
        bound = self._bound(runnable, "captured")
        # Another process can delay one short launch to many times its length.
        warm = min(self._launches(bound, written, [False] * (2 if first < _MICROSECONDS_PER_TIMING else 1)))
        if warm > min(LONG_MICROSECONDS, _HOPELESS_RATIO * to_beat):
            return Timing(warm, warm)
        rounds = max(1, min(_MOST_ROUNDS, int(_MICROSECONDS_PER_TIMING / max(warm, 1))))
        times = self._launches(bound, written, [True, False] * rounds)
        return Timing(statistics.median(times[1::2]), statistics.median(times[::2]))

    def _launches(self, bound: Sequence[Any], written: Sequence[int], flushes: Sequence[bool]) -> list[float]:
        """Enqueued all at once, as a program would, so that the device does not go idle between them."""
        queue, events = self._device.queue, []
        for is_flushed in flushes:
            self._snapshots["captured"].restore(written)
            if is_flushed:
                cl.enqueue_fill_buffer(queue, self._flush, np.uint32(0), 0, self._flush.size)
            events.append(enqueue(queue, *bound))
        queue.finish()
        return list(map(microseconds, events))
