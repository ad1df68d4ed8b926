"""The interpreter: it holds a memory, the flow of control and the languages, and hands each node to its handler."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from types import MappingProxyType
from typing import NamedTuple, Protocol

from clspec.host.budget import Budget, roughly
from clspec.host.handlers import Handlers
from clspec.host.index import Index
from clspec.host.interpreter.aliasing import name_of
from clspec.host.interpreter.flow import Flow
from clspec.host.interpreter.log import Slot
from clspec.host.interpreter.memory import Memory
from clspec.host.kinds import Kind
from clspec.host.nodes import At, Block, Call, Declare, Expression, Label, Literal, Local, Member, Type
from clspec.host.symbols import Function, Parameter, Unit, Variable
from clspec.host.values import (
    UNSET,
    Alias,
    Argument,
    Choice,
    Closure,
    Const,
    Guard,
    Key,
    Object,
    Op,
    Pick,
    Ref,
    TypeValue,
    Unknown,
    Value,
    Want,
    among,
    arms,
    kind_of,
    paths,
    select,
    value_of,
)

Chain = tuple[At, ...]  # a line, and the calls that lead to it, innermost first
ANY_CONSTRUCTOR = "*()"  # among the missed calls
_DATA = re.compile(r"(?:cl_)?(?:float|double)\d*|cl_mem|cl_event")
_MAX_STEPS = 100_000  # of one run, which a long function may double
_START_STEPS, _SURE_STEPS = 20, 1000
_MAX_PLACES = 16


class TooLong(Exception):
    pass


class Launched(NamedTuple):
    chain: Chain
    guard: Guard | None
    kernel: Value
    rank: Value
    local: Sequence[Value]  # the first is `NOWHERE` if the launch passes no local size
    whole_rank: Value
    whole: Sequence[Value]
    status_dropped: bool = False


class Allocated(NamedTuple):
    chain: Chain
    guard: Guard | None
    size: Value
    flags: Value


class Stored(NamedTuple):
    """A write to a member or a global, or to an item of one."""

    chain: Chain
    guard: Guard | None
    holder: Object
    key: Key
    value: Value
    time: int
    epoch: int | None  # It changes wherever a launch may come between two writes. None for a new object.


class Invocation(NamedTuple):
    """A call whose arguments have been evaluated."""

    name: str
    arguments: Sequence[Argument]
    at: At
    text: str = ""
    keywords: Mapping[str, Value] = MappingProxyType({})
    bound: Sequence[Value] = ()  # template arguments
    receiver: Argument | None = None
    is_dropped: bool = False
    looks_like_launch: bool = False
    kind: Kind | None = None  # of the receiver, or of what is being made

    @property
    def values(self) -> list[Value]:
        return [argument.value for argument in self.arguments]

    @property
    def this(self) -> Value:
        return self.receiver.value if self.receiver else UNSET

    def unknown(self, likely: Sequence[Value] = ()) -> Unknown:
        """Its result, where that is not known."""
        inputs = [self.this, *self.values, *self.keywords.values()]
        return Unknown(f"`{self.text or self.name}`", self.at, inputs=inputs, likely=likely)


class Frame:
    def __init__(self, function: Function, variables: Object, this: Value | None, chain: Chain) -> None:
        self.function, self.unit, self.variables, self.this, self.chain = (
            function,
            function.unit,
            variables,
            this,
            chain,
        )
        self.types: dict[str, Type] = {}
        self.outer: Frame | None = None  # a lambda shares the variables of the frame that made it
        self.result: Ref | None = None
        self.is_captured = False

    def home(self, slot: str) -> "Frame":
        frame = self
        while frame.outer and slot not in frame.types:
            frame = frame.outer
        return frame


class Language(Protocol):
    """What C and C++ do in one way, and Python in another. A result may be an `Alias`."""

    def truth(self, it: "Interpreter", value: Value) -> Value: ...

    def first_value(self, it: "Interpreter", declaration: Declare) -> Value: ...

    def passed(self, it: "Interpreter", argument: Argument, to: Kind | None, at: At) -> Value:
        """What a parameter, a result or an item of that kind gets."""

    def construct(self, it: "Interpreter", to: TypeValue, call: Invocation) -> Value: ...

    def store(self, it: "Interpreter", place: Value, value: Value, at: At) -> None: ...

    def updated(self, it: "Interpreter", target: Expression) -> Value:
        """The place that `+=` and its like change."""

    def assign(self, it: "Interpreter", target: Expression, value: Expression, at: At) -> Value: ...

    def member(self, it: "Interpreter", node: Member) -> Value: ...

    def item(self, it: "Interpreter", holder: Argument, index: Value | None, at: At) -> Value:
        """With no index, what a pointer points to."""

    def operate(self, it: "Interpreter", symbol: str, operands: Sequence[Argument], at: At) -> Value | None:
        """An operator on objects. None if it is arithmetic."""

    def call(self, it: "Interpreter", node: Call) -> Value: ...

    def overloads(self, it: "Interpreter", functions: Sequence[Function], call: Invocation) -> Sequence[Function]: ...

    def lend(self, it: "Interpreter", argument: Argument, to: Function, taken: Parameter, output: Unknown) -> None:
        """Marks what a function that is passed over may write through an argument."""


_HANDLERS = Handlers[Value | None]()
handles = _HANDLERS.register


def _holds_data(array: Object) -> bool:
    """No size or kernel lies in an array of floats or of buffers."""
    kind = array.kind
    return bool(kind and _DATA.fullmatch(kind.type.name))


class Interpreter:
    """One run of one function, whose parameters and surroundings are not known."""

    def __init__(
        self, function: Function, plan: Set[Want], index: Index, budget: Budget, languages: Mapping[str, Language]
    ) -> None:
        """`plan` holds the functions to enter and the loops to unroll."""
        self.function, self.plan, self.index, self.budget, self.languages = function, plan, index, budget, languages
        budget.spent += _START_STEPS
        self.sure_until = budget.spent + _SURE_STEPS  # it grows with the text that is entered
        self._last_step = budget.spent + _MAX_STEPS + min(roughly(function.size), _MAX_STEPS)
        self.memory = Memory(budget)
        self.flow = Flow(self.memory)
        self.frame = Frame(function, self.memory.new("frame"), None, ())
        self.language = languages[function.unit.language]
        self.resolve: Callable[[Value], Value] = lambda value: value  # asks the solver for a constant
        self.makes_objects = any(isinstance(want, Function) and want.is_constructor for want in plan)
        self.this: Value | None = None
        self.entered: set[Function] = set()
        self.passed: set[Function] = set()  # those of which some call was not entered
        self.passed_with_arguments: set[Function] = set()
        self.stack: list[Function] = []
        self.unasked: Counter[Function] = Counter()  # how often each was entered though the plan lacks it
        self.constants: dict[object, Value] = {}
        self.changed_by: dict[int, list[Slot]] = {}  # what each loop was found to change
        self.moving: dict[int, set[object]] = defaultdict(set)  # and the names that it writes in outside objects
        self.declared: dict[tuple[Object, Key], int] = {}  # when each variable inside a loop last was
        self.uncalled: dict[Closure | TypeValue, None] = {}  # functions and lambdas that were named, and not called yet
        # What the run found.
        self.launches: list[Launched] = []
        self.allocations: list[Allocated] = []
        self.stores: dict[str, list[Stored]] = defaultdict(list)
        self.assigned: set[str] = set()  # the names of the structs that were stored member by member
        self.stored_later: set[str] = set()  # the names among those that a lambda writes which was handed out
        self.kept: set[str] = set()  # the members and globals whose address other code can find
        self.missed: set[str] = set()  # the names of functions that may get calls which the run did not see
        self.damage = ""  # why no result of the run is complete

    @property
    def unit(self) -> Unit:
        return self.frame.unit

    def kind(self, type: Type) -> Kind:
        function, unit = self.frame.function, self.frame.unit
        return Kind.written_in(function, type) if function.unit is unit else Kind(type, unit)

    def chain(self, at: At) -> Chain:
        return (at, *self.frame.chain)

    def evaluate(self, node: Expression) -> Value:
        if type(node) is Local:
            frame = self.frame
            return self.memory.read((frame.home(node.slot) if frame.outer else frame).variables, node.slot)
        if type(node) is Literal:
            return Const(node.value, (node.at,) if node.at else ())
        self.budget.spent += 1
        value = _HANDLERS[type(node)](self, node) or UNSET
        return self.memory.load(value.place) if type(value) is Alias else value

    def loaded(self, value: Value) -> Value:
        return self.memory.load(value.place) if type(value) is Alias else value

    def locate(self, node: Expression) -> Value:
        """An `Alias` if the expression names a place, and otherwise its value."""
        if type(node) is Local:
            return Alias(Ref(self.frame.home(node.slot).variables, node.slot))
        if type(node) is Literal:
            return Const(node.value, (node.at,) if node.at else ())
        self.budget.spent += 1
        return _HANDLERS[type(node)](self, node) or UNSET

    def place(self, node: Expression) -> Value:
        found = self.locate(node)
        return self._followed(found.place) if type(found) is Alias else self.memory.cell(found)

    def argument(self, node: Expression) -> Argument:
        if type(node) is Local:  # the usual case, in fewer calls
            holder = self.frame.home(node.slot).variables
            held = holder.slots.get(node.slot)
            place = held.place if type(held) is Alias else Ref(holder, node.slot)
            return Argument(self.memory.read(holder, node.slot), place)
        found = self.locate(node)
        return self.as_argument(found) if type(found) is Alias else Argument(found)

    def as_argument(self, found: Value) -> Argument:
        return (
            Argument(self.memory.load(found.place), self._followed(found.place))
            if type(found) is Alias
            else Argument(found)
        )

    def _followed(self, place: Value) -> Value:
        """The place that a reference stands for."""
        if type(place) is Ref:
            held = place.holder.slots.get(place.key) or (
                place.holder.formula and self.memory.peek(place.holder, place.key)
            )
            return held.place if type(held) is Alias else place
        return place

    def execute(self, block: Block) -> None:
        flow, budget = self.flow, self.budget
        for node in block:
            if flow.is_alive or type(node) is Label:
                budget.spent += 1
                if budget.spent > self.sure_until:
                    self.check_budget()
                if handler := _HANDLERS.get(type(node)):
                    handler(self, node)

    def check_budget(self, coming: int = 0) -> None:
        spent = self.budget.spent + coming
        if spent > self.sure_until and (spent > self._last_step or not self.budget.allows_first_runs()):
            raise TooLong

    def bind(self, slot: str, type: Type, value: Value) -> None:
        self.frame.types[slot] = type
        self.memory.put(self.frame.variables, slot, value)
        if self.memory.reads is not None:
            self.declared[self.frame.variables, slot] = self.memory.now

    def store(self, place: Value, value: Value, at: At) -> None:
        if type(place) is Ref:
            self._store(place, value, at)
        elif paths(place) > _MAX_PLACES:
            self.budget.spent += len(arms(place))
            for one in arms(place):
                self.store(one, among((value, self.memory.load(one))), at)
        else:
            self._store_if(place, None, value, at)

    def keep(self, value: Value, at: At) -> None:
        """The value is kept where other code can find it, and so write through any pointer in it."""
        for place in self.memory.share(value):
            old = self.memory.load(place)
            if not ((kind := kind_of(old)) and (kind.definition or "kernel" in kind.type.name.lower())):
                self._store(place, among((old, Unknown("a write through a pointer that is kept", at))), at)
                self.kept.update(filter(None, [name_of(place.holder, place.key)]))

    def _store_if(self, place: Value, tests: Guard | None, value: Value, at: At) -> None:
        """Writes to each arm of a choice of places under the tests that choose it."""
        self.budget.spent += 1
        if type(place) is Choice:
            self._store_if(place.yes, Guard(place.test, True, tests), value, at)
            self._store_if(place.no, Guard(place.test, False, tests), value, at)
        elif type(place) is Pick:
            for key, arm in place.items.items():
                self._store_if(arm, Guard(Op("==", (place.index, value_of(key))), True, tests), value, at)
            self._store_if(place.other, Guard(Unknown("an index"), True, tests), value, at)
        elif type(place) is Ref:
            old, new = self.memory.load(place), value
            while tests:
                new, tests = select(tests.test, *((new, old) if tests.truth else (old, new))), tests.outer
            self._store(place, new, at)

    def _store(self, place: Ref, value: Value, at: At) -> None:
        if (target := self._followed(place)) is not place:
            self.store(target, value, at)
            return
        holder, key = place.holder, place.key
        if holder.shape != "frame" and not isinstance(key, str | Variable) and _holds_data(holder):
            return
        self.memory.write(holder, key, value)
        if holder.since is not None and type(value) is not Const:
            self.keep(value, at)
        if holder.shape != "frame" and (label := holder.label(key)) is not None:
            is_new = self.frame.function.is_constructor and self.memory.contains(self.frame.this, holder)
            epoch = None if is_new else len(self.launches) + len(self.memory.skipped)
            stored = Stored(self.chain(at), self.flow.guard, holder, key, value, self.memory.now, epoch)
            self.stores[label.name if isinstance(label, Variable) else label].append(stored)
            if type(value) is Closure and holder.since is not None:
                self.missed.update(function.name for function in value.functions)
