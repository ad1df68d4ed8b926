"""How C and C++ make, copy and convert values."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

from clspec.host.arithmetic import as_number
from clspec.host.interpreter.calls import FROM_CALLERS, enter, give_away, invoke
from clspec.host.interpreter.names import instantiated, type_value
from clspec.host.interpreter.state import Interpreter, Invocation, handles
from clspec.host.kinds import INTEGER, MAP, Kind
from clspec.host.library.opencl import as_range
from clspec.host.library.registry import c_function, c_type
from clspec.host.library.stl import held_by_optional
from clspec.host.library.strings import text_of
from clspec.host.nodes import At, Cast, Construct, Declare, Make
from clspec.host.symbols import CONVERSION, Class, Field, Variable, functions_among
from clspec.host.values import (
    ANY,
    COUNT,
    LIBRARY_BASE,
    NULL,
    TEXT,
    UNSET,
    ZERO,
    Alias,
    Argument,
    Carried,
    Choice,
    Closure,
    Const,
    Handle,
    Object,
    Op,
    Outside,
    Pick,
    Ref,
    Status,
    TypeValue,
    Unknown,
    Value,
    among,
    integer,
    key_of,
    kind_of,
    paths,
    spread,
    unchanged,
)


def first_value(it: Interpreter, declaration: Declare) -> Value:
    written, at = declaration.type, declaration.at
    if (
        declaration.value is None
        and declaration.arguments is None
        and (written.form == "*" or (INTEGER.fullmatch(written.name) and not written.form))
    ):
        return UNSET
    made = type_value(it, written)
    if declaration.value is not None:
        return converted(it, it.argument(declaration.value), made.kind, at, made.bound, is_declared=True)
    arguments = [it.argument(given) for given in declaration.arguments or ()]
    return construct(it, made, Invocation(written.name, arguments, at))


def converted(
    it: Interpreter, argument: Argument, to: Kind | None, at: At, bound: Sequence[Value] = (), is_declared: bool = False
) -> Value:
    """What a variable of that kind holds once it is given the argument."""
    value, place = argument
    if to and to.is_integer and type(value) in (Const, Op, Unknown, Carried, Status):
        return as_number(value, to.type)
    is_reference = bool(to) and (to.type.form == "&" or to.type.name == "span")  # type: ignore[union-attr]
    if is_reference and to and place and not (to.type.const and _needs_conversion(value, to)):
        return Alias(place)
    if type(value) is Const:
        result = _converted(it, value, to, at, bound, is_declared)
    else:
        it.budget.spent += paths(value)
        result = spread(value, lambda one: _converted(it, one, to, at, bound, is_declared))
    return Alias(it.memory.cell(result)) if is_reference else result


def _needs_conversion(value: Value, to: Kind) -> bool:
    kind = kind_of(value)
    if to.type.name == "NDRange" or type(value) in (Const, Handle):
        return True
    return bool(
        kind and (kind.value_class or to.definition) and kind.definition is not to.definition and not _derives(kind, to)
    )


def _derives(kind: Kind, base: Kind) -> bool:
    return bool(
        kind.definition
        and base.definition
        and base.definition.name in (known.name for known in kind.definition.lineage)
    )


def _converted(
    it: Interpreter, value: Value, to: Kind | None, at: At, bound: Sequence[Value], is_declared: bool
) -> Value:
    plain = unchanged(value)
    if type(plain) is Object and plain.shape == "braces":
        if to and is_declared and not to.type.name:  # A function's own struct is not read, nor are writes through it.
            it.keep(plain, at)
        return _braced(it, plain, to, at, bound, is_declared) if to and to.type.name not in ("", "auto") else plain
    if type(plain) is Object and plain.shape == "array":
        return text_of(it, plain) if to and "string" in to.type.name else Ref(plain, 0)
    kind = kind_of(plain) if isinstance(plain, Object) or (to and not INTEGER.fullmatch(to.type.name)) else None
    if to is None or to.type.name in ("", "auto"):
        is_value = type(plain) is Object or (
            kind and not (to and to.is_indirect) and (kind.value_class or kind.is_container)
        )
        return it.memory.copy(plain) if isinstance(plain, Object) and is_value and not _is_pointer(plain) else value
    if kind and kind.definition and not _derives(kind, to) and (found := _by_operator(it, value, kind, to, at)):
        return found
    if to.value_class:
        return _to_class(it, value, kind, TypeValue(to, bound), at)
    if to.is_indirect:
        is_text = is_declared and to.type.form == "[]" and type(value) is Const
        return it.memory.new("array", to, {TEXT: value}) if is_text else _typed(value, to)
    if to.type.name == "optional":
        value = held_by_optional(value)
    if to.type.name == "NDRange" and not (kind and kind.type.name == "NDRange"):
        return as_range(it, value)
    if isinstance(plain, Object) and (type(plain) is Object or to.is_container):
        return it.memory.copy(plain)
    return text_of(it, value) if type(value) is Ref else as_number(value, to.type)


def _is_pointer(value: Object) -> bool:
    return type(value) is Outside and bool(value.kind and value.kind.is_indirect)


def _by_operator(it: Interpreter, value: Value, kind: Kind, to: Kind, at: At) -> Value | None:
    """Through a conversion operator of its class."""
    found = functions_among(kind.definition.find(CONVERSION)) if kind.definition else []
    fitting = [one for one in found if one.result.name == to.type.name]
    call = Invocation(CONVERSION, (), at)
    return it.loaded(invoke(it, fitting[:1], it.memory.holder(value), call)) if fitting else None


def _to_class(it: Interpreter, value: Value, kind: Kind | None, to: TypeValue, at: At) -> Value:
    plain, definition = unchanged(value), to.kind.value_class
    is_other = type(plain) in (Const, Op, Handle, Ref, Closure) or (kind and kind.is_foreign and not kind.element)
    is_unrelated = kind and kind.value_class and not _derives(kind, to.kind)
    if definition and (is_other or is_unrelated) and any(one.parameters for one in definition.constructors):
        return construct(it, to, Invocation(definition.name, [Argument(value)], at))
    return it.memory.copy(plain) if isinstance(plain, Object) else value


def _any_meaning(it: Interpreter, to: TypeValue, make: Callable[[TypeValue], Value]) -> Value:
    kinds = [to.kind.meaning(one) for one in to.kind.meanings]
    types = [instantiated(it, kind) if kind.type.arguments else TypeValue(kind, to.bound) for kind in kinds]
    return it.flow.fork([partial(make, one) for one in types], "the type that the build chooses")


def _braced(it: Interpreter, given: Object, to: Kind, at: At, bound: Sequence[Value], is_declared: bool) -> Value:
    if to.meanings[1:] and not to.is_indirect:
        return _any_meaning(it, TypeValue(to, bound), lambda t: _braced(it, given, t.kind, at, t.bound, is_declared))
    memory = it.memory
    items = {key: memory.read(given, key) for key in memory.keys(given)}
    arguments = [Argument(item) for item in items.values()]
    if to.type.form == "[]" or (to.is_container and not to.is_library(MAP)):
        if (
            to.type.name == "array"
            and len(items) == 1
            and type(inner := arguments[0].value) is Object
            and inner.shape == "braces"
        ):
            is_nested = to.element and (to.element.value_class or to.element.is_container)
            if not is_nested or all(type(item) is Object for key, item in inner.slots.items() if key != COUNT):
                return _braced(it, inner, to, at, bound, is_declared)
        if to.type.name == "set" and None not in map(integer, items.values()):
            items = dict(enumerate(sorted(items.values(), key=lambda item: integer(item) or 0)))
        made = memory.new("array" if to.is_indirect else "list", to)
        element = to.element
        is_matrix = (
            element
            and not (element.value_class or element.is_container)
            and to.is_indirect
            and not element.type.library
        )
        for key, item in [*items.items(), *([(ANY, given.slots[ANY])] if ANY in given.slots else ())]:
            is_row = is_matrix and type(item) is Object and item.shape == "braces"
            made.slots[key] = (
                _converted(it, item, to if is_row else element, at, (), True) if type(item) is not Choice else item
            )
        made.slots[COUNT] = given.slots.get(COUNT, UNSET)
        if (to.type.length and is_declared and not is_matrix) or (
            to.type.length and not any(type(i) is Object for i in items.values())
        ):
            made.slots[COUNT] = it.evaluate(to.type.length)
            made.rest = None if key_of(made.slots[COUNT]) == len(items) else ZERO
        return made
    if to.is_library(MAP):
        made = memory.new("map", to)
        for pair in items.values():
            key, item = (memory.load_item(pair, Const(position)) for position in (0, 1))
            memory.write(made, key_of(key), converted(it, Argument(item), to.element, at))
        return made
    if (definition := to.value_class) and not definition.constructors:
        return _aggregate(it, definition, TypeValue(to, bound), items, at)  # type: ignore[arg-type]
    if to.value_class or to.type.name in c_type:
        return construct(it, TypeValue(to, bound), Invocation(to.type.name, arguments, at))
    if to.type.name.startswith("cl_") and to.type.name[-1].isdigit():  # a vector type
        inner = arguments[0].value if len(items) == 1 and type(arguments[0].value) is Object else given
        memory.note_whole_read(inner)
        return memory.new("list", None, dict(inner.slots))
    if len(arguments) <= 1:
        return converted(it, (*arguments, Argument(NULL if to.type.name == "optional" else ZERO))[0], to, at)
    return given if not to.is_foreign else Unknown(f"`{to.type.name}`", at, inputs=list(items.values()), kind=to)


def _aggregate(it: Interpreter, definition: Class, to: TypeValue, items: dict[object, Value], at: At) -> Value:
    """A struct whose members are given by position or by name."""
    if len(items) == 1 and (kind := kind_of(only := next(iter(items.values())))) and kind.value_class is definition:
        return converted(it, Argument(only), to.kind, at)
    made = _blank(it, to)
    made.rest = ZERO
    fields = [member for known in reversed(definition.lineage) for member in known.fields]
    members = list({(member.owner, member.name): member for member in fields}.values())  # Arms of an `#if` share names.
    items = items if any(type(key) is Field for key in items) else _by_name(fields, list(items.values())) or items
    names, position = [member.name for member in members], -1
    given = set()
    for key, item in items.items():
        position = names.index(key) if key in names else position + 1
        if position < len(members):
            member, kind = members[position], Kind.of_variable(members[position])
            given.add(member)
            if kind.type.form == "[]" and type(item) is Const and item.value and not isinstance(item.value, str):
                made.rest = item = Unknown("a list with its inner braces left out", at)
                break
            it.store(Ref(made, member.field), converted(it, Argument(item), kind, at, is_declared=True), at)
    _initialize(
        it, made, [member for known in definition.lineage for member in known.initialized if member not in given], at
    )
    return made


def _by_name(fields: Sequence[Variable], values: Sequence[Value]) -> dict[object, Value]:
    """Each member that an `#if` may leave out moves the positions of those after it. Empty if there is none."""
    found, optional = defaultdict[str, list[Value]](list), 0
    for position, (name, twins) in enumerate(groupby(fields, lambda member: member.name)):
        member, *others = twins  # Where each arm declares it, it has one position.
        if position - optional < len(values):
            found[name] += values[position - optional : position + 1]
            optional += not others and bool(member.owner and member.owner.is_optional(name))
    return {name: among(listed) for name, listed in found.items()} if optional else {}


def _blank(it: Interpreter, to: TypeValue) -> Object:
    made = it.memory.new("struct", to.kind)
    made.bound = to.bound
    return made


def _initialize(it: Interpreter, this: Value, members: Sequence[Variable], at: At) -> None:
    arms_by_name = defaultdict(list)
    for member in members if len(it.stack) < 32 else ():
        setup = partial(enter, it, member.setup, this, Invocation(member.name, (), at), None)
        arms_by_name[member.owner, member.name].append(setup)
    for setups in arms_by_name.values():
        it.flow.fork(setups, "the arm of an `#if`")


def _takes_braces(it: Interpreter, definition: Class | None, braces: Object) -> bool:
    """Whether a braced list is one argument of a constructor, and not all of them."""
    constructors, keys = definition.constructors if definition else (), it.memory.keys(braces)
    if any("list" in p.type.name or "vector" in p.type.name for one in constructors for p in one.parameters):
        return True
    call = Invocation("", [Argument(it.memory.read(braces, key)) for key in keys], it.function.at)
    is_designated = any(type(key) is Field for key in keys)
    return bool(constructors and keys) and (is_designated or not it.language.overloads(it, constructors, call))


def construct(it: Interpreter, to: TypeValue, call: Invocation) -> Value:
    kind, arguments, at = to.kind, call.arguments, call.at
    if kind.meanings[1:] and not kind.is_indirect:
        return _any_meaning(it, to, lambda one: construct(it, one, call))
    first = arguments[0].value if len(arguments) == 1 else None
    if type(first) is Object and first.shape == "braces" and not _takes_braces(it, kind.value_class, first):
        return converted(it, arguments[0], kind, at, to.bound, is_declared=True)
    if kind.type.form == "[]":
        return it.memory.new("array", kind, {COUNT: it.evaluate(kind.type.length)} if kind.type.length else {})
    if definition := kind.value_class:
        return _instance(it, definition, to, call)
    if not kind.is_indirect and (made := c_type.apply(it, call._replace(receiver=None, kind=kind), kind.type.name)):
        return made
    if len(arguments) == 1 and (
        kind.type.form or not kind.is_foreign or kind.type.name.startswith("cl_") or INTEGER.fullmatch(kind.type.name)
    ):
        return converted(it, arguments[0], kind, at)
    if not arguments and (kind.is_indirect or kind.type.name.startswith("cl_") or INTEGER.fullmatch(kind.type.name)):
        return UNSET
    for value in call.values:
        give_away(it, value)
        if type(value) is Ref and isinstance(value.key, str):
            if kind.type.name not in ("Buffer", "Program", "Context"):
                it.keep(value, at)
            elif value is call.values[-1] and type(it.memory.load(value)) is Const:
                it.store(value, Status(), at)
    return Unknown(f"`{call.text or kind.type.name}`", at, inputs=call.values, kind=kind)


def _instance(it: Interpreter, definition: Class, to: TypeValue, call: Invocation) -> Value:
    constructors, arguments = definition.constructors, call.arguments
    if len(arguments) == 1 and (kind := kind_of(arguments[0].value)) and kind.value_class is definition:
        constructors = [one for one in constructors if [p.type.name for p in one.parameters] == [definition.name]]
        if not constructors:
            return converted(it, arguments[0], to.kind, call.at)
    if not constructors and arguments and not definition.bases:
        return _aggregate(it, definition, to, dict(enumerate(call.values)), call.at)
    made = _blank(it, to)
    _run_constructor(it, definition, made, call)
    return made


def _run_constructor(it: Interpreter, definition: Class, this: Value, call: Invocation) -> None:
    fitting = it.language.overloads(it, definition.constructors, call) if definition.constructors else ()
    ways = [partial(invoke, it, fitting, this, call._replace(is_dropped=True, bound=()))] if fitting else []
    is_sure = fitting and (call.arguments or definition.constructors[1:] or not definition.is_optional(definition.name))
    it.flow.fork(ways if is_sure else [*ways, partial(_construct_by_default, it, definition, this, call)], "an `#if`")


def _construct_by_default(it: Interpreter, definition: Class, this: Value, call: Invocation) -> None:
    it.missed.update([definition.name] * bool(definition.constructors and call.arguments))
    if len(it.stack) < 32 and definition not in (base for known in definition.bases for base in known.lineage):
        _construct_bases(it, definition, definition.bases, this, call)  # It may inherit their constructors.
    _initialize(it, this, definition.initialized, call.at)


def _construct_bases(it: Interpreter, heir: Class, bases: Sequence[Class], this: Value, call: Invocation) -> None:
    runs = [partial(_run_constructor, it, base, this, call) for base in bases if base is not heir]
    for choices in [runs] if heir.has_rival_bases and runs else [[run] for run in runs]:
        it.flow.fork(choices, "the base that the build chooses")


@handles(Construct)
def _construct_parts(it: Interpreter, node: Construct) -> None:
    owner, this = it.frame.function.owner, it.frame.this
    if not owner or not this:
        return
    given = dict(node.given)
    is_delegating = owner.name in given
    unnamed = [base for base in owner.bases if base.name not in given and not is_delegating]
    _construct_bases(it, owner, unnamed, this, Invocation(owner.name, (), node.at))
    _initialize(
        it, this, [member for member in owner.initialized if member.name not in given and not is_delegating], node.at
    )
    for name, written in node.given:
        call = Invocation(name, [it.argument(one) for one in written], node.at)
        member = next((item for item in owner.own(name) if isinstance(item, Variable)), None)
        made = type_value(it, member.type if member else it.frame.function.result._replace(name=name))
        if member:
            is_bound = member.type.form == "&" and call.arguments
            value = converted(it, call.arguments[0], made.kind, node.at) if is_bound else construct(it, made, call)
            place = it.memory.member(this, member.field)
            if type(value) is Alias and not member.type.const:
                it.keep(value.place, node.at)
            if type(value) is Alias and type(place) is Ref and type(this) is Object:
                it.memory.put(place.holder, place.key, value)
            else:
                it.store(place, ZERO if value is UNSET else it.loaded(value), node.at)
        elif made.kind.definition:
            it.flow.fork([partial(_run_constructor, it, base, this, call) for base in made.kind.classes], name)
        else:
            it.store(it.memory.member(this, Field(LIBRARY_BASE, owner.unit)), construct(it, made, call), node.at)


@handles(Make)
def _make(it: Interpreter, node: Make) -> Value:
    arguments = [it.argument(given) for given in node.arguments or ()]
    made = construct(it, type_value(it, node.type), Invocation(node.type.name, arguments, node.at))
    if not node.on_heap:
        return made
    return Ref(made, 0) if type(made) is Object and made.shape == "array" else it.memory.cell(made)


@handles(Cast)
def _cast(it: Interpreter, node: Cast) -> Value:
    """A cast to a pointer gives a type to what had none."""
    argument, to = it.argument(node.value), type_value(it, node.type).kind
    value = argument.value
    if to.type.form != "*":
        return (
            value
            if type(value) in (Choice, Pick) and to.definition
            else it.loaded(converted(it, argument, to, node.at))
        )
    return _typed(value, to)


@c_function("#derived", 1, 1)
def _derived(it: Interpreter, call: Invocation) -> Value:
    """`this` may be cast to any class that derives from its own."""
    owner, this = it.frame.function.owner, it.frame.this
    heirs = it.index.references.heirs(owner) if owner and type(this) is not Object else ()
    others = (Unknown("the object", call.at, FROM_CALLERS, kind=Kind.of_class(heir)) for heir in heirs)
    return among((call.values[0], *map(it.memory.outside, others)))


def _typed(pointer: Value, to: Kind) -> Value:
    """Memory from an allocator, or behind a `void *`, gets the type that it is used as."""
    if to.type.name in ("void", "char", "auto"):
        return pointer
    if (
        type(pointer) is Ref
        and type(pointer.holder) is Object
        and pointer.holder.shape == "array"
        and not pointer.holder.slots
    ):
        pointer.holder.adopt(to)
    elif type(plain := unchanged(pointer)) is Outside and to.definition and plain.parent and not plain.children:
        plain.kind = plain.kind if plain.kind and _derives(plain.kind, to) else to
    elif type(pointer) is Unknown and to.definition and not (pointer.kind and _derives(pointer.kind, to)):
        return Unknown(pointer.what, pointer.at, pointer.wants, [pointer], kind=to)
    return pointer
