"""Builds a captured program on a device, by the steps that the application took."""

import os
import re
import warnings
from collections.abc import Mapping
from typing import Any

from clspec import device as devices
from clspec.capture.model import Program
from clspec.device import BuildError, Device, cl
from clspec.replay.staging import include_option, stage

_INVALID_PROGRAM = -44
# An application gives a vendor's options to that vendor alone. -save-temps would write where the capture says.
_FOREIGN_OPTIONS = {"nvidia": r"-cl-nv-|-nv-", "intel": r"-cl-intel-", "": r"-save-temps"}


def _portable(options: str, device: Device) -> str:
    platform = device.identity["platform"].lower()
    starts = "|".join(pattern for vendor, pattern in _FOREIGN_OPTIONS.items() if not vendor or vendor not in platform)
    return re.sub(rf"(?<!\S)(?:{starts})\S*(?:\s+\d+(?!\S))?", "", options)


class _Build:
    def __init__(self, device: Device, replaced: Mapping[str, bytes], extra: str, adds_directory: bool) -> None:
        self._device, self._replaced, self._extra, self._adds_directory = device, replaced, extra, adds_directory

    def _unit(self, program: Program) -> tuple[bytes, str]:
        staged = stage(program, self._replaced)
        directory = include_option(staged.directory) if program.files and self._adds_directory else ""
        words = (_portable(staged.options, self._device), directory, self._extra)
        return staged.source, " ".join(filter(None, words))

    def _compiled(self, program: Program) -> Any:
        context, (source, options) = self._device.context, self._unit(program)
        texts = ((each.path, self._replaced.get(each.content.name) or each.content.read()) for each in program.headers)
        headers = [(path, cl._cl._Program(context, text)) for path, text in texts]
        handle = cl._cl._Program(context, source)
        try:
            handle.compile(os.fsencode(options), [self._device.handle], headers)
        except cl.Error as error:
            raise BuildError(error.code, devices.Program(handle, self._device.handle).log() or str(error)) from None
        return handle

    def _linked(self, program: Program) -> Any:
        parts = [self.run(part).handle for part in program.inputs]
        options = os.fsencode(_portable(program.options, self._device))
        try:
            return cl._cl._Program.link(self._device.context, parts, options, [self._device.handle])
        except cl.Error as error:
            raise BuildError(error.code, str(error)) from None

    def run(self, program: Program) -> devices.Program:
        if program.step == "build":
            return self._device.build(*self._unit(program))
        if program.step == "compile":
            return devices.Program(self._compiled(program), self._device.handle)
        if program.step == "link":
            return devices.Program(self._linked(program), self._device.handle)
        if program.binary:
            return self._device.load(program.binary.read(), _portable(program.options, self._device))
        raise BuildError(_INVALID_PROGRAM, f"the capture holds no source for it: {program.reason}")


def build(
    device: Device,
    program: Program,
    replaced: Mapping[str, bytes] | None = None,
    extra_options: str = "",
    adds_directory: bool = True,
) -> devices.Program:
    """Raises BuildError. Threads may build at once.

    `replaced` has other text for a source or an included file, by its object's name: `{program.source.name: text}`.
    `adds_directory` makes any driver search the application's working directory. Some search the process's own first,
    so a caller should be in one that holds no headers.
    """
    with warnings.catch_warnings(action="ignore"):
        return _Build(device, replaced or {}, extra_options, adds_directory).run(program)


def in_language_of(device: Device, program: Program) -> Program:
    """The program with the device's own OpenCL C version in place of a later one that its options ask for."""
    own = re.search(r"\d\.\d", device.handle.opencl_c_version)

    def lowered(match: re.Match[str]) -> str:
        return min(match[0], own[0]) if own else match[0]

    options = re.sub(r"(?<=-cl-std=CL)\d\.\d", lowered, program.options)
    return program._replace(options=options, inputs=tuple(in_language_of(device, each) for each in program.inputs))
