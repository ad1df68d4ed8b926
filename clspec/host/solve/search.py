"""Runs a function, and runs it again with more detail or from its callers until a question is answered."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from clspec.host.form import At, Function, FunctionKey, Unit
from clspec.host.index import Index
from clspec.host.ledger import Entry
from clspec.host.run.machine import Machine
from clspec.host.run.records import MAX_STEPS, OverBudget
from clspec.host.run.store import Chain, Event, Written
from clspec.host.values import GLANCE, LIFT, NO_WANTS, Wants, names

R = TypeVar("R")

MAX_REFINEMENTS = 12
MAX_CALLER_DEPTH = 16
MAX_EFFORT = 100_000  # steps on one function, and on all that it needs
MAX_VISITS = 5000  # in one file
_MAX_FAILURES = 8  # after a file has used up this many budgets, the rest get less
_MAX_SHARED = 16
_VISIT_COST = 20
_MAX_GLANCES = 2
_MAX_WASTED = 8000


class Run:
    def __init__(self, index: Index, function: Function, plan: Wants) -> None:
        machine = Machine(index, plan)
        self.damage = ""  # why some of what it does may not be seen
        try:
            machine.start(function)
        except (OverBudget, RecursionError):
            self.damage = f"{function.name}(), which is too long or too deep to follow"
        self.function, self.asked, self.missed = function, machine.asked, {*machine.missed, *machine.handed.values()}
        self.entered, self.cached = machine.entered, machine.cached
        self.is_cut = machine.steps > MAX_STEPS  # it passed over calls that the plan asked for
        if broken := sorted(found.name for found in self.entered if found.is_damaged):
            self.damage = f"{broken[0]}(), part of which did not parse"
        index.ledger.spend(machine.steps)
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

    def is_own(self, event: Event, run: Run) -> bool:
        """Whether the event counts for the function that was run, and not only for one that it calls."""
        file, line = event.chain[0]
        is_in_lambda = file == run.function.at[0] and run.function.at[1] <= line <= run.function.last_line
        return len(event.chain) == 1 or is_in_lambda

    def starts(self, unit: Unit) -> Iterable[Function]:
        """The functions of a file that hold its events."""
        return ()

    def unreached(self, unit: Unit) -> Sequence[R]:
        """Results for what the file holds outside any function that can be followed."""
        return ()

    def places(self, result: R) -> Iterable[At]:
        """The lines that are shown with a result."""
        return ()

    def uncalled(self, results: Sequence[R]) -> Sequence[R]:
        """What counts of the results of a function that nothing can call."""
        return results

    def unseen(self, run: Run) -> Sequence[R]:
        """The results that stand for what a damaged run may have missed."""
        return ()


class Lift(NamedTuple):
    """A request to answer for some events of a function in each of its callers."""

    path: tuple[FunctionKey, ...]  # the function, after those that it was reached from
    plan: Wants
    chains: frozenset[Chain]
    words: tuple[str, ...]  # a file that calls it holds one of them
    homes: tuple[str, ...]  # and includes one of these, if there are any
    glances: int  # the levels so far that only global sizes asked for


class Open(NamedTuple, Generic[R]):
    """A lift, and what stands unless the callers settle it."""

    lift: Lift
    results: Sequence[R]
    if_uncalled: Sequence[R]


class Reply(NamedTuple):
    """What one caller made of a lift."""

    lift: Lift
    is_called: bool
    is_missed: bool  # it may also call the function in a way that was not followed


class Answers(NamedTuple, Generic[R]):
    results: list[R]
    opens: list[Open[R]]
    replies: list[Reply]

    def settled(self) -> list[R]:
        replies: dict[Lift, list[Reply]] = defaultdict(list)
        for reply in self.replies:
            replies[reply.lift].append(reply)
        results = list(self.results)
        for lift, own, if_uncalled in self.opens:
            if lift not in replies:
                results += if_uncalled
            elif any(r.is_missed for r in replies[lift]) or not any(r.is_called for r in replies[lift]):
                results += own
        return results


class Search:
    def __init__(self, index: Index) -> None:
        self.index, self.ledger = index, index.ledger
        self._runs: dict[Function, list[Entry[Run]]] = defaultdict(list)
        self._effort = MAX_EFFORT

    def is_exhausted(self, times: int = 1) -> bool:
        return self.ledger.spent > times * self._effort

    def run(self, function: Function, plan: Wants) -> Run:
        runs = self._runs[function]
        entry = next((entry for entry in runs if entry.value.follows(plan)), None)
        if entry is None:
            entry = self.ledger.record(lambda: Run(self.index, function, plan))
            runs.append(entry)
        return self.ledger.reuse(entry)

    def answer(self, question: Question[R], function: Function) -> list[R]:
        """With the callers in all files, within the budget that is running."""
        return self.explore(question, [function], (), None).settled()

    def alone(self, question: Question[R], function: Function) -> list[R]:
        """Without its callers."""
        found: Answers[R] = Answers([], [], [])
        self._visit(question, function, None, found)
        return [*found.results, *(result for opened in found.opens for result in opened.results)]

    def explore(
        self, question: Question[R], starts: Iterable[Function], lifts: Iterable[Lift], home: Unit | None
    ) -> Answers[R]:
        """With a `home`, only its callers are visited, and each visit has a budget of its own."""
        found: Answers[R] = Answers([], [], [])
        pending = [(lift, self.index.function(lift.path[-1])) for lift in lifts]
        visits = failures = 0

        def visit(function: Function, lift: Lift | None) -> Run:
            nonlocal visits, failures
            if home:
                failures += bool(visits) and self.is_exhausted()
                self._effort = MAX_EFFORT if failures < _MAX_FAILURES else MAX_EFFORT // 10
                self.ledger.reset()
            visits += 1
            run, opened = self._visit(question, function, lift, found)
            pending.extend([(opened, function)] if opened else ())
            return run

        for function in starts:
            if (run := visit(function, None)).damage:
                found.results.extend(question.unseen(run))
        for lift, function in pending:
            wrappers = {("inline", other.name) for _, other in pending[-_MAX_SHARED:]}  # One run serves them all.
            for caller in self.index.references.callers(function, home):
                is_spent = visits > MAX_VISITS or (not home and self.is_exhausted())
                if caller is None or caller.key in lift.path or len(lift.path) > MAX_CALLER_DEPTH or is_spent:
                    found.replies.append(Reply(lift, False, True))
                else:
                    shared = lift._replace(plan=lift.plan | wrappers)
                    run = visit(caller, lift if self.run(caller, shared.plan).is_cut else shared)
                    is_missed = function.name in run.missed or bool(run.damage)
                    found.replies.append(Reply(lift, function in run.entered, is_missed))
        return found

    def _refine(
        self, question: Question[R], function: Function, plan: Wants, chains: frozenset[Chain] | None
    ) -> tuple[list[tuple[Event, Verdict[R]]], Run, Wants]:
        lengths = {len(chain) for chain in chains or ()}
        for rounds_left in reversed(range(MAX_REFINEMENTS)):
            run = self.run(function, plan)
            events = question.events(run)
            if chains is None:
                events = [event for event in events if question.is_own(event, run)]
            else:
                events = [e for e in events if any(len(e.chain) > n and e.chain[:n] in chains for n in lengths)]
            verdicts, start = [], self.ledger.spent
            for event in events:
                verdicts.append((event, question.judge(event, run)))
                plan = plan | (verdicts[-1][1].wants - {LIFT, GLANCE})
                is_costly = self.ledger.spent - start > _MAX_WASTED and not self.is_exhausted()
                if is_costly and rounds_left and not run.follows(plan):
                    break  # The other events may be as costly, and the next run replaces them.
            if len(verdicts) == len(events) and (run.follows(plan) or self.is_exhausted()):
                break
        return verdicts, run, plan

    def _visit(
        self, question: Question[R], function: Function, lift: Lift | None, found: Answers[R]
    ) -> tuple[Run, Lift | None]:
        """Answers for the events that come from the lift, or for the function's own."""
        self.ledger.spend(_VISIT_COST)
        verdicts, run, plan = self._refine(question, function, lift.plan if lift else NO_WANTS, lift and lift.chains)
        path = (*lift.path, function.key) if lift else (function.key,)
        glances = (lift.glances if lift else 0) + all(LIFT not in verdict.wants for _, verdict in verdicts)
        lifts = {LIFT, GLANCE} if glances <= _MAX_GLANCES else {LIFT}
        chains = frozenset(event.chain for event, verdict in verdicts if lifts & verdict.wants)
        own: list[R] = []
        for event, verdict in verdicts:
            (own if event.chain in chains else found.results).extend(verdict.results)
        if not chains or run.is_cut:  # A caller's run would be longer still.
            found.results.extend(own)
            return run, None
        opened = Lift(
            path,
            plan | {("inline", function.name)},
            chains,
            self.index.references.call_words(function),
            self.index.references.homes(function),
            glances,
        )
        found.opens.append(Open(opened, own, question.uncalled(own) if function.is_internal else own))
        return run, opened
