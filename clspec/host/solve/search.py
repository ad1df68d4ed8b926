"""Runs a function, and runs it again with more detail or from its callers until a question is answered."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from clspec.host.form import Function
from clspec.host.index import Index
from clspec.host.run.machine import Machine
from clspec.host.run.records import OverBudget
from clspec.host.run.store import Chain, Event, Written
from clspec.host.values import GLANCE, LIFT, NO_WANTS, Want, Wants, names

R = TypeVar("R")

MAX_REFINEMENTS = 12
MAX_CALLER_DEPTH = 16
MAX_EFFORT = 100_000  # steps on one caller, and on all that it needs
MAX_TOTAL = 5_000_000  # on the launches of one function, with all its callers
_SHARE = 4000  # what each caller adds to the steps that may be spent, up to that total
_VISIT_COST = 20
_GLANCE_DEPTH = 3


class Run:
    def __init__(self, index: Index, function: Function, plan: Wants) -> None:
        machine = Machine(index, plan)
        self.is_damaged = False
        try:
            machine.start(function)
        except (OverBudget, RecursionError):
            self.is_damaged = True
        self.function, self.asked, self.missed = function, machine.asked, machine.missed
        self.entered = machine.entered
        self.is_damaged |= function.is_damaged
        self.steps = machine.steps
        self.events: list[Event] = []
        self.writes: dict[str, list[Event]] = defaultdict(list)
        for event in machine.events:
            (self.writes[names(event.path)[-1]] if type(event) is Written else self.events).append(event)

    def follows(self, plan: Wants) -> bool:
        return all((want in plan) == answer for want, answer in self.asked.items())


class Verdict(NamedTuple, Generic[R]):
    results: Sequence[R]
    wants: Wants


class Question(ABC, Generic[R]):
    @abstractmethod
    def events(self, run: Run) -> Sequence[Event]: ...

    @abstractmethod
    def judge(self, event: Event, run: Run) -> Verdict[R]: ...

    def uncalled(self, results: Sequence[R]) -> Sequence[R]:
        """What counts of the results of a function that nothing can call."""
        return results

    def unseen(self, function: Function) -> Sequence[R]:
        """The results that stand for a function whose text could not be followed."""
        return ()


class Search:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._runs: dict[Function, list[Run]] = defaultdict(list)
        self.spent = 0
        self._depth = self._start = self._allowed = 0

    def is_exhausted(self, times: int = 1) -> bool:
        return self.spent - self._start > times * MAX_EFFORT or self.spent > times * min(self._allowed, MAX_TOTAL)

    def run(self, function: Function, plan: Wants) -> Run:
        runs = self._runs[function]
        run = next((run for run in runs if run.follows(plan)), None)
        if run is None:
            run = Run(self.index, function, plan)
            runs.append(run)
            self.spent += run.steps
        return run

    def answer(self, question: Question[R], function: Function) -> list[R]:
        if not self._depth:
            self.spent, self._start, self._allowed = 0, 0, 2 * MAX_EFFORT
        self._depth += 1
        try:
            results, run = self._visit(question, function, NO_WANTS, None, (function,))
        finally:
            self._depth -= 1
        return [*results, *question.unseen(function)] if run.is_damaged else results

    def _refine(
        self, question: Question[R], function: Function, plan: Wants, chains: frozenset[Chain] | None
    ) -> tuple[list[tuple[Event, Verdict[R]]], Run, Wants]:
        lengths = {len(chain) for chain in chains or ()}
        for _ in range(MAX_REFINEMENTS):
            run = self.run(function, plan)
            events = question.events(run)
            if chains is None:
                events = [event for event in events if len(event.chain) == 1 or _is_in_lambda(event, run)]
            else:
                events = [e for e in events if any(len(e.chain) > n and e.chain[:n] in chains for n in lengths)]
            verdicts = [(event, question.judge(event, run)) for event in events]
            wants: set[Want] = {want for _, verdict in verdicts for want in verdict.wants}
            plan = plan | (wants - {LIFT, GLANCE})
            if run.follows(plan) or self.is_exhausted():
                break
        return verdicts, run, plan

    def _visit(
        self,
        question: Question[R],
        function: Function,
        plan: Wants,
        chains: frozenset[Chain] | None,
        path: tuple[Function, ...],
    ) -> tuple[list[R], Run]:
        """The results for the events that come from `chains`, or for the function's own."""
        self.spent += _VISIT_COST
        verdicts, run, plan = self._refine(question, function, plan, chains)
        lifts = {LIFT, GLANCE} if len(path) <= _GLANCE_DEPTH else {LIFT}
        lifted = frozenset(event.chain for event, verdict in verdicts if lifts & verdict.wants)
        results = [result for event, verdict in verdicts if event.chain not in lifted for result in verdict.results]
        if not lifted:
            return results, run
        uses = self.index.callers(function)
        stands = len(path) > MAX_CALLER_DEPTH
        is_called = False
        self._allowed += _SHARE * len(uses)
        start, used = self._start, self.spent - self._start
        for caller in () if stands else [use.function for use in uses]:
            self._start = self.spent if len(path) == 1 else self.spent - used
            if caller is None or caller in path or self.is_exhausted():
                stands = True
                continue
            wider = plan | {("inline", function.name)}
            found, outer = self._visit(question, caller, wider, lifted, (*path, caller))
            results += found
            is_called |= function in outer.entered
            stands |= function.name in outer.missed or outer.is_damaged
        self._start = start if len(path) > 1 or self._depth > 1 else self.spent
        if stands or not is_called:
            own = [result for event, verdict in verdicts if event.chain in lifted for result in verdict.results]
            results += question.uncalled(own) if not uses and function.is_internal else own
        return results, run


def _is_in_lambda(event: Event, run: Run) -> bool:
    """Lambdas belong to the function that they are written in."""
    file, line = event.chain[0]
    return file == run.function.at[0] and run.function.at[1] <= line <= run.function.last_line
