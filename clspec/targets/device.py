"""A real device's limits, and what its driver makes of each unit."""

import codecs
import contextlib
import os
import posixpath
import uuid
from collections.abc import Sequence
from pathlib import Path

from clspec.device import BuildError, Device, Program, cl
from clspec.targets.code_object import Binary, with_callee_spills
from clspec.targets.known import Target, find_target
from clspec.targets.logs import Failure, unfound_includes
from clspec.targets.units import Build, Unit, Usage, joined

_INLINED = ("-Dnoinline=always_inline", "-D__noinline__=__always_inline__")


def target_of(device: Device) -> Target:
    """The device's own limits. AMD reports 256 items whatever can run, so a known chip's count holds."""
    handle = device.handle
    most = max(handle.max_work_group_size, *handle.max_work_item_sizes)
    width, height, depth = [*handle.max_work_item_sizes, 1, 1][:3]
    limits = Target(device.name, most, max_depth=depth, wave=1, max_plane=(width, height))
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
    """Each `directory` is one that mirrors SRC."""

    def __init__(self, device: Device) -> None:
        self._device = device

    def build(self, unit: Unit, directory: str) -> Build:
        """With each kernel's figures."""
        try:
            program = self._program(unit, directory)
            usages = self._amd_usages(program, unit, directory) if self._device.vendor == "amd" else {}
            return Build(unit, usages or {name: self._usage(program, name) for name in program.kernel_names()})
        except (BuildError, cl.Error) as error:
            return Build(unit, None, str(error))

    def binary(self, unit: Unit, directory: str) -> Build:
        """With the binary, and no list of kernels until it is `loaded`."""
        try:
            return Build(unit, {}, binary=self._program(unit, directory, is_exact=unit.is_captured).binary())
        except (BuildError, cl.Error) as error:
            return Build(unit, None, str(error))

    def loaded(self, build: Build) -> Build:
        try:
            program = self._device.load(build.binary)
            return build._replace(kernels={name: self._usage(program, name) for name in program.kernel_names()})
        except (BuildError, cl.Error) as error:
            return Build(build.unit, None, f"error: the driver does not load its own binary: {error}")

    def failure(self, build: Build, originals: str) -> Failure:
        """Not every driver's log obeys `#line`, so the lines come from a build of the files in `originals`."""
        original = self.build(build.unit, originals)
        if original.failed:
            return Failure(original, "build-failed", "error", f"does not build on {self._device.name}")
        what = f"builds on {self._device.name} only without its copies"
        return Failure(build, "build-failed", "error", what, blames_copies=True)

    def unfound_include(self, unit: Unit, originals: str, roots: Sequence[str]) -> Failure | None:
        """Reads the files as the application passes them: in a string, and with only the options that it gives.

        Other drivers also search the working directory, which is not known here. AMD's searches nothing else.
        """
        if self._device.vendor != "amd" or unit.is_captured:
            return None
        source = b""
        for name in unit.files:
            path = next(filter(Path.is_file, (Path(folder, name) for folder in (originals, *roots))))
            source += os.fsencode(f'#line 1 "{name}"\n') + path.read_bytes().removeprefix(codecs.BOM_UTF8) + b"\n"
        if b"include" in source:
            try:  # The error at its end saves the time of generating code.
                self._device.build(source + b"#error\n", " ".join(map(_quoted, unit.given)))
            except BuildError as error:
                if log := unfound_includes(error.log):
                    what = f"does not build on {self._device.name} with the application's options"
                    return Failure(Build(unit, None, log), "include-unreachable", "error", what)
        return None

    def _program(self, unit: Unit, directory: str, is_exact: bool = False) -> Program:
        source, options = os.fsencode(joined(unit.files)), unit.options
        if is_exact:  # A tuned copy exists only in a build of the very text that was captured.
            (name,) = unit.files
            source, options = Path(directory, name).read_bytes(), (f"-I{posixpath.dirname(name)}", *options)
        # Some drivers cache by source text and would miss an edit to an included file.
        source += f"\n/* {uuid.uuid4()} */\n".encode()
        return self._device.build(source, " ".join(map(_quoted, options)), directory)

    def _amd_usages(self, program: Program, unit: Unit, directory: str) -> dict[str, Usage]:
        binary = Binary(program.binary())
        if not (binary.has_callees and any(usage.scratch_bytes for usage in binary.usages.values())):
            return binary.usages
        try:
            inlined = Binary(self._program(unit.with_options(_INLINED), directory).binary()).usages
        except BuildError:
            return binary.usages
        return {name: with_callee_spills(usage, inlined.get(name, usage)) for name, usage in binary.usages.items()}

    def _usage(self, program: Program, name: str) -> Usage:
        kernel = program.kernel(name)
        queries = (cl.kernel_work_group_info.LOCAL_MEM_SIZE, cl.kernel_work_group_info.PRIVATE_MEM_SIZE)
        local, private = (kernel.get_work_group_info(query, self._device.handle) for query in queries)
        return Usage(local, private)
