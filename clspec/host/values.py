"""What the interpreter computes with. A value may be symbolic; the solver lists what it can be."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from clspec.host.kinds import SMART_POINTER, Kind, declarations, member_kind
from clspec.host.nodes import At, Scalar
from clspec.host.symbols import Field, Function, Variable

if TYPE_CHECKING:
    from clspec.host.interpreter.state import Frame

# What would tell more about a value: entering a function, unrolling the loop at a line, or starting from the callers.
Want = Function | At | Literal["callers"]
CALLERS: Literal["callers"] = "callers"
NO_WANTS: frozenset[Want] = frozenset()

# Slots of an object beside its members and items.
COUNT = "#count"
ANY = "#any"  # what was stored at an index that is not known
TEXT = "#text"  # the string in an array of characters
APPENDED = "#appended"  # how many items this run has added to an outside list

LIBRARY_BASE = "#base"  # the member that stands for a base class from a library

_MAX_ARMS = 300
_FEW_ARMS = 32


class Value:
    __slots__ = ()


class Const(Value):
    __slots__ = ("trail", "value")

    def __init__(self, value: Scalar, trail: tuple[At, ...] = ()) -> None:
        self.value, self.trail = value, trail


class Marker(Value):
    __slots__ = ()


ZERO, ONE, NULL = Const(0), Const(1), Const(None)
UNSET = Marker()  # was never written; a correct program does not read it
MISSING = Marker()  # a map has no such key
NOWHERE = Marker()  # what a null pointer points to


class Unknown(Value):
    __slots__ = ("at", "inputs", "kind", "likely", "wants", "what")

    def __init__(
        self,
        what: str,
        at: At | None = None,
        wants: frozenset[Want] = NO_WANTS,
        inputs: Sequence[Value] = (),
        likely: Sequence[Value] = (),
        kind: Kind | None = None,
    ) -> None:
        """It was made from `inputs`, and may well be one of `likely`."""
        self.what, self.at, self.wants, self.inputs, self.likely, self.kind = what, at, wants, inputs, likely, kind


_TOO_MANY = Unknown("too many cases")
CYCLE = Unknown("a value that is computed from itself")


class Status(Value):
    """An OpenCL error code, or something computed from one."""

    __slots__ = ("on_success",)

    def __init__(self, on_success: Scalar = 0) -> None:
        self.on_success = on_success


class Op(Value):
    __slots__ = ("digest", "operands", "symbol")

    def __init__(self, symbol: str, operands: Sequence[Value]) -> None:
        self.symbol, self.operands = symbol, operands
        self.digest: int | None = None  # see `identity`


class Choice(Value):
    __slots__ = ("arms", "no", "paths", "test", "yes")

    def __init__(self, test: Value, yes: Value, no: Value) -> None:
        self.test, self.yes, self.no = test, yes, no
        self.paths = min(_MAX_ARMS, paths(yes) + paths(no))
        self.arms: list[Value] | None = None


class Pick(Value):
    """The item at an index that is not known, or else `other`."""

    __slots__ = ("arms", "index", "items", "other", "paths")

    def __init__(self, index: Value, items: Mapping[Scalar, Value], other: Value = UNSET) -> None:
        self.index, self.items, self.other = index, items, other
        self.paths = min(_MAX_ARMS, sum(map(paths, items.values())) + paths(other))
        self.arms: list[Value] | None = None


def paths(value: Value) -> int:
    """The number of ways through its choices, up to a limit."""
    return value.paths if type(value) is Choice or type(value) is Pick else 1


class Guard:
    """The tests that lead to a place, innermost first."""

    __slots__ = ("depth", "outer", "test", "truth")

    def __init__(self, test: Value, truth: bool, outer: "Guard | None") -> None:
        self.test, self.truth, self.outer = test, truth, outer
        self.depth: int = outer.depth + 1 if outer else 1


class Reached(Value):
    """True if all tests of `guard` hold, as far out as `outer`."""

    __slots__ = ("guard", "outer")

    def __init__(self, guard: Guard | None, outer: Guard | None) -> None:
        self.guard, self.outer = guard, outer


class Carried(Value):
    """What a place holds at the start of any round of a loop."""

    __slots__ = ("beside", "entry", "loop", "step")

    def __init__(self, entry: Value, loop: At, beside: Collection["Carried"] = ()) -> None:
        """`beside` holds it and the others of the same round."""
        self.entry, self.loop, self.beside = entry, loop, beside
        self.step: Value = UNSET  # what a round leaves there


Key = Scalar | Variable | Value  # a `Field` names a member, a `Variable` a global, and a value is a symbolic index
Label = Field | Variable
_LABELS = (Field, Variable)
Shape = Literal["struct", "array", "list", "map", "braces", "frame"]


class Object(Value):
    """A struct, an array, a container or a function's variables. `Memory` reads and writes its slots."""

    since: int | None = None  # from when on other code can reach it
    parent: "Object | None" = None  # with `key`, the first named place that held it
    key: Key = None
    base: "Outside | None" = None  # it started as a copy of this
    rest: Value | None = None  # what a slot holds until it is written
    formula: Callable[[Value], Value] | None = None  # gives the item at an index
    bound: Sequence[Value] = ()  # its template arguments
    is_dead = False
    is_blurred = False  # it is large, so a write at an unknown index went to `ANY` alone

    def __init__(
        self, born: int, shape: Shape, kind: Kind | None = None, slots: dict[Key, Value] | None = None
    ) -> None:
        self.born, self.shape, self._kind = born, shape, kind
        self.slots: dict[Key, Value] = {} if slots is None else slots
        self.times: dict[Key, int] = {}  # up to when each slot takes account of what other code did

    @property
    def kind(self) -> Kind | None:
        return self._kind

    def adopt(self, kind: Kind) -> None:
        self._kind = self._kind or kind

    def label(self, key: Key) -> Label | None:
        """The member or global that a slot is, or lies in."""
        holder = self
        while not isinstance(key, _LABELS):
            if holder.parent is None:
                return None
            holder, key = holder.parent, holder.key
        return key


