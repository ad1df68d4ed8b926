"""Recreates a sample's arguments on a device. Those that shared memory in the captured run share it again."""

import contextlib
import ctypes
import os
from collections.abc import Iterator, Sequence
from typing import Any

from clspec.capture.model import Argument, Buffer, Image, Kind, Local, Sample, Sampler, Svm, Value
from clspec.device import Device, cl
from clspec.replay.compare import Bytes
from clspec.replay.storage import (
    ACCESS_FLAGS,
    BufferStorage,
    ImageStorage,
    NotReplayable,
    Storage,
    SvmStorage,
    create_image,
)

_EXEC_INFO_SVM_PTRS = 0x11B6


def users(sample: Sample, block: int) -> dict[int, Buffer | Svm | Image]:
    """The arguments that lie in a block, by their number."""
    arguments = enumerate(sample.arguments)
    return {n: each for n, each in arguments if isinstance(each, Buffer | Svm | Image) and each.memory == block}


@contextlib.contextmanager
def _refusals(what: str) -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        raise NotReplayable(f"this device did not take {what} ({str(error).splitlines()[0]})") from None
    except (TypeError, OverflowError):
        raise NotReplayable(f"the capture has a number out of range in {what}") from None


def _has_svm(device: Device) -> bool:
    with contextlib.suppress(cl.Error):
        return bool(device.handle.svm_capabilities)
    return False


class Memory:
    """Raises NotReplayable. `blocks` has one Storage for each of the sample's; they are undefined until `reset`."""

    def __init__(self, device: Device, sample: Sample) -> None:
        self._device, self._sample = device, sample
        self._shared: list[SvmStorage] = []
        self._objects: dict[tuple[type, Argument], Any] = {}
        with _refusals("its memory"):
            self.blocks = [self._storage(index) for index in range(len(sample.memory))]
        for number, argument in enumerate(sample.arguments):
            if (type(argument), argument) not in self._objects:
                with _refusals(f"argument {number}"):
                    self._objects[type(argument), argument] = self._object(argument)

    def _storage(self, index: int) -> Storage:
        block, arguments = self._sample.memory[index], list(users(self._sample, index).values())
        if index in self._sample.indirect or any(isinstance(each, Svm) for each in arguments):
            if _has_svm(self._device):
                self._shared.append(SvmStorage(self._device, block.size, block.address, self._shared))
                return self._shared[-1]
            if self._sample.indirect:
                raise NotReplayable("it follows pointers in shared virtual memory, and this device has none")
        if image := next((each for each in arguments if isinstance(each, Image) and not each.from_buffer), None):
            return ImageStorage(self._device, block.size, image)
        flags = {each.flags & ACCESS_FLAGS if isinstance(each, Buffer) else 0 for each in arguments}
        return BufferStorage(self._device, block.size, flags.pop() if len(flags) == 1 else 0)

    def _region(self, storage: Storage, offset: int, size: int) -> Any:
        return storage.buffer() if size == storage.size else storage.buffer().get_sub_region(offset, size)

    def _object(self, argument: Argument) -> Any:
        if argument is None:
            return None
        if isinstance(argument, Value):
            return argument.data
        if isinstance(argument, Local):
            return cl.LocalMemory(argument.size)
        if isinstance(argument, Sampler):
            return cl.Sampler(self._device.context, *argument)
        storage, offset = self.blocks[argument.memory], argument.offset
        if isinstance(argument, Svm):
            if isinstance(storage, SvmStorage):
                return storage.pointer(offset)
            return self._region(storage, offset, storage.size - offset)
        if isinstance(argument, Buffer):
            return self._region(storage, offset, argument.size)
        if isinstance(storage, ImageStorage):
            return storage.image
        return create_image(self._device, argument, self._region(storage, offset, argument.size))

    def reset(self, contents: Sequence[Bytes | None] | None = None) -> None:
        """Gives each block its captured `before`, or else its array in `contents`, where None leaves it alone."""
        with _refusals("its memory"):
            for index, (storage, block) in enumerate(zip(self.blocks, self._sample.memory, strict=True)):
                if contents is None:
                    storage.restore(block.before)
                elif (data := contents[index]) is not None:
                    storage.write(data)

    def read(self) -> list[Bytes]:
        return [storage.read() for storage in self.blocks]

    def bind(self, kernel: Any) -> None:
        """Sets the sample's arguments on a pyopencl.Kernel, which may have further ones."""
        for number, argument in enumerate(self._sample.arguments):
            with _refusals(f"argument {number}"):
                kernel.set_arg(number, self._objects[type(argument), argument])
        if self._sample.indirect:
            pointers = (ctypes.c_void_p * len(self._shared))(*(each.address for each in self._shared))
            # pyopencl lacks this call. Its extension module leads to the OpenCL library that it uses.
            library = ctypes.CDLL("OpenCL" if os.name == "nt" else cl._cl.__file__)
            handle, size = ctypes.c_void_p(kernel.int_ptr), ctypes.c_size_t(ctypes.sizeof(pointers))
            if status := library.clSetKernelExecInfo(handle, _EXEC_INFO_SVM_PTRS, size, pointers):
                raise NotReplayable(f"this device did not take its shared virtual memory: error {status}")


def bind_placeholders(device: Device, kernel: Any, kind: Kind) -> list[Any]:
    """Sets arguments of the right kinds and sizes, for a launch that must never run. Returns what has to stay alive."""
    held = []
    for number, (parameter, seen) in enumerate(zip(kind.parameters, kind.totals.arguments, strict=True)):
        with _refusals(f"argument {number}"):
            if parameter.kind == "buffer":
                held.append(cl.Buffer(device.context, 0, 4))
            elif parameter.kind == "image":
                pixel = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
                held.append(cl.create_image(device.context, 0, pixel, (2, 2, 2) if "3d" in parameter.type else (1, 1)))
            elif parameter.kind == "sampler":
                held.append(cl.Sampler(device.context, False, cl.addressing_mode.NONE, cl.filter_mode.NEAREST))
            elif parameter.kind == "local":
                held.append(cl.LocalMemory(seen.size))
            elif parameter.kind == "value":
                held.append(seen.value or bytes(min(seen.size, device.handle.max_parameter_size)))
            else:
                raise NotReplayable(f"argument {number} is a {parameter.kind}")
            kernel.set_arg(number, held[-1])
    return held
