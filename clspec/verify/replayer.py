"""The part of a verification that touches the driver. It lives in a worker process, one step to a call."""

import itertools
import os
import tempfile
from collections.abc import Mapping
from typing import Any, NamedTuple

import clspec
from clspec.capture.model import Kind, Program, Sample
from clspec.capture.objects import Contents, store
from clspec.device import BuildError, Device, cl
from clspec.model import InputError, Location
from clspec.replay.builds import build, in_language_of
from clspec.replay.elements import Elements
from clspec.replay.launch import enqueue, launch
from clspec.replay.memory import Memory, bind_placeholders
from clspec.replay.staging import stage
from clspec.replay.storage import NotReplayable
from clspec.verify.judge import Judge
from clspec.verify.results import Criteria, Mismatch, Result


class Facts(NamedTuple):
    identity: dict[str, str]
    memory: int  # bytes


class Concessions(NamedTuple):
    """What a program needed, to build on this device."""

    directory: bool  # an -I for the application's working directory
    language: bool  # an earlier version of OpenCL C


class Trial(NamedTuple):
    """What the runs of a sample have shown so far."""

    result: Result
    error: float
    mismatches: tuple[Mismatch, ...]


class Replayer:
    """Holds one program, and one sample of it, at a time."""

    def __init__(self, device: str, criteria: Criteria, through_dispatcher: bool) -> None:
        if through_dispatcher:
            try:
                clspec.enable()
            except RuntimeError as error:
                raise InputError("layer-build-failed", Location(""), str(error)) from None
        self._device, self._criteria = Device(device), criteria
        self._waiting: list[Any] = []

    def facts(self) -> Facts:
        return Facts(self._device.identity, self._device.handle.global_mem_size)

    def build(self, program: Program, replaced: Mapping[str, bytes], options: str) -> Concessions:
        """Raises the BuildError of the program as it was captured, if no concession helps."""
        os.chdir(stage(next(iter(program.units), program), replaced).directory)
        forms = dict.fromkeys([program, in_language_of(self._device, program)])
        searches = [False, True] if any(unit.files for unit in program.units) else [False]
        errors = []
        for form, adds_directory in itertools.product(forms, searches):
            try:
                self._program = build(self._device, form, replaced, options, adds_directory)
            except BuildError as error:
                errors.append(error)
            else:
                self._elements = Elements(self._device, form, replaced)
                # Each unit of a linked program may have had a working directory of its own.
                return Concessions(adds_directory and len(program.units) == 1, form != program)
        raise errors[0]

    def _kernel(self, kind: Kind) -> Any:
        try:
            kernel = self._program.kernel(kind.kernel)
        except cl.Error:
            raise NotReplayable("its program has no such kernel when it is built for this device") from None
        if kernel.num_args != len(kind.parameters):
            raise NotReplayable(f"it takes {kernel.num_args} arguments here, and took {len(kind.parameters)}")
        return kernel

    def load(self, kind: Kind, sample: Sample) -> None:
        """Raises NotReplayable."""
        self.unload()
        kernel, memory = self._kernel(kind), Memory(self._device, sample)
        memory.bind(kernel)
        judge = Judge(kind, sample, self._criteria, self._elements, lambda: self._elements.parameters(kind, kernel))
        self._loaded = kind, sample, kernel, memory, judge

    def unload(self) -> None:
        vars(self).pop("_loaded", None)

    def run(self) -> None:
        """Raises LaunchError."""
        kind, sample, kernel, memory, _ = self._loaded
        memory.reset()
        launch(self._device, kernel, kind.dimensions, sample.global_size, kind.size, sample.offset)

    def judge(self) -> Trial:
        *_, memory, judge = self._loaded
        judge.observe(memory.blocks)
        return Trial(judge.result, judge.error, judge.mismatches)

    def save(self) -> list[Contents]:
        """The memory as the last run left it, in files that last until the next call."""
        self._saved = tempfile.TemporaryDirectory()
        return [Contents((store(self._saved.name, block.read().data),)) for block in self._loaded[3].blocks]

    def offer(self, kind: Kind) -> None:
        """Asks the driver to take a launch that has no sample. It waits for an event that never comes, so it never
        runs; the process must be killed rather than left to exit. Raises LaunchError."""
        kernel = self._kernel(kind)
        if not self._waiting:
            self._waiting += [cl.CommandQueue(self._device.context), cl.UserEvent(self._device.context)]
        queue, never, *_ = self._waiting
        self._waiting += [kernel, bind_placeholders(self._device, kernel, kind)]
        whole = next(iter(kind.totals.ranges), kind.totals.highest)
        self._waiting.append(enqueue(queue, kernel, kind.dimensions, whole, kind.size, wait_for=[never]))
