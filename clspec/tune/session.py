"""Tunes several kernels at once within a budget, and hands over each result as it is found."""

import collections
import math
import os
import queue
import threading
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from clspec.device import BuildError
from clspec.replay.worker import WorkerLost
from clspec.tune.builder import Description, Untunable
from clspec.tune.builders import Builders
from clspec.tune.search import Search
from clspec.tune.space import Limits, Space
from clspec.tune.trials import Station, Trials, described
from clspec.tune.verdict import Verdict, confirm
from clspec.tune.workloads import Workload
from clspec.tuning import Result

_SECONDS_PER_KERNEL = 10
_LEAST_SECONDS = 5
_MOST_BUILDERS = 16
_BUILDERS_PER_STATION = 2
_BYTES_PER_PROCESS = 1 << 30  # of the device's memory: a context takes about half of this
_COPIES_OF_MEMORY = 4  # that a station may hold of a sample's
_POLL_S = 0.5

BUDGET_SPENT = "the budget was spent; run the command again to go on"


class Outcome(NamedTuple):
    workload: Workload
    result: Result | None  # None if it was not searched
    reason: str = ""  # why not
    tried: int = 0
    failures: tuple[str, ...] = ()  # of copies that did not build or run


def _note(trials: Trials, verdict: Verdict, description: Description) -> str:
    if verdict.kept:
        notes = ["the baseline is the plain copy, since the device refuses the original"] * trials.refused
        notes += ["its copies run only if the program includes its file from OUT/kernels/"] * description.is_included
        return "; ".join(notes)
    if verdict.changes_bits or trials.disagreements:
        return "no copy with the same bits is faster"
    traits = description.freedom.traits
    if not traits.not_remapped or not traits.not_grouped:
        return "no copy is faster"
    return "no copy is faster; it cannot be remapped: " + ", and ".join(
        dict.fromkeys([traits.not_remapped, traits.not_grouped])
    )


class Session:
    """Holds the worker processes. `jobs` is the most that may build at once, and 0 means one for each core."""

    def __init__(self, device: str, jobs: int = 0) -> None:
        self._device, self._builders = device, Builders(device)
        self._stations: list[Station] = []
        try:
            self.limits: Limits = self._builders.call("limits")
        except BaseException:
            self._builders.close()
            raise
        room = self.limits.memory // _BYTES_PER_PROCESS // 2 if self.limits.is_discrete else _MOST_BUILDERS
        self._jobs = max(1, min(jobs or os.cpu_count() or 1, _MOST_BUILDERS, room))
        self._builders.grow(self._jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._builders.close()
        for station in self._stations:
            station.close()

    def _tune(self, workload: Workload, station: Station, end: float, deadline: float) -> Outcome:
        """Its search stops at `end`, and no slow build is waited for past `deadline`."""
        kind = workload.kind
        try:
            description: Description = self._builders.call("describe", kind._replace(samples=()))
            space = Space(kind, description.freedom, self.limits)
            trials = Trials(workload, description, space, self._builders, station, deadline)
            verdict = confirm(trials, space, Search(space, trials, lambda: time.monotonic() < end).run(trials.start))
            if not trials.has_run_any:
                raise Untunable((*trials.failures, "the device refuses its copies")[0])
        except (BuildError, WorkerLost) as error:
            return Outcome(workload, None, f"its program does not build here: {described(error)}")
        except Untunable as error:
            return Outcome(workload, None, str(error))
        traits, note = description.freedom.traits, _note(trials, verdict, description)
        launches = kind.kernel, kind.program.identity, kind.size, (kind.totals.lowest, kind.totals.highest)
        result = Result(*launches, traits.fingerprint, verdict.before, verdict.kept, note, traits.contents)
        return Outcome(workload, result, "", trials.tried, tuple(dict.fromkeys(trials.failures)))

    def _station_count(self, workloads: Sequence[Workload]) -> int:
        """While one kernel is timed, others' copies are built. That would disturb a device that shares the CPU."""
        if not self.limits.is_discrete:
            return 1
        sizes = (sum(block.size for block in sample.memory) for each in workloads for sample, _ in each.samples)
        room = self.limits.memory // 2 // (_BYTES_PER_PROCESS + _COPIES_OF_MEMORY * max(sizes, default=0))
        return max(1, min(len(workloads), self._jobs // _BUILDERS_PER_STATION, room))

    def run(self, workloads: Sequence[Workload], budget: float | None) -> Iterator[Outcome]:
        """Takes them in order. Each may spend its share of what is left of `budget`, in seconds.

        With the default budget, none is left out and each gets some seconds, however slow the machine is.
        """
        seconds, least = (budget, 0) if budget else (_SECONDS_PER_KERNEL * len(workloads), _LEAST_SECONDS)
        waiting, deadline = collections.deque(workloads), time.monotonic() + seconds
        outcomes: queue.SimpleQueue[Outcome | BaseException] = queue.SimpleQueue()
        turn, taking, count = threading.RLock(), threading.Lock(), self._station_count(workloads)

        def take() -> tuple[Workload, float] | None:
            with taking:
                if not waiting:
                    return None
                now, part = time.monotonic(), count * waiting[0].share / sum(each.share for each in waiting)
                return waiting.popleft(), now + max(least, (deadline - now) * min(1, part))

        def work(station: Station) -> None:
            try:
                for workload, end in iter(take, None):
                    if budget and time.monotonic() > deadline:
                        outcomes.put(Outcome(workload, None, BUDGET_SPENT))
                    else:
                        outcomes.put(self._tune(workload, station, end, deadline if budget else math.inf))
            except BaseException as error:
                outcomes.put(error)

        self._stations += [Station(self._device, turn) for _ in range(count)]
        for station in self._stations[-count:]:
            threading.Thread(target=work, args=(station,), daemon=True).start()
        for _ in workloads:
            yield _next(outcomes)


def _next(outcomes: queue.SimpleQueue[Outcome | BaseException]) -> Outcome:
    """On Windows, Ctrl-C does not end a wait that has no timeout."""
    while True:
        try:
            outcome = outcomes.get(timeout=_POLL_S)
        except queue.Empty:
            continue
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome
