"""Answers a question about a function by running it, running it again with more entered, and running its callers."""

import gc
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

from clspec.host.budget import BYTES_A_STEP, Budget
from clspec.host.index import Index
from clspec.host.interpreter.calls import start
from clspec.host.interpreter.state import ANY_CONSTRUCTOR, Chain, Interpreter, TooLong
from clspec.host.languages import LANGUAGES
from clspec.host.symbols import Function
from clspec.host.values import CALLERS, Value, Want

R = TypeVar("R")
Plan = frozenset[Want]

_MAX_ROUNDS = 10
MAX_LEVELS = 16
_MAX_OPTIONAL_LEVELS = 3
_MAX_OPTIONAL_CALLERS = 400
KEPT_STEPS = 200_000  # of the runs that are kept for other questions


class Verdict(NamedTuple, Generic[R]):
    results: Sequence[R]
    needs: Collection[Want] = ()  # without these, some result stays open
    doubts: Collection[Want] = ()  # these may rule out some results


class Event(Protocol):
    @property
    def chain(self) -> Chain: ...


E = TypeVar("E", bound=Event)


class Question(Protocol[E, R]):
    keeps_unreached: bool  # results stay if the callers enter their function, and none gets to the event

    def events(self, run: Interpreter) -> Iterable[E]: ...

    def judge(self, event: E, run: Interpreter) -> Verdict[R]: ...

    def uncalled(self, results: Sequence[R], function: Function) -> Sequence[R]:
        """What is left of the results in a function that nothing calls."""


class _Open(Generic[R]):
    """Results that the callers of their function may improve on."""

    def __init__(self, function: Function, plan: Plan, results: list[R], optional_levels: int) -> None:
        self.function, self.plan, self.results, self.optional_levels = function, plan, results, optional_levels
        self.is_reached = False


