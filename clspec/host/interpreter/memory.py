"""Objects and their slots. Each write is logged, so that any earlier state can be had again."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from clspec.host.arithmetic import compute
from clspec.host.budget import Budget
from clspec.host.interpreter.aliasing import may_alias, name_of
from clspec.host.interpreter.log import Log, Slot
from clspec.host.kinds import MAP, Kind, member_kind
from clspec.host.symbols import Field, Function, Variable
from clspec.host.values import (
    ANY,
    APPENDED,
    COUNT,
    MISSING,
    NOWHERE,
    ONE,
    TEXT,
    UNSET,
    ZERO,
    Alias,
    Changed,
    Closure,
    Const,
    Handle,
    Key,
    Marker,
    Object,
    Op,
    Outside,
    Pick,
    Ref,
    Shape,
    Unknown,
    Value,
    among,
    arms,
    key_of,
    paths,
    select,
    spread,
    unchanged,
    value_of,
)

_HIDDEN = (COUNT, ANY, TEXT, APPENDED)
_POINTERS = (Object, Ref, Closure, Alias)
_UNSHARED = {Const, Op, Outside, Changed, Unknown, Marker, Handle}
_MAX_ALIASES = 8
_MAX_UNSURE = 24
_MAX_COPY_DEPTH = 6


class Skipped(NamedTuple):
    """A call that was passed over. None among its functions stands for any."""

    time: int
    functions: list[Function | None]


class _Written(NamedTuple):
    time: int
    holder: Object
    key: Key
    value: Value


def _pointers(value: Value) -> Sequence[Value]:
    """The objects of this run that it led to before calls that may have changed it."""
    if type(value) is not Changed:
        return ()
    if value.pointers is None:
        held = ([one] if type(one) in (Ref, Object) else _pointers(one) for one in arms(value.old))
        value.pointers = list(dict.fromkeys(one for listed in held for one in listed))
    return value.pointers


def _pointed(pointer: Ref) -> Value | None:
    """The array that it points to the start of, or what the variable holds whose address it is."""
    if pointer.holder.shape == "frame":
        return pointer.holder.slots.get(pointer.key)
    return pointer.holder if pointer.key == 0 else None


class Memory:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.globals = Outside(None, None)
        self.skipped: list[Skipped] = []
        self.reads: list[tuple[Object, Key, Value]] | None = None  # while it is a list, each read goes into it
        self._nowhere = Object(-1, "array")
        self.log = Log(budget)
        self._log = self.log.entries
        self.outsides: dict[Value, Outside] = {}  # in the order in which they were met
        self._shared_writes: dict[str, list[_Written]] = defaultdict(list)

    @property
    def now(self) -> int:
        return len(self._log)

    def mark(self) -> int:
        """A time that is later than the birth of every object so far."""
        self._log.append(None)
        return len(self._log)

    def new(self, shape: Shape, kind: Kind | None = None, slots: dict[Key, Value] | None = None) -> Object:
        return Object(len(self._log), shape, kind, slots)

    def cell(self, value: Value) -> Ref:
        """A new place that holds the value."""
        return Ref(Object(len(self._log), "array", None, {0: value}), 0)

    def sequence(self, items: Sequence[Value], shape: Shape = "list", kind: Kind | None = None) -> Object:
        return self.new(shape, kind, {**dict(enumerate(items)), COUNT: Const(len(items))})

    def outside(self, value: Value) -> Outside:
        """The object that an unknown value is, or points to."""
        if value not in self.outsides:
            self.outsides[value] = Outside(None, None, value)
        return self.outsides[value]

    # Places.

    def holder(self, value: Value) -> Value:
        """The object whose members a struct or a pointer to one has."""
        return spread(value, self._holder)

    def _holder(self, value: Value) -> Value:
        value = unchanged(value)
        if type(value) is Object and value.shape == "array":
            value = Ref(value, 0)
        if type(value) is Ref:
            held = self.read(value.holder, value.key)
            if held is UNSET or (type(held) is Const and not held.value and value.holder.rest is held):
                held = self.new(
                    "struct", value.holder.kind.element if value.holder.shape == "array" and value.holder.kind else None
                )
                held.rest, held.born = value.holder.rest, value.holder.born
                self.write(value.holder, value.key, held)
            return self.outside(held) if type(held) is Ref else self.holder(held)
        if olds := _pointers(value):
            return among([*map(self._holder, olds), self.outside(value)])
        return value if isinstance(value, Object | Const | Marker | Handle) else self.outside(value)

    def member(self, value: Value, name: Key) -> Value:
        """The place of a member. A kernel stands for any object that wraps it."""
        if type(value) is Outside or (type(value) is Object and value.shape != "array"):
            return Ref(value, name)
        self._budget.spent += paths(value) - 1

        def place(holder: Value) -> Value:
            return (
                Ref(holder, name)
                if isinstance(holder, Object)
                else self.cell(holder if type(holder) is Handle else UNSET)
            )

        return spread(self.holder(value), place)

    def item(self, value: Value, index: Value = ZERO) -> Value:
        """The place of an item of a container, or of what a pointer points to."""
        self._budget.spent += paths(value) - 1
        return spread(value, lambda one: self._item(unchanged(one), index))

    def _item(self, value: Value, index: Value) -> Value:
        is_first = key_of(index) == 0
        if isinstance(value, Object):
            is_itself = is_first and type(value) is Object and value.shape == "struct" and value.kind
            return self.cell(value) if is_itself else Ref(value, key_of(index))
        if type(value) is Ref:
            moved = value if is_first else compute("+", (value, index))
            return moved if type(moved) is Ref else self.cell(Unknown("a place beside a variable"))
        if type(value) is Const and not value.value:
            return Ref(self._nowhere, 0)
        if type(value) is Const and isinstance(value.value, str):
            return self.cell(Unknown("a character"))
        if type(value) is Const and key_of(index) == COUNT:
            return self.cell(ONE)  # A number stands for a range.
        if isinstance(value, Const | Marker | Handle | Closure):
            return self.cell(value if is_first or type(value) is Handle else UNSET)
        if type(value) is Op and value.symbol == "+" and type(base := unchanged(value.operands[0])) is Outside:
            return Ref(base, key_of(compute("+", (value.operands[1], index))))
        return among([*(self._item(old, index) for old in _pointers(value)), Ref(self.outside(value), key_of(index))])

    # Reading.

    def load(self, place: Value) -> Value:
        if type(place) is Ref:
            return self.read(place.holder, place.key)
        self._budget.spent += paths(place) // 2
        return spread(place, lambda one: self.read(one.holder, one.key) if type(one) is Ref else one)

    def load_item(self, value: Value, index: Value = ZERO) -> Value:
        return self.load(self.item(value, index))

    def read(self, holder: Object, key: Key) -> Value:
        value = (holder.since is None and holder.slots.get(key)) or self.peek(holder, key)
        if self.reads is not None:
            self.reads.append((holder, key, value))
        if holder.is_blurred and key not in _HIDDEN and type(value) is not Alias:
            return among((value, self.peek(holder, ANY)))
        return self.load(value.place) if type(value) is Alias else value

    def peek(self, holder: Object, key: Key) -> Value:
        """A slot's own content, which may be a reference."""
        value = holder.slots.get(key)
        if value is None:
            value = self._any_item(holder, key) if isinstance(key, Value) else self._unwritten(holder, key)
        if holder.since is None or type(value) in _POINTERS or key in (ANY, APPENDED):
            return value
        return self._current(holder, key, value, holder.times.get(key, holder.since))

    def note_whole_read(self, holder: Object) -> None:
        if self.reads is not None:
            self.reads.append((holder, UNSET, UNSET))

    def keys(self, holder: Object) -> list[Key]:
        """Of the items and members that were written."""
        listed = (key for key, value in holder.slots.items() if value is not UNSET and value is not MISSING)
        return [key for key in listed if key not in _HIDDEN and not isinstance(key, Value)]

    def _any_item(self, holder: Object, index: Value) -> Value:
        other = self._unwritten(holder, index)
        self._budget.spent += len(holder.slots) // 4
        items = {
            key: self.read(holder, key) for key in self.keys(holder) if not isinstance(key, Field | Variable | Value)
        }
        return Pick(index, items, other) if items else other

    def _unwritten(self, holder: Object, key: Key) -> Value:
        if key in (ANY, APPENDED, TEXT):
            return ZERO if key == APPENDED else UNSET
        value = self._initial(holder, key)
        return value if ANY not in holder.slots or key == COUNT else among((self.read(holder, ANY), value))

    def _initial(self, holder: Object, key: Key) -> Value:
        if type(holder) is Outside:
            if key not in holder.children:
                holder.children[key] = holder if key == 0 and holder.is_object_pointer else Outside(holder, key)
            return holder.children[key]
        if holder.formula and key != COUNT:
            return holder.formula(value_of(key))
        if holder.base:
            return self._own(holder, key, self._initial(holder.base, key))
        if holder is self._nowhere:
            return NOWHERE
        if type(key) is Field and holder.shape != "map" and (made := self._member(holder, key)):
            return made
        if key == COUNT:
            return Unknown("the length of an array")
        return holder.rest or (MISSING if holder.shape == "map" else UNSET)

    def _own(self, holder: Object, key: Key, original: Value) -> Value:
        """A copy's arrays and structs are its own."""
        kind = original.kind if type(original) is Outside else None
        if not isinstance(original, Object) or not kind or not (kind.type.form == "[]" or kind.value_class):
            return original
        holder.slots[key] = made = self.copy(original)
        made.born, made.parent, made.key = holder.born, holder, key
        return made

    def _member(self, holder: Object, name: Field) -> Value | None:
        """A member that is an array, a container or a struct is made when it is first used."""
        definition = holder.kind.definition if holder.kind else None
        if not definition:
            is_loose = holder.shape in ("braces", "list")
            return Unknown(f"the member `{name}`", inputs=list(holder.slots.values())) if is_loose else None
        variables = [item for item in definition.find(name) if isinstance(item, Variable)]
        if variables and not variables[0].is_member:
            return self.read(self.globals, variables[0])
        kind = member_kind(variables, holder.kind) if definition.unit.language == "c" else None
        if not kind or not (kind.type.form == "[]" or kind.value_class or kind.is_container):
            return None
        made = self.new("array" if kind.is_indirect else "map" if kind.is_library(MAP) else "struct", kind)
        if kind.is_container and made.shape != "map":
            made.shape, made.slots = "list", {} if kind.type.name == "array" else {COUNT: ZERO}
        if (inner := kind.definition) and (inner.constructors or inner.initialized or inner.bases):
            made.base = self.outside(Unknown(f"the member `{name}`", kind=kind))
        made.born, made.parent, made.key, made.since, made.rest = holder.born, holder, name, holder.since, holder.rest
        holder.slots[name] = made
        return made

    def _current(self, holder: Object, key: Key, old: Value, time: int) -> Value:
        """With what calls that were passed over, and writes through other pointers, may have put there."""
        name, value = key if type(key) is Field else name_of(holder, key), old
        if name is None or old is holder:
            return old
        if self.skipped and self.skipped[-1].time > time:
            if type(old) is Changed and old.holder is holder and old.key == key and old.end == time:
                value = Changed(old.old, holder, key, old.start, self.now)
            else:
                value = Changed(old, holder, key, time, self.now)
        if (writes := self._shared_writes.get(name)) and writes[-1].time > time:
            later = writes[bisect_left(writes, time + 1, key=lambda write: write.time) :][-_MAX_ALIASES:]
            fits = (w for w in later if w.key == key or isinstance(w.key, Value) or isinstance(key, Value))
            value = among([value, *(w.value for w in fits if w.holder is not holder and may_alias(w.holder, holder))])
        if value is not old and not isinstance(key, Value):
            holder.slots[key], holder.times[key] = value, self.now
        return value

    # Writing.

    def put(self, holder: Object, key: Key, value: Value) -> None:
        """Sets one slot, and nothing else."""
        old = holder.slots.get(key)
        if old is None or holder.since is not None:
            is_new = old is None and (holder.shape == "frame" or isinstance(key, Value))
            old = UNSET if is_new else self.peek(holder, key)
        self._log.append((holder, key, old))
        self._budget.spent += 1
        holder.slots[key] = value
        if holder.since is not None:
            holder.times[key] = len(self._log)

    def write(self, holder: Object, key: Key, value: Value) -> None:
        """An assignment by the program."""
        if holder.shape == "frame":
            self.put(holder, key, value)
            return
        if isinstance(key, Value) or (ANY in holder.slots and key not in _HIDDEN):
            self._write_unsure(holder, key, value)
        self.put(holder, key, value)
        name = name_of(holder, key)
        for one in arms(value) if name is not None or holder.since is not None else ():
            inner = _pointed(one) if type(one) is Ref else one
            if type(inner) is Object and inner.parent is None and not self.contains(inner, holder):
                inner.parent, inner.key = holder, key
        self.note_shared_write(holder, key, value)

    def note_shared_write(self, holder: Object, key: Key, value: Value) -> None:
        """Later reads through other pointers may get the value."""
        if holder.since is not None and (name := name_of(holder, key)) is not None:
            self._shared_writes[name].append(_Written(self.now, holder, key, value))

    def contains(self, outer: Value | None, inner: Object | None) -> bool:
        while inner and inner is not outer:
            inner = inner.parent
        return inner is outer

    def _write_unsure(self, holder: Object, key: Key, value: Value) -> None:
        """Two indexes may be equal if either is not known."""
        holder.is_blurred |= len(holder.slots) > _MAX_UNSURE
        for other in () if holder.is_blurred else list(holder.slots):
            is_unsure = isinstance(key, Value) or isinstance(other, Value)
            if is_unsure and other is not key and other not in _HIDDEN and not isinstance(other, Variable):
                test = Op("==", (value_of(key), value_of(other)))
                self.put(holder, other, select(test, value, self.peek(holder, other)))
        if isinstance(key, Value) or (holder.is_blurred and any(isinstance(other, Value) for other in holder.slots)):
            self.put(holder, ANY, among((value, self.peek(holder, ANY))))

    def share(self, value: Value) -> list[Ref]:
        """From now on, other code can reach what the value leads to. Returns the plain variables among that."""
        if type(value) in _UNSHARED:
            return []
        pending, variables = list(arms(value)), []
        for one in pending:
            if type(one) is Ref and isinstance(one.key, str | Variable):
                held = arms(one.holder.slots.get(one.key, ZERO))
                pending += [part for part in held if type(part) is Object]
                variables += [one] * (not any(type(part) in (Object, Handle) for part in held))
            elif type(inner := one.holder if type(one) is Ref else one) is Object and inner.since is None:
                inner.since = self.now
                pending += [arm for held in inner.slots.values() for arm in arms(held)]
        return variables

    def cache(self, holder: Outside, key: Key, kernel: Value) -> None:
        """A map of kernels that is filled where it is read is a cache: a hit gives what a miss would make."""
        if type(entry := self._initial(holder, key)) is Outside:
            entry.cached = kernel

    def skip(self, functions: Iterable[Function | None]) -> Skipped:
        self.skipped.append(Skipped(self.mark(), list(functions)))
        return self.skipped[-1]

    def skipped_between(self, start: int, end: int) -> Sequence[Skipped]:
        first, last = (bisect_right(self.skipped, time, key=lambda call: call.time) for time in (start, end))
        return self.skipped[first:last]

    def copy(self, original: Object, depth: int = _MAX_COPY_DEPTH) -> Object:
        """With the objects in it, down to a depth."""
        self._budget.spent += len(original.slots) // 2
        self.note_whole_read(original)
        made = self.new(original.shape, original.kind)
        made.is_blurred = original.is_blurred
        made.rest, made.formula, made.bound, made.base = original.rest, original.formula, original.bound, original.base
        if type(original) is Outside:
            made.base, made.shape = original, "array" if original.kind and original.kind.type.form == "[]" else "struct"
            for key, child in original.children.items():
                made.slots |= {key: self._own(made, key, child)} if child.slots and child is not original else {}
        elif original.since is not None:
            made.since = original.since
        for key in list(original.slots):
            value = self.peek(original, key)
            if type(value) is Object and depth:
                value = self.copy(value, depth - 1)
                value.parent, value.key = made, key
            if type(unchanged(value)) is not Outside or key not in made.slots:
                made.slots[key], made.times[key] = value, self.now
        return made

    # History.

    def held_at(self, time: int, place: Value) -> Value:
        """What a place held at a time. The run must have ended."""
        if type(place) is not Ref:
            return spread(place, lambda one: self.held_at(time, one) if type(one) is Ref else one)
        old = None if isinstance(place.key, Value) else self.log.overwritten((place.holder, place.key), time)
        value = old or self.peek(place.holder, place.key)
        if type(value) is Changed and value.holder is place.holder and type(value.old) is not Outside:
            value = value if self.skipped_between(value.start, time) else value.old
        return self.load(value.place) if type(value) is Alias else value

    def restore(self, time: int) -> None:
        for (holder, key), old in self.log.changes(time).items():
            if holder.slots[key] is not old:
                self.put(holder, key, old)

    def merge(self, earlier: Sequence[tuple[int, Value]]) -> None:
        """Each slot becomes what it was at the first of the times whose test holds, or else stays."""
        olds: dict[Slot, Value] = {}
        merged: dict[Slot, Value] = {}
        until = None
        for time, test in reversed(earlier):
            olds |= self.log.changes(time, until)
            until = time
            self._budget.spent += len(olds) // 4
            for slot, old in olds.items():
                if slot[0].born < time:
                    merged[slot] = select(test, old, merged.get(slot) or self.peek(*slot))
        for (holder, key), value in merged.items():
            if holder.slots[key] is not value:
                self.put(holder, key, value)
