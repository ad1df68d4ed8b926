"""Analyses a tree: first every function that launches, once, and then as much more as the budget allows."""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from clspec.ctext.lex import read_text
from clspec.host import interpreter, library
from clspec.host.budget import Budget
from clspec.host.findings import Findings
from clspec.host.index import Index
from clspec.host.interpreter.state import Launched
from clspec.host.solve.buffers import BUFFER_WORDS, Buffers
from clspec.host.solve.launches import Launches, Outcome, lost
from clspec.host.solve.program import Program
from clspec.host.symbols import Function, Unit
from clspec.host.values import NOWHERE, Handle, arms, integer
from clspec.model import DEFAULT_CAP, Allocation, Diagnostic, HostFacts, Inputs, Kernel, Location, SourceFile
from clspec.sources import Tree

__all__ = ["Analysis", "interpreter", "library"]  # The two packages register their handlers and models.

T = TypeVar("T")
_STACK_DEPTH = 6000
_USUAL_SHARE = 10_000
_LEAST_SHARE = 2000


def _read(file: SourceFile, index: Index) -> Unit:
    """A language's reader is loaded only for a tree that has it."""
    if file.kind == "python":
        from clspec.host.python.unit import PythonUnit

        return PythonUnit(file, index)
    from clspec.host.c.unit import CUnit

    return CUnit(file, read_text(file.path), index)


def _is_small(launch: Launched) -> bool:
    """Whether it plainly passes no local size, or one that every driver accepts."""
    total = 1
    for size in launch.local[: integer(launch.rank) or 3]:
        total *= max((1 if one is NOWHERE else integer(one) or DEFAULT_CAP + 1 for one in arms(size)), default=1)
    return total <= DEFAULT_CAP


def _rank(outcomes: Sequence[Outcome]) -> tuple[int, ...]:
    """Lower for a better answer: one with more kernels, fewer gaps, and then fewer sizes."""
    gaps = {one.kernel for one in outcomes if one.kernel_gap or one.size_gap}
    return -len({one.kernel for one in outcomes} - {None}), len(gaps), len({(one.kernel, one.size) for one in outcomes})


class Analysis:
    def __init__(self, tree: Tree, kernels: Sequence[Kernel], inputs: Inputs, thorough: bool) -> None:
        """`thorough` also looks for what only checks need: buffer sizes, and global sizes that no copy depends on."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK_DEPTH))
        self.index, self.thorough = Index(tree, kernels, inputs, _read), thorough
        self.budget = Budget(sum(file.size for file in tree.files.values()))
        self.program = Program(self.index, self.budget)
        self.failures: list[Diagnostic] = []

    def facts(self) -> HostFacts:
        index = self.index
        units = [index.named(name) for name in sorted(index.launchers.files())]
        sites = [site for unit in units for site in self._guarded(unit, lambda unit=unit: unit.sites)]  # type: ignore[misc]
        outcomes = self._launches(list(dict.fromkeys(function for _, holders in sites for function in holders)))
        reached = {at for outcome in outcomes for at in outcome.chain}
        for at, holders in sites:
            runs = [self.program.search.run(function) for function in holders if at not in reached]
            if at and at not in reached and not (index.launchers.is_macro_at(at) and any(run.launches for run in runs)):
                why = next(
                    (run.damage for run in runs if run.damage),
                    "code that is never reached" if runs else "code that did not parse",
                )
                outcomes.append(lost(at, why))
        findings = Findings(lambda at: index.named(at[0]).line(at[1]))
        launches = findings.launches(outcomes)
        allocations = sorted(set(self._allocations())) if self.thorough else []
        diagnostics = (
            *findings.diagnostics,
            *sorted({*self.failures, *(d for u in index.units.values() for d in u.diagnostics)}),
        )
        consulted = {*index.finder.tried, *(file.path for file in index.finder.tree.extra.values())}
        return HostFacts(tuple(launches), tuple(allocations), diagnostics, tuple(sorted(consulted)))

    def _guarded(self, unit: Unit, work: Callable[[], Iterable[T]]) -> list[T]:
        """Sizes are an optimization, so one odd file must not stop a build."""
        try:
            return list(work())
        except Exception as error:
            message = f"some of its launches are not seen: {type(error).__name__}: {error}"
            self.failures.append(Diagnostic("analysis-failed", "warning", Location(unit.name), message))
            return []

    def _launches(self, functions: Sequence[Function]) -> list[Outcome]:
        """Those that may exceed the cap get their share of the budget first."""
        search, budget = self.program.search, self.budget

        def is_small(function: Function) -> bool:
            return all(map(_is_small, self._guarded(function.unit, lambda: search.run(function).launches)))

        found: dict[Function, list[Outcome]] = {}
        waiting = sorted(functions, key=is_small)
        budget.total = max(budget.total, budget.spent + budget.total // 2)
        for budget.is_sharpening in (False, True):
            unfinished = []
            for done, function in enumerate(waiting):
                left, denials = budget.total - budget.spent, budget.denials
                if left > 0 or function not in found:
                    outcomes = self._explore(function, left, len(waiting) - done)
                    if function not in found or budget.denials == denials or _rank(outcomes) < _rank(found[function]):
                        found[function] = outcomes
                    unfinished += [function] * (budget.denials > denials)
            waiting = unfinished
            self.program.stores.forget_short()
        return [outcome for function in functions for outcome in found[function]]

    def _explore(self, function: Function, left: int, waiting: int) -> list[Outcome]:
        """A wrapper, whose callers give it kernels, may take most of what is left."""
        search, question = self.program.search, Launches(self.program, self.thorough)
        launches = self._guarded(function.unit, lambda: search.run(function).launches)
        is_wrapper = len(launches) <= 4 and any(type(one) is not Handle for x in launches for one in arms(x.kernel))
        kept = min(left // (4 if is_wrapper else 1), (waiting - 1) * _USUAL_SHARE)
        steps = left - kept if is_wrapper else max(left - kept, left // 6) // min(waiting, 2)
        with self.budget.share(max(_LEAST_SHARE, steps)):
            return self._guarded(function.unit, partial(search.explore, question, [function]))

    def _allocations(self) -> Iterable[Allocation]:
        index, question = self.index, Buffers(self.program)
        for unit in map(index.named, sorted({name for word in BUFFER_WORDS for name in index.files_with(word)})):
            with self.budget.share(_LEAST_SHARE + index.files[unit.name].size):
                uses = (use for word in BUFFER_WORDS for use in unit.uses(word))
                functions = (use.function for use in uses if use.function)
                yield from self._guarded(unit, lambda: self.program.search.explore(question, dict.fromkeys(functions)))  # noqa: B023
