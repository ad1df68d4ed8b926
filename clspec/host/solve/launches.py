"""The kernels and sizes that reach a launch."""

import math
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from clspec.host.interpreter.state import Chain, Interpreter, Launched
from clspec.host.nodes import At
from clspec.host.solve.guards import allows
from clspec.host.solve.members import is_given
from clspec.host.solve.multiples import is_multiple
from clspec.host.solve.search import Verdict
from clspec.host.solve.solver import Solver, Surroundings
from clspec.host.solve.worlds import DOUBT, MAX_LIKELY, Named, Option, Role, World, culprit, upper_bound, without_doubt
from clspec.host.symbols import Function
from clspec.host.values import CALLERS, NOWHERE, UNSET, Const, Marker, Op, Outside, Unknown, Value, integer, string
from clspec.model import DEFAULT_CAP, Size, items

_MAX_WHOLES = 8
_MANY_SIZES = 4  # of one call, beyond which only a global size that a copy depends on is looked at
_MAX_WORLDS = 3  # for one kernel and size, in which the global size is looked at


class Reach(Enum):
    """Where a launch is followed."""

    RUN = auto()  # in one run of its function
    CALLERS_FIRST = auto()  # Where callers or another run are needed anyway, members are searched for only then.
    ALL = auto()


class Gap(NamedTuple):
    """Where a trail ends."""

    what: str
    at: At | None
    is_given: bool = False  # at a parameter
    is_small: bool = False  # the size is at most what the driver accepts


TOO_MANY = "too many cases"
UNCALLED = Gap("a function that nothing calls", None)


class Outcome(NamedTuple):
    """One way that a launch can go. With a gap, the kernel or the size is only likely, or None for no idea."""

    chain: Chain
    kernel: str | None
    files: tuple[str, ...] = ()
    size: Size | None = None
    whole: Size | None = None
    divides: bool = False
    trail: tuple[At, ...] = ()
    is_assumed: bool = False  # a test that is not known decides on it
    kernel_gap: Gap | None = None
    size_gap: Gap | None = None
    status_dropped: bool = False
    is_uncalled: bool = False
    is_deferred: bool = False  # a search was left to the callers


def lost(at: At, why: str, is_uncalled: bool = True) -> Outcome:
    """For a site that no run got to."""
    return Outcome((at,), None, kernel_gap=Gap(why, at), size_gap=Gap(why, at), is_uncalled=is_uncalled)


def _gap(leaf: Value) -> Gap:
    cause = culprit(leaf)
    return Gap(cause.what, cause.at, CALLERS in cause.wants)


def _size(row: Sequence[Value]) -> Size | None:
    numbers = [int(leaf.value) for leaf in row if type(leaf) is Const and isinstance(leaf.value, int | float)]
    if len(numbers) < len(row):
        return None
    x, y, z = (*numbers, 1, 1, 1)[:3]
    return (x, y, z)


def _may_be_told(value: Value, run: Interpreter) -> bool:
    """By the callers, or by another run."""
    source = value.root.source if type(value) is Outside and value.label(None) is None else value
    return is_given(value, run) or bool(isinstance(source, Unknown) and source.wants)


def _ranked(event: Launched, world: World, solver: Solver) -> list[World]:
    """A world for each rank, if that is not known and decides on the first size."""
    if not isinstance(event.rank, Unknown) or event.rank in world or solver.is_flat:
        return [world]
    worlds: list[World] = [{**world, event.rank: Const(count)} for count in (1, 2, 3)]
    firsts = {frozenset(integer(leaf) for leaf, _ in solver.options(event.local[0], one, "number")) for one in worlds}
    if len(firsts) == 1:
        return [world]
    solver.doubts |= event.rank.wants
    return worlds


