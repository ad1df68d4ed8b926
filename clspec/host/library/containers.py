"""What lists and maps do in every language."""

from collections.abc import Callable

from clspec.host.arithmetic import compute
from clspec.host.interpreter.calls import item_or
from clspec.host.interpreter.expressions import count_of, items_of, name_items
from clspec.host.interpreter.state import Interpreter, Invocation
from clspec.host.kinds import MAP
from clspec.host.library.registry import function, method
from clspec.host.nodes import At
from clspec.host.values import (
    ANY,
    APPENDED,
    COUNT,
    MISSING,
    NULL,
    ONE,
    UNSET,
    ZERO,
    Alias,
    Const,
    Object,
    Op,
    Outside,
    Ref,
    Unknown,
    Value,
    among,
    arms,
    kind_of,
    spread,
    string,
    unchanged,
    value_of,
)


def any_item(it: Interpreter, collection: Value) -> Value:
    return it.memory.load_item(collection, Unknown("a position"))


def is_map(value: Value) -> bool:
    kind = kind_of(value)
    return any(type(one) is Object and one.shape == "map" for one in arms(value)) or bool(kind and kind.is_library(MAP))


def computed(it: Interpreter, count: Value, item: Callable[[Value], Value]) -> Object:
    """A list whose items are worked out when they are read."""
    made = it.memory.new("list", None, {COUNT: count})
    made.formula = item
    return made


def append(it: Interpreter, collection: Value, item: Value, at: At) -> None:
    memory, holder = it.memory, unchanged(collection)
    count = count_of(it, collection)
    position = count
    if type(holder) is Outside:
        position = Op("appended", (memory.read(holder, APPENDED),))
        memory.put(holder, APPENDED, compute("+", (position.operands[0], ONE)))
        it.constants[holder, "last"] = position
    it.store(memory.item(collection, position), item, at)
    if it.unit.language == "python":
        name_items(item)
    grown = Unknown("the length of a list", at) if type(holder) is Outside else compute("+", (count, ONE))
    it.store(memory.item(collection, Const(COUNT)), grown, at)


def spoil(it: Interpreter, collection: Value, value: Value, at: At) -> None:
    """Any item, and their number, may have become the value."""
    it.store(it.memory.item(collection, Unknown("a position")), value, at)
    kind = kind_of(collection)
    if any(type(one) is Object and one.shape == "list" for one in arms(collection)) or (kind and kind.is_container):
        unknown = value if type(value) is Unknown else Unknown("the length of a list", at)
        it.store(it.memory.item(collection, Const(COUNT)), among((count_of(it, collection), unknown)), at)


def entries(it: Interpreter, mapping: Value, entry: Callable[[Value, Value], Value]) -> Value:
    """A list of what `entry` makes of each key and the place of its value."""
    memory, holder = it.memory, unchanged(mapping)
    if type(holder) is Object:
        memory.note_whole_read(holder)
    if type(holder) is Object and not holder.base and memory.peek(holder, ANY) is UNSET:
        listed = memory.keys(holder)
        if holder.kind and holder.kind.type.name == "map" and {*map(type, listed)} in ({int}, {str}):
            listed.sort()
        return memory.sequence([entry(value_of(key), Ref(holder, key)) for key in listed])
    known = [value_of(key) for key in memory.keys(holder)] if type(holder) is Object else []
    keys: dict[Value, Value] = {}

    def item(index: Value) -> Value:
        key = keys.setdefault(index, Unknown("a key of a map", inputs=[mapping], likely=known))
        return entry(key, memory.item(mapping, key))

    return computed(it, Unknown("the length of a map"), item)


@function("#items", 1, 1)
def _iterated(it: Interpreter, call: Invocation) -> Value:
    return Alias(it.memory.cell(iterated(it, call.values[0])))


def iterated(it: Interpreter, collection: Value) -> Value:
    """C++ goes through a map's pairs, and Python through its keys."""
    if not is_map(collection):
        return collection
    if it.unit.language == "python":
        return entries(it, collection, lambda key, _: key)
    return entries(it, collection, lambda key, place: it.memory.sequence([key, Alias(place)]))


@function("#count len size ssize", 1, 1)
def _count(it: Interpreter, call: Invocation) -> Value:
    return length(it, call.values[0])


def length(it: Interpreter, value: Value) -> Value:
    def one_length(one: Value) -> Value:
        if string(one) is not None:
            return compute("length", (one,))
        return Unknown("the length of a map") if is_map(one) else count_of(it, one)

    return spread(value, one_length)


@method("size length", 0, 0)
def _size(it: Interpreter, call: Invocation) -> Value:
    return length(it, call.this)


@method("append push_back add push", 1, 1)
def _append(it: Interpreter, call: Invocation) -> Value:
    kind = kind_of(call.this)
    item = it.language.passed(it, call.arguments[0], kind.element if kind else None, call.at)
    append(it, call.this, item, call.at)
    return NULL


@method("extend", 1, 1)
def _extend(it: Interpreter, call: Invocation) -> Value:
    more = iterated(it, call.values[0])
    items = items_of(it, more)
    if items is None:
        spoil(it, call.this, any_item(it, more), call.at)
    for item in items or ():
        append(it, call.this, item, call.at)
    return NULL


@method("clear", 0, 0)
def _clear(it: Interpreter, call: Invocation) -> Value:
    holder = call.this
    if type(holder) is Object:
        for key in [*it.memory.keys(holder), ANY]:
            it.memory.put(holder, key, MISSING if holder.shape == "map" and key != ANY else UNSET)
        it.memory.put(holder, COUNT, ZERO)
    return NULL


@method("pop get setdefault", 1, 2)
def _look_up(it: Interpreter, call: Invocation) -> Value | None:
    mapping, (key, *rest) = call.this, call.values
    if it.unit.language != "python" or not (is_map(mapping) or string(key) or call.name != "pop"):
        return None
    found = item_or(it, mapping, key, (*rest, NULL if call.name != "pop" else UNSET)[0])
    if call.name == "setdefault" or (call.name == "pop" and type(mapping) is Object):
        it.language.store(it, it.memory.item(mapping, key), found if call.name == "setdefault" else MISSING, call.at)
    return found


@method("erase remove pop pop_back pop_front popleft discard sort reverse rotate")
def _reorder(it: Interpreter, call: Invocation) -> Value:
    """Each item stays one of those that there were."""
    item = any_item(it, call.this)
    if not is_map(call.this) and not isinstance(unchanged(call.this), Outside):
        spoil(it, call.this, item, call.at)
    elif call.name in ("sort", "reverse", "rotate") or (kind_of(call.this) and not is_map(call.this)):
        it.store(it.memory.item(call.this, Op("appended", (Unknown("a position"),))), UNSET, call.at)
    return item
