"""The order in which one kernel's copies are tried. It knows nothing of devices."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from clspec.tune.space import USUAL_UNROLL, Space, Steps

T = TypeVar("T")

_MOST_CLIMBS = 4
# Times within this ratio, or these microseconds, count as equal.
_EQUAL_RATIO = 1.02
_EQUAL_MICROSECONDS = 0.1
# Assumptions that cost no more than this at first are kept, since they may pay only with a later step.
_PATIENCE = 1.15
# The program's own build pays for an unrolled loop, at each start.
_COSTLY_RATIO = 1.06


class Judge(Protocol):
    def race(self, candidates: Sequence[Steps]) -> dict[Steps, float]:
        """Times them side by side, in microseconds. Those that do not build or run are left out."""

    def agrees(self, steps: Steps) -> bool:
        """Whether it gives the original's bits."""


def is_as_fast(time: float, other: float) -> bool:
    return time <= max(other * _EQUAL_RATIO, other + _EQUAL_MICROSECONDS)


class Search:
    """`has_time` is asked between rounds. The first round, and those that simplify the best, always run."""

    def __init__(self, space: Space, judge: Judge, has_time: Callable[[], bool]) -> None:
        self._space, self._judge, self._has_time = space, judge, has_time
        self._tried: set[Steps] = set()

    def _race(self, candidates: Sequence[Steps]) -> dict[Steps, float]:
        self._tried.update(candidates)
        times = self._judge.race(list(dict.fromkeys(candidates)))
        return {steps: time * (_COSTLY_RATIO if steps.unroll > USUAL_UNROLL else 1) for steps, time in times.items()}

    def _fastest(self, times: dict[Steps, float]) -> Steps | None:
        return next(filter(self._judge.agrees, sorted(times, key=times.__getitem__)), None)

    def _improved(self, best: Steps, candidates: Sequence[Steps]) -> Steps:
        if not (new := [steps for steps in candidates if steps not in self._tried]) or not self._has_time():
            return best
        times = self._race([best, *new])
        to_beat = times.get(best, math.inf)
        return self._fastest({steps: time for steps, time in times.items() if not is_as_fast(to_beat, time)}) or best

    def _assumed(self, start: Steps) -> Steps | None:
        """With as many assumptions as keep the bits and do no harm."""
        candidates = self._space.assumptions(start)
        for batch in ([candidates[0], candidates[0].unfolded], candidates):
            times = self._race(batch)
            limit = _PATIENCE * min(times.values(), default=0)
            harmless = [steps for steps in batch if times.get(steps, math.inf) <= limit]
            if harmless[:1] == batch[:1] and self._judge.agrees(batch[0]):
                return batch[0]
        return next(filter(self._judge.agrees, harmless), None) or self._fastest(times)

    def _simplified(self, best: Steps) -> Steps:
        """Without each step that it does as well without, and then without each such integer."""
        fields = [field for field in best.taken if field != "group" or not self._space.must_remap]
        best = self._without_idle(best, fields, best.without)
        return self._without_idle(best, best.integers, best.without_integers) if len(best.integers) > 1 else best

    def _without_idle(self, best: Steps, parts: Sequence[T], without: Callable[[Sequence[T]], Steps]) -> Steps:
        simpler = {part: without([part]) for part in parts}
        times = self._race([best, *simpler.values()])
        time = times.get(best, math.inf)
        idle = [part for part, steps in simpler.items() if steps in times and is_as_fast(times[steps], time)]
        # Two steps may each be idle only while the other stays.
        candidates = list(dict.fromkeys(without(idle[:count]) for count in range(len(idle), 0, -1)))
        if len(candidates) > 1:
            times = self._race([best, *candidates])
            time = times.get(best, math.inf)
        equals = [steps for steps in candidates if steps in times and is_as_fast(times[steps], time)]
        return next(filter(self._judge.agrees, equals), best)

    def _climbed(self, best: Steps) -> Steps:
        for _ in range(_MOST_CLIMBS):
            previous, best = best, self._improved(best, self._space.neighbours(best))
            if best == previous:
                break
        return best

    def _general(self, best: Steps, start: Steps) -> Steps | None:
        """With nothing folded, for other inputs. If that costs much, another shape or count may suit it better."""
        base = best.unfolded
        times = self._race([best, base, base.without(["unroll"]), base.without(["coarsening"]), start.unfolded])
        folded, general = times.pop(best, 0), self._fastest(times)
        if general is not None and times[general] > _PATIENCE * folded:
            for propose in (self._space.shapes, self._space.unrolled):
                general = self._improved(general, propose(general))
        return general

    def run(self, start: Steps) -> list[Steps]:
        """The best copy and, if that has something folded, a general one. Neither need beat the original."""
        if (assumed := self._assumed(start)) is None:
            return []
        best, space = assumed, self._space
        for propose in (space.shapes, space.unrolled):
            best = self._improved(best, propose(best))
        best = self._climbed(best)
        best = self._simplified(self._improved(best, space.unrolled_further(best)))
        general = self._general(best, assumed) if best.is_folded else None
        return [best] if general is None else [best, general]
