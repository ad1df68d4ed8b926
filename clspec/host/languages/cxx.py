"""Members, operators, assignments and calls in C and C++."""

import re
from collections.abc import Sequence

from clspec.host.arithmetic import as_number, compute
from clspec.host.effects import API, MUTATORS
from clspec.host.interpreter.calls import call_any, call_closure, invocation, invoke, overrides
from clspec.host.interpreter.names import type_value
from clspec.host.interpreter.state import Interpreter, Invocation
from clspec.host.kinds import SMART_POINTER, Kind
from clspec.host.languages import cxx_calls, cxx_objects
from clspec.host.launchers import LAUNCH_ARGUMENTS
from clspec.host.library import registry
from clspec.host.library.containers import append, is_map
from clspec.host.library.opencl import call_functor
from clspec.host.library.strings import text_of
from clspec.host.nodes import At, Call, Expression, Index, Local, Member, Name, Type, TypeName
from clspec.host.symbols import Definition, Field, Function, Variable, functions_among
from clspec.host.values import (
    CALLERS,
    ZERO,
    Alias,
    Argument,
    Closure,
    Const,
    External,
    Handle,
    Object,
    Outside,
    Ref,
    Status,
    TypeValue,
    Unknown,
    Value,
    arms,
    kind_of,
    string,
    unchanged,
)

_POSITIONS = {"first": 0, "second": 1, "x": 0, "y": 1, "z": 2, "s0": 0, "s1": 1, "s2": 2}
_POINTER_METHODS = {"get", "reset", "release", "lock", "value", "has_value", "value_or", "emplace", "swap"}
_LAUNCH = "clEnqueueNDRangeKernel"
_API_POINTER = re.compile(r"\w*?(?:cl)?(CreateKernel|EnqueueTask|CreateBuffer)(?:Ptr|Func|_\w+)?")
_MAX_ASSIGNED_MEMBERS = 64


def _operators(value: Value, symbol: str) -> list[Function]:
    kind = kind_of(value)
    return functions_among(kind.value_class.find("operator" + symbol)) if kind and kind.value_class else []


def _apply(
    it: Interpreter, functions: Sequence[Function], holder: Value, arguments: Sequence[Argument], at: At
) -> Value:
    return invoke(it, functions, it.memory.holder(holder), Invocation(functions[0].name, arguments, at))


def _behind_arrow(it: Interpreter, base: Value, at: At) -> Value:
    arrows = _operators(base, "->")
    return it.loaded(_apply(it, arrows[:1], base, (), at)) if arrows else base


def _planned(it: Interpreter, name: str) -> list[Function]:
    """The functions of that name whose calls the run is to find, though this file need not see them."""
    found = (one for one in it.plan if isinstance(one, Function) and one.name == name)
    return sorted(found, key=lambda one: one.at)


def _is_blank(value: Value, place: Value) -> bool:
    return not arms(value) or (value is ZERO and type(place) is Ref and place.holder.rest is ZERO)


def _assigned_members(it: Interpreter, place: Value, value: Value) -> Sequence[Variable]:
    """Empty unless the place holds a struct that other code reaches without going through that place."""
    if type(place) is not Ref or (type(value) is Object and value.shape != "struct"):
        return ()
    old = unchanged(it.memory.load(place))
    is_this = old is it.frame.this and place.holder.shape == "array"
    kind = old.kind if isinstance(old, Outside | Unknown) or (is_this and type(old) is Object) else None
    if not kind or not kind.definition or len(kind.definition.fields) > _MAX_ASSIGNED_MEMBERS:
        return ()
    is_lent = (
        is_this or old is place.holder or (type(old) is Unknown and kind.type.form == "&" and CALLERS in old.wants)
    )
    is_plain = type(old) is Outside and type(value) is Object and kind.value_class and not kind.definition.constructors
    return kind.definition.fields if is_lent or is_plain else ()


