"""Launches a kernel and waits for it."""

from collections.abc import Sequence
from typing import Any

from clspec.device import Device, cl, microseconds

_REFUSALS = (-5, -54, -55)  # CL_OUT_OF_RESOURCES, CL_INVALID_WORK_GROUP_SIZE and CL_INVALID_WORK_ITEM_SIZE


class LaunchError(Exception):
    """The driver gave an error. If `has_started`, the kernel faulted, and the context may be of no further use."""

    def __init__(self, status: int, has_started: bool) -> None:
        super().__init__(status, has_started)
        self.status, self.has_started = status, has_started

    @property
    def is_refusal(self) -> bool:
        return self.status in _REFUSALS and not self.has_started

    def __str__(self) -> str:
        return f"error {self.status} (CL_{cl.status_code.to_string(self.status, 'ERROR_%d')})"


def enqueue(
    queue: Any,
    kernel: Any,
    dimensions: int,
    global_size: Sequence[int],
    local: Sequence[int] | None,
    offset: Sequence[int] = (0, 0, 0),
    wait_for: Sequence[Any] | None = None,
) -> Any:
    """Returns the event. Only the first `dimensions` entries of each size count."""
    sizes = [each and tuple(each[:dimensions]) for each in (global_size, local, offset if any(offset) else None)]
    try:
        return cl.enqueue_nd_range_kernel(queue, kernel, *sizes, wait_for)
    except cl.Error as error:
        raise LaunchError(error.code, has_started=False) from None


def launch(
    device: Device,
    kernel: Any,
    dimensions: int,
    global_size: Sequence[int],
    local: Sequence[int] | None,
    offset: Sequence[int] = (0, 0, 0),
) -> float:
    """Waits for the kernel, and returns the microseconds that the device took."""
    event = enqueue(device.queue, kernel, dimensions, global_size, local, offset)
    try:
        event.wait()
        device.queue.finish()
        return microseconds(event)
    except cl.Error as error:
        raise LaunchError(error.code, has_started=True) from None
