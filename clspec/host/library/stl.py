"""The containers and smart pointers of C++, and C's functions on memory."""

from functools import partial

from clspec.ctext.scalars import host_size
from clspec.host.arithmetic import as_number, compute
from clspec.host.interpreter.calls import item_or
from clspec.host.interpreter.expressions import count_of, items_of
from clspec.host.interpreter.state import ANY_CONSTRUCTOR, Interpreter, Invocation
from clspec.host.kinds import FLOAT, Kind
from clspec.host.library.containers import any_item, append, computed, is_map, iterated, length, spoil
from clspec.host.library.registry import c_function, c_method, c_type
from clspec.host.library.strings import is_text, text_of
from clspec.host.values import (
    COUNT,
    NULL,
    ONE,
    UNSET,
    ZERO,
    Alias,
    Argument,
    Const,
    Object,
    Outside,
    Ref,
    TypeValue,
    Unknown,
    Value,
    among,
    integer,
    key_of,
    kind_of,
    select,
    unchanged,
)

_MAX_FILLED = 64


def _element(call: Invocation) -> Kind | None:
    return call.kind.element if call.kind else None


def _converted(to: Kind | None, call: Invocation, item: Value) -> Value:
    """What a container holds once it is given the item. A constructor that converts one class to another is not run."""
    given = kind_of(item)
    if not to or to.type.form:
        return item
    if to.is_integer or FLOAT.fullmatch(to.type.name):
        return call.unknown([item]) if given and given.value_class else as_number(item, to.type)
    if to.value_class and given and given.value_class and to.value_class not in given.value_class.lineage:
        return call.unknown([item])
    return item


def _made(it: Interpreter, kind: Kind | None, call: Invocation, skipped: int = 0) -> Value:
    """An object of the kind, made from the call's arguments after the first few."""
    arguments = call.arguments[skipped:]
    if kind:
        return it.language.construct(it, TypeValue(kind), call._replace(arguments=arguments, receiver=None))
    it.missed.add(ANY_CONSTRUCTOR)
    return arguments[0].value if len(arguments) == 1 else call.unknown()


@c_function("malloc calloc alloca _alloca aligned_alloc memalign _aligned_malloc g_malloc g_malloc0 g_new g_new0")
def _allocate(it: Interpreter, call: Invocation) -> Value:
    made = it.memory.new("array")
    made.rest = ZERO if call.name.endswith(("calloc", "0")) else None
    return Ref(made, 0)


@c_function("make_unique make_shared")
def _make_pointer(it: Interpreter, call: Invocation) -> Value | None:
    made = call.bound[0] if call.bound else None
    if type(made) is not TypeValue:
        return None
    if made.kind.type.form == "[]":
        return Ref(it.memory.new("array", made.kind), 0)
    return it.memory.cell(it.language.construct(it, made, call._replace(bound=())))


@c_type("unique_ptr shared_ptr weak_ptr scoped_ptr auto_ptr optional function atomic span reference_wrapper", 0, 2)
def _wrapper(_: Interpreter, call: Invocation) -> Value:
    is_held = call.kind and call.kind.type.name in ("optional", "atomic") and call.values
    value = _converted(_element(call), call, call.values[0]) if is_held else (*call.values, NULL)[0]
    return held_by_optional(value) if call.kind and call.kind.type.name == "optional" else value


def held_by_optional(value: Value) -> Value:
    """An optional stands as its value, but zero in one is true."""
    return Unknown("an optional that holds zero") if integer(value) == 0 else value


@c_function("move forward as_const static_pointer_cast", 1, 1)
def _move(_: Interpreter, call: Invocation) -> Value:
    value, place = call.arguments[0]
    return Alias(place) if place else value


@c_function("dynamic_pointer_cast", 1, 1)
def _checked_cast(_: Interpreter, call: Invocation) -> Value:
    return among((call.values[0], NULL))


@c_method("value_or", 1, 1)
def _value_or(_: Interpreter, call: Invocation) -> Value:
    return select(call.this, call.this, call.values[0])


@c_function("ref cref addressof", 1, 1)
def _reference(_: Interpreter, call: Invocation) -> Value:
    return call.arguments[0].place or call.values[0]


