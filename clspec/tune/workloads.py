"""Turns a capture's kinds of launch into what is tuned: each with its share of the time, and weighted samples."""

import os
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from clspec.capture.model import Kind, Sample
from clspec.model import items

# Such a kernel is lost in a program's noise, even once the others have become many times faster.
_LEAST_SHARE = 0.0002


class Workload(NamedTuple):
    kind: Kind
    capture: str  # the folder that first had it
    share: float  # of that capture's kernel time
    samples: tuple[tuple[Sample, float], ...]  # with the part of the launches that each stands for; the heaviest first
    obstacle: str  # why it cannot be tuned


def _weighted(kind: Kind) -> tuple[tuple[Sample, float], ...]:
    """A sample stands for the launches up to the next one. Those with the same input count as one."""
    ordered = sorted(kind.samples, key=lambda sample: sample.launch)
    ends = [sample.launch for sample in ordered[1:]] + [kind.totals.launches + 1]
    distinct: dict[object, Sample] = {}
    launches: Counter[object] = Counter()
    for sample, end in zip(ordered, ends, strict=False):
        key = sample.global_size, sample.offset, sample.arguments, tuple(block.before.names for block in sample.memory)
        distinct.setdefault(key, sample)
        launches[key] += max(1, end - sample.launch)
    pairs = [(sample, launches[key] / launches.total()) for key, sample in distinct.items()]
    return tuple(sorted(pairs, key=lambda pair: -pair[1] * items(pair[0].global_size)))


def _obstacle(kind: Kind, share: float) -> str:
    unit = kind.program.only_unit
    if unit is None:
        return "its program was linked from several parts" if kind.program.units else "its program came with no source"
    if not (unit.identity and unit.complete):
        return "not all of its program's includes could be followed"
    if not kind.samples:
        return f"it has no sample: {(*kind.unsampled, 'none was saved')[0]}"
    if share < _LEAST_SHARE:
        return f"it takes under {_LEAST_SHARE:.2%} of the time"
    return ""


def _capture(kind: Kind) -> str:
    return os.path.dirname(os.path.dirname(kind.where.file))


def workloads(kinds: Iterable[Kind], device: str) -> list[Workload]:
    """By falling share. Of a kind that ran on several devices, the launches on `device` count."""
    chosen: dict[object, Kind] = {}
    for kind in sorted(kinds, key=lambda kind: (not kind.samples, kind.device.name != device)):
        chosen.setdefault((kind.program.identity or kind.program.name, kind.kernel, kind.size, kind.uneven), kind)
    totals: dict[str, float] = {}
    for kind in chosen.values():
        totals[_capture(kind)] = totals.get(_capture(kind), 0) + kind.totals.nanoseconds
    found = []
    for kind in chosen.values():
        time = kind.totals.nanoseconds
        # A launch that never ran has no time, and may well be the one that matters.
        share = time / totals[_capture(kind)] if time else 1 / len(chosen)
        found.append(Workload(kind, _capture(kind), share, _weighted(kind), _obstacle(kind, share if time else 1)))
    return sorted(found, key=lambda workload: -workload.share)