class Outside(Object):
    """What a place held when the run began, or what an unknown pointer leads to."""

    cached: Value | None = None  # a cache's entry stands for what a miss puts there
    parent: "Outside | None"

    def __init__(self, parent: "Outside | None", key: Key, source: Value | None = None) -> None:
        super().__init__(-1, "struct")
        self.parent, self.key, self.source, self.since = parent, key, source, 0
        self.root: Outside = parent.root if parent else self
        self.children: dict[Key, Outside] = {}

    @cached_property
    def variables(self) -> Sequence[Variable]:
        if type(self.key) is Field:
            return declarations(self.key, self.parent.kind if self.parent else None)
        return [self.key] if isinstance(self.key, Variable) else []

    @cached_property
    def kind(self) -> Kind | None:
        if self.parent is None:
            return kind_of(self.source) if self.source else None
        holder = self.parent.kind
        if isinstance(self.key, Field | Variable):
            return member_kind(self.variables, holder)
        return holder.element if holder and self.key != COUNT else None

    @property
    def is_object_pointer(self) -> bool:
        """Such a pointer and its object are one `Outside`."""
        kind = self.kind
        if not kind or kind.type.form != "*":
            return bool(kind and kind.is_library(SMART_POINTER) and kind.element and kind.element.definition)
        return bool(kind.element and (kind.element.value_class or kind.element.is_container))


class Changed(Value):
    """A slot's `old` value, unless a call that was passed over between two times wrote it."""

    __slots__ = ("end", "holder", "key", "old", "pointers", "start")

    def __init__(self, old: Value, holder: Object, key: Key, start: int, end: int) -> None:
        self.old, self.holder, self.key, self.start, self.end = old, holder, key, start, end
        self.pointers: list[Value] | None = None  # those in `old`, once they were asked for


class Ref(Value):
    """A slot, and so also a pointer to it."""

    __slots__ = ("holder", "key")

    def __init__(self, holder: Object, key: Key) -> None:
        self.holder, self.key = holder, key


class Alias(Value):
    """A C++ reference, or an expression that names a place."""

    __slots__ = ("place",)

    def __init__(self, place: Value) -> None:
        self.place = place


class Handle(Value):
    """A kernel."""

    __slots__ = ("at", "name", "program")

    def __init__(self, name: Value, program: Value, at: At) -> None:
        self.name, self.program, self.at = name, program, at


class Closure(Value):
    """Functions of one name, with their object, or a lambda with the frame that made it."""

    __slots__ = ("bound", "frame", "functions", "this")

    def __init__(
        self,
        functions: Sequence[Function],
        this: Value | None = None,
        frame: "Frame | None" = None,
        bound: Sequence[Value] = (),
    ) -> None:
        self.functions, self.this, self.frame, self.bound = functions, this, frame, bound


