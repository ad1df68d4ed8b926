"""The C functions that copy, fill and print into buffers."""

from collections.abc import Sequence

from clspec.host.arithmetic import compute
from clspec.host.form import At
from clspec.host.run.containers import Containers
from clspec.host.run.store import is_null
from clspec.host.values import (
    ARRAY,
    COUNT,
    ONE,
    Const,
    Op,
    Record,
    Ref,
    Unknown,
    Value,
    among,
    choose,
    leaves,
)

_COPIERS = {"memcpy", "memmove", "strcpy", "strncpy", "strlcpy", "strcpy_s", "strncpy_s"}
_PRINTERS = {"sprintf": 1, "snprintf": 2, "_snprintf": 2, "sprintf_s": 2}
_MAX_COPIED = 8


class Bytes(Containers):
    def buffer_function(self, name: str, values: Sequence[Value], at: At) -> Value | None:
        first = values[0]
        if name in ("memcpy", "memmove", "memset") and len(values) == 3:
            self._copy(name, values, at)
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

    def _copy(self, name: str, values: Sequence[Value], at: At) -> None:
        destination, source, size = values
        filler = Const(0, (at,)) if is_null(source) else Unknown("the bytes that memset() writes", at)
        count = self._item_count(size)
        if count and type(destination) is Ref and destination.path and type(start := destination.path[-1]) is int:
            length = self.count(Ref(destination.cell, (*destination.path[:-1], 0)))
            if type(length) is Const and isinstance(length.value, int) and length.value <= _MAX_COPIED:
                for index in map(Const, range(length.value - start)):
                    place = self.target(destination, index)
                    new = filler if name == "memset" else self.read(self.target(source, index))
                    self.write(place, choose(compute("<", (index, count)), new, self.read(place)), at)
                return
        for place in leaves(self.container(destination)):
            old = self.read(place)
            new = filler if name == "memset" else self.read(self.container(source))
            if type(old) is Record:
                is_partial = count and old.kind is ARRAY
                new = among([old, new]) if is_partial else new
                new = Record({COUNT: self.part(old, COUNT)} if old.kind is ARRAY else {}, new, old.kind)
            self.write(place, new, at)

    def _item_count(self, size: Value) -> Value | None:
        """For a size that is written as so many items. None for the size of a whole array."""
        if type(size) is not Op:
            return Unknown("a number of bytes")
        if size.symbol == "sizeof":
            return None if type(held := self.read(size.operands[0])) is Record and held.kind is ARRAY else ONE
        if size.symbol == "int":
            return self._item_count(size.operands[0])
        for factor, other in (size.operands, size.operands[::-1]) if size.symbol == "*" else ():
            if type(factor) is Op and factor.symbol == "sizeof":
                return other
        return Unknown("a number of bytes")
