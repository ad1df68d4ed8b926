"""Evaluates the expressions that mean the same in every language."""

from clspec.ctext.scalars import host_size
from clspec.host.arithmetic import as_number, compute
from clspec.host.interpreter.state import Interpreter, handles
from clspec.host.nodes import (
    Address,
    Assign,
    Compound,
    Conditional,
    Dereference,
    Expression,
    Index,
    Items,
    Local,
    Logical,
    Member,
    Name,
    Opaque,
    Operation,
    SizeOf,
    Spread,
    Type,
    Update,
)
from clspec.host.symbols import Field
from clspec.host.values import (
    ANY,
    COUNT,
    ONE,
    ZERO,
    Alias,
    Argument,
    Const,
    Key,
    Object,
    Outside,
    Ref,
    Unknown,
    Value,
    among,
    arms,
    integer,
    key_of,
    kind_of,
    unchanged,
)


def count_of(it: Interpreter, collection: Value) -> Value:
    return it.memory.load_item(collection, Const(COUNT))


def items_of(it: Interpreter, collection: Value) -> list[Value] | None:
    """None if their number is not known."""
    count = integer(count_of(it, collection)) if type(collection) is Object else None
    return None if count is None or count > 1024 else [it.memory.read(collection, n) for n in range(count)]  # type: ignore[arg-type]


def name_items(value: Value) -> None:
    """Once a Python collection lies in a global or an attribute, those inside it go by that name too."""
    pending = [one for one in arms(value) if type(one) is Object and one.label(0)]
    for holder in pending:
        root = holder
        while root.parent:
            root = root.parent
        for key, held in holder.slots.items():
            for one in arms(held):
                if type(one) is Object and one.shape != "struct" and one.parent is None and one is not root:
                    one.parent, one.key = holder, key
                    pending.append(one)


@handles(Member)
def _member(it: Interpreter, node: Member) -> Value:
    return it.language.member(it, node)


@handles(Index)
def _index(it: Interpreter, node: Index) -> Value:
    return it.language.item(it, it.argument(node.base), it.evaluate(node.key), node.at)


@handles(Dereference)
def _dereference(it: Interpreter, node: Dereference) -> Value:
    return it.language.item(it, it.argument(node.pointer), None, node.at)


@handles(Address)
def _address(it: Interpreter, node: Address) -> Value:
    found = it.locate(node.place)
    if type(found) is not Alias:
        return it.memory.cell(found) if type(found) in (Object, Const) else found
    place = it.as_argument(found).place or found.place
    held = place.holder.slots.get(place.key) if type(place) is Ref else None
    return Ref(held, 0) if type(held) is Object and held.shape == "array" else place


@handles(Operation)
def _operation(it: Interpreter, node: Operation) -> Value:
    symbol, first = node.symbol, node.operands[0]
    if symbol == "/" and type(first) is SizeOf and first.operand and type(node.operands[1]) is SizeOf:
        return count_of(it, it.evaluate(first.operand))
    values = list(map(it.evaluate, node.operands))
    if symbol == "unary!":
        return compute(symbol, [it.language.truth(it, values[0])])
    if type(values[0]) is Object or type(values[-1]) is Object or (node.at and it.unit.language == "python"):
        found = it.language.operate(it, symbol, [Argument(value) for value in values], node.at or it.function.at)
        if found:
            return found
    return compute(symbol, values)


@handles(Logical)
def _logical(it: Interpreter, node: Logical) -> Value:
    left = it.evaluate(node.left)
    is_c = it.unit.language == "c"
    kept = (ZERO if node.is_and else ONE) if is_c else left
    arms = (lambda: it.evaluate(node.right), lambda: kept)
    return it.flow.branch(it.language.truth(it, left), *(arms if node.is_and else arms[::-1]))


def _names_place(node: Expression) -> bool:
    if type(node) is Conditional:
        return _names_place(node.yes) and _names_place(node.no)
    return type(node) in (Local, Name, Member, Index)


@handles(Conditional)
def _conditional(it: Interpreter, node: Conditional) -> Value:
    test = it.language.truth(it, it.evaluate(node.test))
    if _names_place(node):
        return Alias(it.flow.branch(test, lambda: it.place(node.yes), lambda: it.place(node.no)))
    return it.flow.branch(test, lambda: it.evaluate(node.yes), lambda: it.evaluate(node.no))


@handles(Compound)
def _compound(it: Interpreter, node: Compound) -> Value:
    it.execute(node.body)
    return it.locate(node.value)


@handles(Opaque)
def _opaque(it: Interpreter, node: Opaque) -> Value:
    if node.called:
        it.missed |= node.called
        it.memory.skip([None])
    return Unknown(node.what, node.at, inputs=[it.evaluate(operand) for operand in node.operands])


@handles(Spread)
def _stray_spread(it: Interpreter, node: Spread) -> Value:
    return Unknown("the items of a list", inputs=[it.evaluate(node.items)])


@handles(Assign)
def _assign(it: Interpreter, node: Assign) -> Value:
    return it.language.assign(it, node.target, node.value, node.at)


@handles(Update)
def _update(it: Interpreter, node: Update) -> Value:
    place, value = it.language.updated(it, node.target), it.evaluate(node.value)
    old = it.memory.load(place)
    operands = [Argument(old, place), Argument(value)]
    if isinstance(unchanged(old), Object) and it.language.operate(it, node.symbol + "=", operands, node.at):
        return Alias(place)
    new = compute(node.symbol, (old, value))
    if type(node.target) is Local:
        new = as_number(new, it.frame.home(node.target.slot).types.get(node.target.slot) or it.frame.function.result)
    it.store(place, new, node.at)
    return old if node.yields_old else new


@handles(Items)
def _items(it: Interpreter, node: Items) -> Value:
    slots: dict[Key, Value] = {}
    position: int | None = 0
    for key, item in node.items:
        given = it.evaluate(item.items if type(item) is Spread else item)
        values = items_of(it, given) if type(item) is Spread else [given]
        if values is None:
            position, values = None, [it.memory.load_item(given, Unknown("a position"))]
        for value in values:
            index = key if isinstance(key, Field) else key_of(it.evaluate(key)) if key is not None else position
            if isinstance(index, Value) or (key is None and position is None):
                slots |= {index: value} if key is not None else {}
                slots[ANY] = among((value, slots.get(ANY, value)))
            else:
                slots[index] = value
                position = index + 1 if isinstance(index, int) else position
    if not node.is_map:
        slots[COUNT] = Unknown("the length of a list", node.at) if position is None else Const(position)
    return it.memory.new("map" if node.is_map else "braces" if it.unit.language == "c" else "list", None, slots)


@handles(SizeOf)
def _size_of(it: Interpreter, node: SizeOf) -> Value:
    if node.size:
        return Const(node.size)
    if type(node.operand) is Name:
        aliases = [one for one in it.unit.find(node.operand.text) if isinstance(one, Type) and not one.form]
        sizes = [host_size(one.name) for one in aliases]
        return among(map(Const, sizes)) if sizes and all(sizes) else Unknown("the size of a type")
    value = unchanged(it.evaluate(node.operand)) if type(node.operand) is Local else None
    kind = kind_of(value) if value else None
    size = host_size(kind.type.name) if kind else None
    if size and kind and kind.type.form == "[]" and isinstance(value, Object) and type(value) is not Outside:
        return compute("*", (count_of(it, value), Const(size)))
    return Unknown("the size of a type")
