"""Which overload a C++ call means, and what a call that is not entered may write."""

from collections.abc import Sequence

from clspec.host.arithmetic import compute
from clspec.host.effects import API, ASSIGNING_MACRO, BYTE_READERS, MUTATORS, PARSER, QUERY, READS_ONLY, may_fill
from clspec.host.interpreter.calls import give_away
from clspec.host.interpreter.state import Interpreter, Invocation
from clspec.host.kinds import FLOAT, INTEGER, Kind
from clspec.host.library.containers import spoil
from clspec.host.library.strings import text_of
from clspec.host.nodes import At
from clspec.host.symbols import CONVERSION, Function, Parameter, Variable, replacing
from clspec.host.values import (
    COUNT,
    UNSET,
    Argument,
    Closure,
    Const,
    External,
    Handle,
    Object,
    Op,
    Outside,
    Ref,
    Status,
    TypeValue,
    Unknown,
    Value,
    among,
    arms,
    integer,
    kind_of,
    string,
    unchanged,
)

_UNFIT, _POSSIBLE, _FIT = range(3)
_CONVERSIONS = {
    *(("pointer", "text"), ("text", "pointer"), ("pointer", "object"), ("object", "pointer")),
    *(("number", "object"), ("text", "object")),
}
_RETURN_OBJECTS = ("clCreate", "clLink", "clEnqueueMap", "clSVM", "clGetExtension")
_MAX_MEMBERS = 200
_MAX_NESTING = 3


def _category(kind: Kind) -> str:
    name = kind.type.name
    if "string" in name.lower() or (name == "char" and kind.is_indirect):
        return "text"
    if kind.is_indirect:
        return "pointer"
    return "number" if INTEGER.fullmatch(name) or FLOAT.fullmatch(name) or name == "bool" else "object"


def _given_category(value: Value, kind: Kind | None) -> str:
    """Empty if that is not known."""
    if type(value) is Const and value.value:
        return "text" if isinstance(value.value, str) else "number"
    if type(value) is Ref or (type(value) is Object and value.shape == "array"):
        return "pointer"
    if kind and (kind.is_foreign or _category(kind) != "object"):
        return _category(kind)
    return "object" if type(value) in (Handle, Closure, Object) and not _is_braces(value) else ""


def _fit(function: Function, parameter: Parameter, value: Value) -> int:
    """`_UNFIT` only where the argument plainly cannot convert."""
    to, kind = Kind.written_in(function, parameter.type), kind_of(value)
    wanted, is_copy = _category(to), function.is_constructor and to.definition is function.owner
    if not to.definition and not to.is_foreign and wanted == "object":
        return _POSSIBLE  # a template parameter
    is_made = bool(to.value_class and to.value_class.constructors and not is_copy)
    if kind and kind.definition:
        if to.definition and to.definition.name in (known.name for known in kind.definition.lineage):
            return _FIT
        return (
            _POSSIBLE
            if is_made or kind.definition.find(CONVERSION) or to.type.name == "void" or to.type.library
            else _UNFIT
        )
    given, wants_kernel = _given_category(value, kind), "kernel" in to.type.name.lower()
    if not given or to.value_class:
        return _POSSIBLE if is_made or not given else _UNFIT
    if given == wanted:
        is_same = (
            given != "object" or (kind and kind.type.name == to.type.name) or (type(value) is Handle and wants_kernel)
        )
        return _FIT if is_same else _POSSIBLE
    return _POSSIBLE if (given, wanted) in _CONVERSIONS and not (wants_kernel and given != "pointer") else _UNFIT


def _is_braces(value: Value) -> bool:
    return type(value) is Object and value.shape == "braces"


def overloads(it: Interpreter, functions: Sequence[Function], call: Invocation) -> Sequence[Function]:
    """Those that no other fits better in every argument."""
    count = len(call.arguments)

    def takes(function: Function) -> bool:
        parameters = function.parameters
        if parameters and parameters[-1].gathers:
            return count >= len(parameters) - 1
        return count == len(parameters) or (count < len(parameters) and function.default(count) is not None)

    counted = list(filter(takes, functions))
    if len(counted) < 2:
        return counted
    it.budget.spent += len(counted) * count
    values = [unchanged(value) for value in call.values]
    fits = {
        f: [_POSSIBLE if p.gathers else _fit(f, p, v) for p, v in zip(f.parameters, values, strict=False)]
        for f in counted
    }
    fits = {function: fit for function, fit in fits.items() if _UNFIT not in fit} or fits
    best = max(map(sum, fits.values()))
    found = [function for function, fit in fits.items() if sum(fit) == best]
    found += replacing(found, list(fits))
    mutable = [one for one in found if not (one.is_const and one.result.form)]  # A const twin lends the same place.
    return mutable if mutable and len({function.owner for function in found}) == 1 else found


