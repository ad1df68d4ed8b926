"""Packs symbols, lines and values into bytes that mean the same in the analysis after an edit."""

import marshal
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from hashlib import blake2b
from typing import Any

from clspec.host.nodes import Initialize
from clspec.host.symbols import Class, Field, Function, Lowered, Unit, Variable
from clspec.host.values import CYCLE, MISSING, NOWHERE, UNSET, Value

_PLAIN = {str, int, bool, float, bytes, type(None)}
_CONSTANTS = (UNSET, MISSING, NOWHERE, CYCLE)
_UNMOVED = range(1 << 30)
_CANONICAL = 2  # the last version of marshal in which equal values give equal bytes

Symbol = Unit | Function | Variable | Class


def digest(packed: bytes) -> bytes:
    return blake2b(packed, digest_size=12).digest()


@cache
def _slots(kind: type) -> list[str]:
    return [name for base in kind.__mro__ for name in vars(base).get("__slots__", ())]


@cache
def _type(module: str, name: str) -> type:
    found = vars(sys.modules[module])[name]
    if not (module.startswith("clspec.") and isinstance(found, type) and issubclass(found, tuple | Value)):
        raise LookupError(name)
    return found


class Codec:
    """A tuple stands for itself, and a list is a tag and its parts. Unpacking runs nothing that the bytes name."""

    def __init__(self, unit: Callable[[str], Unit]) -> None:
        self._unit = unit
        self._tags: dict[object, Any] = {one: ["constant", number] for number, one in enumerate(_CONSTANTS)}
        self._symbols: dict[bytes, Symbol] = {}
        self.follow({})

    def follow(self, origins: Mapping[str, Sequence[int]]) -> None:
        """For each file that was ever edited, a number for each of its lines that stays with it when it moves."""
        self._origins = origins
        self._lines = cache(lambda file: {origin: line for line, origin in enumerate(origins[file])})

    def origins(self, file: str) -> Sequence[int]:
        return self._origins.get(file) or _UNMOVED

    def pack(self, value: object) -> bytes:
        return marshal.dumps(self._plain(value), _CANONICAL)

    def unpack(self, packed: bytes) -> Any:
        """Raises `LookupError` for a line or a symbol that is not found again."""
        return self._value(marshal.loads(packed))

    def _plain(self, value: Any) -> Any:
        kind: Any = type(value)
        if kind is tuple and len(value) == 2 and type(value[1]) is int and type(value[0]) is str:
            origins = self._origins.get(value[0])
            return (value[0], origins[value[1]]) if origins and 0 <= value[1] < len(origins) else value
        if isinstance(value, tuple | list):
            parts = [part if type(part) in _PLAIN else self._plain(part) for part in value]
            if kind is tuple or kind is list:
                return tuple(parts) if kind is tuple else ["list", *parts]
            return ["record", kind.__module__, kind.__name__, *parts]
        if kind in _PLAIN or kind is Field:
            return str(value) if kind is Field else value
        if kind is frozenset or kind is set:
            return ["set", *sorted(map(self._plain, value), key=repr)]
        if value not in self._tags:
            if isinstance(value, Value):
                return [
                    "value",
                    kind.__module__,
                    kind.__name__,
                    *(self._plain(getattr(value, n)) for n in _slots(kind)),
                ]
            address = self._address(value)
            while self._symbols.setdefault(packed := marshal.dumps(address, _CANONICAL), value) is not value:
                address = (*address, "twin")
            self._tags[value] = ["symbol", packed]
        return self._tags[value]

    def _address(self, symbol: Symbol) -> tuple[Any, ...]:
        if isinstance(symbol, Unit):
            return "unit", symbol.name, symbol.variant
        if isinstance(symbol, Lowered) and symbol.body and type(first := symbol.body[0]) is Initialize:
            return "initializer" if first.returns else "setup", self._plain(first.variable)
        unit = self._unit(symbol.at[0]) if symbol.at[0] != symbol.unit.name else symbol.unit  # A static member moves.
        if symbol in (listed := unit.symbols(symbol.name)):
            return "named", self._plain(unit), symbol.name, listed.index(symbol)
        return "local", self._plain(symbol.unit), symbol.name, self._plain(symbol.at), type(symbol).__name__

    def _value(self, plain: Any) -> Any:
        if type(plain) is tuple and len(plain) == 2 and type(plain[1]) is int and type(plain[0]) is str:
            return (plain[0], self._lines(plain[0])[plain[1]]) if plain[0] in self._origins else plain
        if type(plain) is not tuple and type(plain) is not list:
            return plain
        parts = [part if type(part) in _PLAIN else self._value(part) for part in plain]
        match tuple(parts) if type(plain) is tuple else parts[0]:
            case tuple() as value:
                return value
            case "symbol":
                return self._symbols.get(parts[1]) or self._symbol(parts[1])
            case "record":
                return tuple.__new__(_type(parts[1], parts[2]), parts[3:])
            case "value":
                kind: Any = _type(parts[1], parts[2])
                made = object.__new__(kind)
                for name, part in zip(_slots(kind), parts[3:], strict=True):
                    setattr(made, name, part)
                return made
            case "constant":
                return _CONSTANTS[parts[1]]
            case tag:
                return parts[1:] if tag == "list" else frozenset(parts[1:])

    def _symbol(self, packed: bytes) -> Symbol:
        match marshal.loads(packed):
            case "unit", name, variant:
                unit: Any = self._unit(name)
                found: Symbol = {one.variant: one for one in unit.variants()}[variant] if variant else unit
            case "named", unit, name, number:
                found = self._value(unit).symbols(name)[number]
            case "local", unit, name, at, "Variable":
                made = [one for one in self._value(unit).variables_at(self._value(at)[1]) if one.name == name]
                if len(made) != 1:
                    raise LookupError(packed)
                found = made[0]
            case "setup", variable:
                found = self._value(variable).setup
            case _:
                raise LookupError(packed)
        self._plain(found)
        return found
