"""What an expression evaluates to. Values never change, and are compared by identity."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any, NamedTuple

from clspec.host.form import At, Class, Field, Function, Type, Unit

if TYPE_CHECKING:
    from clspec.host.run.store import Frame

# What would make a value better known: ("lift",), ("inline", function name) or ("unroll", at).
Want = tuple[Any, ...]
Wants = frozenset[Want]
LIFT: Want = ("lift",)
GLANCE: Want = ("glance",)  # a lift that is worth only a few levels
NO_WANTS: Wants = frozenset()

Scalar = int | float | str | None
Key = Any  # a step of an access path: a Field, a constant index, or a Value
Path = tuple[Key, ...]
COUNT = "#count"  # the key that holds a collection's length
_MAX_TRAIL = 24
_MAX_WEIGHT = 1024


# Kinds of value that are asked for so often that a choice knows whether it may give one.
RECORD, CHANGED, ALIAS = 1, 2, 4


class Value:
    __slots__ = ()
    marks = 0


# Memory that nothing has written. It adds no option to a set.
UNSET = Value()


class Const(Value):
    """A number, a text or null, with the lines that it came through."""

    __slots__ = ("trail", "value")

    def __init__(self, value: Scalar, trail: tuple[At, ...] = ()) -> None:
        self.value, self.trail = value, trail

    def through(self, at: At) -> "Const":
        if at in self.trail or len(self.trail) >= _MAX_TRAIL:
            return self
        return Const(self.value, (*self.trail, at))


ZERO, ONE, NULL = Const(0), Const(1), Const(None)
NONE = Const(None)  # Python's, in a comparison: unlike a null pointer, it differs from 0


class EmptyString(str):
    """C's, which is true as any other pointer is."""

    def __bool__(self) -> bool:
        return True


class Character(int):
    """A C character, which joins a text as itself."""

    def __str__(self) -> str:
        return chr(self)


class Unknown(Value):
    __slots__ = ("at", "cell", "inputs", "likely", "wants", "what")

    def __init__(
        self,
        what: str,
        at: At | None = None,
        wants: Wants = NO_WANTS,
        inputs: Sequence[Value] = (),
        likely: Value | None = None,
    ) -> None:
        self.what, self.at, self.wants, self.inputs, self.likely = what, at, wants, inputs, likely
        self.cell: Cell | None = None  # what it points to

    def echo(self, at: At | None, likely: Value | None = None) -> "Unknown":
        """Another value that is not known for the same reason. `at` places it if this one has no place."""
        return type(self)(self.what, self.at or at, likely=likely)


ANY = Unknown("any index")


class Status(Unknown):
    """An OpenCL call's error code. No size depends on it, so tests of it are not kept."""

    __slots__ = ()


class Spread(Unknown):
    """Any number of arguments."""

    __slots__ = ()


class Cyclic(Unknown):
    """Whatever a shared place holds, met while that is worked out. Stored back as it is, it adds nothing."""

    origin: object = None


class Listed(Unknown):
    """A kernel that is one of its likely ones, or none that a scanned file defines."""

    __slots__ = ()


class Given(Unknown):
    """A parameter of a function whose callers are not known."""

    __slots__ = ()


class Changed(Unknown):
    """A member that a call which was not followed may have written."""

    __slots__ = ()
    marks = CHANGED


class Op(Value):
    __slots__ = ("operands", "symbol")

    def __init__(self, symbol: str, operands: Sequence[Value]) -> None:
        self.symbol, self.operands = symbol, operands


class Choice(Value):
    __slots__ = ("marks", "no", "test", "weight", "yes")

    def __init__(self, test: Value, yes: Value, no: Value) -> None:
        self.test, self.yes, self.no = test, yes, no
        self.weight: int = _weight(yes) + _weight(no)
        self.marks = yes.marks | no.marks


