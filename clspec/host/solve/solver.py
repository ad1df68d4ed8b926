"""Evaluates the values of one event, and says what would sharpen the answer."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from clspec.host.arithmetic import compute
from clspec.host.form import At, Field
from clspec.host.run.records import OverBudget, Records, indices, spread
from clspec.host.run.store import is_null
from clspec.host.solve.assumptions import World, identity
from clspec.host.solve.search import Run
from clspec.host.solve.worlds import EXACT, MAX_STEPS, NOTHING, Stored, Worlds, distinct, terms
from clspec.host.values import (
    ARRAY,
    GLANCE,
    LIFT,
    Const,
    Handle,
    Listed,
    Load,
    Op,
    Path,
    Record,
    Unknown,
    Value,
    Want,
    among,
)

if TYPE_CHECKING:
    from clspec.host.solve.shared import Shared

T = TypeVar("T")
_MAX_GUESS_DEPTH = 8
_MAX_FITTING = 16
_EXACT_STEPS = 1500
_LAST_STEPS = 500  # what an event gets once the effort is used up


class Named(Handle):
    """A kernel whose name is known, with the files whose definition it can be."""

    __slots__ = ("files", "text")

    def __init__(self, handle: Handle, name: Const, files: tuple[str, ...]) -> None:
        super().__init__(name, handle.program, handle.at)
        self.text, self.files = str(name.value), files


def told_by(value: Value) -> object:
    """What tells a value from others."""
    return (value.text, value.files) if type(value) is Named else identity(value)


class Solver(Worlds):
    def __init__(self, shared: "Shared", run: Run, level: int, relevant: set[str]) -> None:
        super().__init__(level, relevant, run.cached)
        self.shared = shared
        self._guesses: dict[Value, list[Value]] = {}
        self.records = Records(shared.index.references.suspects)

    def stored(self, load: Load) -> Sequence[Stored]:
        summary = self.shared.summary(load)
        if not self.is_testing:
            is_lacking = any(isinstance(stored.value, Unknown) for stored in summary.values)
            if summary.wants is not None or (load.cell.is_copy and is_lacking):
                (self.wants if is_lacking else self.doubts).update(load.cell.wants.union(summary.wants or ()))
        return summary.values

    def is_uniform(self, load: Load) -> bool:
        values = [stored.value for stored in self.shared.summary(load).values if not is_null(stored.value)]
        return all(type(value) is Named for value in values) and len(set(map(told_by, values))) == 1

    def follow(self, value: Value, path: Path) -> Value:
        """The part of a stored value that a path leads to. A path does not show where pointers are followed."""

        def part(key: object, leaf: Value) -> Value:
            if type(leaf) is Record:
                if type(key) is Field and leaf.kind is ARRAY and not indices(leaf).count(str(key)):
                    return self.follow(self.records.part(leaf, 0), (key,))
                if type(key) is not Field and leaf.kind and leaf.kind.definition:
                    return leaf
            return self.records.part(leaf, key)

        for key in path:
            value = spread(value, partial(part, key))
        return value

    def kernel(self, handle: Handle, name: Value, world: World) -> Value:
        if type(handle) is Named:
            return handle
        if type(name) is not Const or not isinstance(name.value, str):
            found = culprit(name) or Unknown("a kernel name that is not a text", handle.at)
            start = _start(name)
            fitting = [known for known in self.shared.index.kernels if known.startswith(start)] if start else None
            if fitting is None or len(fitting) > _MAX_FITTING:
                return self._term((handle, name), found.echo(handle.at))
            likely = among(self.kernel(handle, Const(known), world) for known in fitting)
            return self._term((handle, name), Listed(found.what, found.at or handle.at, likely=likely))
        files = self.shared.programs.files(handle, name.value, self, world)
        return self._term((name.value, files, name.trail), Named(handle, name, files))

    def guesses(self, leaf: Value, depth: int = 0) -> list[Value]:
        """The likely values of what is not known: an option's default, or the constant that a query caps."""
        if type(leaf) is Const or type(leaf) is Named:
            return [leaf]
        if leaf not in self._guesses:
            self._guesses[leaf] = self._guess(leaf, depth)
        return self._guesses[leaf]

    def _guess(self, leaf: Value, depth: int) -> list[Value]:
        if depth > _MAX_GUESS_DEPTH:
            return []
        if isinstance(leaf, Unknown) and leaf.likely:
            return distinct(g for option, _ in self.options(leaf.likely, {}) for g in self.guesses(option, depth + 1))
        if type(leaf) is not Op:
            return []
        sides = [self.guesses(operand, depth + 1)[:8] for operand in leaf.operands]
        if leaf.symbol == "min" and not all(sides):
            return sides[0] or sides[1]
        rows: list[tuple[Value, ...]] = [()]
        for side in sides:
            rows = [(*row, value) for row in rows for value in side]
        return distinct(result for row in rows if type(result := compute(leaf.symbol, row)) is Const)


def _start(text: Value) -> str:
    """What a text that is not known begins with."""
    if type(text) is Op and text.symbol in ("+", "join", "percent", "modulo", "braces"):
        return re.split("[%{]", _start(text.operands[0]))[0]
    return text.value if type(text) is Const and isinstance(text.value, str) else ""


def culprit(leaf: Value) -> Unknown | None:
    """The first unknown that keeps a value from being constant."""
    found = [term for term in terms(leaf) if isinstance(term, Unknown)]
    return next((term for term in found if term.at), found[0] if found else None)


def glances(values: Iterable[Value]) -> set[Want]:
    """What would make these values constant, at little cost."""
    wants = {want for value in values for term in terms(value) if isinstance(term, Unknown) for want in term.wants}
    return {GLANCE if want == LIFT else want for want in wants if want[0] != "unroll"}


def solved(
    shared: "Shared", run: Run, work: Callable[[Solver], T], at: At, give_up: Callable[[Unknown], T]
) -> tuple[T, Solver]:
    """`work` with as much correlation as the budget allows."""
    relevant: set[str] = set()
    level = EXACT
    while True:
        solver = Solver(shared, run, level, relevant)
        allowed = _LAST_STEPS if shared.search.is_exhausted() else _EXACT_STEPS if level == EXACT else MAX_STEPS
        solver.steps = start = MAX_STEPS - allowed
        try:
            result = work(solver)
        except (OverBudget, RecursionError):
            if level == NOTHING:
                return give_up(Unknown("an expression with too many cases to list", at)), solver
            level += 1
            continue
        finally:
            shared.index.ledger.spend(solver.steps - start)
        if not solver.passed & relevant:
            return result, solver
