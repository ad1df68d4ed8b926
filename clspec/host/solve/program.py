"""Puts together the parts that tell the solver what one run cannot know."""

from clspec.host.index import Index
from clspec.host.interpreter.state import Interpreter
from clspec.host.solve.kernels import Kernels
from clspec.host.solve.members import Members
from clspec.host.solve.runs import Runs
from clspec.host.solve.search import Search
from clspec.host.solve.skipped import SkippedCalls
from clspec.host.solve.solver import Solver
from clspec.host.solve.stores import Stores
from clspec.host.solve.worlds import distinct
from clspec.host.values import Const, Value

_RESOLVE_STEPS = 6000


class Program:
    def __init__(self, index: Index) -> None:
        self.runs = Runs(index, self._resolve)
        self.search = Search(index, self.runs)
        self.stores = Stores(self.search, self)
        kernels = Kernels(index)
        self.outside = Members(index, self.stores).outside
        self.changed = SkippedCalls(self.runs).changed
        self.handle, self.passed_through = kernels.handle, kernels.passed_through

    def _resolve(self, run: Interpreter, value: Value) -> Value:
        """The constant that a value is, if it is only one."""
        solver = Solver(run, self, [(value, "number")])
        with run.budget.share(min(run.budget.left, _RESOLVE_STEPS)):
            found = distinct(solver.attempt(lambda: solver.options(value, {}, "number"), is_brief=True) or (), {})
        return found[0][0] if len(found) == 1 and type(found[0][0]) is Const else value
