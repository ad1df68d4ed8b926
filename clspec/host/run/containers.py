"""What the methods of the C++ and Python containers do."""

from collections.abc import Mapping, Sequence

from clspec.host.arithmetic import compute
from clspec.host.effects import MUTATORS
from clspec.host.form import At, Type
from clspec.host.run import types
from clspec.host.run.expressions import Argument
from clspec.host.run.objects import Objects
from clspec.host.run.records import spread, surely_has
from clspec.host.values import (
    ARRAY,
    COUNT,
    NO_WANTS,
    NULL,
    ONE,
    UNSET,
    ZERO,
    Alias,
    Const,
    Handle,
    Kind,
    Load,
    Record,
    Ref,
    Unknown,
    Value,
    among,
    choose,
    key_of,
    names,
)

_UNCHANGED_METHODS = {"c_str", "get", "str", "value", "getKernel", "build", "encode", "decode", "strip", "lock"}


class Containers(Objects):
    def method(
        self, this: Value, name: str, arguments: Sequence[Argument], at: At, keywords: Mapping[str, Value]
    ) -> Value | None:
        """A method of a library type. `this` is the object's place, or in Python the object."""
        values = [argument.value for argument in arguments]
        is_python = self.frame.unit.is_python
        held = this if is_python else self.read(this)
        place = self.container(this) if is_python else this
        if is_python and (result := self._lookup(this, name, values, keywords, at)):
            return result
        if name == "get" and type(held) is Record and not values:
            return self.step(this, 0)
        if name == "copy" and is_python:
            return self.copied(this)
        if name in ("has_value", "value_or") and not is_python:
            return choose(held, held, values[0]) if values else compute("!=", (held, ZERO))
        if name in _UNCHANGED_METHODS and (not values or is_python):
            return held
        if name in ("data", "begin", "cbegin") and not values:
            return spread(this, lambda leaf: self.step(leaf, 0) if self._has_items(leaf) else self.read(leaf))
        if name in ("size", "length", "dimensions", "empty") and not values:
            count = self.read(self.step(place, COUNT))
            return compute("==", (count, ZERO)) if name == "empty" else count
        if name in ("at", "front", "back"):
            last = compute("-", (self.read(self.step(place, COUNT)), ONE))
            item = self.step(place, key_of(self.text(values[0]) if values else last if name == "back" else ZERO))
            return self.read(item) if is_python else Alias(item)
        if name == "find" and len(values) == 1:
            item = self.step(place, key_of(self.text(values[0])))
            return self.allocate(self.entry(values[0], item)) if self._is_map(place) else None
        if name in ("items", "values", "keys") and is_python:
            return self._view(name, this)
        if name == "format" and is_python and not keywords:
            return compute("braces", (this, *values))
        if name in ("upper", "lower", "bit_length") and is_python:
            return compute(name, (this,))
        return self._mutation(place, name, arguments, at)

    def _lookup(
        self, mapping: Value, name: str, values: Sequence[Value], keywords: Mapping[str, Value], at: At
    ) -> Value | None:
        """The methods of a dictionary that name their keys."""
        if name == "update" and not values and "**" not in keywords:
            for key, value in keywords.items():
                self.write(self.target(mapping, Const(key)), value, at)
            return NULL
        is_named = bool(values) and type(values[0]) is Const and isinstance(values[0].value, str)
        if not values or not (name == "get" or (is_named and name in ("pop", "setdefault"))):
            return None
        place = self.target(mapping, self.text(values[0]))
        default = values[1] if len(values) > 1 else Const(None)
        result = self.item_or(mapping, self.text(values[0]), default)
        if name != "get" and (name == "setdefault" or type(self.read(place)) is not Load):
            self.write(place, UNSET if name == "pop" else result, at)
        return result

    def item_or(self, mapping: Value, key: Value, default: Value) -> Value:
        found = self.value(self.target(mapping, key))
        is_sure = type(key) is Const and surely_has(self.read(self.container(mapping)), key.value)
        return found if is_sure else among([found, default])

    def copied(self, collection: Value) -> Value:
        """A new Python collection with the same items."""
        held = self.read(self.container(collection))
        return self.allocate(held if type(held) is Record else Record({}, held, ARRAY), (0,))

    def change(self, value: Value, unknown: Unknown) -> None:
        """Anything in a Python collection or object may be different afterwards."""
        self.spoil(self.container(value), unknown, unknown.at, False)

    def _view(self, name: str, mapping: Value) -> Value:
        keys = self.iterated(mapping)
        listed = self.items(keys)
        if keys is mapping or listed is None:
            index = Unknown("a key")
            item = self.value(self.target(mapping, index))
            one = index if name == "keys" else item if name == "values" else self.array([index, item])
            return self.allocate(Record({Unknown("any index"): one, COUNT: Unknown("a length")}, UNSET, ARRAY), (0,))
        items = [self.value(self.target(mapping, key)) for key in listed]
        pairs = [self.array(pair) for pair in zip(listed, items, strict=True)]
        return keys if name == "keys" else self.array(items if name == "values" else pairs)

    def _declared(self, place: Value) -> Type:
        record = self.read(place)
        if type(record) is Record and record.kind and record.kind.type.name:
            return record.kind.type
        found = types.walk(place.cell, place.path)[1] if type(place) is Ref else None
        return found.type if found else Type()

    def _has_items(self, place: Value) -> bool:
        return type(self.read(place)) is Record or self._declared(place).name in ("vector", "array", "deque", "list")

    def _is_map(self, place: Value) -> bool:
        return self._declared(place).name.endswith("map")

    def _mutation(self, place: Value, name: str, arguments: Sequence[Argument], at: At) -> Value | None:
        values = [argument.value for argument in arguments]
        if name in ("push_back", "emplace_back", "append") and values:
            if type(old := self.read(place)) is Const and isinstance(old.value, str):
                self.write(place, compute("join", (old, self.text(values[0]))), at)
                return UNSET
            held = self._element(Kind(self._declared(place)))
            is_made = name == "emplace_back" and held.name and held.form != "*"
            item = self.construct(self.kind(held), arguments, at) if is_made else self.converted(values[0], held, at)
            self._append(place, item, at)
            if name == "emplace_back":
                return self.method(place, "back", (), at, {})
        elif name == "extend" and values and (items := self.items(values[0])) is not None:
            for item in items:
                self._append(place, item, at)
        elif name in ("emplace", "insert", "try_emplace", "insert_or_assign") and values and self._is_map(place):
            key, item = values[:2] if len(values) > 1 else (self.part(values[0], 0), self.part(values[0], 1))
            slot = self.step(place, key_of(self.text(key)))
            item = self.converted(item, self._element(Kind(self._declared(place)), 1), at)
            self.write(slot, item if type(self.read(slot)) is Load else among([self.read(slot), item]), at)
        elif name == "emplace" and self._declared(place).name == "optional":
            self.write(place, self.construct(self.kind(self._element(Kind(self._declared(place)))), arguments, at), at)
        elif name in ("str", "assign") and len(values) == 1 and type(self.read(place)) is Const:
            self.write(place, self.text(values[0]), at)
        elif name == "reset" and not self.frame.unit.is_python:
            self.write(place, values[0] if values else Const(None), at)
        elif name == "resize" and values:
            if len(values) > 1:
                self.write(place, self.resized(self.read(place), values), at)
            self.write(self.step(place, COUNT), values[0], at)
        elif name == "clear" and not self._is_map(place) and type(self.read(place)) is not Const:
            self.write(self.step(place, COUNT), ZERO, at)
        elif name == "fill" and values:
            self.write(place, self.resized(UNSET, (self.read(self.step(place, COUNT)), values[0])), at)
        elif name in MUTATORS:
            changed = Unknown(f"a collection after {name}()", at, NO_WANTS, values, UNSET)
            for other in [place, *(argument.place for argument in arguments if name == "swap")]:
                self.spoil(other or UNSET, changed, at, False)
        elif name != "reserve":
            return None
        return Unknown(f"the result of {name}()", at)

    def _append(self, place: Value, item: Value, at: At) -> None:
        count = self.step(place, COUNT)
        length = self.read(count)
        if type(length) is Load and self._is_filled_here(length, item):
            wants = frozenset(("unroll", loop) for loop in self.widened_loops)
            length = Unknown("a length", at, wants) if wants else ZERO
        self.write(self.step(place, key_of(length)), item, at)
        self.write(count, compute("+", (length, ONE)), at)

    def _is_filled_here(self, count: Load, item: Value) -> bool:
        """Whether this function alone fills a shared list, and not just with an item for each call."""
        fixed = item.name if type(item) is Handle else item
        if not names(count.path) or not (self.frame.loops or (self.depth == 1 and type(fixed) is Const)):
            return False
        variables = types.walk(count.cell, count.path)[0][-1]
        writers = self.index.references.writers(names(count.path)[-1], variables)
        return all(use.function is self.frame.function or not use.may_resize for use in writers) and not any(
            v.initial for v in variables
        )
