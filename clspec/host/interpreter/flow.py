"""Runs both sides of a test that is not known, and joins the paths again."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from clspec.host.arithmetic import truth_of
from clspec.host.interpreter.memory import Memory
from clspec.host.values import UNSET, Guard, Reached, Unknown, Value, select

Arm = Callable[[], Value | None]


class Point(NamedTuple):
    """A path that waits to be joined."""

    time: int
    guard: Guard | None


def _common(one: Guard | None, other: Guard | None) -> Guard | None:
    while one and other and one is not other:
        one, other = (one.outer, other) if one.depth > other.depth else (one, other.outer)
    return one and other


class Flow:
    """A guard holds exactly on the paths that are here, among those that have not ended."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.guard: Guard | None = None
        self.is_alive = True
        self.landed: set[str] = set()  # the labels that were passed, so that a jump to one goes back
        self.jumps: dict[str, list[Point]] = {}  # of the running function, by label

    def point(self) -> Point:
        return Point(self.memory.mark(), self.guard)

    def resume(self, point: Point) -> None:
        self.memory.restore(point.time)
        self.guard, self.is_alive = point.guard, True

    def assume(self, test: Value, truth: bool = True) -> None:
        self.guard = Guard(test, truth, self.guard)

    def jump(self, label: str) -> None:
        self.jumps.setdefault(label, []).append(self.point())
        self.is_alive = False

    def forget_jumps(self, time: int) -> None:
        """Ends the paths that jumped after a time."""
        self.jumps = {label: kept for label, old in self.jumps.items() if (kept := [p for p in old if p.time <= time])}

    def widen_guard(self, start: Point) -> None:
        """Goes back to an earlier guard. If some paths have jumped away since, it needs one more test to be exact."""
        self.guard = start.guard
        if any(points[-1].time > start.time for points in self.jumps.values()):
            self.assume(Unknown("a jump"))

    def branch(self, test: Value, then: Arm, otherwise: Arm) -> Value:
        known = truth_of(test)
        if known is not None:
            return (then() if known else otherwise()) or UNSET
        start = self.point()
        self.assume(test)
        yes = then() or UNSET
        end = self.point() if self.is_alive else None
        self.resume(start)
        self.assume(test, False)
        no = otherwise() or UNSET
        if end is None:
            return no
        if not self.is_alive:
            self.resume(end)
            return yes
        self.memory.merge([(end.time, test)])
        self.widen_guard(start)
        return select(test, yes, no)

    def fork(self, arms: Sequence[Arm], why: str) -> Value:
        """Runs any one of the arms."""
        if len(arms) == 1:
            return arms[0]() or UNSET
        return self.branch(Unknown(why), arms[0], lambda: self.fork(arms[1:], why))

    def join(self, points: Sequence[Point]) -> None:
        """The paths go on from here, with the present one if it is alive."""
        if points and not self.is_alive:
            *points, last = points
            self.resume(last)
        if points:
            outer = self.guard
            for point in points:
                outer = _common(outer, point.guard)
            self.memory.merge([(point.time, Reached(point.guard, outer)) for point in points])
            self.widen_guard(Point(0, outer))

    def land(self, label: str) -> None:
        self.landed.update([label] * (not label.startswith("break")))
        self.join(self.jumps.pop(label, ()))