class Cxx:
    first_value = staticmethod(cxx_objects.first_value)
    construct = staticmethod(cxx_objects.construct)
    overloads = staticmethod(cxx_calls.overloads)
    lend = staticmethod(cxx_calls.lend)

    def truth(self, it: Interpreter, value: Value) -> Value:
        if type(value) is Handle:
            return Status(1)
        return Unknown("an object as a test") if type(value) is Object and value.shape == "struct" else value

    def passed(self, it: Interpreter, argument: Argument, to: Kind | None, at: At) -> Value:
        return cxx_objects.converted(it, argument, to, at)

    def updated(self, it: Interpreter, target: Expression) -> Value:
        return it.place(target)

    def member(self, it: Interpreter, node: Member) -> Value:
        base = self._object(it, node.base)
        base = _behind_arrow(it, base, node.at) if node.is_arrow and it.unit.has_references else base
        if node.name in _POSITIONS or node.name == "s":
            holder = it.memory.holder(base)
            kind = kind_of(holder)
            is_library = (
                kind.is_foreign and not kind.receiver.definition
                if kind and kind.receiver
                else not it.unit.members(node.name)
            )
            if is_library or (type(holder) is Object and holder.shape in ("list", "braces")):
                return holder if node.name == "s" else Alias(it.memory.item(holder, Const(_POSITIONS[node.name])))
        return Alias(it.memory.member(base, node.name))

    def _object(self, it: Interpreter, node: Expression) -> Value:
        """A variable that is used as an object before anything is put in it becomes one."""
        value, place = it.argument(node)
        return it.memory.holder(place) if place and _is_blank(value, place) else value

    def item(self, it: Interpreter, holder: Argument, index: Value | None, at: At) -> Value:
        value, place = holder
        if index is None and value is it.frame.this and not place:
            return Alias(it.memory.cell(value))
        if found := _operators(value, "*" if index is None else "[]"):
            return _apply(it, found, value, [Argument(index)] if index else [], at)
        if index is None and type(value) is Object and value.shape == "list":
            return value
        if place and index and _is_blank(value, place):
            value = it.memory.new("array")
            it.store(place, value, at)
        return Alias(it.memory.item(value, text_of(it, index) if index else ZERO))

    def operate(self, it: Interpreter, symbol: str, operands: Sequence[Argument], at: At) -> Value | None:
        first = operands[0].value
        if type(first) is Object and (found := _operators(first, symbol)):
            return _apply(it, found, first, operands[1:], at)
        if any(type(value) is Object and value.shape == "array" for value, _ in operands) and "=" not in symbol:
            return compute(symbol, [text_of(it, self.passed(it, operand, None, at)) for operand in operands])
        if type(first) is Object and first.shape == "list" and symbol == "<<":
            append(it, first, operands[1].value, at)
            return first
        if type(first) is Object and first.shape == "struct":
            it.missed.add("operator" + symbol)
        return None

    def assign(self, it: Interpreter, target: Expression, value: Expression, at: At) -> Value:
        given, place = it.argument(value), it.place(target)
        if type(target) is Index and type(target.base) is Local and string(it.evaluate(target.base)) is not None:
            it.store(it.place(target.base), Unknown("a string that was changed", at), at)
        old = it.memory.peek(place.holder, place.key) if type(place) is Ref else None
        if type(old) is Object and (found := self._fitting(it, _operators(old, "="), given, at)):
            _apply(it, found, old, [given], at)
        elif type(target) is Local and (declared := it.frame.home(target.slot).types.get(target.slot)):
            to = it.kind(declared) if declared.form != "&" else Kind(declared._replace(form=""), it.unit)
            self.store(
                it,
                place,
                as_number(given.value, declared)
                if type(given.value) is Const and not old
                else self.passed(it, given, to, at),
                at,
            )
        else:
            is_plain = type(given.value) in (Handle, Ref) or old is None
            kind = None if is_plain or old is None else kind_of(old)
            if kind and type(old) is Outside and type(place) is Ref and old is place.holder:
                kind = kind.receiver
            self.store(it, place, self.passed(it, given, None if kind and kind.type.form == "&" else kind, at), at)
        return Alias(place)

    def _fitting(self, it: Interpreter, functions: Sequence[Function], given: Argument, at: At) -> Sequence[Function]:
        return self.overloads(it, functions, Invocation("", [given], at)) if functions else ()

    def store(self, it: Interpreter, place: Value, value: Value, at: At) -> None:
        """A struct from outside is assigned member by member, since other pointers may lead to it."""
        memory = it.memory
        for one in arms(place) if isinstance(unchanged(value), Object | Unknown) else ():
            if members := _assigned_members(it, one, value):
                parts = [(member.field, memory.load(memory.member(value, member.field))) for member in members]
                if type(one) is Ref and (label := one.holder.label(one.key)) is not None:
                    it.assigned.add(label.name if isinstance(label, Variable) else str(label))
                for name, part in parts:
                    self.store(it, memory.member(memory.load(place), name), part, at)
                return
        if type(value) is Handle and type(place) is Ref and type(place.holder) is Outside and is_map(place.holder):
            memory.cache(place.holder, place.key, value)
        it.store(place, value, at)

    def call(self, it: Interpreter, node: Call) -> Value:
        callee = node.callee
        name = (
            callee.text
            if type(callee) is Name
            else callee.name
            if type(callee) is Member
            else callee.slot
            if type(callee) is Local
            else ""
        )
        if api := self._api(it, name, callee, len(node.arguments)):
            return self._library(it, invocation(it, node, api))
        if type(callee) is Member:
            return self._method(it, node, callee)
        target = it.evaluate(callee)
        if type(target) is External and type(callee) is Name and type(callee.scope) is Local:
            it.missed.add(name)  # It is a method of a template's argument.
        if type(target) is External or (type(target) is Closure and it.frame.function.template):
            known = target.functions if type(target) is Closure else ()  # Its arguments may bring other overloads.
            it.missed.update(one.name for one in _planned(it, name) if one not in known and not one.owner)
        return self._call_value(it, target, invocation(it, node, target.name if type(target) is External else name))

    def _api(self, it: Interpreter, name: str, callee: Expression, count: int) -> str:
        """The OpenCL function that a name means, also as a pointer. A project's stub of that name is not entered."""
        if name.startswith("cl") and API.fullmatch(name) and (name in registry.c_function or not it.unit.find(name)):
            return name
        match = _API_POINTER.fullmatch(name) if "Create" in name or "Task" in name else None
        if not match and not (count == LAUNCH_ARGUMENTS and name in it.index.launchers.names):
            return ""
        found = (*it.unit.find(name), *it.unit.members(name)) if type(callee) is not Local else ()
        is_pointer = not functions_among(found) and (
            not match or any(isinstance(item, Variable) for item in found) or "cl" in name
        )
        return ("cl" + match[1] if match else _LAUNCH) if is_pointer else ""

    def _library(self, it: Interpreter, call: Invocation) -> Value:
        modelled = registry.c_function.apply(it, call) or registry.function.apply(it, call)
        return modelled or cxx_calls.call_unknown(it, call)

    def _call_value(self, it: Interpreter, callee: Value, call: Invocation) -> Value:
        if type(callee) is Closure:
            return call_closure(it, callee, call)
        if type(callee) is TypeValue:
            return self.construct(it, callee, call)
        if type(callee) is External:
            if callee.name in it.index.launchers.names and len(call.arguments) == LAUNCH_ARGUMENTS:
                call = call._replace(name=_LAUNCH)
            if callee.name in registry.c_type:
                written = Type(callee.name, library=True)
                return self.construct(it, TypeValue(_with_arguments(it, written, callee.bound)), call)
            return call_functor(it, callee, call) or self._library(it, call._replace(bound=callee.bound))
        kind = kind_of(it.memory.load(callee) if type(callee) is Ref else callee)
        called = kind.receiver if kind else None  # `(*pointer)(...)` comes without its `*`.
        if called and (found := functions_among(called.find("operator()"))):
            return invoke(it, found, it.memory.holder(callee), call)
        if launched := call_functor(it, callee, call):
            return launched
        if found_any := call_any(it, callee, (Closure, External), lambda one: self._call_value(it, one, call)):
            return found_any
        is_function = not it.unit.has_references or (
            kind and (kind.type.name in ("function", "void") or kind.type.form == "*")
        )
        if not call.arguments and not is_function:
            return callee  # The C++ bindings give the C handle so.
        it.memory.skip([None])
        return cxx_calls.call_unknown(it, call._replace(receiver=Argument(callee)))

    def _method(self, it: Interpreter, node: Call, callee: Member) -> Value:
        memory, name, receiver = it.memory, callee.name, it.argument(callee.base)
        value = _behind_arrow(it, receiver.value, node.at) if callee.is_arrow else receiver.value
        if callee.is_arrow:
            holder = memory.holder(value)
            is_plain = all(type(one) is Ref for one in arms(value)) and not kind_of(holder)
            receiver = Argument(memory.load(value), value) if is_plain else Argument(holder)
        kind = kind_of(receiver.value)
        if kind and (
            callee.is_arrow or kind.is_indirect or (kind.is_library(SMART_POINTER) and name not in _POINTER_METHODS)
        ):
            kind = kind.receiver
        bound = [it.evaluate(given) for given in callee.arguments]
        call = invocation(it, node, name, receiver)._replace(bound=bound, kind=kind)
        found = self._members(it, receiver.value, kind, name, call)
        if functions := functions_among(found):
            this = memory.holder(receiver.value)
            return invoke(it, overrides(it, functions, this), this, call)
        if found:
            return self._call_value(it, memory.load(memory.member(receiver.value, name)), call._replace(receiver=None))
        if kind and kind.definition and kind.definition.declares(name):
            memory.skip([None])  # It is declared, and defined elsewhere or by derived classes.
        elif modelled := registry.c_method.apply(it, call) or registry.method.apply(it, call):
            return modelled
        if not (kind and kind.type.library):
            it.missed.add(name)
        return call_functor(it, call.unknown(), call) or cxx_calls.call_unknown(it, call)

    def _members(
        self, it: Interpreter, value: Value, kind: Kind | None, name: Field, call: Invocation
    ) -> Sequence[Definition]:
        """What the name may mean in the project's classes."""
        if kind and kind.definition:
            kinds = dict.fromkeys(filter(None, map(kind_of, arms(value))))
            found = list(dict.fromkeys(item for own in kinds for item in own.find(name))) or kind.find(name)
            if not found and any(known.declares(name) for known in kind.definition.lineage):
                return [item for heir in it.index.references.heirs(kind.definition) for item in heir.own(name)]
            return found
        if (kind and kind.is_foreign) or all(type(one) in (Const, Handle, Ref, Object) for one in arms(value)):
            return ()
        if name in MUTATORS or name in ("size", "c_str", "data", "begin", "end", "at", "empty", "enqueueNDRangeKernel"):
            it.missed.add(name)
            return ()
        members = [*it.unit.members(name)]
        members += [one for one in _planned(it, name) if it.unit.is_header and one.owner and one not in members]
        functions = functions_among(members)
        return self.overloads(it, functions, call) if functions else members


def _with_arguments(it: Interpreter, written: Type, bound: Sequence[Value]) -> Kind:
    """A library's template, with those of its arguments that are types."""
    types = tuple(TypeName(one.kind.declared if type(one) is TypeValue else Type()) for one in bound)
    return type_value(it, written._replace(arguments=types)).kind
