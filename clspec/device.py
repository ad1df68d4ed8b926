"""One real OpenCL device: choosing it, building programs on it, and timing its launches."""

import contextlib
import functools
import os
from typing import Any, Literal

import pyopencl

from clspec.model import InputError, Location

cl: Any = pyopencl  # Its type stubs leave out the queries used here.
Vendor = Literal["amd", "nvidia", "other"]
_VENDORS: dict[int, Vendor] = {0x1002: "amd", 0x10DE: "nvidia"}


def _devices() -> list[Any]:
    devices = []
    with contextlib.suppress(cl.Error):  # No driver, like a driver with no device, is an error to OpenCL.
        for platform in cl.get_platforms():
            with contextlib.suppress(cl.Error):
                devices += platform.get_devices()
    return devices


def _title(device: Any) -> str:
    kind = "GPU" if device.type & cl.device_type.GPU else "CPU" if device.type & cl.device_type.CPU else "other"
    # AMD names a device after its chip, as in gfx1012, and gives the card's name apart.
    board = [device.board_name_amd.strip()] if "cl_amd_device_attribute_query" in device.extensions else []
    return f"{device.name.strip()} ({', '.join(filter(None, [*board, device.platform.name.strip(), kind]))})"


def _choose(wanted: str) -> Any:
    devices = _devices()
    if wanted.isdecimal() and int(wanted) < len(devices):
        return devices[int(wanted)]
    # A short number is a position in the list. A longer one, such as 5500, is part of a name.
    matching = [device for device in devices if wanted.lower() in _title(device).lower()]
    if matching and not (wanted.isdecimal() and len(wanted) < 3):
        return max(matching, key=lambda device: bool(device.type & cl.device_type.GPU))
    listing = "; ".join(f"[{index}] {_title(device)}" for index, device in enumerate(devices))
    message = f"no device matches '{wanted}'; the devices are {listing}" if devices else "no OpenCL device was found"
    raise InputError("device-missing", Location(""), message)


class BuildError(Exception):
    """The driver did not build a program. `log` is its build log, or the error's name if that is empty."""

    def __init__(self, status: int, log: str) -> None:
        super().__init__(log)
        self.status, self.log = status, log

    def __reduce__(self) -> tuple[type["BuildError"], tuple[int, str]]:
        return BuildError, (self.status, self.log)


class Program:
    """A program that is built for one device."""

    def __init__(self, handle: Any, device: Any) -> None:
        self.handle, self._device = handle, device

    def kernel(self, name: str) -> Any:
        """A new pyopencl.Kernel."""
        return cl.Kernel(self.handle, name)

    def kernel_names(self) -> list[str]:
        return list(filter(None, self.handle.get_info(cl.program_info.KERNEL_NAMES).split(";")))

    def binary(self) -> bytes:
        return bytes(self.handle.get_info(cl.program_info.BINARIES)[0])

    def log(self) -> str:
        return str(self.handle.get_build_info(self._device, cl.program_build_info.LOG)).strip()


class Device:
    """A device with a context of its own. `handle`, `context` and `queue` are pyopencl's objects."""

    def __init__(self, wanted: str = "") -> None:
        """`wanted` is a position in the list of devices, or part of a name. GPUs come first among matches."""
        self.wanted = wanted
        self.handle = _choose(wanted)
        self.name: str = self.handle.name.strip()
        self.title = _title(self.handle)
        try:
            self.context = cl.Context([self.handle])
        except cl.Error as error:
            raise InputError("device-missing", Location(""), f"{self.title} cannot be used: {error}") from None
        self.identity: dict[str, str] = {
            "device": self.name,
            "platform": self.handle.platform.name.strip(),
            "driver": self.handle.driver_version.strip(),
        }

    @property
    def vendor(self) -> Vendor:
        """Who made the GPU. A CPU is "other", whoever made it."""
        return _VENDORS.get(self.handle.vendor_id, "other") if self.handle.type & cl.device_type.GPU else "other"

    @functools.cached_property
    def queue(self) -> Any:
        """In order, and its events can be timed."""
        return cl.CommandQueue(self.context, properties=cl.command_queue_properties.PROFILING_ENABLE)

    def build(self, source: bytes, options: str = "", directory: str | None = None) -> Program:
        """Gives the driver exactly this text and these options, which pyopencl.Program would add to and cache.

        Threads may build at once, unless `directory` is given: it is the whole process's working directory meanwhile.
        """
        with contextlib.chdir(directory) if directory else contextlib.nullcontext():
            return self._built(cl._cl._Program(self.context, source), options)

    def load(self, binary: bytes, options: str = "") -> Program:
        try:
            handle = cl._cl._Program(self.context, [self.handle], [binary])
        except cl.Error as error:
            raise BuildError(error.code, str(error)) from None
        return self._built(handle, options)

    def _built(self, handle: Any, options: str) -> Program:
        program = Program(handle, self.handle)
        try:
            handle._build(os.fsencode(options), [self.handle])
        except cl.Error as error:
            raise BuildError(error.code, program.log() or str(error)) from None
        return program


def microseconds(event: Any) -> float:
    """How long the device worked on a command that has finished."""
    return float(event.profile.end - event.profile.start) / 1e3
