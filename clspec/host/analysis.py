"""Analyses a tree: first every function that launches, once, and then as much more as the budget allows."""

import gc
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from clspec.host import interpreter, library
from clspec.host.budget import Window
from clspec.host.findings import Findings
from clspec.host.floor import Floor
from clspec.host.index import Index
from clspec.host.nodes import At
from clspec.host.solve.buffers import BUFFER_WORDS, Buffers
from clspec.host.solve.launches import TOO_MANY, Launches, Outcome, Reach, lost
from clspec.host.solve.program import Program
from clspec.host.solve.worlds import OVER_BUDGET
from clspec.host.symbols import Unit
from clspec.host.words import Asked
from clspec.model import DEFAULT_CAP, Allocation, Diagnostic, HostFacts, Inputs, Kernel, Location, SourceFile, items
from clspec.sources import Tree
from clspec.workspace import Workspace

__all__ = ["Analysis", "interpreter", "library"]  # The two packages register their handlers and models.

T = TypeVar("T")
_STACK_DEPTH = 6000
_QUICK_SHARE = 8000
_LEAST_SHARE = 2000
_FIRST_ROUND, _SETTLING = 1.2, 1.3  # times the budget: for the first round at most, and for all if most sites settle
_FLOOR_STEPS = 1000  # for a function that stays open
_SETTLED_STEPS = 150  # that the floor is spared by one that settles
_SHARPENING_PART = 4  # of the budget, for ruling out results of one complete answer
_MANY_PAIRS = 16  # beyond one for each kernel, with which it may take more
_RUN_PART = 12  # of what is left, a first run may take this part before it leaves its loops open


def _read(file: SourceFile, index: Index) -> Unit:
    """A language's reader is loaded only for a tree that has it."""
    if file.kind == "python":
        from clspec.host.python.unit import PythonUnit

        return PythonUnit(file, index)
    from clspec.host.c.unit import CUnit

    return CUnit(file, index)


def _is_small(outcome: Outcome) -> bool:
    """Whether it passes no local size, or one that every driver accepts."""
    return outcome.size_gap.is_small if outcome.size_gap else not outcome.size or items(outcome.size) <= DEFAULT_CAP


def _rank(outcomes: Sequence[Outcome]) -> tuple[int, ...]:
    """Lower for a better answer: complete, or with more kernels, any size and fewer gaps; then with fewer sizes."""
    outcomes = [one for one in outcomes if not one.is_uncalled or one.kernel_gap or one.size_gap] or outcomes
    gaps = {one.kernel for one in outcomes if one.kernel_gap or one.size_gap}
    named = len({one.kernel for one in outcomes} - {None}) if gaps or not outcomes else sys.maxsize
    has_no_size = bool(gaps) and not any(one.size for one in outcomes)
    return -named, has_no_size, len(gaps), len({(one.kernel, one.size) for one in outcomes})


def _is_blurred(outcomes: Sequence[Outcome]) -> bool:
    """Whether each kernel seems to have got the sizes of all."""
    return _rank(outcomes)[-1] - len({one.kernel for one in outcomes}) >= _MANY_PAIRS


def _with_sure_sizes(outcomes: list[Outcome], local: Sequence[Outcome]) -> list[Outcome]:
    """A search for the kernel may use up the steps, but a site keeps the one size that its own run shows."""
    sites = defaultdict(list)
    for one in local:
        sites[one.chain[0]].append(one)
    sure = {at: own[0] for at, own in sites.items() if all(not o.size_gap and o.size == own[0].size for o in own)}
    return [
        one._replace(size=known.size, trail=known.trail, size_gap=None)
        if one.size_gap and one.size_gap.what == TOO_MANY and (known := sure.get(one.chain[0]))
        else one
        for one in outcomes
    ]


class Holder(NamedTuple):
    """A function that may launch. It stays packed, so that its file is not opened while its work can be replayed."""

    magnitude: int  # of its length
    file: str
    function: bytes


class _FirstRun(NamedTuple):
    launches: bool = False
    damage: str = ""


_NOT_RUN = _FirstRun(damage=OVER_BUDGET)
_Site = tuple[At | None, list[Holder], bool]  # a `Site`, in a form that can be stored


