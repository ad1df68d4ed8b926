"""What library functions do to values, whether they are known or not."""

from collections.abc import Sequence

from clspec.host.arithmetic import compute
from clspec.host.effects import BYTE_READERS, CHANGERS, READS_ONLY
from clspec.host.form import At
from clspec.host.run import types
from clspec.host.run.builtins import Builtins
from clspec.host.run.expressions import Argument
from clspec.host.values import (
    ARRAY,
    LIST,
    NO_WANTS,
    UNSET,
    ZERO,
    Alias,
    Closure,
    Const,
    External,
    Key,
    Kind,
    Load,
    Record,
    Ref,
    Unknown,
    Value,
    among,
    key_of,
    leaves,
    sequence,
    wants_of,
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
_STOPS = {"exit", "_exit", "_Exit", "quick_exit", "abort", "terminate", "ExitProcess", "__builtin_unreachable"}
_ALLOCATORS = {"malloc", "calloc", "alloca", "_alloca", "aligned_alloc", "memalign", "_aligned_malloc"}


class Library(Builtins):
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
            return None
        first = values[0]
        if name in _OPERATORS:
            if len(values) == 1 and name in ("min", "max"):
                values = self.items(first) or [first, Unknown("the items of a list", at)]
            result = compute(_OPERATORS[name], [self.text(value) for value in values[:2]]) if values[1:] else None
            for value in values[2:] if result else ():
                result = compute(_OPERATORS[name], (result or first, value))
            return result or (values[0] if name in ("min", "max") else compute(_OPERATORS[name], (self.text(first),)))
        if name in ("strdup", "_strdup"):
            return self.text(first)
        if name in ("move", "forward") and len(values) == 1:
            return Alias(arguments[0].place) if arguments[0].place else first
        if name in ("begin", "cbegin", "data") and len(values) == 1:
            return self.step(arguments[0].place, 0) if type(first) is Record and arguments[0].place else first
        if name in ("ref", "cref", "addressof"):
            return arguments[0].place or first
        if name in ("len", "size", "ssize"):
            return self.count(first)
        if name in ("make_pair", "make_tuple", "dim"):
            return sequence(values, LIST)
        if name == "get" and bound:
            return Alias(self._element_of(arguments[0].place or self.allocate(first), key_of(bound[0])))
        if name == "clamp" and len(values) == 3:
            return compute("min", (compute("max", values[:2]), values[2]))
        if name == "swap" and len(values) == 2 and arguments[0].place and arguments[1].place:
            self.write(arguments[0].place, values[1], at)
            self.write(arguments[1].place, first, at)
            return UNSET
        return self.buffer_function(name, values, at) if len(values) > 1 else None

    def _element_of(self, place: Value, position: Key) -> Value:
        """Of a tuple, an array or a struct."""
        kind = self.kind_at(place)
        members = kind.definition.fields if kind and kind.definition and not kind.type.form else ()
        is_member = type(position) is int and position < len(members)
        return self.step(place, members[position].field if is_member else position)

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
        return compute(symbol, (old, self.text(value)))

    def unmodelled(self, name: str, arguments: Sequence[Argument], at: At, text: str, this: Value = UNSET) -> Value:
        """It may write through any pointer, and in C++ through a reference."""
        inputs = [this, *(self.frozen(argument.value) for argument in arguments)]
        result = Unknown(f"`{text}`", at, NO_WANTS, inputs)
        for value, _ in arguments:
            if type(value) is Closure:
                self.escape(value)
                self.skip(frozenset(function.name for function in value.functions))
            elif type(value) is Record:
                self.missed.add("operator()")
        if self.frame.unit.is_python:
            if name in CHANGERS and arguments:
                self.change(arguments[0].value, Unknown(f"what {name}() writes", at, wants_of(among(inputs)), inputs))
            return result
        if READS_ONLY.fullmatch(name):
            return result
        output = Unknown(f"what {name}() writes", at, NO_WANTS, inputs, None if name.startswith("clGet") else UNSET)
        for value, place in arguments:
            if name in BYTE_READERS and isinstance(value, Ref | Load):
                self._spoil_members(self.target(value), output)
            if type(value) is Load:
                found = types.walk(value.cell, value.path)[1]
                if found and found.type.form in ("*", "[]") and not found.type.const and not found.definition:
                    self.spoil(self.target(value), output, at, True)
                    continue
            if any(type(leaf) is Ref for leaf in leaves(value)):
                self.expose(self.container(value), output, frozenset({"*"}))
                self.spoil(self.container(value), output, at, False)
            elif place and _may_change(value) and not name.startswith("cl") and self.frame.unit.takes_references(name):
                self._spoil_variable(place, output, at)
        return result

    def _spoil_members(self, place: Value, output: Unknown) -> None:
        kind = self.kind_at(place)
        for member in kind.definition.fields if kind and kind.definition else ():
            self.spoil(self.step(place, member.field), output, output.at, False)

    def _spoil_variable(self, place: Value, output: Unknown, at: At) -> None:
        found = types.walk(place.cell, place.path)[1] if type(place) is Ref else None
        if not found or found.type.const or found.type.name.lower().endswith("kernel"):
            return
        if not found.definition:
            self.spoil(place, output, at, True)
        elif found.type.form in ("", "&"):
            self.expose(place, output, frozenset({"*"}))


def _may_change(value: Value) -> bool:
    """Whether a library is likely to take it by reference. Ranges and texts it is not."""
    if type(value) is Record:
        return value.kind is not LIST
    return not isinstance(value, Closure | External | Kind) and not (
        type(value) is Const and isinstance(value.value, str)
    )