class TypeValue(Value):
    __slots__ = ("bound", "kind")

    def __init__(self, kind: Kind, bound: Sequence[Value] = ()) -> None:
        self.kind, self.bound = kind, bound


class External(Unknown):
    """A name that the project does not define."""

    __slots__ = ("bound", "name")

    def __init__(self, name: str, at: At, bound: Sequence[Value] = ()) -> None:
        super().__init__(f"`{name}`, which no scanned file defines", at)
        self.name, self.bound = name, bound


class Argument(NamedTuple):
    value: Value
    place: Value | None = None


_TYPED = (Object, Unknown)


def is_same(one: Value, other: Value) -> bool:
    if type(one) is Const and type(other) is Const:
        return one.value == other.value
    if type(one) is Ref and type(other) is Ref:
        return one.holder is other.holder and one.key == other.key
    return one is other


def sameness(value: Value) -> object:
    """A key that is equal for values that are the same."""
    return (value.value,) if type(value) is Const else (value.holder, value.key) if type(value) is Ref else value


def select(test: Value, yes: Value, no: Value) -> Value:
    if yes is UNSET or is_same(yes, no):
        return no
    if type(yes) is Alias and type(no) is Alias:
        return Alias(select(test, yes.place, no.place))
    return yes if no is UNSET else Choice(test, yes, no)


def among(values: Iterable[Value]) -> Value:
    """Any one of them."""
    listed = [value for value in dict.fromkeys(values) if value is not UNSET]
    if len(listed) == 2 and paths(listed[0]) + paths(listed[1]) >= _MAX_ARMS:
        listed = [
            *arms(listed[0])[:_FEW_ARMS],
            *arms(listed[1])[:_FEW_ARMS],
            *[_TOO_MANY] * any(arms(one)[_FEW_ARMS:] for one in listed),
        ]
        listed = list(dict.fromkeys(listed))
    return Pick(Unknown("one of several values"), dict(enumerate(listed))) if listed[1:] else (*listed, UNSET)[0]


def arms(value: Value) -> list[Value]:
    """The values that it chooses among."""
    if type(value) is not Choice and type(value) is not Pick:
        return [] if value is UNSET else [value]
    if value.arms is None:
        parts = (value.yes, value.no) if type(value) is Choice else (*value.items.values(), value.other)  # type: ignore[union-attr]
        found = list({arm: None for part in parts for arm in arms(part) if arm is not UNSET})
        value.arms = found if len(found) <= _MAX_ARMS else [*found[: _MAX_ARMS - 1], _TOO_MANY]
    return value.arms


def spread(value: Value, work: Callable[[Value], Value], done: dict[Value, Value] | None = None) -> Value:
    """The same choice among what `work` makes of each arm."""
    if type(value) is not Choice and type(value) is not Pick:
        return work(value)
    if done is None:
        done = {}
        if value.paths == _MAX_ARMS and len(arms(value)) < _FEW_ARMS:
            return among(map(work, arms(value)))

    def arm(one: Value) -> Value:
        if one not in done:
            is_large = len(done) > _MAX_ARMS and paths(one) > 1
            done[one] = _TOO_MANY if is_large else one if one is UNSET else spread(one, work, done)
        return done[one]

    if type(value) is Choice:
        return select(value.test, arm(value.yes), arm(value.no))
    assert type(value) is Pick
    return Pick(value.index, {key: arm(item) for key, item in value.items.items()}, arm(value.other))


def unchanged(value: Value) -> Value:
    """An outside object is known by its path, whatever calls did to the pointer."""
    return value.old if type(value) is Changed and type(value.old) is Outside else value


def kind_of(value: Value, depth: int = 3) -> Kind | None:
    if isinstance(value, _TYPED):
        return value.kind
    if type(value) is Changed or type(value) is Carried:
        return kind_of(value.old if type(value) is Changed else value.entry, depth)  # type: ignore[union-attr]
    if depth and (type(value) is Choice or type(value) is Pick):
        return next(filter(None, (kind_of(arm, depth - 1) for arm in arms(value)[:3])), None)
    return None


def key_of(index: Value) -> Key:
    return index.value if type(index) is Const else index


def value_of(key: Key) -> Value:
    return key if isinstance(key, Value) else Unknown("a position") if isinstance(key, Variable) else Const(key)


def integer(value: Value) -> int | None:
    return value.value if type(value) is Const and isinstance(value.value, int) else None


def string(value: Value) -> str | None:
    return value.value if type(value) is Const and isinstance(value.value, str) else None
