"""The constant sizes of buffers."""

from collections.abc import Iterable, Sequence

from clspec.host.interpreter.state import Allocated, Interpreter
from clspec.host.solve.guards import allows
from clspec.host.solve.search import Verdict
from clspec.host.solve.solver import Solver, Surroundings
from clspec.host.solve.worlds import DOUBT
from clspec.host.symbols import Function
from clspec.host.values import integer
from clspec.model import Allocation, Location

BUFFER_WORDS = ("clCreateBuffer", "Buffer")
_ALLOC_HOST_PTR = 16


class Buffers:
    keeps_unreached = True

    def __init__(self, around: Surroundings) -> None:
        self.around, self.key, self.flagged = around, "buffers", set[Function]()

    def events(self, run: Interpreter) -> Iterable[Allocated]:
        return run.allocations

    def judge(self, event: Allocated, run: Interpreter) -> Verdict[Allocation]:
        solver = Solver(run, self.around, ())

        def work() -> list[Allocation]:
            return [
                Allocation(Location(*event.chain[0]), size, bool((integer(flags) or 0) & _ALLOC_HOST_PTR))
                for ((leaf, known), (flags, _)), world in solver.rows([(event.size, "test"), (event.flags, "test")], {})
                if (size := integer(leaf)) and DOUBT not in known and allows(solver, event.guard, world)
            ]

        return Verdict(solver.attempt(work) or [], (), solver.doubts if len(event.chain) < 3 else ())

    def unfinished(self, _: Interpreter) -> Sequence[Allocation]:
        return ()

    def uncalled(self, results: Sequence[Allocation], _: Function) -> Sequence[Allocation]:
        return results
