"""Evaluates expressions."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from clspec.host.arithmetic import compute
from clspec.host.form import At, Node, Type, Variable
from clspec.host.run import types
from clspec.host.run.flow import decided
from clspec.host.run.names import Names
from clspec.host.run.records import is_aggregate, spread
from clspec.host.scalars import size_of
from clspec.host.values import (
    ALIAS,
    ARRAY,
    COUNT,
    GLOBALS,
    LIFT,
    LIST,
    NO_WANTS,
    ONE,
    UNSET,
    ZERO,
    Alias,
    Choice,
    Closure,
    Const,
    External,
    Handle,
    Key,
    Load,
    Op,
    Record,
    Ref,
    Unknown,
    Value,
    key_of,
    leaves,
    sequence,
)

PLACES = {"local", "name", "field", "arrow", "index", "deref"}
_PLAIN = (Const, Op, Load, Handle)  # A variable that holds one of these is no reference and no array.


class Argument(NamedTuple):
    value: Value
    place: Value | None = None


class Expressions(Names):
    @abstractmethod
    def attribute(self, node: Node) -> Value: ...

    @abstractmethod
    def accumulate(self, place: Value, symbol: str, value: Value, at: At | None) -> Value:
        """What `place symbol= value` stores."""

    @abstractmethod
    def called(self, node: Node) -> Value:
        """The result of a call, which may be an Alias."""

    @abstractmethod
    def operator(self, name: str, place: Value, operand: Value | None, at: At | None) -> Value | None:
        """The result of the object's own method for an operator or a setter, if it has one."""

    @abstractmethod
    def cast(self, argument: Argument, type: Type) -> Value:
        """The value, or what its class's conversion to the type gives."""

    def evaluate(self, node: Node) -> Value:
        value: Value = self.handlers[node[0]](self, node)
        return value

    def _const(self, node: Node) -> Value:
        value: Value = node[1]
        return value

    def _number(self, node: Node) -> Value:
        return Const(node[1])

    def _flag(self, node: Node) -> Value:
        return self.index.flags.setdefault(node[1], Unknown(f"the build-time test `{node[1]}`"))

    def _unknown(self, node: Node) -> Value:
        return Unknown(node[1], node[2], NO_WANTS, [self.evaluate(operand) for operand in node[3]])

    def _unparsed(self, node: Node) -> Value:
        self.missed |= node[3]
        return Unknown(node[1], node[2])

    def _stored(self, node: Node) -> Value:
        return self.value(self.place(node))

    _name = _field = _index = _deref = _stored

    def _local(self, node: Node) -> Value:
        value = self.memory.get(cell := self.frame.slots.get(node[1], GLOBALS))
        return value if value and type(value) in _PLAIN and not cell.is_shared else self._stored(node)

    def _arrow(self, node: Node) -> Value:
        return self.attribute(node) if self.frame.unit.is_python else self._stored(node)

    def place(self, node: Node) -> Value:
        kind = node[0]
        if kind == "local":
            cell = self.frame.slots.get(node[1])
            if cell is None:
                return Unknown(f"`{node[1].partition('#')[0]}`, whose declaration was not reached")
            return self.held(cell) if cell.type and cell.type.form == "&" else Ref(cell)
        if kind == "field":
            return self.step(self.object(node[1]), node[2])
        if kind == "arrow":
            return self.step(self.target(self.pointer(node[1])), node[2])
        if kind == "name":
            return self._named(node)
        if kind == "index":
            return self._item(node)
        if kind == "deref":
            pointer = self.evaluate(node[1])
            return spread(pointer, lambda leaf: self.target(leaf, None if self._is_to_struct(leaf) else ZERO))
        if kind == "cond":
            return self.branch(self.evaluate(node[1]), lambda: self.object(node[2]), lambda: self.object(node[3]))
        return self._referred(self.called(node)) if kind == "call" else self.allocate(self.evaluate(node))

    def pointer(self, node: Node) -> Value:
        """What `->` follows."""
        value = self.evaluate(node)
        if type(value) is Record and value.kind and value.kind.definition:
            return self.operator("operator->", self.allocate(value), None, None) or value
        return value

    def _referred(self, result: Value) -> Value:
        if not result.marks & ALIAS:
            return self.allocate(result)
        return spread(result, lambda leaf: leaf.place if type(leaf) is Alias else self.allocate(leaf))

    def _call(self, node: Node) -> Value:
        return self.plain(self.called(node))

    def plain(self, result: Value) -> Value:
        return self.value(self._referred(result)) if result.marks & ALIAS else result

    def located(self, node: Node) -> Argument:
        """The value, with its place if a reference could be bound to it."""
        if node[0] in PLACES:
            place = self.place(node)
        elif node[0] != "call":
            return Argument(self.evaluate(node))
        elif (result := self.called(node)).marks & ALIAS:
            place = self._referred(result)
        else:
            return Argument(result)
        return Argument(self.value(place), place)

    def _is_to_struct(self, pointer: Value) -> bool:
        found = types.walk(pointer.cell, pointer.path)[1] if type(pointer) is Load else None
        return bool(found and found.definition and found.type.form == "*")

    def object(self, node: Node) -> Value:
        """The place of an operand that may be a plain value."""
        place = self.place(node)
        return place if type(place) is Ref else spread(place, lambda v: v if type(v) is Ref else self.allocate(v))

    def _item(self, node: Node) -> Value:
        place = self.allocate(self.evaluate(node[1])) if self.frame.unit.is_python else self.object(node[1])
        index = self.text(self.evaluate(node[2]))

        def item(holder: Value) -> Value:
            value = self.value(holder)
            if type(value) is Record and (result := self.operator("operator[]", holder, index, node[3])):
                return self._referred(result)
            if is_aggregate(value):
                return self.step(holder, key_of(index))
            if self.frame.unit.is_python and type(index) is Const and isinstance(index.value, int) and index.value < 0:
                return self.target(value, compute("+", (self.count(value), index)))
            return self.target(value, index)

        return spread(place, item)

    def _address(self, node: Node) -> Value:
        place = self.place(node[1])
        return place if type(place) in (Ref, Closure, External, Choice) else self.allocate(place)

    def _module(self, node: Node) -> Value:
        return Unknown("a module", node[2])

    def _this(self, _: Node) -> Value:
        return self.frame.this or Unknown("`this`")

    def _op(self, node: Node) -> Value:
        symbol = node[1]
        if symbol == "items":
            return self.iterated(*self.located(node[2][0]))
        operands = [self.evaluate(operand) for operand in node[2]]
        first = operands[0]
        is_object = type(first) is Record and len(operands) == 2 and node[2][0][0] in PLACES
        if is_object and (result := self.operator("operator" + symbol, self.place(node[2][0]), operands[1], None)):
            return self.plain(result)
        if symbol == "-" and type(first) is Ref and type(operands[1]) is Const:
            return self.target(first, compute("unary-", operands[1:]))
        if symbol == "count":
            return self.count(first)
        if symbol == "slice":
            return self._slice(first, operands[1:])
        if symbol == "+" and type(first) is Ref and not self._holds_text(first):
            if self.frame.unit.is_python:
                return self.accumulate(self.allocate(first), "+", operands[1], None)
            return self.target(first, operands[1])
        if symbol == "*" and type(first) is Ref and self.frame.unit.is_python:
            return self.accumulate(self.allocate(first), "*", operands[1], None)
        if symbol == "/" and all(type(operand) is Op and operand.symbol == "sizeof" for operand in operands):
            return self._length(first) or compute(symbol, operands)
        if symbol in ("+", "join", "braces", "text"):
            operands = [self.text(operand) if self._holds_text(operand) else operand for operand in operands]
        return compute(symbol, operands)

    def _slice(self, collection: Value, bounds: Sequence[Value]) -> Value:
        items = self.items(collection) if type(collection) in (Ref, Load) else None
        numbers = [bound.value for bound in bounds if type(bound) is Const and not isinstance(bound.value, str | float)]
        if items is None or len(numbers) < len(bounds) or numbers[2] == 0:
            return Unknown("a slice", None, frozenset({LIFT}) if type(collection) is Load else NO_WANTS, (collection,))
        return self.array(items[slice(*numbers)])

    def _holds_text(self, value: Value) -> bool:
        if type(value) is not Ref or self.frame.unit.is_python:
            return False
        held = self.read(value)
        return type(held) is Const and isinstance(held.value, str)

    def _length(self, size: Value) -> Value | None:
        assert type(size) is Op
        if size.operands[0] is UNSET:
            return None
        for leaf in leaves(size.operands[0]):
            if type(leaf) is Ref and leaf.cell.is_shared:
                _, found = types.walk(leaf.cell, leaf.path)
                if found and found.type.length:
                    return self.evaluate(found.type.length)
        return self.read(self.step(size.operands[0], COUNT))

    def _sizeof(self, node: Node) -> Value:
        operand, size = node[1], node[2]
        if operand and operand[0] == "name" and not any(isinstance(i, Variable) for i in self.definitions(operand)):
            size = size_of(self.kind(Type(operand[1])).type)
            operand = None
        return Op("sizeof", (self.object(operand) if operand else UNSET, Const(size)))

    def iterated(self, collection: Value, place: Value | None = None) -> Value:
        """The items that a loop meets. A map gives pairs, or in Python its keys."""
        if type(collection) is not Record or place is None:
            place = self.container(collection)
        record = self.read(place)
        if type(record) is not Record or self.part(record, COUNT) is not UNSET or record.base is not UNSET:
            return self.step(place, 0) if type(collection) is Record else collection
        keys = [key for key in record.fields if type(key) in (int, str)]
        if self.frame.unit.is_python:
            return self.array([Const(key) for key in keys])
        return self.array([self.entry(Const(key), self.step(place, key)) for key in keys])

    def array(self, items: Sequence[Value]) -> Ref:
        return self.allocate(sequence(items, ARRAY), (0,))

    def _truth(self, node: Node) -> Value:
        return self._filled(self.evaluate(node[1]))

    def _filled(self, value: Value) -> Value:
        """As a test in Python, where an empty collection is false."""

        def test(leaf: Value) -> Value:
            if type(leaf) is not Ref or leaf.path[-1:] != (0,):
                return leaf
            count = self.count(self.iterated(leaf))
            return Unknown("the length of a collection") if count is UNSET else count

        return spread(value, test) if any(type(leaf) is Ref for leaf in leaves(value)) else value

    def _and(self, node: Node) -> Value:
        return self._logic(node, False)

    def _or(self, node: Node) -> Value:
        return self._logic(node, True)

    def _logic(self, node: Node, stops_at: bool) -> Value:
        left = self.evaluate(node[1])
        is_python = self.frame.unit.is_python
        test = self._filled(left) if is_python else left

        def short() -> Value:
            return left if is_python else ONE if stops_at else ZERO

        def long() -> Value:
            right = self.evaluate(node[2])
            if is_python:
                return right
            truth = decided(right)
            return Choice(right, ONE, ZERO) if truth is None else ONE if truth else ZERO

        return self.branch(test, short, long) if stops_at else self.branch(test, long, short)

    def _cond(self, node: Node) -> Value:
        return self.branch(self.evaluate(node[1]), lambda: self.evaluate(node[2]), lambda: self.evaluate(node[3]))

    def _seq(self, node: Node) -> Value:
        value = UNSET
        for operand in node[1]:
            value = self.evaluate(operand)
        return value

    def _block(self, node: Node) -> Value:
        self.execute(node[1])
        return self.evaluate(node[2]) if self.alive else UNSET

    def _list(self, node: Node) -> Value:
        fields: dict[Key, Value] = {}
        position, base = 0, UNSET if self.frame.unit.is_python else ZERO
        for key_node, item in node[1]:
            value = self.evaluate(item[1] if item[0] == "spread" else item)
            value = value.through(node[2]) if type(value) is Const and not value.trail else value
            if item[0] == "spread":
                items = self.items(value)
                if items is None:
                    return Unknown("a list of unknown length", node[2], frozenset({LIFT}), (value,))
                fields |= dict(enumerate(items, position))
                position += len(items)
            elif key_node is None:
                fields[position] = value
                position += 1
            elif isinstance(key_node, str):
                fields[key_node] = value
            else:
                key = self.evaluate(key_node)
                fields[key_of(key)] = value
                if type(key) is Const and isinstance(key.value, int):
                    position = key.value + 1
        if not node[3]:
            fields[COUNT] = Const(position)
        if self.frame.unit.is_python:
            return self.allocate(Record(fields, base, ARRAY), (0,))
        return Record(fields, base, LIST)
