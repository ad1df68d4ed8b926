"""Makes the runs of functions, pays for each once, and keeps as many as the memory allows."""

import gc
from collections.abc import Callable, Iterable, Sequence, Set
from functools import partial
from typing import NamedTuple
from weakref import ref

from clspec.host.budget import Window, collect
from clspec.host.index import Index
from clspec.host.interpreter.calls import start
from clspec.host.interpreter.state import Interpreter, TooLong
from clspec.host.languages import LANGUAGES
from clspec.host.memo import Trace, body_read
from clspec.host.symbols import Function
from clspec.host.values import Value, Want

Plan = frozenset[Want]

_NO_LIMIT = Window(1 << 40, 0)
_MOST_KEPT_STEPS = 50_000  # of the runs that are kept for other questions, in a tree whose files take much memory
_ALL_KEPT = 550_000  # With a budget up to this, no run is dropped.
_KERNEL_STEPS = 100  # of runs take as much memory as a kernel does
_RERUN_PART = 4
_LONG_RUN = 600  # steps from which a run is offered for other plans


class Effects(NamedTuple):
    stored: Sequence[str]  # members and globals
    stored_later: Sequence[str]  # by the lambdas that it hands out
    kept: Sequence[str]  # see `Interpreter.kept`
    callees: Sequence[Function | None]  # that were passed over. None stands for any.
    missed: Sequence[str]  # see `Interpreter.missed`


def _is_served(want: Want, is_passed: bool, copied: Set[str]) -> bool:
    """`copied` names the types of the parameters that were passed over. An argument may have been converted to one."""
    return isinstance(want, Function) and not is_passed and not (want.is_constructor and want.name in copied)


class Runs:
    def __init__(self, index: Index, resolve: Callable[[Interpreter, Value], Value]) -> None:
        self.index, self.memo, self.budget, self._resolve = index, index.memo, index.memo.budget, resolve
        self._runs: dict[bytes, tuple[Interpreter, Trace, int]] = {}
        self._kept = 0
        self._frozen = 0  # the steps of runs that were in use at a collection, so that only a full one frees them
        self._drops = self.budget.total + _KERNEL_STEPS * len(index.kernels) > _ALL_KEPT

    def is_paid(self, function: Function) -> bool:
        return bool(self.memo.get(self.memo.name((function, frozenset()))))

    def can_run(self, function: Function) -> bool:
        """A first run is held to a wider limit than one that only sharpens."""
        return not self.budget.is_overrun() if self.is_paid(function) else self.budget.allows_first_runs()

    def of(self, function: Function, plan: Plan = frozenset()) -> Interpreter:
        """A long run that was made for another plan serves, if it left out nothing that this one asks for."""
        memo = self.memo
        cell = memo.name((function, plan))
        if memo.get(cell):
            return self._made(function, plan)
        offers = memo.name(("offers", function))
        for other, passed, copied in memo.load(offers) or ():
            if all(_is_served(want, memo.name(want) in passed, copied) for want in plan - other):
                return self._made(function, other)
        spent, denials = self.budget.spent, self.budget.denials
        run = self._made(function, plan)
        is_whole = self.budget.denials == denials and not run.damage and memo.get(cell)
        if is_whole and self.budget.spent - spent > _LONG_RUN:
            copied = {one.type.name for callee in run.passed_with_arguments for one in callee.parameters}
            offer = plan, frozenset(map(memo.name, run.passed)), frozenset(copied)
            memo.put(offers, memo.codec.pack((offer, *(memo.load(offers) or ()))))
        return run

    def _made(self, function: Function, plan: Plan) -> Interpreter:
        """A run is paid for once. Its cell holds the window that it had, so that it can be made again for nothing."""
        memo, budget = self.memo, self.budget
        cell = memo.name((function, plan))
        window: Window | None = memo.get(cell)
        if not window or cell not in self._runs:
            if self._kept > _MOST_KEPT_STEPS:
                self.drop()
            before, given = (budget.spent, budget.denials, budget.looks), window or budget.window
            with budget.within(given):
                run, trace = memo.recorded(partial(self._interpreted, function, plan))
            steps, is_whole = budget.spent - before[0], budget.denials == before[1] and budget.looks == before[2]
            if window:
                budget.spent, budget.denials, budget.looks = before
            elif trace.seen or (plan and budget.denials > before[1]):
                memo.include(trace)
                return run
            else:
                memo.put(cell, _NO_LIMIT if is_whole and steps < given.left else given)
            self._runs[cell], self._kept = (run, trace, steps), self._kept + steps
        run, trace, steps = self._runs[cell]
        budget.spent += steps // _RERUN_PART if window and self._drops else 0  # It may have had to be made again.
        memo.include(trace)
        return run

    def effects(self, function: Function) -> Effects | None:
        """Those of its first run, which they outlast. None if that is damaged."""

        def work() -> Effects | None:
            run = self.of(function)
            callees = list({callee: None for call in run.memory.skipped for callee in call.functions})
            missed = sorted(name for name in run.missed if self._may_be_defined(name, function))
            stored = sorted({*run.stores, *run.assigned})
            return None if run.damage else Effects(stored, sorted(run.stored_later), sorted(run.kept), callees, missed)

        key = "effects", function
        return self.memo.shared(key, partial(self.memo.replayed, key, work, is_rounded=False))

    def _may_be_defined(self, name: str, caller: Function) -> bool:
        """False for a library's function or method."""
        is_plain = name.isidentifier() and caller.unit.language == "c"
        return not is_plain or any(self.index.definers(name, caller.unit.name))

    def may_store(self, function: Function, names: Iterable[str]) -> bool:
        """Whether its first run writes one of the members or globals."""
        found = self.effects(function)
        return found is None or any(name in found.stored for name in names)

    def _interpreted(self, function: Function, plan: Plan) -> Interpreter:
        run = Interpreter(function, plan, self.index, self.budget, LANGUAGES)
        run.resolve = lambda value: self._resolve(run, value)
        try:
            start(run)
        except (RecursionError, TooLong):
            run.damage, run.memory.reads = "a function that is too long or too deep", None
        for entered in run.entered:
            self.memo.read(entered.name, body := body_read(entered.unit.name, entered.name))
            self.index.charge(entered.unit.name)
            if entered.cost:
                self.memo.charge((body, entered.cost), entered.cost)
        return run

    def drop(self) -> None:
        if self._drops:
            dropped = [(ref(run), steps) for run, _, steps in self._runs.values()]
            self._runs.clear()
            if self._frozen > _MOST_KEPT_STEPS:
                self._frozen = 0
                gc.unfreeze()
            collect()
            self._kept, self._frozen = 0, self._frozen + sum(steps for run, steps in dropped if run())