@c_function("swap", 2, 2)
@c_method("swap", 1, 1)
def _swap(it: Interpreter, call: Invocation) -> Value | None:
    one, other = call.receiver or call.arguments[0], call.arguments[-1]
    if not one.place or not other.place:
        return None
    it.store(one.place, other.value, call.at)
    it.store(other.place, one.value, call.at)
    return NULL


@c_function("make_pair make_tuple dim", 1)
@c_type("pair tuple", 2)
def _tuple(it: Interpreter, call: Invocation) -> Value:
    items = enumerate(it.language.passed(it, argument, None, call.at) for argument in call.arguments)
    return it.memory.sequence([_converted(call.kind and call.kind.argument(n), call, item) for n, item in items])


@c_function("get", 1, 1)
def _get(it: Interpreter, call: Invocation) -> Value | None:
    """Of a tuple, an array or a struct."""
    whole, position = call.values[0], integer(call.bound[0]) if call.bound else None
    kind = kind_of(whole)
    members = kind.value_class.fields if kind and kind.value_class else ()
    if position is None:
        return None
    return Alias(
        it.memory.member(whole, members[position].field)
        if position < len(members)
        else it.memory.item(whole, Const(position))
    )


def filled(it: Interpreter, count: Value, item: Value, kind: Kind | None) -> Object:
    known = integer(count)
    if known is not None and known <= _MAX_FILLED and item is not UNSET:
        return it.memory.sequence(
            [it.memory.copy(item) if type(item) is Object else item for _ in range(known)], "list", kind
        )
    made = it.memory.new("list", kind, {COUNT: count})
    made.rest = None if item is UNSET or type(item) is Object else item
    return made


@c_type("vector list deque valarray VECTOR_CLASS QVector QList set initializer_list", 0, 2)
def _sequence(it: Interpreter, call: Invocation) -> Value:
    kind, values = call.kind, call.values
    first = values[0] if values else ZERO
    converted = partial(_converted, _element(call), call)
    if len(values) == 2 and (type(first) in (Ref, Object) or type(values[1]) is Ref):
        start = it.memory.item(first)
        return computed(
            it, compute("-", (values[1], start)), lambda index: converted(it.memory.load_item(start, index))
        )
    if len(values) == 1 and (((given := kind_of(first)) and given.is_container) or type(first) is Object):
        return it.language.passed(it, call.arguments[0], kind, call.at)
    return filled(it, first, converted(values[1]) if values[1:] else UNSET, kind)


@c_type("array", 0, 0)
def _array(it: Interpreter, call: Invocation) -> Value:
    kind = call.kind
    written = kind.type.arguments[1:2] if kind else ()
    return it.memory.new("list", kind, {COUNT: it.evaluate(written[0])} if written else {})


@c_type("map unordered_map QMap QHash", 0, 0)
def _map(it: Interpreter, call: Invocation) -> Value:
    return it.memory.new("map", call.kind)


@c_method("at", 1, 1)
def _at(it: Interpreter, call: Invocation) -> Value:
    return Alias(it.memory.item(call.this, text_of(it, call.values[0])))


@c_method("front back", 0, 0)
def _end_item(it: Interpreter, call: Invocation) -> Value:
    last = it.constants.get((unchanged(call.this), "last")) or compute("-", (count_of(it, call.this), ONE))
    return Alias(it.memory.item(call.this, ZERO if call.name == "front" else last))


@c_function("begin cbegin end cend data", 1, 1)
@c_method("begin cbegin end cend data", 0, 0)
def _iterator(it: Interpreter, call: Invocation) -> Value:
    collection = call.this if call.receiver else call.values[0]
    if is_text(collection) and call.name == "data" and not isinstance(unchanged(collection), Outside):
        return collection
    if call.name == "data" and type(unchanged(collection)) is Outside:
        return collection
    if is_map(collection) and "end" in call.name:
        return Unknown("the end of a map", call.at)
    collection = iterated(it, collection)
    return it.memory.item(collection, count_of(it, collection) if "end" in call.name else ZERO)


@c_method("get value release lock load", 0, 0)
def _held(_: Interpreter, call: Invocation) -> Value | None:
    place = call.receiver.place if call.receiver and call.name == "value" else None
    return None if call.bound else Alias(place) if place else call.this


@c_method("reset store", 0, 2)
def _reset(it: Interpreter, call: Invocation) -> Value | None:
    place = call.receiver and call.receiver.place
    if place:
        it.store(place, (*call.values, NULL)[0], call.at)
    return place and NULL


