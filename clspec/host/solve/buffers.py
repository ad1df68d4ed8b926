"""The constant sizes of buffers."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from clspec.host.form import At, Function, Unit
from clspec.host.run.opencl import ALLOC_HOST_PTR
from clspec.host.run.store import Allocated, Event
from clspec.host.solve.search import Question, Run, Verdict
from clspec.host.solve.shared import Shared
from clspec.host.solve.solver import Solver, glances, solved
from clspec.host.values import Const

BUFFER_WORDS = ("clCreateBuffer", "Buffer")


class Buffer(NamedTuple):
    at: At
    size: int
    host_pinned: bool


class Buffers(Question[Buffer]):
    def __init__(self, shared: Shared) -> None:
        self.shared = shared

    def starts(self, unit: Unit) -> Iterable[Function]:
        return dict.fromkeys(use.function for word in BUFFER_WORDS for use in unit.uses(word) if use.function)

    def events(self, run: Run) -> Sequence[Event]:
        return [event for event in run.events if type(event) is Allocated]

    def judge(self, event: Event, run: Run) -> Verdict[Buffer]:
        assert type(event) is Allocated

        def work(solver: Solver) -> list[Buffer]:
            sizes = solver.within_budget(partial(solver.tested, event.size, {}))
            solver.wants = glances(size for size, _ in sizes)
            return [
                Buffer(
                    event.chain[0], size.value, type(flags) is Const and bool(int(flags.value or 0) & ALLOC_HOST_PTR)
                )
                for size, world in sizes
                if type(size) is Const and isinstance(size.value, int) and solver.allows(event.guard, world)
                for flags, _ in solver.tested(event.flags, world)
                if type(flags) is not Const or not isinstance(flags.value, str)
            ]

        results, solver = solved(self.shared, run, work, event.chain[0], lambda _: [])
        return Verdict(results, frozenset(solver.wants))
