"""The peer: each unchanged kernel at its fastest local size, which is what a conventional tuner finds."""

import itertools
import math
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clspec.capture.model import Kind
from clspec.capture.reader import read_captures
from clspec.model import Size, items
from clspec.replay.launch import LaunchError
from clspec.replay.storage import NotReplayable
from clspec.replay.worker import WorkerLost
from clspec.tune.bench import Runnable
from clspec.tune.builder import Untunable
from clspec.tune.builders import Builders
from clspec.tune.trials import Station
from clspec.tune.workloads import Workload, workloads

_LEAST_GAIN = 1.02
_TIMEOUT_S = 60


def _sizes(kind: Kind, whole: Size) -> Iterator[Size]:
    """Powers of two that divide the range. With more than one dimension, those of at least a warp."""
    extents = ([1 << n for n in range(11) if extent % (1 << n) == 0] for extent in whole)
    least = 4 if kind.dimensions == 1 else 32
    return (size for x, y, z in itertools.product(*extents) if least <= items(size := (x, y, z)) <= 1024)


def _best(workload: Workload, builders: Builders, station: Station) -> Size | None:
    kind, sample = workload.kind, workload.samples[0][0]
    description = builders.call("describe", kind._replace(samples=()))
    if description.freedom.traits.not_remapped:
        return None  # Its items cooperate, so the size is part of its algorithm.
    original = Runnable(*description.original, kind.kernel, kind.dimensions, kind.size)
    station.load(sample, description.layouts)
    before, blocks = station.call("stage", "captured"), range(len(sample.memory))

    def result(size: Size | None) -> list[bytes]:
        with station.turn:
            station.call("run", original._replace(size=size), "captured", timeout=_TIMEOUT_S)
        return list(station.call("digests", blocks))

    expected, times = result(kind.size), dict[Size | None, float]()
    written = [block for block in blocks if before[block] != expected[block]]
    with station.turn:
        for size in dict.fromkeys([kind.size, *_sizes(kind, sample.global_size)]):
            try:
                to_beat = min(times.values(), default=math.inf)
                times[size] = station.call("time", original._replace(size=size), written, to_beat).mean
            except LaunchError as error:
                if not error.is_refusal or size == kind.size:
                    raise
    best = min(times, key=times.__getitem__)
    return best if times[best] * _LEAST_GAIN < times[kind.size] and result(best) == expected else None


def write_best_sizes(captures: dict[Path, Path], jobs: int) -> None:
    """Writes, for each capture, the file that kernel_time.c takes as KERNEL_TIME_SIZES."""
    builders, turn, own = Builders(""), threading.RLock(), threading.local()
    builders.grow(jobs)
    stations = [Station("", turn) for _ in range(jobs)]
    idle = list(stations)

    def line(workload: Workload) -> str:
        own.station = getattr(own, "station", None) or idle.pop()
        try:
            size = None if workload.obstacle else _best(workload, builders, own.station)
        except (Untunable, LaunchError, NotReplayable, WorkerLost):
            size = None
        totals = workload.kind.totals
        whole = totals.highest if totals.lowest == totals.highest else (0, 0, 0)
        return " ".join(map(str, [workload.kind.kernel, *whole, *size])) + "\n" if size else ""

    with ThreadPoolExecutor(jobs) as threads:
        lines = {path: threads.map(line, workloads(read_captures([str(c)]).kinds, "")) for c, path in captures.items()}
        for path, own_lines in lines.items():
            path.write_text("".join(own_lines))
    for each in (builders, *stations):
        each.close()
