"""Lists what a value can be, world by world, so that a kernel stays with its size and x with y."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from clspec.host.arithmetic import compute, truth_of
from clspec.host.interpreter.state import Interpreter
from clspec.host.solve.rounds import carried
from clspec.host.solve.worlds import (
    DOUBT,
    MAX_VALUES,
    OVER_BUDGET,
    Option,
    Role,
    World,
    culprit,
    distinct,
    identity,
    is_lost,
    is_symbol,
    outcomes,
    without_doubt,
)
from clspec.host.values import (
    NOWHERE,
    ONE,
    UNSET,
    ZERO,
    Carried,
    Changed,
    Choice,
    Const,
    Guard,
    Handle,
    Marker,
    Object,
    Op,
    Outside,
    Pick,
    Reached,
    Ref,
    Status,
    Unknown,
    Value,
    Want,
    integer,
    key_of,
)

T = TypeVar("T")
_START_STEPS = 6
_FUEL = 6000
_BRIEF_FUEL = 150
_TEST_FUEL = 400
_MAX_SYMBOLIC = 3
_MAX_OPTIONS = 600
_MAX_TEST_WORLDS = 8
_MAX_RELEVANT = 3000


class Surroundings(Protocol):
    """What the solver asks about the program outside one run."""

    def outside(self, solver: "Solver", value: Outside, world: World, role: Role) -> list[Option]: ...

    def changed(self, solver: "Solver", value: Changed, world: World, role: Role) -> list[Option]: ...

    def handle(self, solver: "Solver", value: Handle, world: World, role: Role) -> list[Option]: ...

    def passed_through(self, solver: "Solver", value: Value, world: World, role: Role) -> list[Option]: ...


class _Exhausted(Exception):
    pass


def _parts(value: Value) -> Iterable[Value]:
    """What a value may turn out to be, or is computed from. Tests do not count."""
    if type(value) is Choice:
        return value.yes, value.no
    if type(value) is Op:
        return value.operands
    if type(value) is Pick:
        return *value.items.values(), value.other
    if type(value) is Carried:
        return value.entry, value.step
    return (value.old,) if type(value) is Changed else (value.name,) if type(value) is Handle else ()


class Solver:
    def __init__(self, run: Interpreter, around: Surroundings, asked: Iterable[tuple[Value, Role]]) -> None:
        """A symbol that the `asked` values rest on is listed in tests too."""
        self.run, self.around = run, around
        run.budget.spent += _START_STEPS
        self.needs: set[Want] = set()  # what would make an unknown value known
        self.doubts: set[Want] = set()  # what might rule out some of the values
        self.hints: set[Want] = set()  # what might tell a kernel's file, or a global size
        self.groups: dict[Value, list[Outside]] = {}  # the places that are looked up together
        self.relevant: dict[Value, Role] = {}
        self.memo: dict[object, Value] = {}  # for the surroundings
        self.searches = True  # other functions, for what they store
        self.depth = 0  # of values that pass through unknown code
        self._fuel = _FUEL
        self._flat: dict[tuple[Value, Role], list[Option]] | None = None
        self.growing: list[Carried] = []  # those whose later rounds are being worked out
        self._opaque: set[Value] = set()  # the tests that are not looked into
        self.tests = 0  # how many tests are being decided
        pending = [(value, role) for value, role in asked if type(value) is not Const]
        for value, role in pending:
            if value not in self.relevant and len(self.relevant) < _MAX_RELEVANT:
                self.relevant[value] = role
                pending += [(part, role) for part in _parts(value) if type(part) is not Const]

    @property
    def is_flat(self) -> bool:
        """Whether it has given up keeping the worlds apart."""
        return self._flat is not None

    def beside(self) -> "Solver":
        """One for the same worlds, with wants of its own."""
        other = Solver(self.run, self.around, ())
        other.relevant, other.groups, other.memo, other._flat = self.relevant, self.groups, self.memo, self._flat
        other.searches = self.searches
        return other

    def unsearched(self, value: Value, world: World, role: Role, likely: Sequence[Value] = ()) -> list[Option]:
        """For a value that only a search could tell."""
        self.run.budget.denials += 1
        unknown = self.memo.setdefault((value, OVER_BUDGET), Unknown(OVER_BUDGET, likely=likely))
        return [(value, world)] if role == "test" else self.options(unknown, world, role)

    def twin(self, place: Outside, time: int) -> Outside:
        """The same place at another time, and likewise those that are looked up with it."""
        if (place, time) not in self.memo:
            group = {one: Outside(one.parent, one.key) for one in self.groups.get(place, [place])}
            twins = list(group.values())
            for one, twin in group.items():
                self.memo[one, time], self.relevant[twin], self.groups[twin] = twin, self.relevant[one], twins
        found = self.memo[place, time]
        assert type(found) is Outside
        return found

    def attempt(self, work: Callable[[], T], is_brief: bool = False, most: int = _FUEL) -> T | None:
        """If keeping the worlds apart takes too long, the work is done again without them, in linear time."""
        flat, fuel = self._flat, self._fuel
        try:
            for self._flat in (flat,) if is_brief else (flat, {}):
                self._fuel, self.growing = _BRIEF_FUEL if is_brief else most, []
                if not (self.run.budget.allows() if self._flat is None else self.run.budget.allows_first_runs()):
                    self._fuel = _BRIEF_FUEL
                try:
                    return work()
                except (_Exhausted, RecursionError):
                    continue
            return None
        finally:
            self._flat, self._fuel = flat, fuel

    def spend(self, steps: int) -> None:
        self.run.budget.spent += self._fuel // 2 - (self._fuel - steps) // 2  # These are half steps.
        self._fuel -= steps
        if self._fuel < 0 or self.run.budget.is_overrun():
            raise _Exhausted

    def options(self, value: Value, world: World, role: Role) -> list[Option]:
        if type(value) is Const or type(value) is Marker:
            return [(value, world)]
        if (bound := world.get(value)) is not None:
            return self.options(bound, world, role) if isinstance(bound, Unknown) else [(bound, world)]
        self.spend(1)
        if self._flat is None or self.growing:
            found = self._options(value, world, role)
            self.spend(len(found) // 4)
            if type(value) is Choice and len(found) > 2 and not self.growing:  # It need not be worked out again.
                found = [
                    (leaf, {**w, value: leaf} if type(leaf) is Const and DOUBT not in w else w) for leaf, w in found
                ]
            return self._limited(found, world, role) if len(found) > MAX_VALUES else found
        if (value, role) not in self._flat:
            self._flat[value, role] = self._limited(distinct(self._options(value, {}, role), {}), {}, role)
        self.spend(len(self._flat[value, role]) // 4)
        return [(leaf, {**world, **known} if known else world) for leaf, known in self._flat[value, role]]

    def _limited(self, found: list[Option], world: World, role: Role) -> list[Option]:
        self.spend(len(found) // 8)
        merged = distinct(found, world)
        if len(merged) > (MAX_VALUES if role in ("number", "test") else 4 * _MAX_OPTIONS):
            return [(Unknown(f"a set of more than {MAX_VALUES} values"), world)]
        return merged if len(found) > max(_MAX_OPTIONS, 2 * len(merged)) else found

    def _options(self, value: Value, world: World, role: Role) -> list[Option]:
        if type(value) is Choice:
            return self._choice(value, world, role)
        if type(value) is Op:
            return self._operation(value, world, role)
        if type(value) is Pick:
            return self._pick(value, world, role)
        if isinstance(value, Unknown):
            return self._unknown(value, world, role)
        if type(value) is Outside:
            return self.around.outside(self, value, world, role)
        if type(value) is Changed:
            return self.around.changed(self, value, world, role)
        if type(value) is Carried:
            return carried(self, value, world, role)
        if type(value) is Handle and role != "test":
            return self.around.handle(self, value, world, role)
        if type(value) in (Ref, Object) and role in ("kernel", "source"):
            return self.around.passed_through(self, value, world, role)
        return [(value, world)]

    def _choice(self, value: Choice, world: World, role: Role) -> list[Option]:
        found: list[Option] = []
        decided = self.decide(value.test, world)
        for truth, known in decided:
            if (arm := value.yes if truth else value.no) is not UNSET:
                found += self.options(arm, known, role)
        is_same = len(found) == len(decided) == 2 and UNSET not in (value.yes, value.no)
        if is_same and found[0][1] is decided[0][1] and found[1][1] is decided[1][1]:
            return distinct(found, world) if identity(found[0][0]) == identity(found[1][0]) else found
        return found

    def _pick(self, value: Pick, world: World, role: Role) -> list[Option]:
        found: list[Option] = []
        for index, known in self.options(value.index, world, "test") if self._flat is None else [(ONE, world)]:
            chosen = index if type(index) is Const or is_symbol(index) else known.get(("index", identity(index)), index)
            if type(chosen) is Const and self._flat is None:
                arm = value.items.get(chosen.value)
                found += self.options(arm or value.other, known, role) if arm or value.other is not UNSET else ()
                continue
            symbol = index if is_symbol(index) else ("index", identity(index))
            for key, item in value.items.items():
                found += self.options(item, known if self._flat is not None else {**known, symbol: Const(key)}, role)
            found += self.options(value.other, known, role) if value.other is not UNSET else ()
        return found

    def _operation(self, value: Op, world: World, role: Role) -> list[Option]:
        symbol = value.symbol
        if symbol == "first":  # of a range, whose count comes first
            return [
                option
                for count, known in self.options(value.operands[0], world, role)
                for option in (
                    [(NOWHERE, known)]
                    if key_of(count) in (0, NOWHERE)
                    else self.options(value.operands[1], known, role)
                )
            ]
        wants = set(self.needs), set(self.doubts)
        found: list[Option] = []
        for row, known in self._operands(value, world, role):
            if any(type(leaf) is Marker for leaf in row):
                found.append((Unknown("a variable that is not set") if role == "test" else UNSET, known))
                continue
            is_same = symbol == "appended" or (symbol == "text" and type(row[0]) is not Const)
            result = row[0] if is_same else compute(symbol, row)
            found.append((result, known))
            if type(result) is Op and symbol in ("min", "max") and role == "number":
                doubt = next((leaf for leaf in row if type(leaf) is not Const), result)
                found += [(cap, {**known, DOUBT: doubt}) for cap in row if (integer(cap) or 0) > 1]
        if symbol not in ("min", "max") and role in ("number", "test") and all(is_lost(leaf) for leaf, _ in found):
            self.needs, self.doubts = wants
        return found

    def _operands(self, value: Op, world: World, role: Role) -> list[tuple[tuple[Value, ...], World]]:
        """Of the rows with a symbol in them, a few stand for all."""
        rows: list[tuple[tuple[Value, ...], World]] = [((), world)]
        for operand in value.operands:
            rows = [((*row, leaf), w) for row, known in rows for leaf, w in self.options(operand, known, role)]
            self.spend(len(rows))
            if len(rows) > _MAX_SYMBOLIC and role != "kernel":
                plain = [one for one in rows if all(type(leaf) in (Const, Marker) for leaf in one[0])]
                if len(rows) > len(plain) + _MAX_SYMBOLIC:
                    cause = culprit(Op("", [leaf for row, _ in rows for leaf in row]))
                    vague = self.memo.setdefault((value, operand), Unknown(cause.what, cause.at, cause.wants))
                    rows = [*plain, ((vague,) * len(rows[0][0]), world)]
        return rows

    def _unknown(self, value: Unknown, world: World, role: Role) -> list[Option]:
        if role == "test":
            self.doubts |= value.wants
            return [(value, world)]
        self.needs |= value.wants
        likely = [option for one in value.likely for option in self.options(one, world, role)]
        if role != "number" and value.inputs:
            likely += self.around.passed_through(self, value, world, role)
        sure = (option for option in likely if not isinstance(option[0], Unknown | Op | Marker | Status))
        return [(value, world), *((leaf, {**known, value: leaf, DOUBT: value}) for leaf, known in sure)]

    def decide(self, test: Value, world: World) -> list[tuple[bool, World]]:
        """The ways in which a test can come out."""
        if self._flat is not None and not self.growing:
            return [(True, world), (False, world)]
        if (known := world.get(("test", test))) is not None:
            return [(known is ONE, world)]
        found = None if test in self._opaque else self._briefly(test, world)
        if found is not None and (len(found) <= _MAX_TEST_WORLDS or len({len(known) for _, known in found}) == 1):
            return found
        self._opaque.add(test)
        return [(truth, {**world, ("test", test): ONE if truth else ZERO}) for truth in (True, False)]

    def _briefly(self, test: Value, world: World) -> list[tuple[bool, World]] | None:
        """None if the test has too many cases."""
        fuel, growing, found = self._fuel, len(self.growing), list[tuple[bool, World]]()
        self._fuel = allowed = min(fuel, _TEST_FUEL)
        self.tests += 1
        try:
            if type(test) is Reached:
                return self._reached(test, world)
            for leaf, known in self.options(test, world, "test"):
                truth = truth_of(leaf)
                found += outcomes(leaf, known) if truth is None else [(truth, known)]
            return found
        except _Exhausted:
            del self.growing[growing:]
            if allowed == fuel:
                raise
            return None
        finally:
            self._fuel += fuel - allowed
            self.tests -= 1

    def _reached(self, test: Reached, world: World) -> list[tuple[bool, World]]:
        guards, guard = list[Guard](), test.guard
        while guard and guard is not test.outer:
            guards.append(guard)
            guard = guard.outer
        holding, failing = [world], list[World]()
        for guard in reversed(guards):
            decided = [outcome for known in holding for outcome in self.decide(guard.test, known)]
            self.spend(len(decided))
            holding = [known for truth, known in decided if truth == guard.truth]
            failing += [known for truth, known in decided if truth != guard.truth]
            if len(holding) > _MAX_TEST_WORLDS * 2:
                holding = [{**world, ("test", test): ONE}]
        return [*((True, known) for known in holding), *((False, known) for known in failing)]

    def rows(self, columns: Sequence[tuple[Value, Role]], world: World) -> list[tuple[tuple[Option, ...], World]]:
        """What the values can be together. Each cell has the world that tells whether it is in doubt."""
        rows: list[tuple[tuple[Option, ...], World]] = [((), world)]
        for value, role in columns:
            rows = [
                ((*row, cell), without_doubt(cell[1]))
                for row, known in rows
                for cell in self.options(value, known, role)
            ]
            self.spend(len(rows))
        return rows
