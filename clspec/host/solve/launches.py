"""The kernels and sizes that reach a launch."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice, product
from typing import NamedTuple

from clspec.host.form import At, Function, Unit
from clspec.host.run.store import Chain, Event, Launched
from clspec.host.solve.assumptions import World, identity
from clspec.host.solve.multiples import is_multiple
from clspec.host.solve.search import Question, Run, Verdict
from clspec.host.solve.shared import Shared
from clspec.host.solve.solver import Named, Solver, culprit, glances, solved
from clspec.host.solve.worlds import MAX_LIKELY, MAX_VALUES, NOTHING, distinct
from clspec.host.values import LIFT, UNSET, Const, Given, Listed, Op, Status, Unknown, Value
from clspec.model import Size, items

_MAX_WHOLES = 8
_MAX_WORLDS = 2
Row = tuple[tuple[Value, ...], World]


class Gap(NamedTuple):
    """Where a trail ends."""

    what: str
    at: At | None
    is_given: bool = False  # at a parameter
    is_listed: bool = False  # the kernels that may be meant have outcomes of their own


UNCALLED = Gap("a function that nothing calls", None)


class Outcome(NamedTuple):
    """One way that a launch can go. With `size_gap`, `size` is only likely, or None for no idea."""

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


def _lost(at: At, why: str) -> Outcome:
    """For a site that no run got to."""
    return Outcome((at,), None, kernel_gap=Gap(why, at), size_gap=Gap(why, at), is_uncalled=True)


def _has_open_parameter(outcome: Outcome) -> bool:
    return any(gap and gap.is_given for gap in (outcome.kernel_gap, outcome.size_gap))


def _gap(leaf: Value, otherwise: str) -> Gap:
    found = culprit(leaf)
    return Gap(found.what, found.at, type(found) is Given, type(found) is Listed) if found else Gap(otherwise, None)


def _size(row: Sequence[Value]) -> Size | None:
    numbers = [int(leaf.value) for leaf in row if type(leaf) is Const and isinstance(leaf.value, int | float)]
    if len(numbers) < len(row):
        return None
    x, y, z = (*numbers, 1, 1, 1)[:3]
    return (x, y, z)


class Launches(Question[Outcome]):
    def __init__(self, shared: Shared, thorough: bool) -> None:
        self.shared, self.thorough = shared, thorough
        self._verdicts: dict[object, Verdict[Outcome]] = {}

    def events(self, run: Run) -> Sequence[Event]:
        return [event for event in run.events if type(event) is Launched]

    def starts(self, unit: Unit) -> Iterable[Function]:
        return dict.fromkeys(function for _, holders in unit.sites for function in holders)

    def unreached(self, unit: Unit) -> Sequence[Outcome]:
        return [_lost(at, "code that did not parse") for at, holders in unit.sites if at and not holders]

    def unseen(self, run: Run) -> Sequence[Outcome]:
        function = run.function
        places = [at or function.at for at, holders in function.unit.sites if function in holders]
        reached = {at for event in self.events(run) for at in event.chain}
        return [_lost(at, run.damage) for at in places if at not in reached]

    def places(self, result: Outcome) -> Iterable[At]:
        gaps = filter(None, (result.kernel_gap, result.size_gap))
        return [*result.chain, *result.trail, *(gap.at for gap in gaps if gap.at)]

    def uncalled(self, results: Sequence[Outcome]) -> Sequence[Outcome]:
        return [
            Outcome(o.chain, None, kernel_gap=UNCALLED, size_gap=UNCALLED, is_uncalled=True)
            if _has_open_parameter(o)
            else o
            for o in results
        ]

    def judge(self, event: Event, run: Run) -> Verdict[Outcome]:
        assert type(event) is Launched
        guard = event.guard
        while guard and (type(guard.test) is Status or guard.test in self.shared.index.flags.values()):
            guard = guard.outer  # The arms of an `#if` often hold the same launch.
        key = (
            run,
            event.chain[1:],
            id(guard),
            event.kernel,
            *map(identity, (event.dimensions, *event.local, *event.whole)),
        )
        if key not in self._verdicts:
            self._verdicts[key] = self._judge(event, run)
        results, wants = self._verdicts[key]
        return Verdict([o._replace(chain=event.chain, status_dropped=event.status_dropped) for o in results], wants)

    def _judge(self, event: Launched, run: Run) -> Verdict[Outcome]:
        def give_up(unknown: Unknown) -> list[Outcome]:
            gap = Gap(unknown.what, unknown.at)
            unnamed = [Outcome(event.chain, None, kernel_gap=gap)]
            bases, _ = solved(self.shared, run, partial(self._kernels, event), event.chain[0], lambda _: unnamed)
            return [base._replace(size_gap=gap) for base in bases]

        results, solver = solved(
            self.shared, run, lambda solver: self._outcomes(event, solver), event.chain[0], give_up
        )
        wants = set(solver.wants)
        if solver.level == NOTHING and not any(map(_has_open_parameter, results)):  # Callers would only add cases.
            helpful = ("unroll", "inline") if any(outcome.kernel_gap for outcome in results) else ("unroll",)
            wants = {want for want in wants | solver.doubts if want[0] in helpful}
        elif len({(outcome.kernel, outcome.size) for outcome in results}) > 1:
            is_open = all(outcome.size_gap for outcome in results) and len({o.kernel for o in results}) == 1
            wants |= solver.doubts - {LIFT} if is_open else solver.doubts
        if run.damage:
            gap = Gap(run.damage, run.function.at)
            results = [outcome._replace(size_gap=outcome.size_gap or gap) for outcome in results]
        return Verdict(results, frozenset(wants))

    def _rows(self, values: Sequence[Value], world: World, solver: Solver, is_local: bool) -> list[Row]:
        rows: list[Row] = [((), world)]
        for value in values:
            extended: list[Row] = []
            for row, known in rows:
                if is_local and row and type(row[0]) is Const and row[0].value is None:
                    extended.append((row, known))
                else:
                    found = (solver.options if is_local else solver.tested)(value, known)
                    extended += [((*row, leaf), w) for leaf, w in found]
            rows = extended if is_local else extended[: _MAX_WHOLES + 1]
        return rows

    def _outcomes(self, event: Launched, solver: Solver) -> list[Outcome]:
        found: dict[Outcome, None] = {}
        options = solver.options(event.kernel, {})
        kernels = [option for option in options if type(option[0]) is not Const]
        is_excluded = False
        met: Counter[object] = Counter()
        for kernel, world in kernels or [(Unknown("a kernel that no scanned code creates"), {})]:
            bases = self._bases(event, kernel, solver)
            for rank, ranked in solver.options(event.dimensions, world) or [(UNSET, world)]:
                count = rank.value if type(rank) is Const and isinstance(rank.value, int) else None
                if count is not None and not 1 <= count <= 3:
                    continue
                local = event.local[:count] if count else [value for value in event.local if value is not UNSET]
                for row, known in self._rows(local or [UNSET], ranked, solver, True):
                    solver.spend(1)
                    case = (kernel, *map(identity, row))
                    if met[case] > _MAX_WORLDS:
                        continue
                    if not solver.allows(event.guard, known):
                        is_excluded = True
                        continue
                    met[case] += 1
                    if met[case] > _MAX_WORLDS:  # One more, with no assumptions, stands for the rest.
                        known = {"any": True}
                    for sized in self._sized(event, row, known, solver, None if count else _gap(rank, "its rank")):
                        found |= dict.fromkeys(_combined(base, sized) for base in bases)
        if not found and (met or not is_excluded):
            gap = Gap("a size that is zero or never set", event.chain[0])
            return [base._replace(size_gap=gap) for base in self._kernels(event, solver)]
        return list(found)

    def _kernels(self, event: Launched, solver: Solver) -> list[Outcome]:
        kernels = distinct(leaf for leaf, _ in solver.options(event.kernel, {}) if type(leaf) is not Const)
        return [base for kernel in kernels or [UNSET] for base in self._bases(event, kernel, solver)]

    def _bases(self, event: Launched, kernel: Value, solver: Solver) -> list[Outcome]:
        base = Outcome(event.chain, None)
        named = [found for found in solver.guesses(kernel) if type(found) is Named]
        bases = [base._replace(kernel=found.text, files=found.files) for found in named]
        if type(kernel) is not Named:
            bases.append(base._replace(kernel_gap=_gap(kernel, "a value that is not a kernel")))
        return bases

    def _sized(
        self, event: Launched, row: Sequence[Value], world: World, solver: Solver, gap: Gap | None
    ) -> list[Outcome]:
        base = Outcome((), None, is_assumed=bool(world) or solver.level == NOTHING)
        is_null = type(row[0]) is Const and row[0].value is None
        size = None if is_null else _size(row)
        if is_null:
            gap = None
        elif size is None or gap:
            gap = gap or _gap(Op("join", row), "a value that is not a number")
            guesses = islice(product(*map(solver.guesses, row)), MAX_VALUES)
            guessed = [(_size(guess), _trail(guess)) for guess in guesses]
            solver.spend(2 + len(guessed))
            likely = [(size, trail) for size, trail in guessed if size and min(size) > 0 and items(size) <= MAX_LIKELY]
            return [base._replace(size=size, trail=trail, size_gap=gap) for size, trail in likely] or [
                base._replace(size_gap=gap)
            ]
        elif min(size) <= 0:
            return []
        base = base._replace(size=size, trail=_trail(row))
        return [base._replace(whole=whole, divides=even) for whole, even in self._wholes(event, size, world, solver)]

    def _wholes(
        self, event: Launched, size: Size | None, world: World, solver: Solver
    ) -> list[tuple[Size | None, bool]]:
        """The global sizes, and whether the local size divides them."""
        doubts, solver.doubts = solver.doubts, set()
        passed = set(solver.passed)
        found: list[tuple[Size | None, bool]] = []
        rows: list[Row] = []
        for rank, known in solver.tested(event.dimensions, world):
            count = rank.value if type(rank) is Const and isinstance(rank.value, int) else 3
            rows += solver.within_budget(partial(self._rows, event.whole[:count], known, solver, False))
        for row, known in rows:
            whole = _size(row)
            if (known is world or solver.allows(event.guard, known)) and not (whole and min(whole) <= 0):
                even = bool(size) and all(
                    is_multiple(a, b, solver, known) for a, b in zip(row, size or (), strict=False)
                )
                found.append((whole, even))
        if len(rows) > _MAX_WHOLES or not found:
            found = [(None, False)]
        if any(not whole and (self.thorough or not even) for whole, even in found):
            solver.wants |= glances(leaf for row, _ in rows for leaf in row)
        solver.doubts, solver.passed = doubts, passed
        return list(dict.fromkeys(found))


def _trail(row: Sequence[Value]) -> tuple[At, ...]:
    return tuple(dict.fromkeys(at for leaf in row if type(leaf) is Const for at in leaf.trail))


def _combined(base: Outcome, sized: Outcome) -> Outcome:
    return sized._replace(
        chain=base.chain,
        kernel=base.kernel,
        files=base.files,
        kernel_gap=base.kernel_gap,
    )