def lend(it: Interpreter, argument: Argument, to: Function, taken: Parameter, output: Unknown) -> None:
    declared, at = taken.type, output.at or to.at
    value, place = argument
    if not declared.form and INTEGER.fullmatch(declared.name):
        return
    kind = Kind.written_in(to, declared)
    is_made = it.makes_objects and kind.value_class and any(one in it.plan for one in kind.value_class.constructors)
    if is_made and not ((given := kind_of(value)) and given.definition is kind.definition):
        it.language.passed(it, argument, kind, at)
    if declared.const or (type(value) is Const and not place):
        return
    if may_fill(to, declared):
        _fill_members(it, value, output, at, is_sure=False)
    holds_no_members = not kind.definition or declared.is_double
    if kind.type.form == "&" or kind.type.name == "span":
        if place and holds_no_members and (to.is_constructor or to.result.form or to.may_assign(taken.name)):
            _overwrite(it, place, output, at)
    elif (kind.is_indirect or not kind.is_foreign or "iterator" in kind.type.name) and holds_no_members:
        _write_through(it, value, output, at)


def _overwrite(it: Interpreter, place: Value, output: Value, at: At, is_certain: bool = False) -> None:
    """The place may get the value. The members of a struct are left to be judged by their names."""
    old = it.memory.load(place)
    kind = kind_of(old)
    if (type(old) is Object and old.shape != "struct") or (kind and (kind.is_container or kind.type.form == "[]")):
        spoil(it, old, output, at)
    elif not (kind and kind.value_class):
        it.store(place, output if is_certain else among((old, output)), at)


def _write_through(it: Interpreter, pointer: Value, output: Value, at: At, is_certain: bool = False) -> None:
    for one in arms(pointer):
        one = unchanged(one.operands[0] if type(one) is Op and one.symbol == "+" else one)
        if type(one) is Ref and (isinstance(one.key, str) or not isinstance(one.key, int | Value)):
            _overwrite(it, one, output, at, is_certain and one is pointer)
            continue
        holder = one.holder if type(one) is Ref else one
        if type(holder) is Object and holder.shape != "struct":
            first = holder.slots.get(0)
            if not (type(first) is Object and first.shape == "struct"):
                spoil(it, holder, output, at)
        elif isinstance(holder, Outside | Unknown) and _is_writable_array(holder.kind):
            place = one if type(one) is Ref and one.key != 0 else it.memory.item(holder, Unknown("a position"))
            it.store(place, output, at)


def _is_writable_array(kind: Kind | None) -> bool:
    if not kind or kind.definition or kind.type.const:
        return False
    return (kind.is_indirect or kind.is_container) and kind.type.name != "void"


def _fill_members(it: Interpreter, pointer: Value, output: Value, at: At, is_sure: bool = True, depth: int = 0) -> None:
    """Unless the call surely reads bytes, only the numbers of a plain struct are in doubt."""
    array = pointer.holder if type(pointer) is Ref and pointer.key == 0 and not depth else pointer
    if type(array) is Object and array.shape in ("array", "list") and not depth:
        for key in it.memory.keys(array)[:_MAX_MEMBERS]:
            if type(item := array.slots[key]) is Object and item.shape == "struct":
                _fill_members(it, Ref(array, key), output, at, is_sure, 1)
                pointer = UNSET
    if not is_sure and not ((pointed := _pointed(it, pointer)) and pointed.definition):
        return
    holder = it.memory.holder(pointer) if isinstance(unchanged(pointer), Ref | Outside | Unknown) else pointer
    kind = kind_of(holder)
    if not kind or not kind.definition or (kind.definition.constructors and not is_sure):
        return
    for member in kind.definition.fields[:_MAX_MEMBERS]:
        own, place = Kind.of_variable(member), it.memory.member(holder, member.field)
        if own.value_class and depth < _MAX_NESTING:
            _fill_members(it, place, output, at, is_sure, depth + 1)
        elif is_sure or (INTEGER.fullmatch(own.type.name) and own.type.form != "*" and own.type.name != "char"):
            _overwrite(it, place, output, at)


def _pointed(it: Interpreter, pointer: Value) -> Kind | None:
    """The type behind a pointer. None for any other value."""
    if type(pointer) is Ref:
        kind = kind_of(it.memory.load(pointer)) or (pointer.holder.kind and pointer.holder.kind.element)
        return None if kind and kind.type.const else kind
    kind = kind_of(pointer)
    return kind if kind and kind.is_indirect and not kind.type.const else None


def _held(it: Interpreter, values: Sequence[Value]) -> list[Value]:
    """With what pointers and arrays hold now, since the variable for one program's text often serves the next."""
    found = []
    for value in (text_of(it, one) for one in values):
        holder = value.holder if type(value) is Ref else value
        if type(holder) is Object and holder.shape == "array":
            found += [it.memory.read(holder, key) for key in list(holder.slots) if key != COUNT]
        else:
            found.append(it.memory.load(value) if type(value) is Ref else value)
    return [text_of(it, one) for one in found]


