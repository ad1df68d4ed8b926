"""Puts one kernel's copies to the test on the device, whatever they do to the driver."""

import contextlib
import math
import statistics
import threading
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from clspec.capture.model import Sample
from clspec.device import BuildError
from clspec.replay.launch import LaunchError
from clspec.replay.storage import NotReplayable
from clspec.replay.worker import Worker, WorkerLost
from clspec.tune.bench import LONG_MICROSECONDS, Bench, Data, Runnable, Timing
from clspec.tune.builder import Binary, Description, Untunable
from clspec.tune.builders import BARE, LONGEST_BUILD_S, Builders
from clspec.tune.space import Space, Steps
from clspec.tune.workloads import Workload

FAILURES = (BuildError, LaunchError, WorkerLost, NotReplayable)
_FIRST_TIMEOUT_S = 120
_LEAST_TIMEOUT_S = 20
_TIMEOUT_RATIO = 100  # of the baseline's time
_LEAST_BUILD_S = 10
_BUILD_RATIO = 8  # of the time that the first copies took. The program would wait as long at its own build.
_LATE_BUILD_RATIO = 2
_CONFIRMING_ROUNDS = 3


class Station:
    """A worker with a bench, which gets its sample again if it was lost. `turn` keeps others off the device."""

    def __init__(self, wanted: str, turn: threading.RLock) -> None:
        self._worker, self.turn = Worker(Bench, wanted, env=BARE), turn
        self._loaded: tuple[object, ...] = ()

    def load(self, *arguments: object) -> None:
        if arguments != self._loaded:
            self._loaded = ()
            self.call("load", *arguments)
            self._loaded = arguments

    def call(self, method: str, *arguments: object, timeout: float | None = None) -> Any:
        if self._loaded and not self._worker.is_running:
            self._worker.call("load", *self._loaded)
        try:
            return self._worker.call(method, *arguments, timeout=timeout)
        except LaunchError as error:
            if error.has_started:
                self._worker.close()
            raise

    def close(self) -> None:
        self._worker.end()


class _Reference(NamedTuple):
    """What the baseline does with a sample."""

    digests: dict[Data, list[bytes]]
    written: list[int]  # the blocks that it changes in any set of inputs
    microseconds: float


def described(error: Exception) -> str:
    if isinstance(error, WorkerLost):
        return f"the driver {error}"
    if isinstance(error, LaunchError):
        return f"the driver gave {error}"
    lines = str(error).strip().splitlines()
    return next((line for line in lines if "error" in line), "".join(lines[:1]))


