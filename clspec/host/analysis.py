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
from clspec.host.interpreter.state import Launched
from clspec.host.nodes import At
from clspec.host.solve.buffers import BUFFER_WORDS, Buffers
from clspec.host.solve.launches import Launches, Outcome, lost
from clspec.host.solve.program import Program
from clspec.host.symbols import Unit
from clspec.host.values import NOWHERE, arms, integer
from clspec.host.words import Asked
from clspec.model import DEFAULT_CAP, Allocation, Diagnostic, HostFacts, Inputs, Kernel, Location, SourceFile
from clspec.sources import Tree
from clspec.workspace import Workspace

__all__ = ["Analysis", "interpreter", "library"]  # The two packages register their handlers and models.

T = TypeVar("T")
_STACK_DEPTH = 6000
_QUICK_SHARE = 8000
_LEAST_SHARE = 2000
_BATCH_STEPS = 20_000  # of first runs that are made before any is asked about
_FIRST_ROUND, _SETTLING = 1.2, 1.35  # times the budget: for the first round at most, and for all if most sites settle
_FLOOR_STEPS = 1000  # for a function that stays open
_SHARPENING_PART = 4  # of the budget, for ruling out results of one complete answer
_MANY_PAIRS = 16  # beyond one for each kernel, with which it may take more
_LAST_PART = 16  # of the budget, which the last round gets on top
_RUN_PART = 12  # of what is left, a first run may take this part before it leaves its loops open


def _read(file: SourceFile, index: Index) -> Unit:
    """A language's reader is loaded only for a tree that has it."""
    if file.kind == "python":
        from clspec.host.python.unit import PythonUnit

        return PythonUnit(file, index)
    from clspec.host.c.unit import CUnit

    return CUnit(file, index)


def _is_small(launch: Launched) -> bool:
    """Whether it plainly passes no local size, or one that every driver accepts."""
    total = 1
    for size in launch.local[: integer(launch.rank) or 3]:
        total *= max((1 if one is NOWHERE else integer(one) or DEFAULT_CAP + 1 for one in arms(size)), default=1)
    return total <= DEFAULT_CAP


def _rank(outcomes: Sequence[Outcome]) -> tuple[int, ...]:
    """Lower for a better answer: a complete one, or one with more kernels and fewer gaps; and then with fewer sizes."""
    outcomes = [one for one in outcomes if not one.is_uncalled or one.kernel_gap or one.size_gap] or outcomes
    gaps = {one.kernel for one in outcomes if one.kernel_gap or one.size_gap}
    named = len({one.kernel for one in outcomes} - {None}) if gaps or not outcomes else sys.maxsize
    return -named, len(gaps), len({(one.kernel, one.size) for one in outcomes})


def _is_blurred(outcomes: Sequence[Outcome]) -> bool:
    """Whether each kernel seems to have got the sizes of all."""
    return _rank(outcomes)[2] - len({one.kernel for one in outcomes}) >= _MANY_PAIRS


class Holder(NamedTuple):
    """A function that may launch. It stays packed, so that its file is not opened while its work can be replayed."""

    magnitude: int  # of its length
    file: str
    function: bytes


class _FirstRun(NamedTuple):
    is_small: bool = True
    launches: bool = False
    damage: str = ""


