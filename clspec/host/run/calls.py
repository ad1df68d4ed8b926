"""Enters the project's own functions, or passes over them and notes what they may change."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from clspec.host.form import At, Function, Node, Parameter, Type
from clspec.host.ledger import FILE
from clspec.host.run import types
from clspec.host.run.expressions import Argument
from clspec.host.run.lambdas import Lambdas
from clspec.host.run.records import MAX_STEPS, pointee
from clspec.host.run.store import Chain, Frame
from clspec.host.scalars import INTEGER
from clspec.host.values import (
    ARRAY,
    GLOBALS,
    LIFT,
    UNSET,
    Alias,
    Cell,
    Closure,
    Const,
    External,
    Handle,
    Load,
    Op,
    Record,
    Ref,
    Spread,
    Unknown,
    Value,
    leaves,
)

# Functions up to these lengths are entered without being asked for.
_SMALL = 500
_SMALL_CONSTRUCTOR = 3000
_SELDOM_NEEDED = re.compile(r"cl_(?:int|program|mem|context|command_queue|event|\w+_id)|float|double")
_EAGER_DEPTH = 6
_MAX_UNASKED = 32  # for one function in one run
_MAX_RECURSION = 2
_MAX_OVERLOADS = 8
_LIFTED = frozenset({LIFT})
_NO_KEYWORDS: Mapping[str, Value] = MappingProxyType({})


def _may_matter(result: Type) -> bool:
    """Whether a result of this type is likely to be a size or a kernel, or to hold one."""
    is_buffer = result.name in ("char", "void") and not result.const
    return not is_buffer and not _SELDOM_NEEDED.fullmatch(result.name)


def _declared(parameter: Parameter, function: Function) -> Type:
    """Its type, with the form that an alias or a view hides."""
    type = parameter.type
    if type.form or function.unit.is_python or INTEGER.fullmatch(type.name):
        return type
    return type._replace(form="&" if type.name == "span" else function.unit.resolve(type)[0].form)


def _suits(parameter: Parameter, value: Value) -> bool:
    """False only where the argument plainly cannot convert."""
    name, form = parameter.type.name.lower(), parameter.type.form
    is_text = "string" in name or (name == "char" and form in ("*", "[]"))
    is_number = bool(INTEGER.fullmatch(name)) and form in ("", "&")
    if type(value) is Const and value.value:
        return not is_number if isinstance(value.value, str) else not is_text and form not in ("*", "[]")
    if type(value) in (Handle, Record):
        return not is_text and not is_number
    return not is_number if type(value) is Ref else True


class Calls(Lambdas):
    stack: list[Function]
    _unasked: Counter[Function]
    visits: Counter[Chain]

    def start(self, function: Function) -> None:
        """Runs a function whose callers are not known."""
        self.stack, self.visits, self._unasked = [], Counter(), Counter()
        this = None
        if function.owner and not function.is_static:
            this = Ref(Cell("this", function.at, Type(function.owner.name), function.owner.unit).shared(_LIFTED))
        self.frame = Frame(function, this, ())
        self._enter(function, this, None, (), _NO_KEYWORDS, (), None)

    def enter_openly(self, closure: Closure) -> None:
        self._enter(closure.functions[0], closure.this, None, (), _NO_KEYWORDS, (), closure.frame)

    def _open(self, parameter: Parameter, function: Function, is_top: bool) -> Argument:
        cell = Cell(parameter.name.partition("#")[0], function.at, parameter.type, function.unit)
        cell.shared(_LIFTED if is_top else frozenset())
        cell.is_copy = not function.unit.is_python and parameter.type.form in ("", "&")
        return Argument(self.load(cell), Ref(cell))

    def invoke(
        self,
        functions: Sequence[Function],
        this: Value | None,
        arguments: Sequence[Argument],
        at: At,
        keywords: Mapping[str, Value] = _NO_KEYWORDS,
        bound: Sequence[Value] = (),
        outer: Frame | None = None,
        is_dropped: bool = False,
    ) -> Value:
        if len(functions) > 1:
            functions = self._fitting(functions, arguments)
        if not functions:
            return Unknown("a call that fits no overload", at)
        function = functions[0]

        def first() -> Value:
            if function.is_wrapped:
                self.missed.add(function.name)
                return self._pass_over(function, this, arguments, keywords, at, "a decorator or an assignment replaces")
            if not outer and not self._enters(function, arguments, is_dropped):
                return self._pass_over(function, this, arguments, keywords, at)
            if self.depth >= self.MAX_DEPTH or self.stack.count(function) >= _MAX_RECURSION or self.steps > MAX_STEPS:
                self.missed.add(function.name)
                return self._pass_over(function, this, arguments, keywords, at, "is recursive or nested too deep")
            return self._enter(function, this, at, arguments, keywords, bound, outer)

        def others() -> Value:
            return self.invoke(functions[1:], this, arguments, at, keywords, bound, outer, is_dropped)

        if len(functions) > _MAX_OVERLOADS:
            self.missed.add(function.name)
            return self._pass_over(function, this, arguments, keywords, at, "has too many definitions")
        return self.branch(Unknown("the choice of an overload"), first, others) if len(functions) > 1 else first()

    def _fitting(self, functions: Sequence[Function], arguments: Sequence[Argument]) -> Sequence[Function]:
        def takes(function: Function) -> bool:
            parameters = function.parameters
            if any(parameter.gathers for parameter in parameters) or function.unit.is_python:
                return True
            count = len(arguments)
            return count == len(parameters) or (count < len(parameters) and function.default(count) is not None)

        counted = list(filter(takes, functions))
        values = [argument.value for argument in arguments]
        if len(values) == 1 and not self._may_be_object(values[0]):
            counted = [f for f in counted if not any(parameter.type.name == f.name for parameter in f.parameters)]
        return [function for function in counted if all(map(_suits, function.parameters, values))] or counted

    def _may_be_object(self, value: Value) -> bool:
        found = types.walk(value.cell, value.path)[1] if type(value) is Load else None
        return not (found and INTEGER.fullmatch(found.type.name)) and not isinstance(value, Const | Ref | Handle)

    def _enters(self, function: Function, arguments: Sequence[Argument], is_dropped: bool) -> bool:
        """Small functions are entered unasked, which saves another run, until that has cost more than one would."""
        if self.depth < _EAGER_DEPTH and function not in self.stack:
            if function.is_constructor:
                is_small = function.size < _SMALL_CONSTRUCTOR and not self.widened_loops
            else:
                is_small = function.size < _SMALL and not is_dropped and _may_matter(function.result)
            if is_small and self._unasked[function] < _MAX_UNASKED:
                self._unasked[function] += 1
                return True
            for value, _ in arguments:
                if type(value) is Closure or (type(value) is External and value.name in self.index.launchers.names):
                    return True
        return self.planned(("inline", function.name))

    def _pass_over(
        self,
        function: Function,
        this: Value | None,
        arguments: Sequence[Argument],
        keywords: Mapping[str, Value],
        at: At,
        why: str = "",
    ) -> Value:
        name = function.name
        calls = frozenset({name})
        wants = frozenset({("inline", name)})
        inputs = [argument.value for argument in arguments]
        what = f"{name}(), which {why}" if why else f"{name}()"
        output = Unknown(f"what {what} writes", at, wants, inputs, UNSET if why else None)
        if this is not None:
            if function.is_constructor and type(this) is Ref and type(made := self.read(this)) is Record:
                self.put(this, Record({}, output, made.kind))
                pointee(output).is_copy = not why
            else:
                self.expose(this, output, calls)
        for index, (value, place) in enumerate(arguments):
            if type(value) is Op and value.symbol == "+" and type(value.operands[0]) is Load:
                value, place = value.operands[0], None  # It may point into an array.
            pointers = [leaf for leaf in leaves(value) if type(leaf) in (Ref, Load, Record, Closure)]
            if not pointers and not (place and function.unit.has_references):
                continue
            for leaf in pointers:
                if type(leaf) is Closure:
                    self.escape(leaf)
                self.expose(self.allocate(leaf) if type(leaf) is Record else self.container(leaf), output, calls)
            parameters = function.parameters
            if function.unit.is_python:
                if index < len(parameters) and parameters[index].is_changed:
                    self.change(value, output)
                continue
            declared = _declared(parameters[index], function) if index < len(parameters) else Type(form="*")
            if declared.form == "&" and place:
                self.expose(place, output, calls)
                is_plain = type(value) is not Record and parameters[index].type.form == "&"
                if not declared.const and (not is_plain or function.may_assign(parameters[index])):
                    self.spoil(place, output, at, True)
            elif (declared.form or type(value) is Ref) and not declared.const:
                self.spoil(self.container(value), output, at, True)
        for parameter in function.parameters if keywords else ():
            if parameter.is_changed and parameter.name in keywords:
                self.change(keywords[parameter.name], output)
        self.skip(calls)
        result = Unknown(f"the result of {what}", at, wants, inputs)
        pointee(result).type, pointee(result).unit = function.result, function.unit
        return Alias(Ref(pointee(result))) if function.result.form == "&" and not function.result.const else result

    def _enter(
        self,
        function: Function,
        this: Value | None,
        at: At | None,
        arguments: Sequence[Argument],
        keywords: Mapping[str, Value],
        bound: Sequence[Value],
        outer: Frame | None,
    ) -> Value:
        """With no `at`, the callers are not known."""
        caller, guard = self.frame, self.guard
        self.frame = frame = Frame(function, this, (at, *caller.chain) if at else caller.chain, outer)
        self.visits[frame.chain] += 1
        frame.visit = self.visits[frame.chain]
        self.stack.append(function)
        self.entered.add(function)
        self.depth += 1
        self.index.ledger.note(FILE, function.unit.name)
        body = function.body
        self._bind_template(function, this, bound, at is None)
        self._bind_parameters(function, at, arguments, keywords, is_top=outer is None)
        self.execute(body)
        ends = frame.exits["return"]
        is_forked = len(ends) + self.alive > 1
        self.join(ends)
        result = self.memory.get(frame.result, UNSET) if self.alive else UNSET
        if is_forked:
            self.guard = guard
        if at is None and function.result.form in ("*", "&") and not function.result.const and type(result) is Ref:
            self.frozen(result, result)  # A caller may write through it.
        self.finish_lambdas(frame, result)
        if not frame.lambdas:
            for cell in frame.own.values():
                if cell not in self.outside and not function.is_constructor:
                    self.memory.pop(cell, None)
        self.memory.pop(frame.result, None)
        self.depth -= 1
        self.stack.pop()
        self.frame = caller
        return Alias(result) if function.result.form == "&" and result is not UNSET else result

    def _bind_template(self, function: Function, this: Value | None, bound: Sequence[Value], is_open: bool) -> None:
        owner = function.owner
        of_class = owner.template if owner else ()
        if of_class and this is not None and not function.is_constructor:
            bound = [*self.class_arguments(this, len(of_class)), *bound]
        for index, parameter in enumerate((*of_class, *function.template)):
            if index < len(bound) and bound[index] is not UNSET:
                value = bound[index]
            elif parameter.default and not is_open and index >= len(bound):
                value = self.evaluate(parameter.default)
            else:
                value = Unknown(f"the template parameter `{parameter.name}`", function.at, _LIFTED)
            self.bind(parameter.name, Type(const=True), value, None)

    def class_arguments(self, this: Value, count: int) -> list[Value]:
        kind = self.kind_at(this)
        if kind is None or not kind.definition or not (kind.bound or type(self.read(this)) is Record):
            return [UNSET] * count
        defaults = [
            self.evaluate(p.default) if p.default else UNSET for p in kind.definition.template[len(kind.bound) :]
        ]
        return [*kind.bound, *defaults, *[UNSET] * count][:count]

    def _bind_parameters(
        self,
        function: Function,
        at: At | None,
        arguments: Sequence[Argument],
        keywords: Mapping[str, Value],
        is_top: bool,
    ) -> None:
        unused = dict(keywords)
        spread = unused.pop("**", None)
        first_spread, rest = next(((n, a.value) for n, a in enumerate(arguments) if type(a.value) is Spread), (0, None))
        for index, parameter in enumerate(function.parameters):
            name = parameter.name.partition("#")[0]
            if at is None:
                argument = self._open(parameter, function, is_top)
                if parameter.default and parameter.default[0] == "name":
                    self.evaluate(parameter.default)  # It may hand out a function.
            elif parameter.gathers == "*":
                argument, arguments = Argument(rest or self.array([a.value for a in arguments[index:]])), ()
                rest = None
            elif parameter.gathers:
                argument = Argument(self.allocate(Record(dict(unused), spread or UNSET, ARRAY), (0,)))
            elif rest and index >= first_spread and name not in unused:
                argument = Argument(rest)
            elif index < len(arguments):
                argument = arguments[index]
            elif name in unused:
                argument = Argument(unused.pop(name))
            else:
                value = self._default(default) if (default := function.default(index)) else UNSET
                value = self.item_or(spread, Const(name), value) if spread else value
                argument = Argument(Unknown(f"the parameter `{name}`", at) if value is UNSET else value)
            self._bind_argument(parameter.name, _declared(parameter, function), argument, at)

    def _default(self, node: Node) -> Value:
        """Python evaluates it where the function is defined, so what this run has put in globals does not count."""
        held = self.memory.pop(GLOBALS, None) if self.frame.unit.is_python else None
        value = self.evaluate(node)
        self.memory |= {GLOBALS: held} if held else {}
        return value

    def _bind_argument(self, slot: str, declared: Type, argument: Argument, at: At | None) -> None:
        value, place = argument
        if declared.form == "[]":
            declared = declared._replace(form="*")
            if type(value) is Record:
                value = self.allocate(Record({}, value, ARRAY), (0,))
        if declared.form == "&" and type(value) is Const and declared.const:
            place = None
        if declared.form != "&" or place is None:
            value = self.converted(self.cast(argument, declared), declared, at)
            value = value.through(at) if type(value) is Const and at else value
        if declared.form == "&":
            is_place = place is not None and all(type(leaf) is Ref for leaf in leaves(place))
            value = place if place is not None and is_place else self.allocate(value)
        self.bind(slot, declared, value, None)
