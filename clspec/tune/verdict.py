"""Decides which of the search's finalists are kept, and for which ranges.

A copy serves the captured ranges on which it was faster, and smaller ones as far as it was timed to be. No sample has
the memory to time a larger range, so there the times so far must imply that it stays faster.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

from clspec.capture.model import Sample
from clspec.model import Copy, Size, items
from clspec.tune.bench import Runnable, Timing
from clspec.tune.builder import Untunable
from clspec.tune.search import is_as_fast
from clspec.tune.space import RANGE_FACTOR, Space, Steps
from clspec.tune.trials import FAILURES, Trials, described

# What a copy must save on a range, and the most that it may lose on any one sample of it.
_LEAST_GAIN = 1.04
_LEAST_MICROSECONDS = 0.7
_MOST_LOSS = 1.02
_NOISE_MICROSECONDS = 0.2
# On a range that was not captured, where the program's other arguments will differ from the sample's too.
_LEAST_GAIN_ELSEWHERE = 1.08
# The middle one covers half of a range that the program has rounded up.
_SHRINKINGS = (1.4, 2.1, RANGE_FACTOR)


class Verdict(NamedTuple):
    before: float  # microseconds for an average launch
    kept: tuple[tuple[Copy, float], ...]
    changes_bits: bool  # a finalist did


class _Result(NamedTuple):
    """A copy beside the baseline, on one sample."""

    sample: Sample
    weight: float
    baseline: Timing
    own: Timing


def _saving(results: Iterable[_Result]) -> float:
    return sum(each.weight * (each.baseline.mean - each.own.mean) for each in results)


def _wins(results: Sequence[_Result], gain: float = _LEAST_GAIN) -> bool:
    pairs = (pair for each in results for pair in zip(each.own, each.baseline, strict=True))
    if any(own > baseline * _MOST_LOSS + _NOISE_MICROSECONDS for own, baseline in pairs):
        return False
    least = (each.weight * max(_LEAST_MICROSECONDS, each.own.mean * (gain - 1)) for each in results)
    return _saving(results) > sum(least)


def _bounds(ranges: Iterable[Size]) -> tuple[Size, Size]:
    x, y, z = zip(*ranges, strict=True)
    return (min(x), min(y), min(z)), (max(x), max(y), max(z))


def _is_within(whole: Size, bounds: tuple[Size, Size]) -> bool:
    return all(low <= extent <= high for extent, low, high in zip(whole, *bounds, strict=True))


def _served(results: Sequence[_Result]) -> list[_Result]:
    """Those on the neighbouring ranges that save most, with no loss between them. The smallest range comes first."""
    ranges = sorted({each.sample.global_size for each in results}, key=lambda whole: (items(whole), whole))
    on = {whole: [each for each in results if each.sample.global_size == whole] for whole in ranges}
    lost = [whole for whole in ranges if not _wins(on[whole])]
    runs = (ranges[start:end] for start in range(len(ranges)) for end in range(start + 1, len(ranges) + 1))
    clear = (run for run in runs if not any(_is_within(whole, _bounds(run)) for whole in lost))
    return max(([each for whole in run for each in on[whole]] for run in clear), key=_saving, default=[])


def _shrunk(trials: Trials, space: Space, runnable: Runnable, sample: Sample) -> Iterable[_Result]:
    """On ever smaller parts of a sample's range, as long as it has the baseline's bits."""
    for whole in dict.fromkeys(space.shrunk(sample.global_size, factor) for factor in _SHRINKINGS):
        if whole != sample.global_size:
            parts = [each._replace(global_size=whole) for each in (trials.baseline, runnable)]
            try:
                if not trials.has_same_bits(parts[1], sample, False):
                    return
                yield _Result(sample._replace(global_size=whole), 1, *trials.afresh(parts, sample))
            except FAILURES:  # The kernel's indices may depend on its range.
                return


def _growth(space: Space, smaller: _Result | None, largest: _Result) -> float:
    """By how many times its items the largest range may grow.

    The original takes no less time for more items, and the copy at most as much more, so its gain is always safe.
    Once the device is full, times grow in step with the items, and so does a lead that has grown so far.
    """
    is_growing = smaller and largest.baseline.mean - largest.own.mean >= smaller.baseline.mean - smaller.own.mean
    if is_growing and not space.is_short and _wins([largest], _LEAST_GAIN_ELSEWHERE):
        return float("inf")
    return max(1, largest.baseline.mean / max(largest.own.mean, _NOISE_MICROSECONDS))


def _ranges(
    trials: Trials, space: Space, runnable: Runnable, served: Sequence[_Result], results: Sequence[_Result]
) -> tuple[Size, Size]:
    """It goes past the served ranges only on a side where no other was captured."""
    others = [items(each.sample.global_size) for each in results if each not in served]
    first, last = served[0], served[-1]
    ranges, smaller = [each.sample.global_size for each in served], None
    if min(others, default=float("inf")) > items(ranges[0]):
        parts = iter(_shrunk(trials, space, runnable, first.sample))
        if smaller := next(parts, None):
            won = takewhile(lambda each: _wins([each], _LEAST_GAIN_ELSEWHERE), chain([smaller], parts))
            ranges += [each.sample.global_size for each in won]
    if max(others, default=0) < items(last.sample.global_size):
        smaller = next((each for each in results if each.sample.global_size != last.sample.global_size), smaller)
        ranges.append(space.grown(last.sample.global_size, _growth(space, smaller, last)))
    bounds = _bounds(ranges)
    is_clear = all(each in served or not _is_within(each.sample.global_size, bounds) for each in results)
    return bounds if is_clear else _bounds(each.sample.global_size for each in served)


def confirm(trials: Trials, space: Space, finalists: Sequence[Steps]) -> Verdict:
    """Builds them together, as the program will, and checks and times them anew on every sample."""
    before, results = 0.0, {steps: list[_Result]() for steps in finalists}
    try:
        runnables = trials.build_together(finalists)
        for sample, weight in trials.samples:
            results = {s: own for s, own in results.items() if trials.has_same_bits(runnables[s], sample, True)}
            baseline, *timings = trials.afresh([trials.baseline, *(runnables[steps] for steps in results)], sample)
            before += weight * baseline.mean
            for own, timing in zip(results.values(), timings, strict=True):
                own.append(_Result(sample, weight, baseline, timing))
    except FAILURES as error:
        raise Untunable(f"a sample does not replay here: {described(error)}") from None
    kept = [(steps, served, before - _saving(served)) for steps, own in results.items() if (served := _served(own))]
    if len(kept) == 2 and is_as_fast(kept[1][2], kept[0][2]):
        del kept[0]
    copies = (
        (
            space.copy(
                steps, None if steps.range else _ranges(trials, space, runnables[steps], served, results[steps])
            ),
            time,
        )
        for steps, served, time in kept
    )
    return Verdict(before, tuple(copies), len(results) < len(set(finalists)))
