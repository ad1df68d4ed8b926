"""Attributes, operators and calls in Python."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from clspec.host.arithmetic import compute
from clspec.host.effects import CHANGERS, MUTATORS
from clspec.host.interpreter.calls import call_any, call_closure, give_away, invocation, invoke, item_or, overrides
from clspec.host.interpreter.expressions import count_of, items_of, name_items
from clspec.host.interpreter.names import constant
from clspec.host.interpreter.state import Interpreter, Invocation
from clspec.host.kinds import Kind
from clspec.host.library import registry
from clspec.host.library.containers import any_item, computed, is_map, spoil
from clspec.host.library.pyopencl import kernel_by_name, launch_kernel
from clspec.host.nodes import At, Call, Declare, Expression, Index, Member, Type
from clspec.host.python.definitions import looked_up
from clspec.host.symbols import Class, Definition, Field, Function, Parameter, Variable, functions_among
from clspec.host.values import (
    NULL,
    ONE,
    UNSET,
    ZERO,
    Alias,
    Argument,
    Closure,
    Const,
    External,
    Handle,
    Marker,
    Object,
    Op,
    Outside,
    Ref,
    TypeValue,
    Unknown,
    Value,
    among,
    arms,
    integer,
    kind_of,
    spread,
    string,
    unchanged,
)

_PROGRAM = re.compile(r"(?i)pro?g")
_SUPER = Type("super")
_MAX_REPEATED = 64


def _class_of(value: Value) -> Class | None:
    kind = kind_of(value)
    return kind.definition if kind else None


def _bound(it: Interpreter, functions: Sequence[Function], this: Value | None, at: At) -> Value:
    if functions[0].is_property and this:
        return it.loaded(invoke(it, functions, this, Invocation(functions[0].name, (), at)))
    closure = Closure(functions, this)
    it.uncalled[closure] = None
    return closure


def attribute(it: Interpreter, holder: Value, name: Field, at: At) -> Value:
    """A field, a method, a property, or a program's kernel."""
    return spread(holder, lambda one: _attribute(it, unchanged(one), name, at))


def _attribute(it: Interpreter, holder: Value, name: Field, at: At) -> Value:
    if type(holder) is External:
        return External(f"{holder.name}.{name}", at)
    if type(holder) is TypeValue:
        it.uncalled.pop(holder, None)
        return _class_attribute(it, holder.kind, name, at)
    if type(holder) is Handle and name == "function_name":
        return holder.name
    if type(holder) is Const:  # A member of an enumeration stands as its value.
        return holder if name == "value" else UNSET if holder.value is None else Unknown(f"`.{name}`", at)
    if name == "__class__":
        return _type_of(it, holder, at)
    if name == "__dict__":
        spoil(it, holder, Unknown("an object whose `__dict__` is used", at), at)
    definition = _class_of(holder)
    found = definition.find(name) if definition else ()
    value = it.memory.load(it.memory.member(holder, name))
    heirs = it.index.references.heirs(definition) if definition and type(holder) is not Object else []
    inherited = list(dict.fromkeys(item for heir in heirs for item in heir.find(name)))
    if (functions := functions_among(found)) and type(value) is not Closure:
        method = _bound(it, overrides(it, functions, holder), holder, at)
        setters = it.index.units_of(it.index.files_with(f".{name}"), "python") if not functions[0].is_property else ()
        if any(unit.may_import(functions[0].unit) for unit in setters):
            method = among((method, Unknown(f"`{name}`, which other code sets", at)))
        return _or_replaced(it, method, [item for item in (*found, *inherited) if isinstance(item, Variable)], at)
    is_foreign = name in it.index.kernels and all(type(unchanged(one)) is Outside for one in arms(value))
    if is_foreign and (_is_program(holder) or not it.unit.sets(name)):
        return Handle(Const(str(name), (at,)), holder, at)
    methods = functions_among(it.unit.members(name)) if not definition and type(holder) is not Object else ()
    if methods and all(method.is_property for method in methods):
        return among((_bound(it, methods, it.memory.holder(holder), at), Unknown(f"`.{name}`", at)))
    if definition and found:
        mixed_in = dict.fromkeys(base for heir in heirs for base in heir.lineage if definition not in base.lineage)
        others = (item for base in mixed_in if base not in definition.lineage for item in base.own(name))
        value = _or_replaced(it, value, [item for item in others if isinstance(item, Variable)], at)
    if functions := functions_among(inherited):
        return among((value, _bound(it, functions, holder, at)))
    return _or_dynamic(value, definition, name, at)