_NOT_RUN = _FirstRun(damage="more code than the budget allows")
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
        self._found: dict[Holder, list[Outcome]] = {}
        self._open: set[Holder] = set()  # those whose answer has a gap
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
                    why = damage or ("code that is never reached" if runs else "code that did not parse")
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
            return [_FirstRun(all(map(_is_small, run.launches)), bool(run.launches), run.damage)]

        return (*self._guarded(holder.file, partial(self.memo.replayed, holder, work)), _FirstRun())[0]

    def _outcomes(self, holder: Holder, steps: int) -> list[Outcome]:
        def work() -> list[Outcome]:
            question = Launches(self.program, self.thorough)
            return self.program.search.explore(question, [self.memo.codec.unpack(holder.function)])

        with self.budget.share(steps):
            return self._guarded(holder.file, partial(self.memo.replayed, ("outcomes", holder), work))

    def _guarded(self, file: str, work: Callable[[], Iterable[T]]) -> list[T]:
        """Sizes are an optimization, so one odd file must not stop a build."""
        try:
            return list(work())
        except Exception as error:
            message = f"some of its launches are not seen: {type(error).__name__}: {error}"
            self.failures.append(Diagnostic("analysis-failed", "warning", Location(file), message))
            return []

    def _launches(self, functions: Sequence[Holder]) -> list[Outcome]:
        """A quick round for all, one for what is still open, and two that rule out results.

        Within a round, those that may exceed the cap go first.
        """
        budget = self.budget
        with budget.within(Window(int(budget.total * _FIRST_ROUND) - budget.spent, _LEAST_SHARE)):
            short = self._quick_round(functions)
        with budget.within(Window(self._allowance() - budget.spent, _LEAST_SHARE)):
            self._later_rounds(short)
        self._last_round(short)
        for function in short:
            self._add_likely_sizes(function)
        return [outcome for function in functions for outcome in self._found.get(function, ())]

    def _allowance(self) -> int:
        """A tree that settles gets more than its budget. In one that does not, some is left for the floor."""
        total, still_open = self.budget.total, len(self._open)
        if 2 * still_open <= len(self._found):
            return int(total * _SETTLING)
        return total - min(still_open * _FLOOR_STEPS, total // 8)

    def _later_rounds(self, short: list[Holder]) -> None:
        """Takes out the functions that get all that they ask for."""
        budget = self.budget
        for budget.is_sharpening in (False, True):
            self.program.stores.forget_short()
            unnamed = [function for function in short if any(not one.kernel for one in self._found[function])]
            others = [f for f in short if f not in unnamed and (budget.is_sharpening or f in self._open)]
            others.sort(key=self._open.__contains__)  # Sharpening a complete answer is often quick.
            for group, part in ((unnamed, 0.8), (others, 1.0 if budget.is_sharpening else 0.5)):
                for done, function in enumerate(group):
                    steps = int(budget.left * part) // min(len(group) - done, 2 if group is unnamed else 5)
                    is_vague = function in self._open or _is_blurred(self._found[function])
                    steps = steps if is_vague else min(steps, budget.total // _SHARPENING_PART)
                    if budget.allows() and not self._explore(function, max(steps, _LEAST_SHARE)):
                        short.remove(function)

    def _last_round(self, short: list[Holder]) -> None:
        """Open answers may have used up the budget. Ruling out results of a complete one is often quick."""
        budget = self.budget
        with budget.within(Window(budget.total // _LAST_PART, _LEAST_SHARE)):
            self.program.stores.forget_short()
            for function in [one for one in short if one not in self._open and _rank(self._found[one])[2] > 1]:
                if budget.allows() and not self._explore(function, min(_QUICK_SHARE, budget.left)):
                    short.remove(function)

    def _add_likely_sizes(self, function: Holder) -> None:
        """An answer that the budget cut short may lack sizes that an earlier one gave. It stays open."""
        found = self._found[function]
        bare = {(one.chain[0], one.kernel) for one in found if one.kernel and one.size_gap}
        bare -= {(one.chain[0], one.kernel) for one in found if one.size or not one.size_gap}
        found += dict.fromkeys(one for one in self._seen[function] if one.size and (one.chain[0], one.kernel) in bare)

    def _quick_round(self, functions: Sequence[Holder]) -> list[Holder]:
        """Runs functions, short ones first, and asks about each while its run is kept. Returns those cut short."""
        budget, runs = self.budget, self._first_runs
        batch, short, start = list[Holder](), list[Holder](), budget.spent
        ordered = sorted(functions, key=lambda one: one.magnitude)
        for done, function in enumerate(ordered, 1):
            with budget.share(max(_LEAST_SHARE, budget.left // min(len(functions) - done + 2, _RUN_PART))):
                runs[function] = self._run_first(function)
            batch.append(function)
            is_last = done == len(ordered) or 1 << ordered[done].magnitude > budget.left  # The next may take all.
            if is_last or budget.spent - start > min(budget.left // 3, _BATCH_STEPS):
                for one in sorted(batch, key=lambda one: runs[one].is_small):
                    if budget.is_overrun() or budget.spent > max(budget.total, self._allowance()):
                        runs[one] = runs[one] if runs[one].damage else _NOT_RUN
                        continue
                    steps = budget.left // (len(functions) - len(self._found) + 1)
                    short += [one] * self._explore(one, max(_LEAST_SHARE, min(_QUICK_SHARE, steps)))
                batch, start = [], budget.spent
                if not budget.allows() or budget.spent > max(budget.total, self._allowance()):
                    break
        return sorted(short, key=lambda one: runs[one].is_small)

    def _explore(self, function: Holder, steps: int) -> bool:
        """Keeps the best answer so far. True if some work was left out."""
        budget, denials = self.budget, self.budget.denials
        outcomes = self._outcomes(function, steps)
        self._seen[function] += outcomes
        if function not in self._found or budget.denials == denials or _rank(outcomes) < _rank(self._found[function]):
            self._found[function] = outcomes
            (self._open.add if _rank(outcomes)[1] else self._open.discard)(function)
        return budget.denials > denials

    def _allocations(self) -> Iterable[Allocation]:
        index = self.index
        for name in sorted({name for word in BUFFER_WORDS for name in index.files_with(word)}):
            with self.budget.within(Window(_LEAST_SHARE + index.files[name].size, _LEAST_SHARE)):
                yield from self._guarded(name, partial(self._allocations_in, name))

    def _allocations_in(self, file: str) -> list[Allocation]:
        uses = (use for word in BUFFER_WORDS for use in self.index.named(file).uses(word))
        return self.program.search.explore(Buffers(self.program), {use.function: None for use in uses if use.function})
