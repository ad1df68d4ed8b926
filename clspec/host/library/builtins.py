"""Python's built-in functions, and the methods of its dictionaries."""

from functools import reduce

from clspec.host.arithmetic import compute
from clspec.host.interpreter.calls import call_closure, give_away
from clspec.host.interpreter.expressions import count_of, items_of
from clspec.host.interpreter.state import Interpreter, Invocation
from clspec.host.library.containers import any_item, computed, entries, iterated, spoil
from clspec.host.library.registry import python_function, python_method
from clspec.host.values import (
    ANY,
    NULL,
    ONE,
    UNSET,
    ZERO,
    Closure,
    Const,
    Object,
    Outside,
    TypeValue,
    Unknown,
    Value,
    among,
    integer,
    spread,
    unchanged,
    value_of,
)


def _copied(it: Interpreter, value: Value, depth: int = 0) -> Value:
    return spread(value, lambda one: it.memory.copy(held, depth) if isinstance(held := unchanged(one), Object) else one)


def _present(it: Interpreter, collection: Value) -> Value:
    """Its items as they are now, for a list that is worked out later."""
    return spread(iterated(it, collection), lambda one: it.memory.copy(one, 0) if type(one) is Object else one)


@python_function("tuple list set frozenset array asarray", 0, 2)
def _sequence(it: Interpreter, call: Invocation) -> Value:
    if not call.arguments:
        return it.memory.sequence([])
    listed = iterated(it, call.values[0])
    return (
        listed
        if call.name.endswith("asarray") or (call.name == "tuple" and type(listed) is not Object)
        else _copied(it, listed)
    )


@python_function("copy deepcopy", 1, 1)
@python_method("copy tolist", 0, 0)
def _copy(it: Interpreter, call: Invocation) -> Value:
    return _copied(it, (*call.values, call.this)[0], 3 if call.name == "deepcopy" else 0)


@python_function("dict OrderedDict", 0, 1)
def _dictionary(it: Interpreter, call: Invocation) -> Value:
    made = it.memory.new("map")
    _update(it, call._replace(receiver=it.as_argument(made)))
    return made


@python_method("update", 0, 1)
def _update(it: Interpreter, call: Invocation) -> Value:
    memory, keywords = it.memory, dict(call.keywords)
    for other in filter(None, (*call.values, keywords.pop("**", None))):
        if type(other) is not Object or other.shape != "map" or other.base:
            is_pairs = type(other) is Object and other.shape == "list"
            pairs = items_of(it, other) if is_pairs else None
            for pair in [any_item(it, other)] if pairs is None else pairs:
                key = Unknown("a key") if pairs is None else memory.load_item(pair, ZERO)
                value = memory.load_item(pair, ONE) if is_pairs else pair
                it.language.store(it, memory.item(call.this, key), value, call.at)
            continue
        it.memory.note_whole_read(other)
        has_symbols = any(isinstance(slot, Value) for slot in other.slots)
        for slot, value in list(other.slots.items()):
            if value is not UNSET and not (slot == ANY and has_symbols):
                index = Unknown("a key") if slot == ANY else value_of(slot)
                it.language.store(it, memory.item(call.this, index), value, call.at)
    for name, value in keywords.items():
        it.language.store(it, memory.item(call.this, Const(name)), value, call.at)
    return NULL


@python_method("items iteritems keys values", 0, 0)
def _entries(it: Interpreter, call: Invocation) -> Value:
    def entry(key: Value, place: Value) -> Value:
        value = it.memory.load(place)
        return key if call.name == "keys" else value if call.name == "values" else it.memory.sequence([key, value])

    return entries(it, call.this, entry)


@python_function("range xrange", 1, 3)
def _range(it: Interpreter, call: Invocation) -> Value:
    start, stop, step = (ZERO, call.values[0], ONE) if len(call.values) == 1 else (*call.values, ONE)[:3]
    count = compute("max", (ZERO, compute("unary-", (compute("//", (compute("-", (start, stop)), step)),))))
    if type(count) is not Const:
        count = (
            Unknown("the length of a range", call.at, inputs=[count])
            if step is not ONE
            else compute("-", (stop, start))
        )
    return computed(it, count, lambda index: compute("+", (start, compute("*", (index, step)))))


