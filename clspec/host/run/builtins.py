"""Python's built-in functions on collections."""

from collections.abc import Mapping, Sequence
from functools import reduce

from clspec.host.arithmetic import compute
from clspec.host.form import At
from clspec.host.run.bytes import Bytes
from clspec.host.run.records import spread
from clspec.host.values import (
    ANY,
    ARRAY,
    COUNT,
    ONE,
    UNSET,
    ZERO,
    Const,
    External,
    Op,
    Record,
    Ref,
    Unknown,
    Value,
    among,
    ordered,
    wants_of,
)

_MAX_DEPTH = 3


def _is_integer(value: Value) -> Value:
    if type(value) is Const:
        return ONE if type(value.value) is int else ZERO
    return ZERO if type(value) is Ref else Unknown("the type of a value")


class Builtins(Bytes):
    def builtin(self, name: str, values: Sequence[Value], keywords: Mapping[str, Value], at: At) -> Value | None:
        """None for a function that is not modelled."""
        first = values[0] if values else None
        if name == "dict":
            is_plain = "**" not in keywords and len(values) <= 1
            made = self.copied(first) if first else self.allocate(Record({}, UNSET, ARRAY), (0,))
            for key, value in keywords.items():
                self.write(self.target(made, Const(key)), value, None)
            return made if is_plain else None
        if first is None:
            return None
        if name == "deepcopy" and type(first) is Ref:
            return self._deep_copy(first, _MAX_DEPTH)
        if name in ("copy", "deepcopy") and (type(first) is not Ref or first.path[-1:] != (0,)):
            return self.allocate(self.read(first)) if type(first) is Ref else first
        if name in ("tuple", "list", "copy", "array", "asarray"):
            listed = self.iterated(first) if name in ("tuple", "list") else first
            items = self.items(listed)
            return self.array(items) if items is not None else listed if name == "tuple" else self.copied(listed)
        if name in ("sorted", "reversed"):
            return self._reordered(name, self.iterated(first), keywords, at)
        if name in ("sum", "prod") and not keywords and len(values) == 1 and (items := self.items(first)):
            return reduce(lambda a, b: compute("+" if name == "sum" else "*", (a, b)), items)
        if name == "isinstance" and len(values) == 2 and type(values[1]) is External and values[1].name == "int":
            return spread(first, _is_integer)
        if name == "round":
            return compute("round to even", values)
        if name == "divmod":
            return self.array([compute("//", values), compute("modulo", values)])
        if name in ("min", "max") and keywords:
            items = self.items(first) if len(values) == 1 else list(values)
            return among(items) if items else Unknown(f"the result of {name}()", at)
        if name == "range":
            start, stop, step = (ZERO, values[0], ONE) if len(values) == 1 else (*values, ONE)[:3]
            return Op("range", (start, stop, step))
        if name == "enumerate":
            return Op(name, (self.iterated(first), values[1] if values[1:] else keywords.get("start", ZERO)))
        return Op(name, [self.iterated(value) for value in values]) if name == "zip" else None

    def _deep_copy(self, value: Value, depth: int) -> Value:
        held = self.read(self.container(value)) if type(value) is Ref and depth else value
        if type(value) is not Ref or type(held) is not Record:
            return value
        fields = {key: self._deep_copy(item, depth - 1) for key, item in held.fields.items()}
        return self.allocate(Record(fields, held.base, held.kind, held.calls), value.path[-1:] * (held.kind is ARRAY))

    def _reordered(self, name: str, collection: Value, keywords: Mapping[str, Value], at: At) -> Value:
        items = self.items(collection)
        if items is None:
            count = self.count(collection)
            one = self.value(self.target(collection, Unknown("a position", at, wants_of(count))))
            return self.allocate(Record({ANY: one, COUNT: count}, UNSET, ARRAY), (0,))
        known = items[::-1] if name == "reversed" else None if keywords else ordered(items)
        return self.array(known or [among(items)] * len(items))

    def count(self, collection: Value) -> Value:
        if type(collection) is not Op or collection.symbol not in ("range", "enumerate", "zip"):
            return super().count(collection)
        if collection.symbol != "range":
            counts = [
                self.count(part) for part in collection.operands[: 1 if collection.symbol == "enumerate" else None]
            ]
            return reduce(lambda a, b: compute("min", (a, b)), counts)
        start, stop, step = collection.operands
        return compute("unary-", (compute("//", (compute("-", (start, stop)), step)),))

    def target(self, pointer: Value, index: Value | None = None) -> Value:
        if type(pointer) is not Op or index is None or pointer.symbol not in ("range", "enumerate", "zip"):
            return super().target(pointer, index)
        parts = pointer.operands
        if pointer.symbol == "range":
            return self.allocate(compute("+", (parts[0], compute("*", (index, parts[2])))))
        if pointer.symbol == "zip":
            return self.allocate(self.array([self.value(self.target(part, index)) for part in parts]))
        position = compute("+", (index, parts[1]))
        return self.allocate(self.array([position, self.value(self.target(parts[0], index))]))
