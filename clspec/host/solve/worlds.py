"""Lists the values that an expression can have, each with the assumptions that lead to it.

A world holds those assumptions. Reading several values in one world keeps them correlated.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from clspec.host.run.records import OverBudget
from clspec.host.solve.assumptions import MAX_GUARDS, Assumptions, World, identity
from clspec.host.values import (
    GLOBALS,
    NULL,
    ONE,
    UNSET,
    ZERO,
    Carried,
    Cell,
    Choice,
    Const,
    Cyclic,
    External,
    Given,
    Handle,
    Kind,
    Load,
    Op,
    Path,
    Pick,
    Unknown,
    Value,
    Want,
    among,
    names,
    spelled,
)

T = TypeVar("T")
Options = list[tuple[Value, World]]

MAX_VALUES = 64
MAX_LIKELY = 1024  # a larger group is not worth a guess
_MAX_ROUNDS = 33
_MAX_OPEN = 4
MAX_STEPS = 4000
_SIDE_STEPS = 300

# How much of the assumptions a world keeps. Each level is tried when the one before runs out of steps.
EXACT, NOTHING = 0, 2  # In between, a test is assumed as a whole.


class Stored(NamedTuple):
    """One value of a shared place. Values of one `group` are written together."""

    value: Value
    group: object = None


class Worlds(Assumptions, ABC):
    def __init__(self, level: int, relevant: set[str], cached: Mapping[tuple[Cell, Path], Value]) -> None:
        super().__init__()
        self.level, self.cached = level, cached
        self.wants: set[Want] = set()  # to know a value
        self.doubts: set[Want] = set()  # to decide a test
        self.relevant = relevant  # the shared names that were looked up as values
        self.passed: set[str] = set()  # those that tests left open
        self.is_testing = self.is_aside = False
        self._sets: dict[tuple[Value, bool], list[Value]] = {}
        self._rounds: dict[Carried, list[Value]] = {}

    @abstractmethod
    def stored(self, load: Load) -> Sequence[Stored]: ...

    @abstractmethod
    def is_uniform(self, load: Load) -> bool:
        """Whether all items of a shared array hold the same, so that the index does not matter."""

    @abstractmethod
    def follow(self, value: Value, path: Path) -> Value: ...

    @abstractmethod
    def kernel(self, handle: Handle, name: Value, world: World) -> Value: ...

    def _with(self, world: World, key: object, value: object) -> World:
        return world if self.level == NOTHING else {**world, key: value}

    def options(self, value: Value, world: World) -> Options:
        if type(value) is Const:
            return [(value, world)]
        if value in world:
            return [(world[value], world)]
        self.spend(1)
        if self.level < NOTHING or world:
            return self._options(value, world)
        key = (value, self.is_testing)
        if key not in self._sets:
            self._sets[key] = self._limited(distinct(leaf for leaf, _ in self._options(value, world)))
        return [(leaf, world) for leaf in self._sets[key]]

    def _limited(self, leaves: list[Value]) -> list[Value]:
        return leaves if len(leaves) <= MAX_VALUES else [Unknown(f"a set of more than {MAX_VALUES} values")]

    def _options(self, value: Value, world: World) -> Options:
        if type(value) is Choice:
            sides = self.decide(value.test, world)
            return [found for truth, w in sides for found in self.options(value.yes if truth else value.no, w)]
        if type(value) is Op:
            return self._operation(value, world)
        if type(value) is Load:
            return self._load(value, world)
        if type(value) is Pick:
            return self._pick(value, world)
        if type(value) is Carried:
            return self._carried(value, world)
        if isinstance(value, Unknown):
            if not self.is_testing:
                self.wants |= value.wants
            elif not value.inputs:
                self.doubts |= value.wants
        elif type(value) is Handle and not self.is_testing:
            return [(self.kernel(value, name, w), w) for name, w in self.options(value.name, world)]
        elif type(value) is External or type(value) is Kind:
            name, at = (value.name, value.at) if isinstance(value, External) else (value.type.name, None)
            return self.options(self._term(name, Unknown(f"`{name}`, which no scanned file defines", at)), world)
        return [] if value is UNSET else [(value, world)]

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise OverBudget

    def tested(self, value: Value, world: World) -> Options:
        """Options for a value that only steers: what is unknown about it is worth less effort."""
        outer, self.is_testing = self.is_testing, True
        found = self.options(value, world)
        self.is_testing = outer
        return found

    def within_budget(self, work: Callable[[], list[T]]) -> list[T]:
        """For a side question, which gets a small budget of its own. Empty if that is too little."""
        state = self.steps, self.is_testing, dict(self._rounds)
        self.steps, self.is_aside = MAX_STEPS - _SIDE_STEPS, True
        try:
            return work()
        except OverBudget:
            return []
        finally:
            (self.steps, self.is_testing, self._rounds), self.is_aside = state, False

    def _operation(self, value: Op, world: World) -> Options:
        symbol, operands = value.symbol, value.operands
        if symbol in ("and", "or"):
            decided: Options = []
            pending = [world]
            for operand in operands:
                sides = [side for w in pending for side in self.decide(operand, w)]
                decided += [(ONE if truth else ZERO, w) for truth, w in sides if truth == (symbol == "or")]
                pending = [w for truth, w in sides if truth != (symbol == "or")][: 1 if self.level == NOTHING else None]
            return decided + [(ONE if symbol == "and" else ZERO, w) for w in pending]
        if symbol == "sizeof":
            size = operands[1]
            return [(size if type(size) is Const and size.value else self._term(value, Unknown("a size")), world)]
        if symbol in ("unless empty", "rank"):
            found: Options = []
            for count, w in self.tested(operands[0], world):
                if type(count) is Const and bool(count.value) == (symbol == "rank"):
                    found.append((count if symbol == "rank" else Const(None, count.trail), w))
                else:  # Only a range with no items is null.
                    sizes = self.options(operands[1], w)
                    found += [(ZERO if identity(size) == (None,) else size, known) for size, known in sizes]
            return found
        rows: list[tuple[tuple[Value, ...], World]] = [((), world)]
        for operand in operands:
            rows = [((*row, leaf), w) for row, known in rows for leaf, w in self.options(operand, known)]
            self.spend(len(rows))
        return self._thinned([(w.get(term, term), w) for row, w in rows for term in (self.apply(symbol, row),)])

    def _thinned(self, options: Options) -> Options:
        """Many sums of unknowns say no more than a few. One with no assumptions stands for those left out."""
        if len(options) <= _MAX_OPEN or self.is_testing:
            return options
        unknown = [option for option in options if type(option[0]) is Op]
        if len(unknown) <= _MAX_OPEN:
            return options
        likely = among(leaf for leaf, _ in unknown[:MAX_VALUES])
        first = next((term for term in terms(unknown[0][0]) if isinstance(term, Unknown)), Unknown("a computation"))
        shared = {key: value for key, value in unknown[0][1].items() if all(w.get(key) is value for _, w in unknown)}
        return [*(o for o in options if type(o[0]) is not Op), (first.echo(None, likely), shared)]

    def decide(self, test: Value, world: World) -> list[tuple[bool, World]]:
        if (test,) in world:
            return [(world[test,], world)]
        if self.level > EXACT:
            truth = self.truth(self.known(test, world, {}, 0), world)
            return [(side, self._with(world, (test,), side)) for side in (True, False) if truth in (side, None)]
        sides = []
        for leaf, w in self.tested(test, world):
            truth = self.truth(leaf, w)
            sides += [(truth, w)] if truth is not None else [(s, self._assume(leaf, s, w)) for s in (True, False)]
        return sides or [(side, self._with(world, (test,), side)) for side in (True, False)]

    def _pick(self, value: Pick, world: World) -> Options:
        found: Options = []
        for index, w in self.tested(value.index, world):
            if type(index) is Const:
                found += self.options(value.items.get(index.value, value.other), w)
                continue
            self.doubts |= {want for leaf in terms(index) if isinstance(leaf, Unknown) for want in leaf.wants}
            for key, item in value.items.items():
                if self.truth(self.apply("==", (index, Const(key))), w) is not False:
                    found += self.options(item, self._with(w, index, Const(key)))
            found += self.options(value.other, w)
        return found

    def _carried(self, value: Carried, world: World) -> Options:
        if self.is_aside:
            return [(self._term(value, Unknown("a loop's variable", value.at)), world)]
        (self.doubts if self.is_testing else self.wants).update(value.wants)
        found: Options = []
        for entry, w in self.options(value.entry, world) or [(UNSET, world)]:
            reached = self._reached(value, entry)
            if self.is_testing and any(type(leaf) is not Const for leaf in reached):
                reached = [self._term(value, Unknown("a loop's variable", value.at))]
            found += [(leaf, self._with(w, value, leaf)) for leaf in reached]
        return found

    def _reached(self, value: Carried, entry: Value) -> list[Value]:
        """The values of all rounds. Sizes that double or halve end in few rounds; a count may never."""
        if value in self._rounds:  # It depends on a variable that depends on it.
            return [self._term(value, Unknown("a value that a loop computes", value.at))]
        self._rounds[value] = found = [entry]
        seen = {identity(entry)}
        guards = [guard for guard in reversed(value.guards[-MAX_GUARDS:]) if depends_on(guard.test, value)]
        self.steps += 10 * len(value.guards[-MAX_GUARDS:])
        for leaf in found:
            if len(found) > _MAX_ROUNDS or (type(leaf) is Op and leaf is not entry) or _outgrows(leaf, entry):
                endless = self._term(value, Unknown("a value that a loop changes an unknown number of times", value.at))
                found = [*(found[:1] if len(found) > _MAX_ROUNDS else filter(_is_usual, found)), endless]
                break
            worlds: list[World] = [{value: leaf}] if leaf is not UNSET else [{value: NULL}]
            for guard in guards:
                worlds = [w for k in worlds for side, w in self.decide(guard.test, k) if side == guard.holds][:8]
            for following, _ in (option for w in worlds for option in self.options(value.step, w)):
                if identity(following) not in seen and following is not NULL:
                    seen.add(identity(following))
                    found.append(following)
        del self._rounds[value]
        return [leaf for leaf in found if leaf is not UNSET]

    def _load(self, load: Load, world: World) -> Options:
        cell, named = load.cell, names(load.path)
        if not named:
            if self.is_testing and cell.type and cell.type.form == "*" and not load.path and load not in self._terms:
                return [(load, world)]  # Whether a pointer is null is not worth a visit to the callers.
            source = cell.source or Given(f"the parameter `{cell.name}`")
            likely = source.likely and self.follow(source.likely, load.path)
            unknown = (Unknown if cell.source else Given)(source.what, cell.at, cell.wants, source.inputs, likely)
            return self.options(self._term(load, unknown), world)
        if cell.is_copy and cell.source and not self.is_testing:  # Its constructor says more than all writers do.
            return self.options(cell.source, world)
        if not self.is_testing and (cell, load.path) in self.cached:
            return self.options(self.cached[cell, load.path], world)
        if self.is_testing and cell is not GLOBALS and named[-1] not in self.relevant:
            self.passed.add(named[-1])
            return [(load, world)]
        if not self.is_testing:
            self.relevant.add(named[-1])
        for position, key in enumerate(load.path):
            if isinstance(key, Value) and not self.is_uniform(load):
                indices = self.tested(key, world)
                if all(type(index) is Const for index, _ in indices):
                    return [o for i, w in indices for o in self.options(self._indexed(load, position, i), w)]
        stored = self.stored(load)
        parent = ("groups", cell, load.path[:-1])
        groups = {option.group for option in stored if option.group}
        earlier: Sequence[tuple[object, set[object]]] = world.get(parent, ())
        found: Options = []
        for leaf, group in stored:
            if not any(group != chosen and group in others and chosen in groups for chosen, others in earlier):
                leaf = self._term((load, leaf), _copy(leaf, load)) if isinstance(leaf, Unknown) else leaf
                found.append((leaf, self._with(self._with(world, load, leaf), parent, (*earlier, (group, groups)))))
        return found

    def _indexed(self, load: Load, position: int, index: Any) -> Value:
        if isinstance(index.value, int) and index.value < 0:
            return UNSET
        path = (*load.path[:position], index.value, *load.path[position + 1 :])
        return self._term((load, position, index.value), Load(load.cell, path))


def _outgrows(leaf: Value, entry: Value) -> bool:
    numbers = [value.value for value in (leaf, entry) if type(value) is Const and isinstance(value.value, int)]
    return len(numbers) == 2 and numbers[0] > max(numbers[1], 4 * MAX_LIKELY)


def _is_usual(leaf: Value) -> bool:
    return type(leaf) is Const and not (isinstance(leaf.value, int) and leaf.value > MAX_LIKELY)


def _copy(unknown: Unknown, load: Load) -> Unknown:
    if type(unknown) is Cyclic:
        return unknown
    return Unknown(unknown.what or f"`{spelled(load.cell, load.path)}`", unknown.at, likely=unknown.likely)


def distinct(leaves: Iterable[Value]) -> list[Value]:
    found: dict[object, Value] = {}
    for leaf in leaves:
        found.setdefault(identity(leaf), leaf)
    return list(found.values())


def terms(leaf: Value) -> list[Value]:
    """The operands at the ends of an operation that could not be computed."""
    found, seen = [leaf], {leaf}
    for term in found:
        for operand in term.operands if type(term) is Op else ():
            if operand not in seen:
                seen.add(operand)
                found.append(operand)
    return [term for term in found if type(term) is not Op]


def depends_on(value: Value, variable: Carried) -> bool:
    pending, seen = [value], {value}
    while pending and len(seen) < 200:
        value = pending.pop()
        if value is variable:
            return True
        parts: Sequence[Value] = ()
        if type(value) is Op:
            parts = value.operands
        elif type(value) is Choice:
            parts = (value.test, value.yes, value.no)
        elif type(value) is Pick:
            parts = (value.index,)
        pending += [part for part in parts if part not in seen]
        seen.update(parts)
    return False