class Pick(Value):
    """The item that an index selects. `other` stands for any index that is not listed."""

    __slots__ = ("index", "items", "marks", "other", "weight")

    def __init__(self, index: Value, items: dict[Key, Value], other: Value) -> None:
        self.index, self.items, self.other = index, items, other
        self.weight: int = sum(map(_weight, items.values())) + _weight(other)
        self.marks = reduce(or_, (item.marks for item in items.values()), other.marks)


class Guard(NamedTuple):
    """The tests that hold on the way to a statement, innermost first."""

    test: Value
    holds: bool
    outer: "Guard | None"
    depth: int


class Carried(Value):
    """A variable at the head of a loop: `entry`, or `step` of the round before, if `guards` let that round end."""

    __slots__ = ("at", "cell", "entry", "guards", "parts", "step", "wants")

    def __init__(self, entry: Value, at: At, wants: Wants) -> None:
        self.entry, self.at, self.wants = entry, at, wants
        self.step: Value = self
        self.guards: Sequence[Guard] = ()
        self.parts: dict[Key, Carried] | None = None  # for an aggregate, the items and members that were read
        self.cell: Cell | None = None


class Cell:
    """A variable or an allocation. A shared one exists outside the run, so other code may have written it."""

    __slots__ = ("at", "is_copy", "is_shared", "name", "source", "type", "unit", "wants")

    def __init__(self, name: str, at: At | None = None, type: Type | None = None, unit: Unit | None = None) -> None:
        self.name, self.at, self.type, self.unit = name, at, type, unit
        self.is_shared = False
        self.is_copy = False  # it was likely made for this use: a parameter, or an object whose constructor was skipped
        self.wants = NO_WANTS
        self.source: Unknown | None = None  # the pointer that led to it

    def shared(self, wants: Wants) -> "Cell":
        self.is_shared, self.wants = True, wants
        return self


GLOBALS = Cell("").shared(NO_WANTS)


class Ref(Value):
    """A pointer."""

    __slots__ = ("cell", "path")

    def __init__(self, cell: Cell, path: Path = ()) -> None:
        self.cell, self.path = cell, path


class Alias(Value):
    """A C++ reference that a call returns or a member holds."""

    __slots__ = ("place",)
    marks = ALIAS

    def __init__(self, place: Value) -> None:
        self.place = place


class Load(Value):
    """Whatever a shared place holds. The writers of its last name decide that."""

    __slots__ = ("cell", "path", "steps")

    def __init__(self, cell: Cell, path: Path = ()) -> None:
        self.cell, self.path = cell, path
        self.steps: dict[Key, Load] = {}

    def step(self, key: Key) -> "Load":
        name = getattr(key, "variable", None) or key
        if name not in self.steps:
            self.steps[name] = Load(self.cell, (*self.path, key))
        return self.steps[name]


class Kind(Value):
    """A type, with its class if the project defines it, and the values of its template arguments."""

    __slots__ = ("bound", "definition", "type")

    def __init__(self, type: Type, definition: Class | None = None, bound: Sequence[Value] = ()) -> None:
        self.type, self.definition, self.bound = type, definition, bound


ARRAY = Kind(Type(form="[]"))
LIST = Kind(Type())  # a braced list, or any collection that is held by value


class Record(Value):
    """A struct, array or collection. `base` holds what `fields` lacks, unless one of `calls` changed it since."""

    __slots__ = ("base", "calls", "fields", "kind", "known")
    marks = RECORD

    def __init__(
        self,
        fields: dict[Key, Value],
        base: Value = UNSET,
        kind: Kind | None = None,
        calls: frozenset[str] = frozenset(),
    ) -> None:
        self.fields, self.base, self.kind, self.calls = fields, base, kind, calls
        self.known: dict[Key, Value] = {}  # what has been looked up in `base`


class Closure(Value):
    """Overloads of a function, with their object or the frame that they were made in."""

    __slots__ = ("bound", "frame", "functions", "this")

    def __init__(
        self,
        functions: Sequence[Function],
        this: Value | None = None,
        frame: "Frame | None" = None,
        bound: Sequence[Value] = (),
    ) -> None:
        self.functions, self.this, self.frame, self.bound = functions, this, frame, bound


