"""Evaluates expressions and declarations."""

from abc import abstractmethod
from collections.abc import Sequence

from clspec.host.arithmetic import compute
from clspec.host.form import At, Class, Definition, Function, Node, Type, Variable
from clspec.host.run import types
from clspec.host.run.flow import Flow, decided
from clspec.host.run.records import is_aggregate, pointee, spread
from clspec.host.run.store import Frame
from clspec.host.values import (
    ARRAY,
    COUNT,
    GLOBALS,
    LIFT,
    LIST,
    NO_WANTS,
    ONE,
    UNSET,
    ZERO,
    Cell,
    Choice,
    Closure,
    Const,
    External,
    Handle,
    Key,
    Kind,
    Load,
    Op,
    Record,
    Ref,
    Unknown,
    Value,
    among,
    leaves,
    names,
)

PLACES = {"local", "name", "field", "arrow", "index", "deref"}
_PLAIN = (Const, Op, Load, Handle)  # A variable that holds one of these is no reference and no array.
_MAX_CONSTANT_DEPTH = 40


class Expressions(Flow):
    MAX_DEPTH = 24
    depth = 0
    _constant_depth = 0

    @abstractmethod
    def create(self, type: Type, value: Node | None, arguments: Sequence[Node] | None, at: At | None) -> Value:
        """The first value of a variable."""

    @abstractmethod
    def external(self, name: str, at: At | None, bound: Sequence[Value]) -> Value: ...

    @abstractmethod
    def attribute(self, node: Node) -> Value: ...

    @abstractmethod
    def accumulate(self, place: Value, symbol: str, value: Value, at: At | None) -> Value:
        """What `place symbol= value` stores."""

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
            return self.step(self.target(self.evaluate(node[1])), node[2])
        if kind == "name":
            return self._named(node)
        if kind == "index":
            return self._item(node)
        if kind == "deref":
            pointer = self.evaluate(node[1])
            return spread(pointer, lambda leaf: self.target(leaf, None if self._is_to_struct(leaf) else ZERO))
        if kind == "cond":
            return self.branch(self.evaluate(node[1]), lambda: self.object(node[2]), lambda: self.object(node[3]))
        return self.allocate(self.evaluate(node))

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
            if is_aggregate(value):
                return self.step(holder, index.value if type(index) is Const else index)
            if self.frame.unit.is_python and type(index) is Const and isinstance(index.value, int) and index.value < 0:
                return self.target(value, compute("+", (self.count(value), index)))
            return self.target(value, index)

        return spread(place, item)

    def definitions(self, node: Node) -> Sequence[Definition]:
        _, name, qualifier, _, at = node
        frame = self.frame
        if qualifier and qualifier[0] == "module":
            listed: Sequence[Definition] = qualifier[1].find(name)
            return listed
        if qualifier and qualifier[0] == "type" and qualifier[1].library:
            return ()
        if qualifier:
            scope = self.evaluate(qualifier)
            if type(scope) is Kind and scope.definition:
                return scope.definition.find(name)
        elif frame.owner and not frame.unit.is_python and (found := frame.owner.find(name)):
            return found
        found = frame.unit.find(name, at[1] if at[0] == frame.unit.name else 0)
        if len(found) > 1:
            inside = qualifier[1].name if qualifier and qualifier[0] == "type" else frame.function.scope
            return [item for item in found if getattr(item, "scope", "") == inside] or found
        return found

    def _named(self, node: Node) -> Value:
        found = self.definitions(node)
        bound = [self.evaluate(argument) for argument in node[3]]
        if not found:
            return self.external(node[1], node[4], bound)
        first = next((item for item in found if isinstance(item, Variable)), found[0])  # A struct may share its name.
        if isinstance(first, Function):
            if node[2] and node[2][0] != "module" and type(scope := self.evaluate(node[2])) is Kind:
                bound = [*scope.bound, *bound]
            functions = [item for item in found if isinstance(item, Function)]
            return Closure(functions, self.frame.this if first.owner else None, None, bound)
        if isinstance(first, Class):
            return Kind(Type(first.name), first, bound)
        if isinstance(first, Type):
            return self.kind(first)
        return among(self._variable(item) for item in found if isinstance(item, Variable))

    def _variable(self, variable: Variable) -> Value:
        if variable.is_member:
            if self.frame.this is None:
                return Ref(pointee(Unknown("an object")), (variable.field,))
            return self.step(self.frame.this, variable.field)
        if variable.initial and not variable.home and self.index.is_constant(variable):
            return self.constant(variable)
        return Ref(GLOBALS, (variable.field,))

    def constant(self, variable: Variable) -> Value:
        """The place of a global that keeps its first value."""
        entry = self.index.constants.get(variable)
        if entry is None:
            if self._constant_depth > _MAX_CONSTANT_DEPTH:
                return Unknown(f"`{variable.name}`, which is defined through itself", variable.at)
            asked, self.asked = self.asked, {}
            entry = self.index.ledger.record(lambda: self._first_value(variable))
            if not self.asked:
                self.index.constants[variable] = entry
            self.asked = asked | self.asked
        value = self.index.ledger.reuse(entry)
        return self.allocate(value) if type(value) in (Record, Choice) else value

    def _first_value(self, variable: Variable) -> Value:
        outer, events, memory, steps = self.frame, len(self.events), self.memory, self.steps
        self.frame, self.memory = Frame(variable.setup, None, ()), {}
        self._constant_depth += 1
        value = self.create(variable.type, variable.initial, None, variable.at)
        value = value.through(variable.at) if type(value) is Const else value
        value = self.frozen(value) if self.memory else value
        self._constant_depth -= 1
        self.frame, self.memory, self.alive, self.steps = outer, memory, True, steps
        del self.events[events:]
        return value

    def kind(self, type: Type) -> Kind:
        cell = self.frame.slots.get(type.name)
        if cell and isinstance(bound := self.held(cell), Kind):
            return bound
        owner = self.frame.owner
        if owner and not type.library:
            nested = owner.find(type.name)
            if nested and isinstance(nested[0], Type):
                type = nested[0]._replace(form=type.form or nested[0].form)
        type, definition = self.frame.unit.resolve(type)
        wanted = definition and definition.template
        return Kind(type, definition, [self.evaluate(argument) for argument in type.arguments] if wanted else ())

    def _type(self, node: Node) -> Value:
        """A template argument or a qualifier, which the grammar cannot tell from a constant."""
        kind = self.kind(node[1])
        if not kind.definition and len(node) > 2 and any(isinstance(i, Variable) for i in self.definitions(node[2])):
            return self.evaluate(node[2])
        return kind

    def _address(self, node: Node) -> Value:
        place = self.place(node[1])
        return place if type(place) in (Ref, Closure, External, Choice) else self.allocate(place)

    def _module(self, node: Node) -> Value:
        return Unknown("a module", node[2])

    def _this(self, _: Node) -> Value:
        return self.frame.this or Unknown("`this`")

    def _op(self, node: Node) -> Value:
        symbol = node[1]
        operands = [self.evaluate(operand) for operand in node[2]]
        first = operands[0]
        if symbol == "count":
            return self.count(first)
        if symbol == "slice":
            return self._slice(first, operands[1:])
        if symbol == "items":
            return self.iterated(first)
        if symbol == "+" and type(first) is Ref and not self._holds_text(first):
            if self.frame.unit.is_python:
                return self.accumulate(self.allocate(first), "+", operands[1], None)
            return self.target(first, operands[1])
        if symbol == "*" and type(first) is Ref and self.frame.unit.is_python:
            return self.accumulate(self.allocate(first), "*", operands[1], None)
        if symbol == "/" and all(type(operand) is Op and operand.symbol == "sizeof" for operand in operands):
            return self._length(first)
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

    def _length(self, size: Value) -> Value:
        assert type(size) is Op
        for leaf in leaves(size.operands[0]):
            if type(leaf) is Ref and leaf.cell.is_shared:
                _, found = types.walk(leaf.cell, leaf.path)
                if found and found.type.length:
                    return self.evaluate(found.type.length)
        return self.read(self.step(size.operands[0], COUNT))

    def _sizeof(self, node: Node) -> Value:
        operand, size = node[1], node[2]
        if operand and operand[0] == "name" and not any(isinstance(i, Variable) for i in self.definitions(operand)):
            size = self.index.size_of(self.kind(Type(operand[1])).type)
            operand = None
        return Op("sizeof", (self.object(operand) if operand else UNSET, Const(size)))

    def iterated(self, collection: Value) -> Value:
        """The items that a loop meets. A map gives pairs, or in Python its keys."""
        record = self.read(self.container(collection))
        if type(record) is not Record or self.part(record, COUNT) is not UNSET or record.base is not UNSET:
            return collection
        keys = [key for key in record.fields if type(key) in (int, str)]
        if self.frame.unit.is_python:
            return self.array([Const(key) for key in keys])
        return self.array([Record({0: Const(key), 1: record.fields[key]}, UNSET, LIST) for key in keys])

    def array(self, items: Sequence[Value]) -> Ref:
        return self.allocate(Record({**dict(enumerate(items)), COUNT: Const(len(items))}, UNSET, ARRAY), (0,))

    def _and(self, node: Node) -> Value:
        return self._logic(node, False)

    def _or(self, node: Node) -> Value:
        return self._logic(node, True)

    def _logic(self, node: Node, stops_at: bool) -> Value:
        left = self.evaluate(node[1])
        is_python = self.frame.unit.is_python

        def short() -> Value:
            return left if is_python else ONE if stops_at else ZERO

        def long() -> Value:
            right = self.evaluate(node[2])
            if is_python:
                return right
            truth = decided(right)
            return Choice(right, ONE, ZERO) if truth is None else ONE if truth else ZERO

        return self.branch(left, short, long) if stops_at else self.branch(left, long, short)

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

    def _assign(self, node: Node) -> Value:
        value = self.evaluate(node[2])
        place = self.place(node[1])
        if type(value) is Record and value.kind is LIST and type(place) is Ref:
            value = self.reshaped(value, place, node[3])
        self.write(place, value, node[3])
        if type(value) in (Record, Load, Choice) and not self.frame.unit.is_python:
            self._copy_members(place, value, node[3])
        return value

    def _copy_members(self, place: Value, value: Value, at: At) -> None:
        """A shared struct may have other names, and these find its members by theirs."""
        for leaf in leaves(place):
            if type(leaf) is not Ref or not leaf.cell.is_shared:
                continue
            found = types.walk(leaf.cell, leaf.path)[1]
            if found and found.definition and (found.type.form in ("", "&") or not names(leaf.path)):
                for member in found.definition.fields if not found.definition.constructors else ():
                    part = self.step(leaf, member.field)
                    new = self.part(value, member.field)
                    self.write(part, new if leaf is place else among([new, self.read(part)]), at)

    @abstractmethod
    def reshaped(self, value: Record, place: Ref, at: At) -> Value:
        """A braced list as the type of the place that it is assigned to."""

    def _update(self, node: Node) -> Value:
        _, target, symbol, operand, at, yields_old = node
        value = self.evaluate(operand)
        place = self.place(target)
        old = self.value(place)
        new = self.accumulate(place, symbol, value, at)
        self.write(place, new, at)
        return old if yields_old else new

    def _list(self, node: Node) -> Value:
        fields: dict[Key, Value] = {}
        position, base = 0, UNSET if self.frame.unit.is_python else ZERO
        for key_node, item in node[1]:
            value = self.evaluate(item)
            value = value.through(node[2]) if type(value) is Const and not value.trail else value
            if key_node == "*":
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
                fields[key.value if type(key) is Const else key] = value
                if type(key) is Const and isinstance(key.value, int):
                    position = key.value + 1
        if not node[3]:
            fields[COUNT] = Const(position)
        if self.frame.unit.is_python:
            return self.allocate(Record(fields, base, ARRAY), (0,))
        return Record(fields, base, LIST)

    def _lambda(self, node: Node) -> Value:
        closure = Closure([node[1]], self.frame.this, self.frame)
        self.frame.lambdas.append(closure)
        return closure

    def bind(self, slot: str, type: Type, value: Value, at: At | None) -> None:
        frame = self.frame
        cell = frame.own.get(slot)
        if cell is None:
            cell = frame.slots[slot] = frame.own[slot] = Cell(slot.partition("#")[0], at, type, frame.unit)
        if at and isinstance(value, Const):
            value = value.through(at)
        elif isinstance(value, Unknown) and type.name and type.name != "auto" and not pointee(value).type:
            pointee(value).type, pointee(value).unit = type, frame.unit
        self.memory[cell] = value

    def _declare(self, node: Node) -> None:
        _, slot, type, value, arguments, at = node
        if type.form == "&" and (source := value or (arguments and arguments[0])):
            if source[0] in PLACES or source[0] == "cond":
                self.bind(slot, type, self.object(source), at)
            else:
                self.bind(slot, type, self.reference(source, type, at), at)
        else:
            self.bind(slot, type, self.create(type, value, arguments, at), at)

    @abstractmethod
    def reference(self, node: Node, type: Type, at: At | None) -> Value:
        """The place that a reference to the expression is bound to."""

    def _static(self, node: Node) -> None:
        _, slot, variable, value, arguments, at = node
        place = Ref(GLOBALS, (variable.field,))
        if value or arguments or self.kind(variable.type).definition:
            self._note(place, self.create(variable.type, value, arguments, at), at, False)
        self.bind(slot, Type(form="&"), place, None)

    def _initialize(self, node: Node) -> None:
        _, variable, arguments, at = node
        place = self.step(self.frame.this or UNSET, variable.field) if variable.is_member else None
        outer, self.frame.unit = self.frame.unit, self.frame.unit if arguments is not None else variable.unit
        if variable.type.form == "&" and arguments:
            value = self.read(self.object(arguments[0]))
        else:
            value = self.create(variable.type, None if arguments is not None else variable.initial, arguments, at)
        self.frame.unit = outer
        if value is not UNSET:
            self.write(place or Ref(GLOBALS, (variable.field,)), value, at)

    def _return(self, node: Node) -> None:
        if node[1]:
            result = self.frame.function.result
            if result.form == "&" and node[1][0] in PLACES:
                value = self.object(node[1])
            else:
                value = self.create(result, node[1], None, node[2]) if node[1][0] == "list" else self.evaluate(node[1])
                value = value.through(node[2]) if type(value) is Const else value
                value = self.allocate(value) if result.form == "&" else value
            self.memory[self.frame.result] = value
        self.leave("return")
