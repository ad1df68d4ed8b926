"""The three kinds of device memory that hold a sample's blocks."""

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from clspec.capture.model import Image
from clspec.capture.objects import Contents
from clspec.device import Device, cl
from clspec.replay.compare import Bytes

ACCESS_FLAGS = 7  # CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY and CL_MEM_READ_ONLY
_IMAGE1D_ARRAY = 0x10F5


class NotReplayable(Exception):
    """This device cannot hold a sample's memory or take its arguments. The text says why."""


def load(contents: Contents) -> Bytes:
    """A block's captured bytes."""
    array = np.empty(sum(piece.size for piece in contents.pieces), np.uint8)
    for offset, data in contents.chunks():
        array[offset : offset + len(data)] = np.frombuffer(data, np.uint8)
    return array


class Storage:
    """A block on the device. Transfers are finished when they return."""

    def __init__(self, device: Device, size: int) -> None:
        if size > device.handle.max_mem_alloc_size:
            limit = device.handle.max_mem_alloc_size
            raise NotReplayable(f"it needs a buffer of {size:,} bytes, and this device allows {limit:,}")
        self.device, self.size = device, size

    def write(self, data: Bytes) -> None:
        raise NotImplementedError

    def read(self) -> Bytes:
        raise NotImplementedError

    def buffer(self) -> Any:
        raise NotReplayable("an image shares its memory with a buffer that it was not made from")

    def copy_to(self, spare: Any) -> None:
        """Enqueues a copy of its bytes to a buffer of its size, and does not wait."""
        cl._cl._enqueue_copy_buffer(self.device.queue, self.buffer(), spare)

    def copy_from(self, spare: Any) -> None:
        cl._cl._enqueue_copy_buffer(self.device.queue, spare, self.buffer())

    def restore(self, contents: Contents) -> None:
        self.write(load(contents))

    def holds(self, contents: Contents) -> bool:
        return bool(np.array_equal(self.read(), load(contents)))


class BufferStorage(Storage):
    """Captured contents pass through one piece at a time, so a large buffer is never in host memory whole."""

    def __init__(self, device: Device, size: int, flags: int) -> None:
        super().__init__(device, size)
        self._buffer = cl.Buffer(device.context, flags & ACCESS_FLAGS, size)

    def buffer(self) -> Any:
        return self._buffer

    def write(self, data: Bytes | bytes, offset: int = 0) -> None:
        cl._cl._enqueue_write_buffer(self.device.queue, self._buffer, data, offset)

    def _read(self, offset: int, size: int) -> Bytes:
        array = np.empty(size, np.uint8)
        cl._cl._enqueue_read_buffer(self.device.queue, self._buffer, array, offset)
        return array

    def read(self) -> Bytes:
        return self._read(0, self.size)

    def restore(self, contents: Contents) -> None:
        for offset, data in contents.chunks():
            self.write(data, offset)

    def holds(self, contents: Contents) -> bool:
        return all(self._read(offset, len(data)).tobytes() == data for offset, data in contents.chunks())


def create_image(device: Device, image: Image, buffer: Any = None) -> Any:
    if not device.handle.image_support:
        raise NotReplayable("it takes an image, and this device has none")
    description = cl.ImageDescriptor()
    description.shape = (image.width, image.height, image.depth)  # pyopencl sets the array size with it.
    description.image_type, description.array_size = image.type, image.array_size
    description.pitches = (image.row_pitch if buffer is not None and image.height else 0, 0)
    description.num_mip_levels = description.num_samples = 0
    description.buffer = buffer
    layout = cl.ImageFormat(image.order, image.channel_type)
    return cl.Image(device.context, image.flags & ACCESS_FLAGS, layout, desc=description, _through_create_image=True)


class ImageStorage(Storage):
    def __init__(self, device: Device, size: int, image: Image) -> None:
        super().__init__(device, size)
        self.image = create_image(device, image)
        rows = image.array_size if image.type == _IMAGE1D_ARRAY else image.height
        slices = 1 if image.type == _IMAGE1D_ARRAY else image.depth or image.array_size
        self._region = (image.width, rows or 1, slices or 1)
        if math.prod(self._region) * self.image.element_size != size:
            raise NotReplayable("an image's shape does not fit its captured bytes")

    def write(self, data: Bytes) -> None:
        cl._cl._enqueue_write_image(self.device.queue, self.image, (0, 0, 0), self._region, data)

    def read(self) -> Bytes:
        array = np.empty(self.size, np.uint8)
        cl._cl._enqueue_read_image(self.device.queue, self.image, (0, 0, 0), self._region, array)
        return array

    def copy_to(self, spare: Any) -> None:
        cl._cl._enqueue_copy_image_to_buffer(self.device.queue, self.image, spare, (0, 0, 0), self._region, 0)

    def copy_from(self, spare: Any) -> None:
        cl._cl._enqueue_copy_buffer_to_image(self.device.queue, spare, self.image, 0, (0, 0, 0), self._region)


class SvmStorage(Storage):
    """Shared virtual memory lies elsewhere than it did, so the pointers in it are moved on the way in and out.

    A pointer is an aligned 64-bit word whose value lies in one of the sample's shared blocks.
    """

    def __init__(self, device: Device, size: int, captured_address: int, peers: Sequence["SvmStorage"]) -> None:
        super().__init__(device, size)
        self._allocation = cl.SVMAllocation(device.context, size, 0, cl.svm_mem_flags.READ_WRITE)
        self.address: int = self._allocation.svm_ptr
        self.captured_address, self._peers = captured_address, peers

    def pointer(self, offset: int) -> Any:
        interface = {"data": (self.address + offset, False), "shape": (self.size - offset,), "typestr": "|u1"}
        return cl.SVM(np.asarray(SimpleNamespace(__array_interface__=interface | {"version": 3})))

    def buffer(self) -> Any:
        return self._allocation.as_buffer(self.device.context)

    def _moved(self, data: Bytes, inward: bool) -> Bytes:
        moved = data.copy()
        old, new = (each[: len(data) // 8 * 8].view(np.uint64) for each in (data, moved))
        for peer in (peer for peer in self._peers if peer.captured_address):
            start, target = (peer.captured_address, peer.address)[:: 1 if inward else -1]
            inside = old - np.uint64(start) <= peer.size
            new[inside] = old[inside] - np.uint64(start) + np.uint64(target)
        return moved

    def write(self, data: Bytes) -> None:
        cl._cl._enqueue_svm_memcpy(self.device.queue, True, self._allocation, cl.SVM(self._moved(data, inward=True)))

    def read(self) -> Bytes:
        array = np.empty(self.size, np.uint8)
        cl._cl._enqueue_svm_memcpy(self.device.queue, True, cl.SVM(array), self._allocation)
        return self._moved(array, inward=False)