class External(Value):
    """A name that the project does not define."""

    __slots__ = ("at", "bound", "name")

    def __init__(self, name: str, at: At | None, bound: Sequence[Value] = ()) -> None:
        self.name, self.at, self.bound = name, at, bound


class Handle(Value):
    """A kernel object."""

    __slots__ = ("at", "name", "program")

    def __init__(self, name: Value, program: Value, at: At) -> None:
        self.name, self.program, self.at = name, program, at


def choose(test: Value, yes: Value, no: Value) -> Value:
    if yes is no or no is UNSET:
        return yes
    if yes is UNSET:
        return no
    if type(test) is Const:
        return yes if test.value else no
    if type(yes) is Const and type(no) is Const and yes.value == no.value:
        return yes
    choice = Choice(test, yes, no)
    return choice if choice.weight <= _MAX_WEIGHT else _flattened(choice)


def _weight(value: Value) -> int:
    """How many ways lead through a choice."""
    return value.weight if type(value) is Choice or type(value) is Pick else 1


def leaves(value: Value) -> list[Value]:
    """The values that a choice may give."""
    if type(value) is not Choice and type(value) is not Pick:
        return [] if value is UNSET else [value]
    found, pending, seen = [], list[Value]([value]), {UNSET}
    while pending:
        value = pending.pop()
        if value not in seen:
            seen.add(value)
            if type(value) is Choice:
                pending += (value.no, value.yes)
            elif type(value) is Pick:
                pending += (value.other, *reversed(value.items.values()))
            else:
                found.append(value)
    return found


def _flattened(choice: Choice) -> Value:
    """The same values, with no record of what selects each."""
    found: dict[object, Value] = {}
    for leaf in leaves(choice):
        key = (leaf.value,) if type(leaf) is Const else (leaf.cell, leaf.path) if type(leaf) is Ref else leaf
        found.setdefault(key, leaf)
    if len(found) > _MAX_WEIGHT // 2:
        return Unknown(f"a choice among more than {_MAX_WEIGHT // 2} values")
    return Pick(Unknown("a choice"), dict(enumerate(found.values())), UNSET)


def among(values: Iterable[Value]) -> Value:
    """Any one of the values."""
    result = UNSET
    for value in values:
        result = choose(Unknown("a choice"), result, value)
    return result


def ordered(values: Sequence[Value]) -> list[Value] | None:
    """In ascending order, if all are whole numbers."""
    numbers = [(v.value, v) for v in values if type(v) is Const and isinstance(v.value, int)]
    return [v for _, v in sorted(numbers, key=lambda pair: pair[0])] if len(numbers) == len(values) else None


def inlined(calls: Iterable[str]) -> Wants:
    """The wish to enter the named functions among some calls."""
    return frozenset(("inline", name) for name in calls if name[0] not in "*=")


def wants_of(value: Value) -> Wants:
    """What would make the value better known."""
    if type(value) is Op:
        return NO_WANTS.union(*map(wants_of, value.operands))
    found = (leaf.cell if type(leaf) is Load else leaf for leaf in leaves(value))
    return NO_WANTS.union(*(item.wants for item in found if isinstance(item, Cell | Unknown | Carried)))


def sequence(items: Sequence[Value], kind: Kind | None = None, base: Value = UNSET) -> Record:
    return Record({**dict(enumerate(items)), COUNT: Const(len(items))}, base, kind)


def key_of(index: Value) -> Key:
    if type(index) is not Const:
        return index
    return int(index.value) if type(index.value) is Character else index.value


def names(path: Path) -> list[Field]:
    return [key for key in path if type(key) is Field]


def spelled(cell: Cell, path: Path) -> str:
    """The access path as a programmer would write it."""
    parts = (f".{key}" if type(key) is Field else "[]" for key in path if key != COUNT)
    return (cell.name + "".join(parts)).lstrip(".").removeprefix("this.")
