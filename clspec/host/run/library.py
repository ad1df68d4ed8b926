"""What the functions and containers of the C, C++ and Python libraries do to values."""

from collections.abc import Mapping, Sequence

from clspec.host.arithmetic import compute
from clspec.host.effects import MUTATORS, READS_ONLY
from clspec.host.form import At, Type
from clspec.host.run import types
from clspec.host.run.objects import Argument, Objects
from clspec.host.run.records import spread
from clspec.host.run.store import is_null
from clspec.host.values import (
    ARRAY,
    COUNT,
    LIST,
    NO_WANTS,
    ONE,
    UNSET,
    ZERO,
    Closure,
    Const,
    External,
    Handle,
    Kind,
    Load,
    Op,
    Record,
    Ref,
    Unknown,
    Value,
    among,
    key_of,
    leaves,
    names,
    sequence,
)

_OPERATORS = {
    **dict.fromkeys(("min", "MIN", "fmin", "fminf", "minimum", "__min"), "min"),
    **dict.fromkeys(("max", "MAX", "fmax", "fmaxf", "maximum", "__max"), "max"),
    **dict.fromkeys(("int", "int32", "uint32", "int64", "uint64", "intp", "size_t", "cl_uint", "cl_int"), "int"),
    **{name + tail: name for name in ("ceil", "floor", "sqrt", "log2", "log", "round") for tail in ("", "f")},
    **dict.fromkeys(("to_string", "str", "lexical_cast"), "text"),
    "abs": "abs",
    "float": "float",
    "pow": "**",
    "strcmp": "compare",
    "strlen": "length",
}
_SAME = {"move", "forward", "strdup", "_strdup", "tuple", "list", "sorted", "reversed", "copy", "deepcopy", "asarray"}
_STOPS = {"exit", "_exit", "_Exit", "quick_exit", "abort", "terminate", "ExitProcess", "__builtin_unreachable"}
_ALLOCATORS = {"malloc", "calloc", "alloca", "_alloca", "aligned_alloc", "memalign", "_aligned_malloc"}
_COPIERS = {"memcpy", "memmove", "strcpy", "strncpy", "strlcpy", "strcpy_s", "strncpy_s"}
_PRINTERS = {"sprintf": 1, "snprintf": 2, "_snprintf": 2, "sprintf_s": 2}
_UNCHANGED_METHODS = {"c_str", "get", "str", "value", "getKernel", "build", "encode", "decode", "strip", "lock", "copy"}


