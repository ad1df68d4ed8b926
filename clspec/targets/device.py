"""Builds on a real OpenCL device, through pyopencl."""

import contextlib
import os
import uuid
import warnings
from typing import Any

import pyopencl

from clspec.model import InputError, Location
from clspec.targets.known import Target, find_target
from clspec.targets.logs import Failure
from clspec.targets.units import Build, Unit, Usage, joined

cl: Any = pyopencl  # Its type stubs leave out the queries used here.
_AMD, _NVIDIA = 0x1002, 0x10DE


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
    return f"{device.name.strip()} ({', '.join([*board, device.platform.name.strip(), kind])})"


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


def _quoted(option: str) -> str:
    return f'-I "{option[2:]}"' if option.startswith("-I") and " " in option else option


class Device:
    def __init__(self, wanted: str) -> None:
        """`wanted` is a position in the list of devices, or part of a name. GPUs come first among matches."""
        self._device = _choose(wanted)
        try:
            self._context = cl.Context([self._device])
        except cl.Error as error:
            raise InputError(
                "device-missing", Location(""), f"{_title(self._device)} cannot be used: {error}"
            ) from None
        self.name: str = self._device.name.strip()
        self.identity = {
            "device": self.name,
            "platform": self._device.platform.name.strip(),
            "driver": self._device.driver_version.strip(),
        }

    def target(self) -> Target:
        """The device's own limits. AMD reports 256 items whatever can run, so a known chip's count holds."""
        device = self._device
        most = max(device.max_work_group_size, *device.max_work_item_sizes)
        limits = Target(self.name, most, max_depth=device.max_work_item_sizes[2], wave=1)
        chip = self.name if device.vendor_id == _AMD else ""
        if device.vendor_id == _NVIDIA and "cl_nv_device_attribute_query" in device.extensions:
            chip = f"sm_{device.compute_capability_major_nv}{device.compute_capability_minor_nv}"
        with contextlib.suppress(LookupError):
            limits = find_target(chip)._replace(name=self.name)
        return limits._replace(
            local_bytes=device.local_mem_size,
            units=device.max_compute_units,
            max_allocation=device.max_mem_alloc_size,
        )

    def build(self, unit: Unit, directory: str, keep_binary: bool = False) -> Build:
        # Some drivers cache by source text and would miss an edit to an included file.
        source = f"{joined(unit.files)}/* {uuid.uuid4()} */\n"
        # pyopencl.Program would add its own cache, include directory and options to the build.
        program = cl._cl._Program(self._context, os.fsencode(source))
        with contextlib.chdir(directory), warnings.catch_warnings(action="ignore"):
            try:
                program._build(os.fsencode(" ".join(map(_quoted, unit.options))), [self._device])
                kernels = {kernel.function_name: self._usage(kernel) for kernel in program.all_kernels()}
                binary = bytes(program.get_info(cl.program_info.BINARIES)[0]) if keep_binary else b""
            except cl.Error as error:
                log = program.get_build_info(self._device, cl.program_build_info.LOG)
                return Build(unit, None, log.strip() or str(error))
        return Build(unit, kernels, binary=binary)

    def failure(self, build: Build, originals: str) -> Failure:
        """Not every driver's log obeys `#line`, so the lines come from a build of the files in `originals`."""
        original = self.build(build.unit, originals)
        if original.failed:
            return Failure(original, "build-failed", "error", f"does not build on {self.name}")
        return Failure(build, "build-failed", "error", f"builds on {self.name} only without its copies")

    def _usage(self, kernel: Any) -> Usage:
        queries = (cl.kernel_work_group_info.LOCAL_MEM_SIZE, cl.kernel_work_group_info.PRIVATE_MEM_SIZE)
        local, private = (kernel.get_work_group_info(query, self._device) for query in queries)
        return Usage(local, private)
