"""Builds binaries through the dispatcher, which alone can tell which copies hold for a program's text and options."""

import os
from typing import Self

import clspec
from clspec.device import Device
from clspec.replay.worker import Worker, WorkerLost
from clspec.targets.device import DeviceBuilder
from clspec.targets.units import Build, Unit

_NOT_INHERITED = dict.fromkeys(["CLSPEC_DISABLE", "CLSPEC_CAPTURE", "CLSPEC_RECORD", "CLSPEC_RUN_REPORT"])


class _Layered:
    """Lives in a child process, since the dispatcher must be loaded before the driver, and it hides the copies."""

    def __init__(self, output: str) -> None:
        clspec.enable(output)

    def open(self, wanted: str) -> None:
        self._builder = DeviceBuilder(Device(wanted))

    def binary(self, unit: Unit, directory: str) -> Build:
        return self._builder.binary(unit, directory)


class DispatchedBuilder:
    """`obstacle` is why the dispatcher cannot be loaded, if it cannot. Then no copy that needs a proof is built."""

    def __init__(self, device: Device, output: str) -> None:
        self._device, self.obstacle = device, ""
        self._worker = Worker(_Layered, os.path.abspath(output), env=_NOT_INHERITED)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.close()

    def build(self, unit: Unit, directory: str) -> Build:
        """The binary, and every kernel that is really in it."""
        builder = DeviceBuilder(self._device)
        try:
            if self._start():
                build: Build = self._worker.call("binary", unit, directory)
            else:  # A helper's clone is safe only where the dispatcher has found no overload.
                build = builder.binary(unit.with_macros(["CLSPEC_NO_CLONES"]), directory)._replace(unit=unit)
        except WorkerLost as loss:
            return Build(unit, None, f"error: the driver {loss}")
        return build if build.failed else builder.loaded(build)

    def _start(self) -> bool:
        if not (self.obstacle or self._worker.is_running):
            try:
                self._worker.call("open", self._device.wanted)
            except RuntimeError as error:
                self.obstacle = str(error)
        return not self.obstacle
