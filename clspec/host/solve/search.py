"""Answers a question about a function by running it, running it again with more entered, and running its callers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from clspec.host.index import Index
from clspec.host.interpreter.state import ANY_CONSTRUCTOR, Chain, Interpreter
from clspec.host.solve.runs import Plan, Runs
from clspec.host.symbols import Function
from clspec.host.values import CALLERS, Want

R = TypeVar("R")

_QUESTION_STEPS = 25
_MAX_ROUNDS = 10
MAX_LEVELS = 16
_MAX_OPTIONAL_LEVELS = 3
_MAX_OPTIONAL_CALLERS = 400


class Verdict(NamedTuple, Generic[R]):
    results: Sequence[R]
    needs: Collection[Want] = ()  # without these, some result stays open
    doubts: Collection[Want] = ()  # these may rule out some results
    is_flagged: bool = False  # the question wants to know the function, whatever becomes of the results


class Event(Protocol):
    @property
    def chain(self) -> Chain: ...


E = TypeVar("E", bound=Event)


class Question(Protocol[E, R]):
    keeps_unreached: bool  # results stay if the callers enter their function, and none gets to the event
    flagged: set[Function]

    @property
    def key(self) -> object:
        """Equal for two questions that judge alike."""

    def events(self, run: Interpreter) -> Iterable[E]: ...

    def judge(self, event: E, run: Interpreter) -> Verdict[R]: ...

    def unfinished(self, run: Interpreter) -> Sequence[R]:
        """What stands for the events that a damaged run did not get to."""

    def uncalled(self, results: Sequence[R], function: Function) -> Sequence[R]:
        """What is left of the results in a function that nothing calls."""


class _Open(NamedTuple):
    """Results that the callers of their function may improve on."""

    chain: Chain
    function: Function
    plan: Plan
    results: list[Any]
    optional_levels: int


class _Level:
    def __init__(self, opens: Iterable[_Open]) -> None:
        self.at: dict[Chain, list[_Open]] = defaultdict(list)
        for one in opens:
            self.at[one.chain].append(one)
        self.opens = [one for listed in self.at.values() for one in listed]
        self.key = tuple((one.chain, one.function, one.optional_levels) for one in self.opens)


class _Settled(NamedTuple):
    found: list[Any]
    opens: list[_Open]
    missed: set[str]  # the calls that the runs may have missed
    reached: set[tuple[Chain, Function]]  # of the level below
    is_flagged: bool


class Search:
    def __init__(self, index: Index, runs: Runs) -> None:
        self.index, self.memo, self.budget, self.runs = index, index.memo, index.memo.budget, runs

    def explore(self, question: Question[E, R], functions: Iterable[Function], levels: int = MAX_LEVELS) -> list[R]:
        settled = [self._settled(question, function, frozenset(), None, b"") for function in functions]
        found = [result for one in settled for result in one.found]
        level = _Level(open for one in settled for open in one.opens)
        for number in range(levels + 1):
            level = self._lift(question, level, found, number < levels) if level.opens else level
        return found

    def _settled(
        self, question: Question[E, R], function: Function, plan: Plan, below: _Level | None, key: bytes
    ) -> _Settled:
        self.budget.spent += _QUESTION_STEPS
        work = partial(self._settle, question, function, plan, below)
        settled = self.memo.replayed((question.key, function, plan, key), work)
        question.flagged.update([function] * settled.is_flagged)
        return settled

    def _settle(self, question: Question[E, R], function: Function, plan: Plan, below: _Level | None) -> _Settled:
        """Runs a function until its events want nothing more of it."""
        again: set[Chain] | None = None
        done, deferred = _Settled([], [], set(), set(), False), list[R]()
        for rounds in range(1, _MAX_ROUNDS + 1):
            run, verdicts = self.runs.of(function, plan), defaultdict(list)
            levels: dict[Chain, int] = {}
            done.missed.update(run.missed, "*" * bool(run.damage))
            if run.damage and again:  # It may have stopped before the events that it was made for.
                done.found.extend(deferred)
                break
            done.found.extend(question.unfinished(run) if run.damage and not below else ())
            if below and not question.keeps_unreached:
                called = run.entered - {function}
                done.reached.update(one[:2] for one in below.opens if one.function in called)
            for event in question.events(run):
                chain = event.chain
                answered = [one for n in range(1, len(chain)) for one in below.at.get(chain[:n], ())] if below else []
                if (answered or not below) and (again is None or any(chain[n:] in again for n in range(len(chain)))):
                    verdicts[chain].append(verdict := question.judge(event, run))
                    levels[chain] = max((one.optional_levels for one in answered), default=0)
                    done.reached.update(one[:2] for one in answered)
                    done = done._replace(is_flagged=True) if verdict.is_flagged else done
            wants = {chain: self._wanted(listed) for chain, listed in verdicts.items()}
            again = {chain for chain, wanted in wants.items() if not wanted <= plan | {CALLERS}}
            if again and (rounds == _MAX_ROUNDS or not self.budget.allows()):
                again = set()
            deferred = []
            for chain, listed in verdicts.items():
                results = [result for verdict in listed for result in verdict.results]
                if any(chain[n:] in again for n in range(len(chain))):
                    deferred += results
                    continue
                optional = 0 if any(CALLERS in verdict.needs for verdict in listed) else levels[chain] + 1
                if CALLERS in wants[chain] and optional <= _MAX_OPTIONAL_LEVELS:
                    done.opens.append(_Open(chain, function, plan, results, optional))
                else:
                    done.found.extend(results)
            if not again:
                break
            plan = plan.union(*(wants[chain] for chain in again)) - {CALLERS}
        return done

    def _wanted(self, verdicts: Sequence[Verdict[R]]) -> set[Want]:
        """Doubts wait for the callers, if those are needed anyway."""
        needs = {want for verdict in verdicts for want in verdict.needs}
        doubts = {want for verdict in verdicts for want in verdict.doubts}
        return needs if CALLERS in needs or doubts <= needs or not self.budget.allows_doubts() else needs | doubts

    def _lift(self, question: Question[E, R], level: _Level, found: list[R], may_go_on: bool) -> _Level:
        """Starts again from the callers. An open result stays unless every one of them was seen."""
        plans: dict[Function, set[Want]] = defaultdict(set)
        callers: dict[Function, Sequence[Function | None]] = {}
        for one in level.opens:
            if one.function not in callers:
                callers[one.function] = (
                    self.index.references.callers(one.function) if may_go_on and self.budget.allows() else [None]
                )
            if not one.optional_levels or len(callers[one.function]) <= _MAX_OPTIONAL_CALLERS:
                for caller in filter(None, callers[one.function]):
                    plans[caller] |= one.plan | {one.function}
        key = self.memo.name(level.key)
        settled = {
            caller: self._settled(question, caller, frozenset(plan), level, key)
            for caller, plan in plans.items()
            if self.budget.allows()
        }
        if all(one.optional_levels for one in level.opens) and not self.budget.allows():
            found += [result for one in level.opens for result in one.results]
            return _Level(())  # Callers that were cut short may tell less than is known.
        found += [result for one in settled.values() for result in one.found]
        missed = {caller: one.missed for caller, one in settled.items()}
        reached = {open for one in settled.values() for open in one.reached}
        is_seen = {
            function: all(
                c in missed and missed[c].isdisjoint((function.name, "*", ANY_CONSTRUCTOR * function.is_constructor))
                for c in listed
            )
            for function, listed in callers.items()
        }
        for one in level.opens:
            if not is_seen[one.function]:
                found += one.results
            elif one[:2] not in reached:
                found += question.uncalled(one.results, one.function) if self._is_unused(one.function) else one.results
        return _Level(open for one in settled.values() for open in one.opens)

    def _is_unused(self, function: Function) -> bool:
        """Whether no call can come from code that was not scanned."""
        is_operator = not function.name.isidentifier() and function.name != "operator()"
        is_implicit = function.is_constructor or function.is_setup or function.is_virtual or is_operator
        return function.is_internal or (
            not is_implicit and not function.name.lower().endswith("main") and self.index.has_main()
        )