def _or_dynamic(value: Value, definition: Class | None, name: Field, at: At) -> Value:
    is_dynamic = definition and any(known.is_dynamic for known in definition.lineage)
    return among((value, Unknown(f"the attribute `{name}`", at))) if value is UNSET or is_dynamic else value


def _or_replaced(it: Interpreter, value: Value, others: Sequence[Variable], at: At) -> Value:
    """`others` may take its place, and the search for its writers does not see them."""
    if not others:
        return value
    return among((value, Unknown(f"`{others[0].name}`, which other code sets", at, likely=[_default(it, others)])))


def _is_known(receiver: Value) -> bool:
    """Whether it is clear where its methods are."""
    return type(receiver) in (TypeValue, External) or bool(_class_of(receiver))


def _is_program(holder: Value) -> bool:
    label = holder.label(None) if type(holder) is Outside else None
    name = label.name if isinstance(label, Variable) else label
    return bool(_PROGRAM.search(name or (holder.what if isinstance(holder, Unknown) else "")))


def _default(it: Interpreter, found: Iterable[Definition]) -> Value:
    return among(it.memory.load(constant(it, item)) for item in found if isinstance(item, Variable) and item.initial)


def _class_attribute(it: Interpreter, kind: Kind, name: Field, at: At) -> Value:
    is_super = kind.declared is _SUPER
    found: dict[Definition, None] = {}
    if definition := kind.definition:
        # What follows a class in the order of lookup depends on the object's own class.
        heirs = _classes(it, it.frame.this, definition) if is_super else []
        for lineage in [heir.lineage for heir in heirs if definition in heir.lineage] or [definition.lineage]:
            found |= dict.fromkeys(looked_up(lineage[lineage.index(definition) + is_super :], name))
    if functions := functions_among(found):
        return _bound(it, functions, it.frame.this if is_super else None, at)
    return _or_dynamic(_default(it, found), definition, name, at)


def _classes(it: Interpreter, value: Value | None, declared: Class) -> list[Class]:
    """Those that an object may have."""
    if type(value) is Object:
        return [_class_of(value) or declared]
    return [declared, *it.index.references.heirs(declared)]


def _type_of(it: Interpreter, value: Value, at: At) -> Value:
    definition = _class_of(value) or (it.frame.function.owner if it.frame.this is None else None)
    if not definition:
        return Unknown("a class", at)
    return among(TypeValue(Kind.of_class(known)) for known in _classes(it, value, definition))


@registry.python_function("type", 1, 1)
def _type(it: Interpreter, call: Invocation) -> Value:
    return _type_of(it, call.values[0], call.at)


@registry.python_function("super")
def _super(it: Interpreter, call: Invocation) -> Value | None:
    if call.arguments and type(named := call.values[0]) is TypeValue:
        it.uncalled.pop(named, None)
    owner = it.frame.function.owner
    return TypeValue(Kind.of_class(owner, _SUPER)) if owner else None


@registry.python_function("#enter", 1, 1)
def _enter(it: Interpreter, call: Invocation) -> Value:
    definition = _class_of(manager := call.values[0])
    functions = functions_among(definition.find("__enter__")) if definition else ()
    return invoke(it, functions, manager, call._replace(arguments=())) if functions else manager


@registry.python_function("getattr", 2, 3)
def _get_attribute(it: Interpreter, call: Invocation) -> Value:
    holder, name, *default = call.values
    if (text := string(name)) is None:
        return Handle(name, holder, call.at)
    found = attribute(it, holder, Field(text, it.unit), call.at)
    is_sure = type(found) in (Const, Closure) or (type(found) is Handle and Handle not in map(type, default))
    return found if is_sure else among((found, *default))


@registry.python_function("setattr", 3, 3)
def _set_attribute(it: Interpreter, call: Invocation) -> Value:
    holder, name, value = call.values
    if (text := string(name)) is None:
        it.store(it.memory.item(it.memory.holder(holder), Op("text", (name,))), call.unknown([value]), call.at)
    else:
        it.language.store(it, it.memory.member(holder, Field(text, it.unit)), value, call.at)
    return NULL