class Launches:
    keeps_unreached = True

    def __init__(self, around: Surroundings, thorough: bool, reach: Reach) -> None:
        """`thorough` also follows global sizes that no copy depends on."""
        self.around, self.thorough, self.reach = around, thorough, reach
        self.key, self.flagged = ("launches", reach.name), set[Function]()

    def events(self, run: Interpreter) -> Iterable[Launched]:
        return run.launches

    def unfinished(self, _: Interpreter) -> Sequence[Outcome]:
        return ()  # Sites are known without a run.

    def uncalled(self, results: Sequence[Outcome], function: Function) -> Sequence[Outcome]:
        def has_given(outcome: Outcome) -> bool:
            return any(gap and gap.is_given for gap in (outcome.kernel_gap, outcome.size_gap))

        def unused(outcome: Outcome) -> Outcome:
            if function.is_internal:
                outcome = outcome._replace(kernel_gap=outcome.kernel_gap and UNCALLED, size_gap=UNCALLED)
            return outcome._replace(is_uncalled=True)

        is_of_any_object = function.name == "operator()"
        return [unused(one) if is_of_any_object or has_given(one) else one for one in results]

    def judge(self, event: Launched, run: Interpreter) -> Verdict[Outcome]:
        sizes = (*event.local[: integer(event.rank) or 3], event.rank)
        asked: list[tuple[Value, Role]] = [(event.kernel, "kernel"), *((size, "number") for size in sizes)]
        solver, denials = Solver(run, self.around, asked), run.budget.denials
        if self.reach is Reach.RUN:
            solver.searches = False
            verdict = self._verdict(event, solver)
            run.budget.denials += bool(verdict.needs or verdict.doubts)
            return Verdict(verdict.results)
        if self.reach is Reach.CALLERS_FIRST and any(_may_be_told(value, run) for value in solver.relevant):
            solver.searches = False
            verdict = self._verdict(event, solver)
            if any(want not in run.plan for want in verdict.needs):
                is_whole, run.budget.denials = run.budget.denials == denials, denials
                return verdict._replace(results=[one._replace(is_deferred=not is_whole) for one in verdict.results])
            solver, run.budget.denials = Solver(run, self.around, asked), denials
        return self._verdict(event, solver)

    def _verdict(self, event: Launched, solver: Solver) -> Verdict[Outcome]:
        run = solver.run
        results = solver.attempt(lambda: self._outcomes(event, solver))
        if results is None:
            gap = Gap(TOO_MANY, event.chain[0])
            kernels = solver.attempt(lambda: [base for base, _ in self._kernels(event, solver)])
            results = [base._replace(size_gap=gap) for base in kernels or [Outcome(event.chain, None, kernel_gap=gap)]]
        if run.damage:
            results = [one._replace(size_gap=one.size_gap or Gap(run.damage, run.function.at)) for one in results]
        doubts = solver.hints - {CALLERS} if len(event.chain) > 2 else set(solver.hints)
        is_open = any(one.size_gap or one.kernel_gap for one in results)
        if is_open or len({(one.kernel, one.size) for one in results}) > 1:
            doubts |= solver.doubts
        return Verdict(results, solver.needs, doubts)

    def _kernels(self, event: Launched, solver: Solver) -> list[tuple[Outcome, World]]:
        """An unknown kernel is left out if likely ones stand in for it."""
        base = Outcome(event.chain, None, status_dropped=event.status_dropped)
        named, unnamed = [], []
        for leaf, world in solver.options(event.kernel, {}, "kernel"):
            gap = _gap(world[DOUBT]) if DOUBT in world else None
            if type(leaf) is Named:
                named.append((base._replace(kernel=leaf.name, files=leaf.files, kernel_gap=gap), without_doubt(world)))
            elif string(leaf) in solver.run.index.kernels:
                gap = gap or Gap("a name that stands for a kernel", event.chain[0])
                named.append((base._replace(kernel=string(leaf), kernel_gap=gap), without_doubt(world)))
            elif type(leaf) not in (Const, Marker):
                unnamed.append((base._replace(kernel_gap=_gap(leaf)), without_doubt(world)))
        covered = {outcome.kernel_gap for outcome, _ in named}
        found = named + [(outcome, world) for outcome, world in unnamed if outcome.kernel_gap not in covered]
        return found or [(base._replace(kernel_gap=Gap("a kernel that no scanned code creates", event.chain[0])), {})]

    def _outcomes(self, event: Launched, solver: Solver) -> list[Outcome]:
        found: dict[Outcome, None] = {}
        worlds: dict[object, int] = {}
        kernels, is_excluded = self._kernels(event, solver), False
        for base, world in ((base, one) for base, named in kernels for one in _ranked(event, named, solver)):
            for cells, known in self._rows(event, world, solver):
                sized = self._sized(base, cells, known)
                if sized is None or worlds.get(sized, 0) > _MAX_WORLDS:
                    continue
                if not allows(solver, event.guard, known):
                    is_excluded = True
                    continue
                worlds[sized] = worlds.get(sized, 0) + 1
                wholes = (
                    self._wholes(event, sized.size, known, solver)
                    if not sized.size_gap
                    and worlds[sized] <= _MAX_WORLDS
                    and (len(worlds) <= _MANY_SIZES or self._needs_whole(sized.size))
                    else [(None, False)]
                )
                found |= dict.fromkeys(sized._replace(whole=whole, divides=even) for whole, even in wholes)
        if found or is_excluded:
            return list(found)
        return [base._replace(size_gap=Gap("a size that is zero or never set", event.chain[0])) for base, _ in kernels]

    def _rows(self, event: Launched, world: World, solver: Solver) -> Iterable[tuple[Sequence[Option], World]]:
        """The local size in each dimension. A rank that is not known comes after them."""
        for first in solver.options(event.local[0], world, "number"):
            if first[0] is NOWHERE:
                yield [first], without_doubt(first[1])
                continue
            for rank in solver.options(event.rank, without_doubt(first[1]), "number"):
                count = integer(rank[0])
                if (count is None and type(rank[0]) is not Marker) or 1 <= (count or 0) <= 3:
                    columns: list[tuple[Value, Role]] = [(size, "number") for size in event.local[1 : count or 3]]
                    for rest, known in solver.rows(columns, without_doubt(rank[1])):
                        cells = [first, *(cell for cell in rest if count or cell[0] is not UNSET)]
                        is_sure = count and DOUBT not in rank[1]
                        yield cells if is_sure else [*cells, (Const(1), {DOUBT: rank[1].get(DOUBT, rank[0])})], known

    def _sized(self, base: Outcome, cells: Sequence[Option], world: World) -> Outcome | None:
        """None for a size that no launch can have."""
        leaves = [leaf for leaf, _ in cells]
        doubt = next((known[DOUBT] for _, known in cells if DOUBT in known), None)
        if leaves[0] is NOWHERE:
            return None if doubt else base
        if any(type(leaf) is Marker or (type(leaf) is Const and (_size([leaf]) or (0,))[0] <= 0) for leaf in leaves):
            return None
        size = _size(leaves)
        if size is None:
            is_small = math.prod(map(upper_bound, leaves)) <= DEFAULT_CAP
            return base._replace(size_gap=_gap(Op("join", leaves))._replace(is_small=is_small))
        gap = _gap(doubt)._replace(is_small=True) if doubt else None
        trail = tuple(dict.fromkeys(at for leaf in leaves if type(leaf) is Const for at in leaf.trail))
        if gap and items(size) > MAX_LIKELY:
            return base._replace(size_gap=gap._replace(is_small=False))
        return base._replace(size=size, trail=trail, size_gap=gap, is_assumed=bool(world))

    def _needs_whole(self, size: Size | None) -> bool:
        return self.thorough or bool(size and items(size) > DEFAULT_CAP)

    def _wholes(
        self, event: Launched, size: Size | None, world: World, outer: Solver
    ) -> list[tuple[Size | None, bool]]:
        """The global sizes, and whether the local size divides them."""
        is_needed = self._needs_whole(size)
        solver = outer.beside()
        solver.searches &= is_needed
        denials = solver.run.budget.denials

        def work() -> list[tuple[Size | None, bool]]:
            found = []
            for rank, ranked in solver.options(event.whole_rank, world, "test"):
                columns: list[tuple[Value, Role]] = [(one, "test") for one in event.whole[: integer(rank) or 3]]
                for cells, known in solver.rows(columns, ranked):
                    row = [leaf for leaf, _ in cells]
                    whole = _size(row) if integer(rank) else None
                    if not (whole and min(whole) <= 0) and (known is world or allows(solver, event.guard, known)):
                        is_even = bool(size) and all(
                            is_multiple(a, b, known) for a, b in zip(row, size or (), strict=False)
                        )
                        found.append((whole, is_even))
            return list(dict.fromkeys(found))

        found = solver.attempt(work, is_brief=True) or []
        if not is_needed:
            solver.run.budget.denials = denials
        if (
            is_needed
            and len(event.chain) < 4
            and any(not whole and (self.thorough or not even) for whole, even in found)
        ):
            outer.hints |= {want for want in solver.doubts if not isinstance(want, tuple)}
        return found if 0 < len(found) <= _MAX_WHOLES else [(None, False)]
