"""Decides which of the search's finalists are kept, and for which ranges."""

from collections.abc import Sequence
from typing import NamedTuple

from clspec.model import Copy
from clspec.tune.bench import Runnable, Timing
from clspec.tune.builder import Untunable
from clspec.tune.search import is_as_fast
from clspec.tune.space import RANGE_FACTOR, Space, Steps
from clspec.tune.trials import FAILURES, Trials, described

# What a copy must save to be kept, and the most that it may lose on any one sample.
_LEAST_GAIN = 1.04
_LEAST_MICROSECONDS = 0.7
_MOST_LOSS = 1.02
_NOISE_MICROSECONDS = 0.2
# The middle one covers half of a range that the program has rounded up.
_SHRINKINGS = (1.4, 2.1, RANGE_FACTOR)


class Verdict(NamedTuple):
    before: float  # microseconds for an average launch
    kept: tuple[tuple[Copy, float], ...]
    changes_bits: bool  # a finalist did


def _loses(own: Timing, baseline: Timing) -> bool:
    return any(time > other * _MOST_LOSS + _NOISE_MICROSECONDS for time, other in zip(own, baseline, strict=True))


def _shrinking(trials: Trials, space: Space, runnable: Runnable) -> float:
    """By how much the range can shrink before a remapped copy, with its fewer groups, stops gaining."""
    reached = 1.0
    for factor in _SHRINKINGS:
        parts = [each._replace(global_size=space.shrunk(factor)) for each in (trials.baseline, runnable)]
        try:
            baseline, own = trials.afresh(parts, trials.sample)
        except FAILURES:  # The kernel's indices may depend on its range.
            break
        if own.mean * _MOST_LOSS > baseline.mean or _loses(own, baseline):
            break
        reached = factor
    return reached


def confirm(trials: Trials, space: Space, finalists: Sequence[Steps]) -> Verdict:
    """Builds them together, as the program will, and checks and times them anew on every sample."""
    before, after, changes_bits = 0.0, dict.fromkeys(finalists, 0.0), False
    try:
        runnables = trials.build_together(finalists)
        for sample, weight in trials.samples:
            for steps in [each for each in after if not trials.has_same_bits(runnables[each], sample, True)]:
                changes_bits = True
                del after[steps]
            baseline, *timings = trials.afresh([trials.baseline, *(runnables[steps] for steps in after)], sample)
            before += weight * baseline.mean
            for steps, timing in zip(list(after), timings, strict=True):
                after[steps] += weight * timing.mean
                if _loses(timing, baseline):
                    del after[steps]
    except FAILURES as error:
        raise Untunable(f"a sample does not replay here: {described(error)}") from None
    limit = min(before / _LEAST_GAIN, before - _LEAST_MICROSECONDS)
    kept = [(steps, time) for steps, time in after.items() if time < limit]
    if len(kept) == 2 and is_as_fast(kept[1][1], kept[0][1]):
        del kept[0]

    def bounded(steps: Steps, time: float) -> Copy:
        if steps.range or not steps.group:
            return space.copy(steps)
        is_steady = trials.sample.global_size == space.lowest
        below = _shrinking(trials, space, runnables[steps]) if is_steady else 1
        return space.copy(steps, below, space.growth(before / max(time, _NOISE_MICROSECONDS)))

    return Verdict(before, tuple((bounded(*pair), pair[1]) for pair in kept), changes_bits)