def call_unknown(it: Interpreter, call: Invocation) -> Value:
    """A library function may write through any pointer, and in C++ through a reference. It passes its values on."""
    name, at = call.name, call.at
    if QUERY.fullmatch(name) and call.bound:
        return call.unknown()
    is_api = API.fullmatch(name) or QUERY.fullmatch(name)
    if is_api and not name.startswith(("get", "clGet", "clEnqueueRead", "clCreateKernels")):
        if not name.startswith(_RETURN_OBJECTS):
            return Status()
        if call.arguments and type(status := call.values[-1]) is Ref:
            it.store(status, Status(), at)
        return Unknown(f"`{call.text}`", at, inputs=_held(it, call.values) if "Program" in name else ())
    values = [text_of(it, value) for value in call.values]
    inputs = [call.this, *values]
    for value in sorted((*values, *call.bound), key=lambda one: type(one) is Closure):  # A callback gets the others.
        if type(value) is not Const:
            give_away(it, value)
        if type(value) is Object and value.shape == "struct":
            it.missed.add("operator()")
    if PARSER.fullmatch(name):
        it.memory.skip([None])
    if ASSIGNING_MACRO.fullmatch(name) and (call.is_dropped or "EACH" in name):
        for value, place in call.arguments:
            if place and _may_be_output(it, value, place):
                _overwrite(it, place, call.unknown(values), at)
    if READS_ONLY.fullmatch(name) and "printf" not in name[1:]:
        return Unknown(f"`{call.text}`", at, inputs=inputs)
    asked = "".join(
        f" for {value.name}" for value in values if type(value) is External and value.name.startswith("CL_")
    )
    output = Unknown(f"what {name}() writes{asked}", at, inputs=inputs)
    for made in (one.kind for one in call.bound if type(one) is TypeValue and one.kind.value_class):
        _fill_members(it, it.memory.new("struct", made), output, at)  # as `json.get<Options>()` does
    takes_references = not is_api and not READS_ONLY.fullmatch(name) and it.unit.takes_references(name)
    only_keeps = name in MUTATORS or any(type(value) is Closure for value in values)  # as a callback's data
    for value, place in () if READS_ONLY.fullmatch(name) else call.arguments:
        for pointer in _pointers_in(value):
            _write_through(it, pointer, output, at)
        if name in BYTE_READERS or name == "operator.*":
            _fill_members(it, value, output, at)
        elif not only_keeps:
            is_lent = place and takes_references and (kind := kind_of(value)) and kind.value_class
            _fill_members(it, place if place and is_lent else value, output, at, is_sure=False)
        if place and takes_references and _may_be_output(it, value, place):
            _overwrite(it, place, output, at)
        else:
            _write_through(it, value, output, at, bool(is_api))
    if call.receiver and call.receiver.place and name in MUTATORS:
        _overwrite(it, call.receiver.place, Unknown(output.what, at, inputs=values, likely=values[-1:]), at)
    elif call.receiver and call.receiver.place and any(_is_kernel(it, value) for value in values):
        _overwrite(it, call.receiver.place, Unknown(output.what, at, inputs=values), at)
    if is_api:
        return Status()
    likely = [value for value in values if (integer(value) or 0) > 1 and not READS_ONLY.fullmatch(name)]
    if values[1:] and "%" in (string(values[0]) or ""):
        likely = [compute("percent", values)]
    return Unknown(f"`{call.text}`", at, inputs=inputs, likely=likely)


def _pointers_in(table: Value) -> list[Value]:
    """A table of options holds the addresses of their variables."""
    array = table.holder if type(table) is Ref else table
    rows = array.slots.values() if type(array) is Object and array.shape == "array" else ()
    cells = ((row.slots.values() if type(row) is Object else getattr(row, "inputs", ())) for row in rows)
    return [cell for row in cells for cell in row if type(cell) is Ref and isinstance(cell.key, str | Variable)]


def _is_kernel(it: Interpreter, value: Value) -> bool:
    """Or its name."""
    kind = kind_of(value)
    return (
        type(value) is Handle or string(value) in it.index.kernels or bool(kind and "kernel" in kind.type.name.lower())
    )


def _may_be_output(it: Interpreter, value: Value, place: Value) -> bool:
    """Whether a library is likely to take it by reference. Kernels, ranges, C strings and pointers it is not."""
    if string(value) is not None and type(place) is Ref and type(place.key) is str:
        declared = it.frame.home(place.key).types.get(place.key)
        return bool(declared and "string" in declared.name.lower() and not declared.const)
    kind = kind_of(value)
    if kind and (
        kind.is_indirect or kind.type.const or kind.type.name == "NDRange" or "kernel" in kind.type.name.lower()
    ):
        return False
    return (
        type(value) not in (Handle, Closure, Ref)
        and not (type(value) is Object and value.shape == "array")
        and not string(value)
    )
