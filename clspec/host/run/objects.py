"""Makes objects: arrays, structs, classes, and the library types that carry kernels and sizes."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence

from clspec.host.form import At, Class, Function, Node, Type, Variable, functions_among
from clspec.host.run import types
from clspec.host.run.declarations import Declarations
from clspec.host.run.expressions import Argument
from clspec.host.run.records import indices
from clspec.host.run.store import Allocated, Frame
from clspec.host.scalars import FLOAT, INTEGER, as_number
from clspec.host.values import (
    ANY,
    ARRAY,
    COUNT,
    LIST,
    NO_WANTS,
    NULL,
    UNSET,
    ZERO,
    Closure,
    Const,
    Handle,
    Key,
    Kind,
    Load,
    Op,
    Record,
    Ref,
    Spread,
    Unknown,
    Value,
    among,
    key_of,
    ordered,
    sequence,
    wants_of,
)

LAUNCH_ARGUMENTS = Kind(Type("EnqueueArgs"))
FUNCTORS = {"KernelFunctor", "make_kernel", "KernelFunctorGlobal"}
RANGES = {"NDRange", "extents", "dim"}
_SEQUENCES = {"vector", "deque", "list", "initializer_list", "set", "span"}
_MAPS = {"map", "unordered_map"}
_TEXTS = {"string", "string_view", "stringstream", "ostringstream"}
_HOLDERS = {"unique_ptr", "shared_ptr", "optional", "function", "reference_wrapper", "atomic"}
_MAX_FILL = 64


class Objects(Declarations):
    MAX_DEPTH = 24
    depth = 0

    @abstractmethod
    def invoke(
        self,
        functions: Sequence[Function],
        this: Value | None,
        arguments: Sequence[Argument],
        at: At,
        keywords: Mapping[str, Value] = ...,
        bound: Sequence[Value] = (),
        outer: Frame | None = None,
        is_dropped: bool = False,
    ) -> Value: ...

    def arguments(self, nodes: Sequence[Node]) -> list[Argument]:
        found: list[Argument] = []
        for node in nodes:
            if node[0] == "spread":
                value = self.evaluate(node[1])
                items = self.items(value)
                found += map(Argument, [self._rest(value)] if items is None else items)
            else:
                found.append(Argument(self.evaluate(node)) if self.frame.unit.is_python else self.located(node))
        return found

    def _spread(self, node: Node) -> Value:
        """Outside a call."""
        return Unknown("a spread list")

    def _rest(self, collection: Value) -> Spread:
        return Spread("a spread list", None, wants_of(self.count(collection)), (collection,))

    def create(self, type: Type, value: Node | None, arguments: Sequence[Node] | None, at: At | None) -> Value:
        if value is not None:
            return self.converted(self.evaluate(value), type, at)
        if type.form == "*" or not (type.name or type.form):
            return self.evaluate(arguments[0]) if arguments else UNSET if arguments is None else NULL
        if arguments is None and not type.form and INTEGER.fullmatch(type.name):
            return UNSET
        kind, at = self.kind(type), at or self.frame.function.at
        if kind.type.form == "[]":
            return self._array(kind, self._braced(self.arguments(arguments)) if arguments else None, at)
        if arguments and len(arguments) == 1 and arguments[0][0] == "list":
            return self.converted(self.evaluate(arguments[0]), type, at)
        return self.construct(kind, None if arguments is None else self.arguments(arguments), at)

    def _braced(self, arguments: Sequence[Argument]) -> Record:
        first = arguments[0].value
        return first if type(first) is Record else sequence([argument.value for argument in arguments], LIST, ZERO)

    def converted(self, value: Value, type: Type, at: At | None) -> Value:
        at = at or self.frame.function.at
        if isinstance(value, Record) and value.kind is LIST:
            return self._from_list(value, self.kind(type), at) if type.name != "auto" or type.form else value
        if type.form == "[]":
            return Record({0: value}, UNSET, ARRAY) if isinstance(value, Const) else value
        if type.form == "*" or not type.name or not isinstance(value, Const | Op | Handle | Ref):
            return value
        if INTEGER.fullmatch(type.name) or FLOAT.fullmatch(type.name) or type.name == "bool":
            return as_number(value, type)
        if type.name in _TEXTS:
            return self.text(value)
        kind = self.kind(type)
        if kind.definition and kind.type.form in ("", "&") and kind.definition.constructors:
            return self.construct(kind, [Argument(value)], at)
        return value

    def reshaped(self, value: Value, place: Ref, at: At | None) -> Value:
        if type(value) is Record and value.kind is LIST and (found := types.walk(place.cell, place.path)[1]):
            return self._from_list(value, Kind(found.type, found.definition), at or self.frame.function.at)
        if not place.path:
            return as_number(value, place.cell.type or Type())
        found = types.walk(place.cell, place.path)[1] if type(value) is Const else None
        return as_number(value, found.type) if found else value

    def _element(self, kind: Kind, position: int = 0) -> Type:
        listed = [node[1] for node in kind.type.arguments if node[0] == "type"]
        found: Type = listed[position] if position < len(listed) else Type()
        return found

    def _from_list(self, record: Record, kind: Kind, at: At) -> Value:
        name, items = kind.type.name, [self.part(record, index) for index in indices(record) if type(index) is int]
        if kind.type.form == "[]":
            return self._array(kind, record, at)
        if kind.type.form == "*":
            return items[0] if items else NULL
        if kind.definition and not kind.definition.constructors:
            return self._aggregate(record, kind, kind.definition, at)
        if not kind.definition:
            if name in _MAPS:
                pairs = [(self.part(item, 0), self.part(item, 1)) for item in items]
                held = self._element(kind, 1)
                return Record({key_of(key): self.converted(item, held, at) for key, item in pairs}, UNSET, kind)
            if name in _SEQUENCES or name == "array":
                if name == "array" and len(items) == 1 and type(items[0]) is Record and self._has_outer_braces(kind):
                    return self._from_list(items[0], kind, at)
                if name == "set":
                    items = ordered(items) or [among(items)] * len(items)
                made = sequence([self.converted(item, self._element(kind), at) for item in items], kind, ZERO)
                if name == "array" and len(kind.type.arguments) == 2:
                    made.fields[COUNT] = self.evaluate(kind.type.arguments[1])
                return made
            if not self._is_modelled(name):
                return Record(record.fields, record.base, kind) if name else record
        return self.construct(kind, list(map(Argument, items)), at)

    def _has_outer_braces(self, array: Kind) -> bool:
        """Whether a list of one list gives all the items of a `std::array`, and not only the first."""
        length = self.evaluate(array.type.arguments[-1]) if array.type.arguments else UNSET
        return bool(INTEGER.fullmatch(self._element(array).name)) or (type(length) is Const and length.value != 1)

    def _is_modelled(self, name: str) -> bool:
        known = name in RANGES or name in FUNCTORS or name in _TEXTS or name in _HOLDERS
        return known or name in ("Kernel", "EnqueueArgs", "Buffer", "Program") or bool(INTEGER.fullmatch(name))

    def _array(self, kind: Kind, listed: Record | None, at: At) -> Record:
        held = kind.type._replace(form="", length=None)
        fields: dict[Key, Value] = {}
        for key, item in listed.fields.items() if listed else ():
            is_row = type(item) is Record and item.kind is LIST and not kind.definition and not kind.type.arguments
            if is_row and type(item) is Record and (INTEGER.fullmatch(held.name) or held.name == "cl_kernel"):
                fields[key] = self._array(Kind(held), item, at)
            else:
                fields[key] = self.converted(item, held, at) if type(item) is Record else item
        if kind.type.length:
            fields[COUNT] = count = self.evaluate(kind.type.length)
            made = kind.definition and (kind.definition.constructors or any(v.initial for v in kind.definition.fields))
            if made and not listed and type(count) is Const and isinstance(count.value, int):
                first = self.construct(Kind(held, kind.definition, kind.bound), None, at)
                fields |= dict.fromkeys(range(count.value) if count.value <= _MAX_FILL else [ANY], first)
        return Record(fields, ZERO if listed else UNSET, ARRAY)

    def _aggregate(self, record: Record, kind: Kind, definition: Class, at: At) -> Value:
        place = self.allocate(Record({}, ZERO, kind))
        members = [member for known in reversed(definition.lineage) for member in known.fields]
        if any(member.initial for member in members):
            self._members(place, definition, {}, at)
        elided = None
        for position, member in enumerate(members):
            value = elided or record.fields.get(member.name) or record.fields.get(position)
            if type(value) is Const and type(value.value) is int and value.value and self._has_parts(member):
                value = elided = Unknown("a list that leaves out inner braces", at)
            if value is not None:
                self.write(self.step(place, member.field), self._member_value(value, member, at), at)
        return self.memory.pop(place.cell)

    def _has_parts(self, member: Variable) -> bool:
        type, definition = member.unit.resolve(member.type)
        return type.form == "[]" or bool(not type.form and definition and not definition.constructors)

    def _member_value(self, value: Value, member: Variable, at: At) -> Value:
        if type(value) is not Record:
            return value
        outer, self.frame.unit = self.frame.unit, member.unit
        value = self.converted(value, member.type, at)
        self.frame.unit = outer
        return value

    def construct(
        self, kind: Kind, arguments: Sequence[Argument] | None, at: At, keywords: Mapping[str, Value] | None = None
    ) -> Value:
        """`arguments` is None for a variable with no initializer."""
        definition = kind.definition
        if kind.type.form == "*":
            return arguments[0].value if arguments else UNSET
        if definition is None:
            return self._library_object(kind, arguments, at)
        given = arguments or ()
        if len(given) == 1 and not definition.unit.is_python and self._is_plain_copy(given[0].value, definition):
            return given[0].value
        place = self.allocate(Record({}, UNSET, kind))
        if definition.constructors:
            self.invoke(definition.constructors, place, given, at, keywords or {}, kind.bound)
        elif given or keywords:
            listed = sequence([argument.value for argument in given])
            listed.fields.update(keywords or {})
            self.memory[place.cell] = self._aggregate(listed, kind, definition, at)
        else:
            self._members(place, definition, {}, at)
        if finishing := functions_among(definition.find("__post_init__")):
            self.invoke(finishing, place, (), at)
        return place if definition.unit.is_python else self.read(place)

    def _is_plain_copy(self, value: Value, definition: Class) -> bool:
        if any([p.type.name for p in made.parameters] == [definition.name] for made in definition.constructors):
            return False
        if type(value) is Load:
            found = types.walk(value.cell, value.path)[1]
            return bool(found and found.definition is definition and found.type.form != "*")
        return type(value) is Record and bool(value.kind and value.kind.definition is definition)

    def _construct(self, node: Node) -> None:
        if self.frame.this is not None and self.frame.owner:
            self._members(self.frame.this, self.frame.owner, dict(node[1]), node[2])

    def _members(self, this: Value, definition: Class, given: Mapping[str, Sequence[Node]], at: At) -> None:
        """What happens before a constructor's body."""
        if definition.name in given:
            self.invoke(definition.constructors, this, self.arguments(given[definition.name]), at)
            return
        self.depth += 1
        for base in definition.bases if self.depth < self.MAX_DEPTH else ():
            if base.constructors:
                self.invoke(base.constructors, this, self.arguments(given.get(base.name, ())), at)
            else:
                self._members(this, base, {}, at)
        outer, self.frame.this = self.frame.this, this
        for member in definition.fields if self.depth < self.MAX_DEPTH else ():
            if member.name in given:
                self._initialize(("initialize", member, given[member.name], at))
            elif member.initial or (not member.type.form and not member.type.name.startswith("cl_")):
                self._initialize(("initialize", member, None, member.at))
        self.frame.this = outer
        self.depth -= 1

    def _cast(self, node: Node) -> Value:
        value = self.evaluate(node[2])
        return self.converted(value, node[1], None) if isinstance(value, Const | Op) else self._real(value, node[1])

    def _real(self, value: Value, type: Type) -> Value:
        return Op("float", (value,)) if FLOAT.fullmatch(type.name) and value is not UNSET else value

    def _make(self, node: Node) -> Value:
        _, type, arguments, at, on_heap = node
        value = self.create(type, None, arguments, at)
        return self.allocate(value, (0,) if type.form == "[]" else ()) if on_heap else value

    def _library_object(self, kind: Kind, arguments: Sequence[Argument] | None, at: At) -> Value:
        name, values = kind.type.name, [argument.value for argument in arguments or ()]
        if name in _SEQUENCES or name in _MAPS or name == "array":
            return self._collection(kind, values)
        if name in _TEXTS:
            return self.text(values[0]) if values else Const("")
        if name in RANGES and not (len(values) == 1 and type(values[0]) is Record):
            return sequence([value.through(at) if type(value) is Const else value for value in values], LIST)
        if not values:
            return UNSET if arguments is None and name not in _HOLDERS else ZERO
        if name.lower() == "kernel" or name in FUNCTORS:
            return Handle(self.text(values[1]), values[0], at) if 1 < len(values) < 4 else values[0]
        if name == "EnqueueArgs":
            return Record(dict(enumerate(self.ranges(arguments or ()))), NULL, LAUNCH_ARGUMENTS)
        if name == "Buffer" and len(values) >= 3:
            self.events.append(Allocated(self.chain(at), self.guard, values[2], values[1]))
        if name in _HOLDERS or name in RANGES or INTEGER.fullmatch(name) or FLOAT.fullmatch(name):
            return self.converted(values[0], kind.type, at)
        if len(values) == 1 and (name.startswith("cl_") or type(values[0]) is Handle):
            return values[0]
        if name in ("pair", "tuple"):
            return sequence(values, LIST)
        made = Unknown(f"a `{name}` object", at, NO_WANTS, [self.frozen(value) for value in values])
        if any(type(value) is Closure for value in values):  # A thread, say, which hands it the other arguments.
            self.unmodelled(name, list(map(Argument, values)), at, name)
        return made

    @abstractmethod
    def unmodelled(self, name: str, arguments: Sequence[Argument], at: At, text: str, this: Value = UNSET) -> Value: ...

    def ranges(self, arguments: Sequence[Argument]) -> list[Value]:
        """The global and local range among the arguments of `EnqueueArgs`."""
        found = [argument for argument in arguments if self._is_range(argument)]
        if len(found) < len(arguments) - 2:
            found = list(arguments[2:])
        return [argument.value for argument in found[-2:]]

    def _is_range(self, argument: Argument) -> bool:
        value, place = argument
        found = types.walk(place.cell, place.path)[1] if type(place) is Ref else None
        if found and found.type.name not in ("", "auto"):
            return not re.search("Queue|Event|vector|queue", found.type.name)
        if isinstance(value, Unknown | Load):
            text = value.what if isinstance(value, Unknown) else " ".join([value.cell.name, *map(str, value.path)])
            return not re.search("(?i)queue|event", text)
        if type(value) is Record:
            return value.kind is LIST or bool(value.kind and value.kind.type.name in RANGES)
        return value is not UNSET

    def _collection(self, kind: Kind, values: Sequence[Value]) -> Value:
        if kind.type.name in _MAPS:
            return Record({}, UNSET, kind)
        if kind.type.name == "array" and len(kind.type.arguments) == 2:
            return Record({COUNT: self.evaluate(kind.type.arguments[1])}, UNSET, kind)
        if values and type(values[0]) is Ref:
            positions = [value.path[-1] if type(value) is Ref and value.path else None for value in values]
            first, last = positions[0], positions[-1]
            if len(values) == 2 and type(first) is int and type(last) is int and last - first <= _MAX_FILL:
                return sequence([self.read(self.target(values[0], Const(n))) for n in range(last - first)], kind)
            return Record({}, self.read(self.container(values[0])) if first == 0 else Unknown("a range of items"), kind)
        if values and type(values[0]) is Record:
            return values[0]
        return self.resized(Record({COUNT: ZERO}, UNSET, kind), values) if values else sequence([], kind)

    def resized(self, collection: Value, values: Sequence[Value]) -> Record:
        fields: dict[Key, Value] = {COUNT: values[0]}
        if len(values) > 1:
            count = values[0]
            is_short = type(count) is Const and isinstance(count.value, int) and count.value <= _MAX_FILL
            old = ZERO if collection is UNSET else self.part(collection, COUNT)
            if is_short and type(count) is Const and type(old) is Const:
                fields |= dict.fromkeys(range(int(old.value or 0), int(count.value or 0)), values[1])
            else:
                fields[ANY] = values[1]
        return Record(fields, collection, collection.kind if type(collection) is Record else LIST)