class Trials:
    """The search's judge. It raises Untunable if the baseline fails, and counts the copies that do."""

    def __init__(
        self,
        workload: Workload,
        description: Description,
        space: Space,
        builders: Builders,
        station: Station,
        deadline: float = math.inf,
    ) -> None:
        """Past the `deadline`, on the monotonic clock, it waits only for builds about as quick as the first."""
        self._workload, self._description, self._space = workload, description, space
        self._builders, self._station = builders, station
        self.samples, self.sample = workload.samples, workload.samples[0][0]
        self._built: dict[Steps, Runnable | None] = {}
        self._long: dict[Steps, float] = {}
        self._agreeing: dict[Steps, bool] = {}
        self._references: dict[Sample, _Reference] = {}
        self._timeout: float = _FIRST_TIMEOUT_S
        self._deadline, self._first_build = deadline, math.inf
        self.failures: list[str] = []
        self.refused = False  # the device refuses the original
        self.start, self.baseline = self._find_baseline()
        try:
            if not any(self._reference(sample).written for sample, _ in self.samples):
                raise Untunable("its samples change no memory, so a copy cannot be checked")
        except FAILURES as error:
            raise Untunable(f"a sample does not replay here: {described(error)}") from None

    @property
    def tried(self) -> int:
        return len(self._built)

    def _runnable(self, binary: Binary, steps: Steps | None) -> Runnable:
        kind = self._workload.kind
        copy = None if steps is None else self._space.copy(steps)
        return Runnable(*binary, copy.name if copy else kind.kernel, kind.dimensions, kind.size, copy and copy.remap)

    def _build(self, candidates: Sequence[Steps]) -> dict[Steps, Runnable]:
        new = {self._space.copy(steps): steps for steps in candidates if steps not in self._built}
        program, definition, start = self._workload.kind.program, self._description.definition, time.monotonic()
        allowed = min(LONGEST_BUILD_S, _LEAST_BUILD_S + _BUILD_RATIO * self._first_build)
        left = max(self._deadline - start, _LATE_BUILD_RATIO * self._first_build)
        binaries = self._builders.build(program, definition, list(new), math.ceil(min(allowed, left)))
        if not self._built:
            self._first_build = math.ceil(time.monotonic() - start)
        for copy, binary in binaries.items():
            self._built[new[copy]] = self._runnable(binary, new[copy]) if isinstance(binary, Binary) else None
            self.failures += [] if isinstance(binary, Binary) else [f"a copy did not build: {described(binary)}"]
        return {steps: runnable for steps in candidates if (runnable := self._built[steps])}

    def _stage(self, sample: Sample, data: Data) -> list[bytes]:
        self._station.load(sample, self._description.layouts)
        return list(self._station.call("stage", data))

    def _outcome(self, runnable: Runnable, sample: Sample, data: Data, blocks: Sequence[int]) -> tuple[Any, float]:
        self._stage(sample, data)
        with self._station.turn:
            microseconds = self._station.call("run", runnable, data, timeout=self._timeout)
        return self._station.call("digests", blocks), microseconds

    def _find_baseline(self) -> tuple[Steps, Runnable]:
        """The original or, if the device refuses that, the copy that would run in its place."""
        plainest, why = self._space.plainest(), ""
        for steps in (None, *plainest):
            runnable = (
                self._runnable(self._description.original, None) if steps is None else self._build([steps]).get(steps)
            )
            if runnable is None:
                continue
            try:
                self.baseline = runnable
                reference = self._reference(self.sample)
            except FAILURES as error:
                why = why or described(error)
                if not (isinstance(error, LaunchError) and error.is_refusal):
                    break
                self.refused = True
            else:
                self._timeout = _LEAST_TIMEOUT_S + _TIMEOUT_RATIO * reference.microseconds / 1e6
                if not plainest:
                    raise Untunable("its last group is smaller than the others, and it depends on its group")
                return steps or plainest[0], runnable
        raise Untunable(f"it does not replay here: {why}")

    def _reference(self, sample: Sample) -> _Reference:
        if sample not in self._references:
            blocks = range(len(sample.memory))
            (first, _), (second, microseconds) = (
                self._outcome(self.baseline, sample, "captured", blocks) for _ in "12"
            )
            if first != second:
                raise Untunable("its results vary from run to run, so a copy cannot be checked")
            digests: dict[Data, list[bytes]] = {"captured": first, **self._perturbed(sample)}
            changes = (zip(blocks, self._stage(sample, data), after, strict=True) for data, after in digests.items())
            written = sorted({block for each in changes for block, before, after in each if before != after})
            self._references[sample] = _Reference(digests, written, microseconds)
        return self._references[sample]

    def _perturbed(self, sample: Sample) -> dict[Data, list[bytes]]:
        for data in ("perturbed", "gentle"):
            with contextlib.suppress(LaunchError, WorkerLost):
                return {data: self._outcome(self.baseline, sample, data, range(len(sample.memory)))[0]}
        raise Untunable("it fails when its floating-point data is perturbed, so a copy cannot be checked")

    def has_same_bits(self, runnable: Runnable, sample: Sample, is_thorough: bool) -> bool:
        reference = self._reference(sample)
        blocks = range(len(sample.memory)) if is_thorough else reference.written
        if runnable.global_size:
            both = self.baseline._replace(global_size=runnable.global_size), runnable
            expected, found = (self._outcome(each, sample, "captured", blocks)[0] for each in both)
            return bool(found == expected)
        return all(
            self._outcome(runnable, sample, data, blocks)[0] == [digests[block] for block in blocks]
            for data, digests in reversed(reference.digests.items())
        )

    def _time(self, runnable: Runnable, sample: Sample, to_beat: float = math.inf) -> Timing:
        written = self._reference(sample).written
        self._stage(sample, "captured")
        timing: Timing = self._station.call("time", runnable, written, to_beat, timeout=self._timeout)
        return timing

    def _fail(self, steps: Steps, error: Exception) -> None:
        self._built[steps] = None
        if not (isinstance(error, LaunchError) and error.is_refusal):
            self.failures.append(f"a copy did not run: {described(error)}")

    def race(self, candidates: Sequence[Steps]) -> dict[Steps, float]:
        runnables, times = self._build(candidates), dict[Steps, float]()
        with self._station.turn:
            for steps, runnable in runnables.items():
                try:
                    to_beat = min(times.values(), default=math.inf)
                    times[steps] = self._long.get(steps) or self._time(runnable, self.sample, to_beat).mean
                except FAILURES as error:
                    self._fail(steps, error)
        self._long |= {steps: taken for steps, taken in times.items() if taken > LONG_MICROSECONDS}
        return times

    def agrees(self, steps: Steps) -> bool:
        if steps not in self._agreeing:
            runnable = self._built[steps]
            try:
                self._agreeing[steps] = bool(runnable and self.has_same_bits(runnable, self.sample, False))
            except FAILURES as error:
                self._fail(steps, error)
                return False
        return self._agreeing[steps]

    @property
    def has_run_any(self) -> bool:
        return any(self._built.values())

    @property
    def disagreements(self) -> int:
        return sum(not agrees for agrees in self._agreeing.values())

    def afresh(self, runnables: Sequence[Runnable], sample: Sample) -> list[Timing]:
        """They take turns, so that a change of clock speed meets them all.

        The first is the baseline. Its best round counts and the others' median, so that noise favours no copy.
        """
        count = 1 if self._reference(sample).microseconds > LONG_MICROSECONDS else _CONFIRMING_ROUNDS
        with self._station.turn:
            rounds = [[self._time(runnable, sample) for runnable in runnables] for _ in range(count)]
        baseline, *others = zip(*rounds, strict=True)
        best = Timing(min(each.warm for each in baseline), min(each.cold for each in baseline))
        return [best, *(Timing(*map(statistics.median, zip(*own, strict=True))) for own in others)]

    def build_together(self, finalists: Sequence[Steps]) -> dict[Steps, Runnable]:
        if not finalists:
            return {}
        copies = list(map(self._space.copy, finalists))
        binary = self._builders.call("build", self._workload.kind.program, self._description.definition, copies, True)
        return {steps: self._runnable(binary, steps) for steps in finalists}