class Python:
    def truth(self, it: Interpreter, value: Value) -> Value:
        def test(one: Value) -> Value:
            if type(one) is Object and one.shape != "struct":
                return count_of(it, one) if one.shape == "list" else Unknown("whether a map is empty")
            return compute("truth", (one,)) if type(one) is Const else one

        return spread(value, test)

    def first_value(self, it: Interpreter, declaration: Declare) -> Value:
        return UNSET if declaration.value is None else it.evaluate(declaration.value)

    def passed(self, it: Interpreter, argument: Argument, to: Kind | None, at: At) -> Value:
        return argument.value

    def member(self, it: Interpreter, node: Member) -> Value:
        return attribute(it, it.evaluate(node.base), node.name, node.at)

    def item(self, it: Interpreter, holder: Argument, index: Value | None, at: At) -> Value:
        index, definition = index or ZERO, _class_of(holder.value)
        if definition and (found := functions_among(definition.find("__getitem__"))):
            return invoke(it, found, holder.value, Invocation("__getitem__", [Argument(index)], at))
        return Alias(_item_place(it, holder.value, index))

    def assign(self, it: Interpreter, target: Expression, value: Expression, at: At) -> Value:
        given = it.evaluate(value)
        if type(target) is not Member and type(target) is not Index:
            self.store(it, it.place(target), given, at)
            return given
        holder = it.evaluate(target.base)
        keys = [Argument(it.evaluate(target.key))] if type(target) is Index else []
        definition, name = _class_of(holder), target.name + "=" if type(target) is Member else "__setitem__"
        if definition and (setters := functions_among(definition.find(name))):
            invoke(it, setters, holder, Invocation(setters[0].name, [*keys, Argument(given)], at, is_dropped=True))
        elif type(target) is Member:
            it.store(it.memory.member(holder, target.name), given, at)
            name_items(given)
        else:
            self.store(it, _item_place(it, holder, keys[0].value), given, at)
        return given

    def store(self, it: Interpreter, place: Value, value: Value, at: At) -> None:
        if type(value) is Handle and type(place) is Ref:
            if place.key is value.name and type(place.holder) is Object:  # It holds kernels by their names.
                place.holder.formula = lambda name: Handle(name, value.program, value.at)
                return
            if type(place.holder) is Outside and not isinstance(place.key, int | Variable):
                it.memory.cache(place.holder, place.key, value)
        it.store(place, value, at)
        name_items(value)

    def updated(self, it: Interpreter, target: Expression) -> Value:
        if type(target) is Member:
            return it.memory.member(it.evaluate(target.base), target.name)
        return it.place(target)

    def operate(self, it: Interpreter, symbol: str, operands: Sequence[Argument], at: At) -> Value | None:
        first, last = operands[0].value, operands[-1].value
        if symbol == "modulo" and type(last) is Object and (items := items_of(it, last)):
            return compute("percent", (first, *items))
        if symbol == "|=" and (is_map(first) or is_map(last)):
            return registry.python_method.apply(it, Invocation("update", operands[1:], at, receiver=operands[0]))
        if symbol not in ("+", "*", "+=") or not any(type(one) is Object for one in (*arms(first), *arms(last))):
            return None
        if symbol == "+=":
            return registry.method.apply(it, Invocation("extend", operands[1:], at, receiver=operands[0]))
        if symbol == "*":
            first, last = (first, last) if type(first) is Object else (last, first)
            items, times = items_of(it, first), integer(last)
            if items is not None and times is not None and times < _MAX_REPEATED:
                return it.memory.sequence(items * times)
            return computed(it, compute("*", (count_of(it, first), last)), lambda _: any_item(it, first))
        return spread(first, lambda one: spread(last, lambda other: _joined(it, one, other)))

    def overloads(self, it: Interpreter, functions: Sequence[Function], call: Invocation) -> Sequence[Function]:
        return functions

    def lend(self, it: Interpreter, argument: Argument, to: Function, taken: Parameter, output: Unknown) -> None:
        if taken.is_changed:
            spoil(it, argument.value, output, output.at or to.at)

    def construct(self, it: Interpreter, to: TypeValue, call: Invocation) -> Value:
        definition = to.kind.definition
        if not definition:
            return call.unknown()
        it.uncalled.pop(to, None)
        made = it.memory.new("struct", to.kind)
        for field in (field for known in reversed(definition.lineage) for field in known.initialized):
            found = definition.find(field.name)
            if isinstance(found[0], Variable):
                first = _default(it, found if field in found else [field])
                it.memory.write(made, field.field, first)
                name_items(first)
        if definition.constructors:
            invoke(it, definition.constructors, made, call._replace(is_dropped=True))
            return made
        fields = [field for known in reversed(definition.lineage) for field in known.fields]  # as a dataclass does
        given = dict(zip((field.name for field in fields), call.values, strict=False)) | dict(call.keywords)
        if more := given.pop("**", None):
            rest = (field for field in fields if field.name not in given)
            given |= {one.name: item_or(it, more, Const(one.name), made.slots.get(one.name, UNSET)) for one in rest}
        for name, value in given.items():
            self.store(it, Ref(made, Field(name, definition.unit)), value, call.at)
        if later := functions_among(definition.find("__post_init__")):
            invoke(it, later, made, Invocation("__post_init__", (), call.at, is_dropped=True))
        return made

    def call(self, it: Interpreter, node: Call) -> Value:
        if type(node.callee) is not Member:
            callee = it.evaluate(node.callee)
            return self._call_value(it, callee, invocation(it, node, callee.name if type(callee) is External else ""))
        name, receiver = node.callee.name, it.argument(node.callee.base)
        call, choices = invocation(it, node, name, receiver), arms(receiver.value)
        vague = [one for one in choices if not (_is_known(one) or type(one) in (Const, Marker))]
        if vague and (known := list(filter(_is_known, choices))):

            def on(part: list[Value]) -> Value:
                return it.loaded(self._call_method(it, name, call._replace(receiver=Argument(among(part)))))

            return it.flow.fork([partial(on, known), partial(on, vague)], "the choice of an object")
        return self._call_method(it, name, call)

    def _call_method(self, it: Interpreter, name: Field, call: Invocation) -> Value:
        holder = call.this
        is_own = any(map(_is_known, arms(holder)))
        has_no_queue = any(type(first) is Object and first.shape == "list" for first in call.values[:1])
        if not is_own and (has_no_queue or name not in it.index.kernels or not call.looks_like_launch):
            is_collection = all(type(one) in (Object, Const) for one in arms(holder))
            methods = (
                []
                if is_collection or name in MUTATORS or name in ("get", "items")
                else functions_among(it.unit.members(name))
            )
            if methods:
                return invoke(it, methods, it.memory.holder(holder), call)
            if modelled := registry.python_method.apply(it, call) or registry.method.apply(it, call):
                it.missed.add(name)
                return modelled
        callee = attribute(it, holder, name, call.at)
        if (
            call.looks_like_launch
            and type(unchanged(callee)) is Outside
            and not it.unit.sets(name)
            and _is_program(unchanged(holder))
        ):
            callee = Handle(Const(str(name), (call.at,)), holder, call.at)
        return self._call_value(it, callee, call._replace(name=callee.name if type(callee) is External else name))

    def _call_value(self, it: Interpreter, callee: Value, call: Invocation) -> Value:
        if type(callee) is Closure:
            function = callee.functions[0]
            if (
                callee.this is None
                and function.owner
                and not function.is_static
                and not callee.frame
                and call.arguments
            ):
                it.uncalled.pop(callee, None)
                return invoke(it, callee.functions, call.values[0], call._replace(arguments=call.arguments[1:]))
            return call_closure(it, callee, call)
        if type(callee) is TypeValue:
            return self.construct(it, callee, call)
        if found_any := call_any(it, callee, (Closure, TypeValue), lambda one: self._call_value(it, one, call)):
            return found_any
        if (definition := _class_of(callee)) and (found := functions_among(definition.find("__call__"))):
            return invoke(it, found, callee, call)
        if type(callee) is External:
            short = call._replace(name=call.name.rpartition(".")[2])
            found_model = registry.python_function.apply(it, call) or registry.python_function.apply(it, short)
            return found_model or registry.function.apply(it, short) or self._unknown(it, short)
        if len(call.arguments) >= 3 and (call.looks_like_launch or any(type(one) is Handle for one in arms(callee))):
            return launch_kernel(it, call, callee, call.values[1], call.keywords.get("local_size", call.values[2]))
        if not call.receiver or it.unit.sets(call.name):
            it.memory.skip([None])
        it.missed.update([call.name] * call.name[:1].isupper())  # It may be a class, of a module that is not known.
        return self._unknown(it, call._replace(receiver=call.receiver or Argument(callee)))

    def _unknown(self, it: Interpreter, call: Invocation) -> Value:
        for value in (*call.values, *call.keywords.values()):
            give_away(it, value)
        if call.name in CHANGERS and call.arguments:
            spoil(it, call.values[0], call.unknown(call.values[1:]), call.at)
        elif call.name in MUTATORS and call.receiver:
            spoil(it, call.this, call.unknown(call.values), call.at)
        likely = [value for value in (*call.values, call.keywords.get("default", ONE)) if (integer(value) or 0) > 1]
        return kernel_by_name(it, call) or call.unknown(likely)


def _item_place(it: Interpreter, holder: Value, index: Value) -> Value:
    return it.memory.item(holder, compute("+", (count_of(it, holder), index)) if (integer(index) or 0) < 0 else index)


def _joined(it: Interpreter, one: Value, other: Value) -> Value:
    first, last = items_of(it, one), items_of(it, other)
    if first is not None and last is not None:
        return it.memory.sequence(first + last)
    count = compute("+", (count_of(it, one), count_of(it, other)))
    return computed(it, count, lambda _: among((any_item(it, one), any_item(it, other))))
