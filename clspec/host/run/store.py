"""The memory of a run, and the record of what the run did."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from clspec.host.arithmetic import compute
from clspec.host.form import At, Class, Field, Function
from clspec.host.index import Index
from clspec.host.run import types
from clspec.host.run.records import MAX_PATH, Records, after, indices, is_aggregate, is_nowhere, pointee, spread
from clspec.host.scalars import INTEGER
from clspec.host.values import (
    ALIAS,
    ARRAY,
    CHANGED,
    COUNT,
    GLOBALS,
    LIST,
    RECORD,
    UNSET,
    ZERO,
    Alias,
    Carried,
    Cell,
    Choice,
    Closure,
    Const,
    Guard,
    Handle,
    Key,
    Load,
    Op,
    Path,
    Pick,
    Record,
    Ref,
    Unknown,
    Value,
    Want,
    Wants,
    among,
    choose,
    inlined,
    key_of,
    leaves,
    names,
)

Memory = dict[Cell, Value]
Chain = tuple[At, ...]  # a place, then the calls that led to it
_MAX_REACH = 4
_MAX_ITEMS = 256


class State(NamedTuple):
    memory: Memory
    guard: Guard | None


class Frame:
    def __init__(self, function: Function, this: Value | None, chain: Chain, outer: "Frame | None" = None) -> None:
        """A lambda sees the slots of the `outer` frame."""
        self.function, self.unit, self.this, self.chain = function, function.unit, this, chain
        self.owner: Class | None = outer.owner if outer else function.owner
        self.slots: dict[str, Cell] = dict(outer.slots) if outer else {}
        self.own: dict[str, Cell] = {}
        self.result = Cell("the result")
        self.exits: dict[str, list[State]] = {"return": []}  # also "break", "continue" and labels
        self.lambdas: list[Closure] = []
        self.loops = 0
        self.visit = 0  # tells calls on one line apart


class Launched(NamedTuple):
    chain: Chain
    guard: Guard | None
    kernel: Value
    dimensions: Value
    local: Sequence[Value]  # the first is null if there is no local size
    whole: Sequence[Value]
    status_dropped: bool


class Allocated(NamedTuple):
    chain: Chain
    guard: Guard | None
    size: Value
    flags: Value


class Written(NamedTuple):
    chain: Chain
    guard: Guard | None
    cell: Cell
    path: Path
    value: Value  # with the targets of pointers in their place
    is_shallow: bool  # it leaves the members of a struct alone
    frame: Frame


Event = Launched | Allocated | Written


class Store(Records):
    def __init__(self, index: Index, plan: Wants) -> None:
        super().__init__(index.references.suspects)
        self.index, self.plan = index, plan
        self.memory: Memory = {}
        self.guard: Guard | None = None
        self.alive = True
        self.frame: Frame
        self.events: list[Event] = []
        self.asked: dict[Want, bool] = {}  # what the run asked of its plan, and the answers
        self.missed: set[str] = set()  # functions that may be called in ways that the run did not follow
        self.handed: dict[Value, str] = {}  # those that were named, and not yet called
        self.entered: set[Function] = set()
        self.loads: dict[Cell, Load] = {}  # two reads give one value until something may have changed it
        self.outside: dict[Cell, None] = {}  # the cells in memory that other code can reach
        self.cached: dict[tuple[Cell, Path], Value] = {}  # kernels that were put in a cache, under a key that is open
        self.aliased: set[Key] = set()  # the members that may hold a reference
        self.history: dict[Cell, list[Value]] | None = None  # within `try`, what each cell has held
        self._homes: dict[Cell, Ref] = {}  # the shared pointer that leads to each of the run's own cells
        self._holders: dict[str, Cell] = {}

    def planned(self, want: Want) -> bool:
        self.asked[want] = answer = want in self.plan
        return answer

    def chain(self, at: At | None) -> Chain:
        return (at or self.frame.function.at, *self.frame.chain)

    def allocate(self, value: Value, path: Path = ()) -> Ref:
        cell = Cell("a temporary")
        self.memory[cell] = value
        if self.history is not None:
            self.history[cell] = [value]
        return Ref(cell, path)

    def load(self, cell: Cell, path: Path = ()) -> Load:
        value = self.loads.get(cell) or self.loads.setdefault(cell, Load(cell))
        for key in path:
            value = value.step(key)
        return value

    def held(self, cell: Cell) -> Value:
        return self.memory.get(cell) or (self.load(cell) if cell.is_shared else UNSET)

    def read(self, place: Value) -> Value:
        """An array stays a record here; `value` turns it into a pointer."""
        if type(place) is not Ref:
            return spread(place, lambda leaf: self.read(leaf) if type(leaf) is Ref else leaf)
        cell, path = place.cell, place.path
        self.spend(1)
        value = self.held(cell)
        for key in path:
            value = self.part(value, key)
            if cell.is_shared and value.marks & CHANGED:
                return self.load(cell, path)
        if cell.is_shared and (
            (type(value) is Record and value.kind is None)
            or (type(value) is Load and value.cell is cell and value.path == path)
        ):
            return self.load(cell, path)
        if cell.is_shared and value.marks & RECORD and type(value) is not Record:
            return spread(value, lambda leaf: self.load(cell, path) if type(leaf) is Record and not leaf.kind else leaf)
        return value

    def value(self, place: Value) -> Value:
        if type(place) is not Ref:
            if type(place) is not Choice and type(place) is not Pick:
                return place
            return spread(place, lambda leaf: self.value(leaf) if type(leaf) is Ref else leaf)
        value = self.read(place)
        if type(value) is Record and value.kind:
            return Ref(place.cell, (*place.path, 0)) if value.kind is ARRAY else value
        if place.path and (value is UNSET or value is ZERO or type(value) is Record) and names(place.path[-1:]):
            found = types.walk(place.cell, place.path)[1]
            if found and found.type.form == "[]":
                return Ref(place.cell, (*place.path, 0))
        return value

    def step(self, place: Value, key: Key) -> Value:
        if type(place) is not Ref:
            return spread(place, lambda leaf: self.step(leaf, key) if type(leaf) is Ref else _beyond(leaf, key))
        if len(place.path) >= MAX_PATH:
            return Unknown("a long chain of pointers")
        found = Ref(place.cell, (*place.path, key))
        if key in self.aliased and (held := self.read(found)).marks & ALIAS:
            return spread(held, lambda leaf: leaf.place if type(leaf) is Alias else found)
        return found

    def entry(self, key: Value, place: Value) -> Record:
        """The pair that a map gives for an item."""
        self.aliased |= {1, "second"}
        return Record({0: key, 1: Alias(place)}, UNSET, LIST)

    def target(self, pointer: Value, index: Value | None = None) -> Value:
        """The place that a pointer leads to. A place that is not a Ref reads as itself."""
        key = None if index is None else key_of(index)
        if type(pointer) is Ref:
            if index is None or key == 0:
                return pointer
            if not pointer.path or type(pointer.path[-1]) is Field:
                return self.step(pointer, key)
            last = pointer.path[-1]
            if last != 0:
                total = compute("+", (last if isinstance(last, Value) else Const(last), index))
                key = key_of(total)
            return Ref(pointer.cell, (*pointer.path[:-1], key))
        if type(pointer) is Choice or type(pointer) is Pick:
            return spread(pointer, lambda leaf: self.target(leaf, index))
        tail = () if index is None else (key,)
        if type(pointer) is Load:
            return Ref(pointer.cell, pointer.path + tail)
        if isinstance(pointer, Unknown | Carried) and not is_aggregate(pointer):
            return Ref(pointee(pointer), tail)
        if type(pointer) is Op and pointer.symbol == "+":
            return self.target(pointer.operands[0], compute("+", (pointer.operands[1], index or ZERO)))
        if type(pointer) is Const and not isinstance(pointer.value, str):
            if pointer.value:  # An optional holds its value itself.
                return self.allocate(pointer) if index is None or index is ZERO else Unknown("an item of a number")
            return Const(None, pointer.trail)
        return pointer if pointer is UNSET else self.allocate(pointer, tail)

    def container(self, pointer: Value) -> Value:
        """The place of the array that a pointer leads into."""

        def whole(leaf: Value) -> Value:
            return Ref(leaf.cell, leaf.path[:-1]) if type(leaf) is Ref and leaf.path[-1:] == (0,) else self.target(leaf)

        return spread(pointer, whole)

    def count(self, collection: Value) -> Value:
        return self.read(self.step(self.container(collection), COUNT))

    def items(self, collection: Value) -> list[Value] | None:
        count = self.count(collection)
        if type(count) is not Const or not isinstance(count.value, int) or count.value > _MAX_ITEMS:
            return None
        return [self.value(self.target(collection, Const(index))) for index in range(count.value)]

    def text(self, value: Value) -> Value:
        """A buffer keeps its text in its first item."""
        return spread(value, lambda leaf: self.read(leaf) if type(leaf) is Ref else leaf)

    def write(self, place: Value, value: Value, at: At | None, is_shallow: bool = False) -> None:
        if type(value) is Const and at:
            value = value.through(at)
        if type(place) is Ref:
            self._note(place, value, at, is_shallow)
            self.put(place, value)
            if type(value) is Handle and self._is_cache_entry(place):
                self.cached[place.cell, place.path] = value
        else:
            self._write_any(place, value, at, is_shallow, lambda new, _: new, [64])

    def _is_cache_entry(self, place: Ref) -> bool:
        """Whether only this function fills the map. What it finds there is then what it would have made."""
        if not place.cell.is_shared or not isinstance(place.path[-1] if place.path else None, Value):
            return False
        declarations, found = types.walk(place.cell, place.path[:-1])
        if not declarations or not found or not found.type.name.endswith("map"):
            return False
        writers = self.index.references.writers(names(place.path)[-1], declarations[-1])
        return all(use.function is self.frame.function or not use.may_resize for use in writers)

    def _write_any(
        self,
        place: Value,
        value: Value,
        at: At | None,
        is_shallow: bool,
        select: Callable[[Value, Value], Value],
        budget: list[int],
    ) -> None:
        budget[0] -= 1
        if type(place) is Ref:
            self._note(place, value, at, is_shallow)
            self.put(place, select(value, self.read(place)))
        elif type(place) is Choice and budget[0] > 0:
            test = place.test
            self._write_any(place.yes, value, at, is_shallow, lambda a, b: select(choose(test, a, b), b), budget)
            self._write_any(place.no, value, at, is_shallow, lambda a, b: select(choose(test, b, a), b), budget)
        elif type(place) is Choice or type(place) is Pick:
            for leaf in leaves(place):
                self._write_any(leaf, value, at, is_shallow, lambda a, b: among([a, b]), budget)

    def put(self, place: Ref, value: Value) -> None:
        cell = place.cell
        if cell.is_shared:
            self.outside[cell] = None
            for name in names(place.path)[-1:]:
                other = self._holders.get(name, cell)
                if other is not cell and other in self.memory:  # The two may be one object.
                    self.memory[other] = after(self.memory[other], frozenset({f"={name}"}))
                self._holders[name] = cell
                if type(place.path[-1]) is not Field:
                    self._unsettle(frozenset({f"={name}"}))
        self.memory[cell] = self.updated(self.held(cell), place.path, value) if place.path else value
        if self.history is not None:
            self.history.setdefault(cell, []).append(self.memory[cell])

    def _unsettle(self, calls: frozenset[str]) -> None:
        """An array of the run's own that was shared reads as the shared place, once that may have been written."""
        for cell, home in self._homes.items():
            held, named = self.memory.get(cell), names(home.path[-1:])
            if type(held) is Record and held.kind is ARRAY and named and self.suspects(calls, named[0]):
                self.memory[cell] = Record({}, self.load(home.cell, home.path), ARRAY)

    def _note(self, place: Ref, value: Value, at: At | None, is_shallow: bool) -> None:
        places = [place]
        if home := self._homes.get(place.cell):
            places.append(Ref(home.cell, home.path + place.path))
        for found in places:
            if found.path and any(type(key) is Field for key in found.path):
                frozen = self.frozen(value, found if found.cell.is_shared else None)
                self.events.append(
                    Written(self.chain(at), self.guard, found.cell, found.path, frozen, is_shallow, self.frame)
                )

    def frozen(self, value: Value, home: Ref | None = None, depth: int = 0) -> Value:
        """The value with each pointer's target in its place. With a `home`, those targets are shared from now on."""
        if type(value) is Closure and home:
            self.escape(value)
        if depth > _MAX_REACH or type(value) not in (Ref, Record, Choice, Pick, Alias):
            return value
        if type(value) is Alias:
            self.frozen(value.place, home, depth)
            held = self.frozen(self.read(value.place), None, depth + 1)
            return Unknown("a variable that a reference is kept to", likely=held) if type(held) is Const else held
        if type(value) is Ref:
            if value.cell.is_shared:
                found = types.walk(value.cell, value.path)[1] if home and names(value.path[-1:]) else None
                if found and INTEGER.fullmatch(found.type.name) and not (found.type.form or found.type.const):
                    self._note(value, Unknown("a variable whose address is kept", None, likely=UNSET), None, True)
                return self.load(value.cell, value.path[:-1] if value.path[-1:] == (0,) else value.path)
            if home and value.path in ((), (0,)):
                self._homes.setdefault(value.cell, home)
                self.outside[value.cell] = None
            return self.frozen(self.read(self.container(value)), home, depth + 1)
        if type(value) is Record:
            fields = {
                key: self.frozen(item, home and Ref(home.cell, (*home.path, key)), depth + 1)
                for key, item in value.fields.items()
            }
            return Record(fields, self.frozen(value.base, home, depth + 1), value.kind, value.calls)
        return spread(value, lambda leaf: self.frozen(leaf, home, depth))

    def escape(self, closure: Closure) -> None:
        self.missed.update(function.name for function in closure.functions)

    def skip(self, calls: frozenset[str]) -> None:
        """Calls that are not followed may change what is shared."""
        self.loads = {}
        self._unsettle(calls)
        for cell in self.outside:
            held = self.memory.get(cell)
            if type(held) is Const and not isinstance(held.value, str):  # They may have a pointer to it.
                self.memory[cell] = Unknown("a variable whose address is kept", cell.at, inlined(calls), (), held)
            elif held:
                self.memory[cell] = after(held, calls)

    def expose(self, place: Value, output: Unknown, calls: frozenset[str], depth: int = 0) -> None:
        """The calls may change members of the object at the place, and of the objects that it points to."""
        for leaf in leaves(place):
            if type(leaf) is Ref and depth and leaf.path[-1:] != (0,) and type(self.read(leaf)) in (Const, Load):
                self.spoil(leaf, output, output.at, True)
            elif type(leaf) is Ref and not leaf.cell.is_shared and depth < _MAX_REACH:
                value = self.read(leaf)
                if type(value) is Record:
                    self.put(leaf, after(value, calls))
                for pointer in self._pointers(value, 0):
                    self.expose(self.container(pointer), output, calls, depth + 1)

    def _pointers(self, value: Value, depth: int) -> list[Value]:
        if type(value) is Record and depth < 2 * _MAX_REACH:
            return [found for item in (*value.fields.values(), value.base) for found in self._pointers(item, depth + 1)]
        return leaves(value.place) if type(value) is Alias else [value] if type(value) is Ref else []

    def spoil(self, place: Value, unknown: Unknown, at: At | None, is_shallow: bool) -> None:
        """A call that is not followed may write the place. What it held stays likely, unless the call is wanted."""
        for leaf in leaves(place):
            if type(leaf) is not Ref or (leaf.cell is GLOBALS and not leaf.path):
                continue
            old = self.read(leaf)
            if type(old) is Record and is_shallow and self._is_struct(old):
                continue
            new: Value = Unknown(unknown.what, at, unknown.wants, unknown.inputs, old if unknown.likely else None)
            if type(old) is Record:
                new = Record({COUNT: self.part(old, COUNT)} if old.kind is ARRAY else {}, new, old.kind)
            self._note(leaf, new, at, is_shallow)
            self.put(leaf, self.load(leaf.cell, leaf.path) if leaf.cell.is_shared and is_shallow else new)

    def _is_struct(self, record: Record) -> bool:
        if (record.kind and record.kind.definition) or any(type(key) is Field for key in record.fields):
            return True
        first = self.part(record, 0) if 0 in indices(record) else record.base
        return type(first) is Record and self._is_struct(first)


def _beyond(place: Value, key: Key) -> Value:
    return UNSET if type(key) is Field and is_nowhere(place) else place


def is_null(value: Value) -> bool:
    return type(value) is Const and not value.value and not isinstance(value.value, str)