@python_function("enumerate", 1, 2)
def _enumerate(it: Interpreter, call: Invocation) -> Value:
    items, start = _present(it, call.values[0]), (*call.values, call.keywords.get("start", ZERO))[1]
    return computed(
        it, count_of(it, items), lambda n: it.memory.sequence([compute("+", (n, start)), it.memory.load_item(items, n)])
    )


@python_function("zip", 1)
def _zip(it: Interpreter, call: Invocation) -> Value:
    parts = [_present(it, value) for value in call.values]
    count = reduce(lambda a, b: compute("min", (a, b)), [count_of(it, part) for part in parts])
    return computed(it, count, lambda index: it.memory.sequence([it.memory.load_item(part, index) for part in parts]))


@python_function("sorted reversed", 1, 1)
def _reordered(it: Interpreter, call: Invocation) -> Value:
    listed = _present(it, call.values[0])
    return computed(it, count_of(it, listed), lambda _: any_item(it, listed))


@python_function("filter filterfalse takewhile dropwhile", 2, 2)
@python_function("itertools.chain", 1)
def _selected(it: Interpreter, call: Invocation) -> Value:
    is_chain = call.name.endswith("chain")
    give_away(it, UNSET if is_chain else call.values[0])
    parts = [_present(it, value) for value in call.values[not is_chain :]]
    return computed(it, call.unknown(), lambda _: among(any_item(it, part) for part in parts))


@python_function("itertools.product", 1)
def _product(it: Interpreter, call: Invocation) -> Value | None:
    parts = [_present(it, value) for value in call.values]
    made = computed(it, call.unknown(), lambda _: it.memory.sequence([any_item(it, part) for part in parts]))
    return None if call.keywords else made


@python_function("next random.choice", 1, 2)
def _next(it: Interpreter, call: Invocation) -> Value:
    return among((any_item(it, call.values[0]), *call.values[1:]))


@python_function("dataclasses.field", 0, 0)
def _field(it: Interpreter, call: Invocation) -> Value | None:
    factory = call.keywords.get("default_factory")
    return (
        call_closure(it, factory, call._replace(keywords={}))
        if type(factory) is Closure
        else call.keywords.get("default")
    )


@python_function("#slice", 4, 4)
def _slice(it: Interpreter, call: Invocation) -> Value:
    whole, *bounds = call.values
    is_known = all(type(bound) is Const and not isinstance(bound.value, str | float) for bound in bounds)
    cut = slice(*map(integer, bounds)) if is_known and integer(bounds[2]) != 0 else None

    def part(one: Value) -> Value:
        if cut and type(one) is Const and isinstance(one.value, str):
            return Const(one.value[cut], one.trail)
        if cut and (items := items_of(it, one)) is not None:
            return it.memory.sequence(items[cut])
        if cut and cut.start is None and cut.step is None and (cut.stop or 0) >= 0:
            count = count_of(it, one)
            return computed(
                it, compute("min", (count, bounds[1])) if cut.stop else count, lambda n: it.memory.load_item(one, n)
            )
        return computed(
            it, Unknown("the length of a slice", call.at, inputs=[count_of(it, one)]), lambda _: any_item(it, one)
        )

    return spread(_present(it, whole), part)


@python_function("round", 1, 1)
def _round(_: Interpreter, call: Invocation) -> Value:
    return compute("round to even", call.values)


@python_function("isinstance", 2, 2)
def _is_instance(it: Interpreter, call: Invocation) -> Value:
    if type(kind := call.values[1]) is TypeValue:
        it.uncalled.pop(kind, None)
    return Unknown(f"`{call.text}`", call.at)


@python_method("insert splice appendleft extendleft", 1)
def _insert(it: Interpreter, call: Invocation) -> Value:
    added = call.values[-1] if call.name in ("insert", "appendleft") else any_item(it, call.values[-1])
    spoil(
        it,
        call.this,
        added if type(unchanged(call.this)) is Outside else among((added, any_item(it, call.this))),
        call.at,
    )
    return NULL