class Library(Objects):
    def function(self, name: str, arguments: Sequence[Argument], at: At, bound: Sequence[Value]) -> Value | None:
        """None for a function that is not modelled."""
        values = [argument.value for argument in arguments]
        if name in _STOPS:
            self.alive = False
            return UNSET
        if name in ("make_unique", "make_shared") and bound and isinstance(bound[0], Kind):
            return self.allocate(self.construct(bound[0], arguments, at))
        if name in _ALLOCATORS:
            return self.allocate(Record({}, ZERO if name == "calloc" else UNSET, ARRAY), (0,))
        if not values:
            return self.allocate(Record({}, UNSET, ARRAY), (0,)) if name == "dict" else None
        first = values[0]
        if name in _OPERATORS:
            if len(values) == 1 and name in ("min", "max"):
                values = self.items(first) or [first, Unknown("the items of a list", at)]
            result = compute(_OPERATORS[name], [self.text(value) for value in values[:2]]) if values[1:] else None
            for value in values[2:] if result else ():
                result = compute(_OPERATORS[name], (result or first, value))
            return result or (values[0] if name in ("min", "max") else compute(_OPERATORS[name], (self.text(first),)))
        if name in _SAME or name == "array":
            return self.text(first) if "strdup" in name else self._duplicate(first)
        if name in ("ref", "cref", "addressof"):
            return arguments[0].place or first
        if name in ("len", "size", "ssize"):
            return self.count(first)
        if name in ("make_pair", "make_tuple", "dim"):
            return sequence(values, LIST)
        if name == "get" and bound:
            return self.part(first, key_of(bound[0]))
        if name == "clamp" and len(values) == 3:
            return compute("min", (compute("max", values[:2]), values[2]))
        if name == "swap" and len(values) == 2 and arguments[0].place and arguments[1].place:
            self.write(arguments[0].place, values[1], at)
            self.write(arguments[1].place, first, at)
            return UNSET
        if self.frame.unit.is_python:
            return self._python_function(name, values, at)
        return self._buffer_function(name, values, at) if len(values) > 1 else None

    def _duplicate(self, value: Value) -> Value:
        items = self.items(value) if self.frame.unit.is_python else None
        return value if items is None else self.array(items)

    def _python_function(self, name: str, values: Sequence[Value], at: At) -> Value | None:
        if name == "range":
            start, stop, step = (ZERO, values[0], ONE) if len(values) == 1 else (*values, ONE)[:3]
            return Op("range", (start, stop, step))
        if name in ("enumerate", "zip"):
            return Op(name, [self.iterated(value) for value in values])
        if name == "prod" and (items := self.items(values[0])):
            result = items[0]
            for item in items[1:]:
                result = compute("*", (result, item))
            return result
        return None

    def count(self, collection: Value) -> Value:
        if type(collection) is not Op or collection.symbol not in ("range", "enumerate", "zip"):
            return super().count(collection)
        if collection.symbol != "range":
            counts = [self.count(part) for part in collection.operands[: 1 if collection.symbol == "enumerate" else 9]]
            return next((count for count in counts if type(count) is Const), counts[0])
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
        position = compute("+", (index, parts[1])) if len(parts) > 1 else index
        return self.allocate(self.array([position, self.value(self.target(parts[0], index))]))

    def _buffer_function(self, name: str, values: Sequence[Value], at: At) -> Value | None:
        first = values[0]
        if name in ("memcpy", "memmove", "memset"):
            source = self.read(self.container(values[1])) if name != "memset" else Const(0, (at,))
            for place in leaves(self.container(first)):
                old = self.read(place)
                is_zero = name != "memset" or is_null(values[1])
                new = source if is_zero else Unknown("the bytes that memset() writes", at)
                if type(old) is Record:
                    count = {COUNT: self.part(old, COUNT)} if old.kind is ARRAY else {}
                    new = Record(count, new, old.kind)
                self.write(place, new, at)
            return first
        if name in _COPIERS:
            text = self.text(values[2 if name.endswith("_s") and len(values) > 2 else 1])
        elif name in ("strcat", "strncat"):
            text = compute("join", (self.text(first), self.text(values[1])))
        elif name in _PRINTERS and len(values) > _PRINTERS[name]:
            text = compute("percent", [self.text(value) for value in values[_PRINTERS[name] :]])
        else:
            return None
        self.write(self.target(first), text, at)
        return first if name not in _PRINTERS else Unknown("a length", at)

    def method(
        self, this: Value, name: str, arguments: Sequence[Argument], at: At, keywords: Mapping[str, Value]
    ) -> Value | None:
        """A method of a library type. `this` is the object's place, or in Python the object."""
        values = [argument.value for argument in arguments]
        is_python = self.frame.unit.is_python
        held = this if is_python else self.read(this)
        place = self.container(this) if is_python else this
        if name == "get" and values and is_python:
            found = self.value(self.target(this, self.text(values[0])))
            default = values[1] if len(values) > 1 else Const(None)
            return default if found is UNSET else found if type(values[0]) is Const else among([found, default])
        if name == "get" and type(held) is Record and not values:
            return self.step(this, 0)
        if name in _UNCHANGED_METHODS and (not values or is_python):
            return held
        if name in ("data", "begin", "cbegin") and not values:
            return spread(this, lambda leaf: self.step(leaf, 0) if type(self.read(leaf)) is Record else self.read(leaf))
        if name in ("size", "length", "dimensions", "empty") and not values:
            count = self.read(self.step(place, COUNT))
            return compute("==", (count, ZERO)) if name == "empty" else count
        if name in ("at", "front", "back"):
            last = compute("-", (self.read(self.step(place, COUNT)), ONE))
            return self.read(self.step(place, key_of(values[0] if values else last if name == "back" else ZERO)))
        if name == "find" and len(values) == 1 and type(held) in (Record, Load):
            item = self.read(self.step(place, key_of(self.text(values[0]))))
            return self.allocate(Record({0: values[0], 1: item}, UNSET, LIST)) if self._is_map(place) else None
        if name in ("items", "values", "keys") and is_python:
            return self._view(name, this)
        if name == "format" and is_python and not keywords:
            return compute("braces", (this, *values))
        if name in ("upper", "lower", "bit_length") and is_python:
            return compute(name, (this,))
        return self._mutation(place, name, arguments, at)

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
        elif name == "extend" and values and (items := self.items(values[0])) is not None:
            for item in items:
                self._append(place, item, at)
        elif name in ("emplace", "insert", "try_emplace", "insert_or_assign") and values and self._is_map(place):
            key, item = values[:2] if len(values) > 1 else (self.part(values[0], 0), self.part(values[0], 1))
            slot = self.step(place, key_of(self.text(key)))
            item = self.converted(item, self._element(Kind(self._declared(place)), 1), at)
            self.write(slot, item if type(self.read(slot)) is Load else among([self.read(slot), item]), at)
        elif name == "reset" and not self.frame.unit.is_python:
            self.write(place, values[0] if values else Const(None), at)
        elif name == "resize" and values:
            self.write(self.step(place, COUNT), values[0], at)
            if len(values) > 1:
                self.write(place, self.resized(self.read(place), values), at)
        elif name == "clear" and not self._is_map(place) and type(self.read(place)) is not Const:
            self.write(self.step(place, COUNT), ZERO, at)
        elif name == "fill" and values:
            self.write(place, self.resized(UNSET, (self.read(self.step(place, COUNT)), values[0])), at)
        elif name in MUTATORS:
            self.spoil(place, Unknown(f"a collection after {name}()", at, NO_WANTS, values, UNSET), at, False)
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

    def accumulate(self, place: Value, symbol: str, value: Value, at: At | None) -> Value:
        old = self.value(place)
        if self.frame.unit.is_python and type(old) is Ref and symbol in "+*":
            items = self.items(old)
            more = self.items(value) if symbol == "+" else None
            if items is not None and more is not None:
                return self.array(items + more)
            if items is not None and type(value) is Const and isinstance(value.value, int) and value.value < 64:
                return self.array(items * value.value)
            return Unknown("a list of unknown length", at, NO_WANTS, (old, value))
        if type(old) is Ref and symbol in "+-":
            return self.target(old, value if symbol == "+" else compute("unary-", (value,)))
        result = compute(symbol, (old, self.text(value)))
        return compute("int", (result,)) if type(old) is Const and type(old.value) is int else result

    def unmodelled(self, name: str, arguments: Sequence[Argument], at: At, text: str, this: Value = UNSET) -> Value:
        """It may write through any pointer, and in C++ through a reference."""
        inputs = [this, *(self.frozen(argument.value) for argument in arguments)]
        result = Unknown(f"`{text}`", at, NO_WANTS, inputs)
        for value, _ in arguments:
            if type(value) is Closure:
                self.escape(value)
        if READS_ONLY.fullmatch(name) or self.frame.unit.is_python:
            return result
        output = Unknown(f"what {name}() writes", at, NO_WANTS, inputs, None if name.startswith("clGet") else UNSET)
        for value, place in arguments:
            if type(value) is Load:
                found = types.walk(value.cell, value.path)[1]
                if found and found.type.form in ("*", "[]") and not found.type.const and not found.definition:
                    self.spoil(self.target(value), output, at, True)
                    continue
            if any(type(leaf) is Ref for leaf in leaves(value)):
                self.expose(self.container(value), output, frozenset({"*"}))
                self.spoil(self.container(value), output, at, False)
            elif place and _is_number(value) and not name.startswith("cl") and self.frame.unit.takes_references(name):
                self._spoil_variable(place, output, at)
        return result

    def _spoil_variable(self, place: Value, output: Unknown, at: At) -> None:
        found = types.walk(place.cell, place.path)[1] if type(place) is Ref else None
        if found and not found.type.const and not found.definition and not found.type.name.lower().endswith("kernel"):
            self.spoil(place, output, at, True)


def _is_number(value: Value) -> bool:
    return not isinstance(value, Record | Closure | External | Kind) and not (
        type(value) is Const and isinstance(value.value, str)
    )
