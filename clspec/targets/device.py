"""A real device's limits, and what its driver makes of each unit."""

import contextlib
import os
import uuid

from clspec.device import BuildError, Device, Program, cl
from clspec.targets.known import Target, find_target
from clspec.targets.logs import Failure
from clspec.targets.units import Build, Unit, Usage, joined


def target_of(device: Device) -> Target:
    """The device's own limits. AMD reports 256 items whatever can run, so a known chip's count holds."""
    handle = device.handle
    most = max(handle.max_work_group_size, *handle.max_work_item_sizes)
    limits = Target(device.name, most, max_depth=handle.max_work_item_sizes[2], wave=1)
    chip = device.name if device.vendor == "amd" else ""
    if device.vendor == "nvidia" and "cl_nv_device_attribute_query" in handle.extensions:
        chip = f"sm_{handle.compute_capability_major_nv}{handle.compute_capability_minor_nv}"
    with contextlib.suppress(LookupError):
        limits = find_target(chip)._replace(name=device.name)
    return limits._replace(
        local_bytes=handle.local_mem_size,
        units=handle.max_compute_units,
        max_allocation=handle.max_mem_alloc_size,
    )


def _quoted(option: str) -> str:
    return f'-I "{option[2:]}"' if option.startswith("-I") and " " in option else option


class DeviceBuilder:
    def __init__(self, device: Device) -> None:
        self._device = device

    def build(self, unit: Unit, directory: str, keep_binary: bool = False) -> Build:
        # Some drivers cache by source text and would miss an edit to an included file.
        source = f"{joined(unit.files)}/* {uuid.uuid4()} */\n"
        try:
            program = self._device.build(os.fsencode(source), " ".join(map(_quoted, unit.options)), directory)
            kernels = {name: self._usage(program, name) for name in program.kernel_names()}
            return Build(unit, kernels, binary=program.binary() if keep_binary else b"")
        except (BuildError, cl.Error) as error:
            return Build(unit, None, str(error))

    def failure(self, build: Build, originals: str) -> Failure:
        """Not every driver's log obeys `#line`, so the lines come from a build of the files in `originals`."""
        original = self.build(build.unit, originals)
        if original.failed:
            return Failure(original, "build-failed", "error", f"does not build on {self._device.name}")
        return Failure(build, "build-failed", "error", f"builds on {self._device.name} only without its copies")

    def _usage(self, program: Program, name: str) -> Usage:
        kernel = program.kernel(name)
        queries = (cl.kernel_work_group_info.LOCAL_MEM_SIZE, cl.kernel_work_group_info.PRIVATE_MEM_SIZE)
        local, private = (kernel.get_work_group_info(query, self._device.handle) for query in queries)
        return Usage(local, private)