@c_method("empty isEmpty", 0, 0)
def _empty(it: Interpreter, call: Invocation) -> Value:
    return compute("==", (length(it, call.this), ZERO))


@c_method("find", 1, 1)
def _find(it: Interpreter, call: Invocation) -> Value | None:
    key = text_of(it, call.values[0])
    pair = it.memory.sequence([key, Alias(it.memory.item(call.this, key))])
    return None if is_text(call.this) and not is_map(call.this) else it.memory.cell(pair)


@c_method("emplace_back")
def _emplace_back(it: Interpreter, call: Invocation) -> Value:
    append(it, call.this, item := _made(it, _element(call), call), call.at)
    return item


@c_method("emplace try_emplace insert insert_or_assign", 1)
def _insert(it: Interpreter, call: Invocation) -> Value | None:
    memory, first = it.memory, call.values[0]
    if not is_map(call.this):
        if call.name != "emplace" or isinstance(call.this, Object) or not (call.receiver and call.receiver.place):
            return None
        it.store(call.receiver.place, _made(it, _element(call), call), call.at)  # an optional
        return NULL
    if len(call.arguments) == 1:
        key, given = (memory.load_item(first, position) for position in (ZERO, ONE))
        value = it.language.passed(it, Argument(given), _element(call), call.at)
    else:
        key, value = first, _made(it, _element(call), call, 1)
    place = memory.item(call.this, text_of(it, key))
    is_kept = call.name != "insert_or_assign" and type(call.this) is Object
    it.language.store(it, place, item_or(it, call.this, text_of(it, key), value) if is_kept else value, call.at)
    return memory.sequence([memory.cell(memory.sequence([key, Alias(place)])), Unknown("whether it was new")])


@c_method("resize", 1, 2)
def _resize(it: Interpreter, call: Invocation) -> Value:
    if call.values[1:]:
        spoil(it, call.this, call.values[1], call.at)
    it.store(it.memory.item(call.this, Const(COUNT)), call.values[0], call.at)
    return NULL


@c_method("reserve count contains shrink_to_fit")
def _harmless(_: Interpreter, call: Invocation) -> Value:
    return Unknown(f"`{call.text}`", call.at)


@c_function("memcpy memmove", 3, 3)
def _copy_bytes(it: Interpreter, call: Invocation) -> Value | None:
    memory, (to, source, size) = it.memory, call.values
    start = memory.item(to)
    if (kind := kind_of(memory.load(start))) and kind.value_class:
        given = kind_of(memory.load_item(source))
        if not given or given.definition is not kind.definition:
            return None  # The struct is filled with other bytes.
    holder = start.holder if type(start) is Ref else None
    element = holder.kind.element if holder and holder.kind else None
    each, total = host_size(element.type.name) if element else None, integer(size)
    count = total // each if each and total is not None else None
    if count is not None and count <= _MAX_FILLED:
        for index in map(Const, range(count)):
            it.store(memory.item(start, index), memory.load_item(source, index), call.at)
    elif (type(start) is Ref and start.key != 0 and not isinstance(start.key, int)) or (
        element and element.value_class
    ):
        it.language.store(it, start, memory.load_item(source), call.at)
    else:
        copied = items_of(it, source)
        for position in range(len(copied) if copied else 3):
            item = memory.load_item(source, Const(position))
            place = memory.item(start, Const(position))
            it.store(place, call.unknown([item, memory.load(place)]), call.at)
        if not copied:
            it.store(memory.item(start, Unknown("a position")), call.unknown([any_item(it, source)]), call.at)
    return to


@c_function("memset ZeroMemory bzero", 2, 3)
def _clear_bytes(it: Interpreter, call: Invocation) -> Value | None:
    """Zero is no size and no kernel, so only a test could tell. It is told by a place that was never written."""
    if call.name == "memset" and key_of(call.values[1]) != 0:
        return None
    target = call.values[0]
    held = it.memory.load(target) if type(target) is Ref and target.key != 0 else target
    if type(holder := held.holder if type(held) is Ref else held) is Object:
        holder.rest = ZERO
        for key in it.memory.keys(holder):
            if type(old := it.memory.peek(holder, key)) is not Object:
                it.memory.put(holder, key, select(Unknown("the length"), ZERO, old))
    return target