class Analysis:
    def __init__(
        self, tree: Tree, kernels: Sequence[Kernel], inputs: Inputs, thorough: bool, workspace: Workspace, before: Asked
    ) -> None:
        """`thorough` also looks for what only checks need: buffer sizes, and global sizes that no copy depends on."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK_DEPTH))
        self.index, self.thorough = Index(tree, kernels, inputs, workspace, before, _read), thorough
        self.memo, self.budget, self.program = self.index.memo, self.index.memo.budget, Program(self.index)
        self._sites, self._problems = self.memo.search(self._sites_in), self.memo.search(self._problems_in)
        self._first_runs: dict[Holder, _FirstRun] = {}
        self._local: dict[Holder, list[Outcome]] = {}  # what its first run tells alone
        self._found: dict[Holder, list[Outcome]] = {}
        self._open: set[Holder] = set()  # those whose answer has a gap
        self._settled: set[Holder] = set()  # those that launch, and whose answer has none
        self._waiting: set[Holder] = set()  # those that lack their first searches
        self._seen: dict[Holder, list[Outcome]] = defaultdict(list)  # in any round
        self.failures: list[Diagnostic] = []

    def facts(self) -> HostFacts:
        index = self.index
        files = sorted(index.launchers.files())
        sites = [site for name in files for site in self._guarded(name, partial(self._sites, [name], name))]
        for name in files:
            index.charge(name)
        gc.freeze()  # The collections of dropped runs need not look at what was read so far.
        outcomes = self._launches(list(dict.fromkeys(function for _, holders, _ in sites for function in holders)))
        self.program.runs.drop()
        found = [*outcomes, *self._unreached(sites, outcomes)]
        outcomes = (self._guarded(files[0], lambda: Floor(index).completed(found)) or found) if found else []
        gc.unfreeze()
        findings = Findings(index.line)
        launches = findings.launches(outcomes)
        allocations = sorted(set(self._allocations())) if self.thorough else []
        diagnostics = (*findings.diagnostics, *sorted({*self.failures, *self._problems(files)}))
        consulted = {*index.finder.tried, *(file.path for file in index.finder.tree.extra.values())}
        return HostFacts(tuple(launches), tuple(allocations), diagnostics, tuple(sorted(consulted)))

    def _unreached(self, sites: Sequence[_Site], outcomes: Sequence[Outcome]) -> Iterable[Outcome]:
        """No site vanishes."""
        reached = {at for outcome in outcomes for at in outcome.chain}
        unfinished = []  # uses of macros, which may add to what a macro's launch has
        for at, holders, is_call in sites:
            if at and at not in reached:
                runs, is_python = [self._first_runs.get(holder, _NOT_RUN) for holder in holders], at[0].endswith(".py")
                damage = next((run.damage for run in runs if run.damage), "")
                unfinished += [(at, damage)] * bool(damage and not is_call and not is_python)
                if is_call or damage or not (is_python or any(run.launches for run in runs)):
                    why = damage or ("code that was not reached" if runs else "code that did not parse")
                    yield lost(at, why, not damage)
        in_macros = {one.chain[0] for one in outcomes}.difference(at for at, *_ in sites) if unfinished else ()
        for place in sorted(in_macros):
            if self.index.launchers.pattern.search(self.index.line(place)):
                yield lost(place, unfinished[0][1], False)._replace(chain=(place, unfinished[0][0]))

    def _sites_in(self, file: str, _: str) -> Iterable[_Site]:
        for unit in self.index.named(file).versions():
            for at, holders, is_call in unit.sites:
                packed = [Holder(one.size.bit_length(), one.unit.name, self.memo.codec.pack(one)) for one in holders]
                yield at, packed, is_call

    def _problems_in(self, file: str) -> Iterable[Diagnostic]:
        return self.index.named(file).problems()

    def _run_first(self, holder: Holder) -> _FirstRun:
        def work() -> list[_FirstRun]:
            run = self.program.runs.of(self.memo.codec.unpack(holder.function))
            return [_FirstRun(bool(run.launches), run.damage)]

        return (*self._guarded(holder.file, partial(self.memo.replayed, holder, work)), _FirstRun())[0]

    def _outcomes(self, holder: Holder, steps: int, reach: Reach) -> list[Outcome]:
        def work() -> list[Outcome]:
            question = Launches(self.program, self.thorough, reach)
            return self.program.search.explore(question, [self.memo.codec.unpack(holder.function)])

        with self.budget.share(steps):
            return self._guarded(holder.file, partial(self.memo.replayed, ("outcomes", holder, reach.name), work))

    def _guarded(self, file: str, work: Callable[[], Iterable[T]]) -> list[T]:
        """Sizes are an optimization, so one odd file must not stop a build."""
        try:
            return list(work())
        except Exception as error:
            message = f"some of its launches are not seen: {type(error).__name__}: {error}"
            self.failures.append(Diagnostic("analysis-failed", "warning", Location(file), message))
            return []

    def _launches(self, functions: Sequence[Holder]) -> list[Outcome]:
        """A first round for all, one for what is still open, and one that rules out results.

        Within a round, those that may exceed the cap go first.
        """
        budget = self.budget
        with budget.within(Window(int(budget.total * _FIRST_ROUND) - budget.spent, _LEAST_SHARE)):
            short = self._first_round(functions)
        for function in [one for one in short if one in self._waiting]:
            with budget.within(Window(self._allowance() - budget.spent, _LEAST_SHARE)):
                if not self._quick_round([function], 0):
                    short.remove(function)
        for budget.is_sharpening in (False, True):
            with budget.within(Window(self._allowance() - budget.spent, _LEAST_SHARE)):
                self._later_round(short)
        for function in short:
            self._add_likely_sizes(function)
        return [outcome for function in functions for outcome in self._found.get(function, ())]

    def _allowance(self) -> int:
        """A tree whose sites mostly settle gets more than its budget. In any other, some is left for the floor."""
        total, still_open = self.budget.total, len(self._open)
        if len(self._open - self._waiting) <= len(self._settled):
            return int(total * _SETTLING) + _SETTLED_STEPS * len(self._settled)
        return total - min(still_open * _FLOOR_STEPS, total // 8)

    def _later_round(self, short: list[Holder]) -> None:
        """Takes out the functions that get all that they ask for."""
        budget = self.budget
        self.program.stores.forget_short()
        unnamed = [function for function in short if any(not one.kernel for one in self._found[function])]
        others = [one for one in short if one not in unnamed and (budget.is_sharpening or one in self._open)]
        others.sort(key=self._open.__contains__)  # Sharpening a complete answer is often quick.
        for group, part in ((unnamed, 0.8), (others, 1.0 if budget.is_sharpening else 0.6)):
            for done, function in enumerate(group):
                steps = int(budget.left * part) // min(len(group) - done, 2 if group is unnamed else 3)
                is_vague = function in self._open or _is_blurred(self._found[function])
                steps = steps if is_vague else min(steps, budget.total // _SHARPENING_PART)
                if budget.allows() and not self._explore(function, max(steps, _LEAST_SHARE)):
                    short.remove(function)

    def _add_likely_sizes(self, function: Holder) -> None:
        """An answer that the budget cut short may lack sizes that an earlier one gave. It stays open."""
        found = self._found[function]
        gaps = {(one.chain[0], one.kernel) for one in found if one.kernel and one.size_gap}
        bare = gaps - {(one.chain[0], one.kernel) for one in found if one.size or not one.size_gap}
        for one in dict.fromkeys(self._seen[function]):
            is_sure = not one.size_gap and not one.kernel_gap and len(one.chain) > 1  # a caller's own size
            found += [one] * ((one.chain[0], one.kernel) in (gaps if is_sure else bare if one.size else ()))

    def _first_round(self, functions: Sequence[Holder]) -> list[Holder]:
        """Runs functions, short ones first, and takes what each run tells alone. Returns those cut short."""
        budget, waiting, short = self.budget, list[Holder](), list[Holder]()
        for done, function in enumerate(sorted(functions, key=lambda one: one.magnitude)):
            if 1 << function.magnitude > budget.left:  # It may take all.
                short, waiting = short + self._quick_round(waiting, len(functions) - done), []
            if self._is_spent():
                break
            steps = max(_LEAST_SHARE, budget.left // min(len(functions) - done + 1, _RUN_PART))
            with budget.share(steps):
                self._first_runs[function] = self._run_first(function)
            waiting += [function] * self._explore(function, min(steps, _QUICK_SHARE), Reach.RUN)
            self._local[function] = self._found[function]
        return sorted(short + self._quick_round(waiting, 0), key=self._is_small)

    def _quick_round(self, functions: Sequence[Holder], others: int) -> list[Holder]:
        """Each gets a few searches, and some steps are left for so many others. Returns those cut short."""
        short = []
        for done, function in enumerate(sorted(functions, key=self._is_small)):
            steps = min(_QUICK_SHARE, self.budget.left // (len(functions) - done + others + 1))
            (self._waiting.add if self._is_spent() else self._waiting.discard)(function)
            short += [function] * (function in self._waiting or self._explore(function, max(_LEAST_SHARE, steps)))
        return short

    def _is_spent(self) -> bool:
        return not self.budget.allows() or self.budget.spent > max(self.budget.total, self._allowance())

    def _is_small(self, function: Holder) -> bool:
        return all(map(_is_small, self._local[function]))

    def _explore(self, function: Holder, steps: int, reach: Reach = Reach.CALLERS_FIRST) -> bool:
        """Keeps the best answer so far. True if some work was left out."""
        budget, denials, spent = self.budget, self.budget.denials, self.budget.spent
        outcomes = _with_sure_sizes(self._outcomes(function, steps, reach), self._local.get(function, ()))
        self._seen[function] += outcomes
        is_deferred = any(one.is_deferred and not one.is_uncalled for one in outcomes)
        budget.denials += is_deferred
        if function not in self._found or budget.denials == denials or _rank(outcomes) <= _rank(self._found[function]):
            self._found[function] = outcomes
            is_open = bool(_rank(outcomes)[2])
            (self._open.add if is_open else self._open.discard)(function)
            (self._settled.add if outcomes and not is_open else self._settled.discard)(function)
        if is_deferred and (left := steps + spent - budget.spent) > _LEAST_SHARE:
            return self._explore(function, left, Reach.ALL)
        return budget.denials > denials

    def _allocations(self) -> Iterable[Allocation]:
        index = self.index
        for name in sorted({name for word in BUFFER_WORDS for name in index.files_with(word)}):
            with self.budget.within(Window(_LEAST_SHARE + index.files[name].size, _LEAST_SHARE)):
                yield from self._guarded(name, partial(self._allocations_in, name))

    def _allocations_in(self, file: str) -> list[Allocation]:
        uses = (use for word in BUFFER_WORDS for use in self.index.named(file).uses(word))
        return self.program.search.explore(Buffers(self.program), {use.function: None for use in uses if use.function})
