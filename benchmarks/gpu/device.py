"""Builds, checks and times variants of one kernel on one device."""

import re
import statistics
import time
from collections.abc import Mapping
from math import prod

import numpy as np
import pyopencl as cl

from benchmarks.gpu.cases import Extent, Local, Output, Workload
from clspec.device import Device, microseconds

_POISON = 0xFF  # NaN as a float
_TOLERANCE = 1e-4  # of the largest expected value


def renamed(source: str, kernel: str, attribute: str = "") -> str:
    """`source` with `kernel` called KERNEL_peer, a name for which the dispatcher has no copies."""
    text, count = re.subn(rf"\bvoid\s+{kernel}\s*\(", f"{attribute} void {kernel}_peer(", source)
    if count != 1:
        raise ValueError(f"{kernel} is defined {count} times")
    return text


def required(size: Extent) -> str:
    return f"__attribute__((reqd_work_group_size{(*size, 1, 1)[:3]}))"


def _median_microseconds(events: list[cl.Event]) -> float:
    return statistics.median(map(microseconds, events))


class Timer:
    def __init__(self, device: Device, rounds: int) -> None:
        self._device, self._context, self._queue = device, device.context, device.queue
        self._rounds = rounds
        self._empty, _ = self.build("kernel void empty_peer(global int *unused) {}", "empty_peer")
        self._empty.set_arg(0, None)

    def build(self, source: str, name: str) -> tuple[cl.Kernel, float]:
        """The kernel, and the seconds that it took to get from source."""
        start = time.perf_counter()
        kernel = self._device.build(source.encode(), "-w").kernel(name)
        return kernel, time.perf_counter() - start

    def compare(self, kernels: Mapping[str, cl.Kernel], work: Workload, size: Extent | None) -> dict[str, float]:
        """Each kernel's median microseconds, or the driver's negative status. A wrong result raises.

        The kernels take turns, in rotating order, so that a change of clock speed meets them all.
        """
        output = next(argument for argument in work.arguments if isinstance(argument, Output))
        initial = output.initial
        if initial is None:
            initial = np.full(output.expected.nbytes * output.stride, _POISON, np.uint8)
        fresh, target = self._upload(initial), self._upload(initial)
        arguments = [target if argument is output else self._convert(argument) for argument in work.arguments]

        def launch(kernel: cl.Kernel, reset: bool = output.initial is not None) -> cl.Event:
            if reset:
                cl.enqueue_copy(self._queue, target, fresh)
            return cl.enqueue_nd_range_kernel(self._queue, kernel, work.global_size, size)

        results: dict[str, float] = {}
        for name, kernel in kernels.items():
            for index, argument in enumerate(arguments):
                kernel.set_arg(index, argument)
            try:
                launch(kernel, reset=True)
            except cl.Error as error:
                results[name] = error.code
            else:
                self._check(name, target, output)
        accepted = [name for name in kernels if name not in results]
        events: dict[str, list[cl.Event]] = {name: [] for name in accepted}
        for _ in range(self._rounds):
            accepted = accepted[1:] + accepted[:1]
            for name in accepted:
                events[name].append(launch(kernels[name]))
        self._queue.finish()
        return results | {name: _median_microseconds(own) for name, own in events.items()}

    def floor(self, global_size: Extent, size: Extent) -> float:
        """The microseconds that the device takes to start these groups and do nothing."""
        events = [cl.enqueue_nd_range_kernel(self._queue, self._empty, global_size, size) for _ in range(self._rounds)]
        self._queue.finish()
        return _median_microseconds(events)

    def _upload(self, array: np.ndarray) -> cl.Buffer:
        return cl.Buffer(self._context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ascontiguousarray(array))

    def _convert(self, argument: object) -> object:
        if isinstance(argument, Local):
            return cl.LocalMemory(4 * argument.floats)
        return self._upload(argument) if isinstance(argument, np.ndarray) else np.int32(argument)

    def _check(self, name: str, buffer: cl.Buffer, output: Output) -> None:
        expected = output.expected
        result = np.empty((len(expected) * output.stride, *expected.shape[1:]), expected.dtype)
        cl.enqueue_copy(self._queue, result, buffer)
        allowed = 0 if expected.dtype.kind in "iu" else _TOLERANCE * np.abs(expected).max()
        if not np.abs(result[:: output.stride] - expected).max() <= allowed:
            raise ArithmeticError(f"{name} computed a wrong result in {prod(result.shape)} values")