class Search:
    def __init__(self, index: Index, budget: Budget, resolve: Callable[[Interpreter, Value], Value]) -> None:
        self.index, self.budget, self._resolve = index, budget, resolve
        self._runs: OrderedDict[tuple[Function, Plan], tuple[Interpreter, int]] = OrderedDict()
        self._kept = self._collected = 0
        self._costs: dict[Function, int] = {}

    def cost(self, function: Function) -> int:
        """The steps that it takes to have a function's first run again, if that was dropped."""
        return 0 if (function, frozenset()) in self._runs else self._costs.get(function, 0)

    def can_run(self, function: Function) -> bool:
        """A first run is held to a wider limit than one that only sharpens."""
        return (function, frozenset()) in self._runs or self.budget.allows_first_runs()

    def run(self, function: Function, plan: Plan = frozenset()) -> Interpreter:
        if (function, plan) in self._runs:
            self._runs.move_to_end((function, plan))
            return self._runs[function, plan][0]
        spent, denials = self.budget.spent, self.budget.denials
        run = Interpreter(function, plan, self.index, self.budget, LANGUAGES)
        run.resolve = lambda value: self._resolve(run, value)
        try:
            start(run)
        except (RecursionError, TooLong):
            run.damage, run.memory.reads = "a function that is too long or too deep", None
        if self.budget.denials == denials or not plan:
            self._runs[function, plan] = run, self.budget.spent - spent
            self._kept += self.budget.spent - spent
        if not plan:
            self._costs[function] = self.budget.spent - spent
        self.budget.spent += self.index.parsed // BYTES_A_STEP
        self.index.parsed = 0
        while self._kept > KEPT_STEPS and len(self._runs) > 1:
            self._kept -= self._runs.popitem(last=False)[1][1]
        if self.budget.spent > self._collected + 2 * KEPT_STEPS:
            self._collected = self.budget.spent
            gc.collect()  # The objects of a dropped run refer to each other.
        return run

    def explore(self, question: Question[E, R], functions: Iterable[Function], levels: int = MAX_LEVELS) -> list[R]:
        found: list[R] = []
        level: dict[Chain, list[_Open[R]]] = defaultdict(list)
        for function in functions:
            self._settle(question, function, frozenset(), None, found, level)
        for number in range(levels + 1):
            level = self._lift(question, level, found, number < levels) if level else level
        return found

    def _settle(
        self,
        question: Question[E, R],
        function: Function,
        plan: Plan,
        answering: Mapping[Chain, Sequence[_Open[R]]] | None,
        found: list[R],
        opens: dict[Chain, list[_Open[R]]],
    ) -> set[str]:
        """Runs a function until its events want nothing more of it. Returns the calls that it may have missed."""
        again: set[Chain] | None = None
        missed: set[str] = set()
        for rounds in range(1, _MAX_ROUNDS + 1):
            run, verdicts = self.run(function, plan), defaultdict(list)
            levels: dict[Chain, int] = {}
            missed |= run.missed | ({"*"} if run.damage else set())
            for one in (one for opens_here in (answering or {}).values() for one in opens_here):
                one.is_reached |= not question.keeps_unreached and one.function in run.entered
            for event in question.events(run):
                chain = event.chain
                answered = (
                    [one for n in range(1, len(chain)) for one in answering.get(chain[:n], ())] if answering else []
                )
                if (answered or answering is None) and (
                    again is None or any(chain[n:] in again for n in range(len(chain)))
                ):
                    verdicts[chain].append(question.judge(event, run))
                    levels[chain] = max((one.optional_levels for one in answered), default=0)
                    for one in answered:
                        one.is_reached = True
            wants = {chain: self._wanted(listed) for chain, listed in verdicts.items()}
            again = {chain for chain, wanted in wants.items() if not wanted <= plan | {CALLERS}}
            if again and (rounds == _MAX_ROUNDS or not self.budget.allows()):
                again = set()
            for chain, listed in verdicts.items():
                if any(chain[n:] in again for n in range(len(chain))):
                    continue
                results = [result for verdict in listed for result in verdict.results]
                optional = 0 if any(CALLERS in verdict.needs for verdict in listed) else levels[chain] + 1
                if CALLERS in wants[chain] and optional <= _MAX_OPTIONAL_LEVELS:
                    opens[chain].append(_Open(function, plan, results, optional))
                else:
                    found += results
            if not again:
                break
            plan = plan.union(*(wants[chain] for chain in again)) - {CALLERS}
        return missed

    def _wanted(self, verdicts: Sequence[Verdict[R]]) -> set[Want]:
        """Doubts wait for the callers, if those are needed anyway."""
        needs = {want for verdict in verdicts for want in verdict.needs}
        doubts = {want for verdict in verdicts for want in verdict.doubts}
        return needs if CALLERS in needs or doubts <= needs or not self.budget.allows_doubts() else needs | doubts

    def _lift(
        self, question: Question[E, R], level: dict[Chain, list[_Open[R]]], found: list[R], may_go_on: bool
    ) -> dict[Chain, list[_Open[R]]]:
        """Starts again from the callers. An open result stays unless every one of them was seen."""
        plans: dict[Function, set[Want]] = defaultdict(set)
        callers: dict[Function, Sequence[Function | None]] = {}
        for one in (one for opens in level.values() for one in opens):
            if one.function not in callers:
                callers[one.function] = (
                    self.index.references.callers(one.function) if may_go_on and self.budget.allows() else [None]
                )
            if not one.optional_levels or len(callers[one.function]) <= _MAX_OPTIONAL_CALLERS:
                for caller in filter(None, callers[one.function]):
                    plans[caller] |= one.plan | {one.function}
        opens: dict[Chain, list[_Open[R]]] = defaultdict(list)
        missed = {
            caller: self._settle(question, caller, frozenset(plan), level, found, opens)
            for caller, plan in plans.items()
            if self.budget.allows()
        }
        is_seen = {
            function: all(
                c in missed and missed[c].isdisjoint((function.name, "*", ANY_CONSTRUCTOR * function.is_constructor))
                for c in listed
            )
            for function, listed in callers.items()
        }
        for one in (one for opens_here in level.values() for one in opens_here):
            if not is_seen[one.function]:
                found += one.results
            elif not one.is_reached:
                found += question.uncalled(one.results, one.function) if self._is_unused(one.function) else one.results
        return opens

    def _is_unused(self, function: Function) -> bool:
        """Whether no call can come from code that was not scanned."""
        is_implicit = (
            function.is_constructor or function.is_setup or function.is_virtual or not function.name.isidentifier()
        )
        return function.is_internal or (
            not is_implicit and not function.name.lower().endswith("main") and self.index.has_main
        )
