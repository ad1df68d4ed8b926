"""The calls that make and launch kernels: the C API, the C++ bindings, Boost.Compute and OpenCV."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import dropwhile

from clspec.host.interpreter.expressions import count_of, items_of
from clspec.host.interpreter.state import Allocated, Interpreter, Invocation, Launched
from clspec.host.kinds import INTEGER
from clspec.host.library.registry import c_function, c_method, c_type
from clspec.host.library.strings import text_of
from clspec.host.nodes import Type
from clspec.host.symbols import Field, Variable
from clspec.host.values import (
    NOWHERE,
    ONE,
    UNSET,
    ZERO,
    Argument,
    Choice,
    Const,
    Handle,
    Object,
    Op,
    Outside,
    Ref,
    Status,
    Unknown,
    Value,
    among,
    arms,
    kind_of,
    spread,
    unchanged,
)

_KERNEL, _SIZES, _NDRANGE = Type("cl_kernel"), Type("size_t", form="*"), Type("NDRange", library=True)
_RANGE = re.compile(r"NDRange|extents|dim")
_NOT_RANGES = re.compile(r"(?i).*(?:queue|event|vector).*")
_LAUNCH_ARGUMENTS = Type("EnqueueArgs", library=True)


def _members_from(it: Interpreter, pointer: Value) -> tuple[Value, Sequence[Variable]]:
    """A struct that the pointer leads into, and its members from there on."""
    target = it.memory.load_item(pointer) if type(pointer) is Ref else pointer
    if isinstance(target, Object) and target.kind and target.kind.definition:
        return target, target.kind.definition.fields
    if type(pointer) is Ref and type(pointer.key) is Field and (kind := pointer.holder.kind) and kind.definition:
        return pointer.holder, list(dropwhile(lambda member: member.name != pointer.key, kind.definition.fields))
    return pointer, ()


def _size_at(it: Interpreter, position: int, pointer: Value) -> Value:
    memory, (holder, members) = it.memory, _members_from(it, unchanged(pointer))
    if members and not members[0].type.form:
        return memory.load(memory.member(holder, members[position].field)) if position < len(members) else UNSET
    array = memory.load(memory.member(holder, members[0].field)) if members else pointer
    return memory.load_item(array, Const(position))


def _pointed(it: Interpreter, pointer: Value) -> list[Value]:
    """The sizes in an array, or in a struct that stands for one."""
    return [spread(pointer, partial(_size_at, it, position)) for position in range(3)]


def as_range(it: Interpreter, value: Value) -> Value:
    """A number stands for a range of one dimension."""

    def ranged(one: Value) -> Value:
        kind = kind_of(one)
        is_number = type(one) in (Const, Op) or bool(
            kind and not kind.is_indirect and INTEGER.fullmatch(kind.type.name)
        )
        if type(one) is Const and not one.value:
            return it.memory.sequence([])
        return it.memory.sequence([one]) if is_number else one

    return spread(value, ranged)


def launch(
    it: Interpreter,
    call: Invocation,
    kernel: Value,
    rank: Value,
    local: Sequence[Value],
    whole: Sequence[Value],
    whole_rank: Value | None = None,
) -> Value:
    is_dropped = call.is_dropped and call.name.startswith("clEnqueue")  # The bindings may throw.
    it.launches.append(
        Launched(it.chain(call.at), it.flow.guard, kernel, rank, local, whole_rank or rank, whole, is_dropped)
    )
    return Status()


def launch_ranges(it: Interpreter, call: Invocation, kernel: Value, whole: Value, local: Value) -> Value:
    """Each range is a list of sizes, and an empty one or a null pointer gives none."""
    sizes, group = ([it.memory.load_item(one, Const(n)) for n in range(3)] for one in (whole, local))
    count = count_of(it, local)
    if type(count) is Const:
        group[0] = group[0] if count.value else NOWHERE
    else:
        group[0] = Op("first", (count, group[0]))
    return launch(it, call, kernel, count, group, sizes, count_of(it, whole))


def _kernel(it: Interpreter, argument: Argument, call: Invocation) -> Value:
    return it.language.passed(it, argument, it.kind(_KERNEL), call.at)


@c_function("clEnqueueNDRangeKernel", 9, 9)
def _enqueue(it: Interpreter, call: Invocation) -> Value:
    sizes = it.kind(_SIZES)
    local, whole = (_pointed(it, it.language.passed(it, call.arguments[n], sizes, call.at)) for n in (5, 4))
    return launch(it, call, _kernel(it, call.arguments[1], call), call.values[2], local, whole)


@c_function("clCommandNDRangeKernelKHR", 12, 12)
def _record(it: Interpreter, call: Invocation) -> Value | None:
    status = _enqueue(it, call._replace(arguments=call.arguments[2:]))
    made, unserved = it.launches[-1], Unknown("a command buffer, whose launches get no copy", call.at)
    it.launches[-1] = made._replace(local=[among((made.local[0], unserved)), *made.local[1:]])
    return status


@c_function("clEnqueueTask", 5, 5)
@c_method("enqueueTask enqueue_task", 1, 3)
def _enqueue_task(it: Interpreter, call: Invocation) -> Value:
    kernel = _kernel(it, call.arguments[call.name == "clEnqueueTask"], call)
    return launch(it, call, kernel, ONE, [Const(1, (call.at,))] * 3, [ONE] * 3)


@c_function("clCreateKernel", 3, 3)
def _create_kernel(it: Interpreter, call: Invocation) -> Value:
    program, name, status = call.values
    if type(status) is Ref:
        it.store(status, Status(), call.at)
    return Handle(text_of(it, name), program, call.at)


@c_function("clCloneKernel", 2, 2)
def _clone(_: Interpreter, call: Invocation) -> Value:
    return call.values[0]


@c_function("clCreateBuffer", 5, 5)
@c_type("Buffer", 3, 5)
def _create_buffer(it: Interpreter, call: Invocation) -> None:
    it.allocations.append(Allocated(it.chain(call.at), it.flow.guard, call.values[2], call.values[1]))


@c_type("Kernel kernel make_kernel KernelFunctor", 0, 4)
def _kernel_object(it: Interpreter, call: Invocation) -> Value:
    values = [text_of(it, value) for value in call.values]
    if values[2:] and type(values[-1]) is Ref and not uses_opencv(it):
        it.store(values[-1], Status(), call.at)
    if (
        len(values) < 2
        or (type(values[1]) is Const and not isinstance(values[1].value, str))
        or type(values[0]) is Handle
    ):
        return (*values, UNSET)[0]
    program, name = values[1::-1] if uses_opencv(it) else values[:2]
    return Handle(name, program, call.at)


@c_method("create_kernel createKernel", 1, 1)
def _kernel_of_program(it: Interpreter, call: Invocation) -> Value:
    return Handle(text_of(it, call.values[0]), call.this, call.at)


@c_type("NDRange", 0, 3)
def _range(it: Interpreter, call: Invocation) -> Value:
    values = call.values
    kind = kind_of(values[0]) if len(values) == 1 else None
    if len(values) == 1 and (type(values[0]) is Object or (kind and (kind.is_library(_RANGE) or kind.value_class))):
        return it.language.passed(it, call.arguments[0], call.kind, call.at)
    return it.memory.sequence(values, "list", call.kind)


@c_method("dimensions", 0, 0)
def _dimensions(it: Interpreter, call: Invocation) -> Value:
    return count_of(it, call.this)


def _ranges(it: Interpreter, call: Invocation, arguments: Sequence[Argument]) -> list[Value]:
    kind = it.kind(_NDRANGE)
    return [it.language.passed(it, argument, kind, call.at) for argument in arguments]


@c_method("enqueueNDRangeKernel", 3, 6)
@c_method("enqueue_1d_range_kernel", 4, 5)
def _enqueue_ranges(it: Interpreter, call: Invocation) -> Value:
    whole, local, *_ = *_ranges(it, call, call.arguments[2:4]), it.memory.sequence([])
    return launch_ranges(it, call, _kernel(it, call.arguments[0], call), whole, local)


@c_method("enqueue_nd_range_kernel", 4, 6)
def _enqueue_boost(it: Interpreter, call: Invocation) -> Value | None:
    values = call.values
    if len(values) < 5 or type(values[1]) is Object:
        return _enqueue_ranges(it, call)
    return launch(it, call, values[0], values[1], _pointed(it, values[4]), _pointed(it, values[3]))


def _is_range(value: Value, is_first: bool) -> bool:
    """Otherwise it is a queue or an event."""
    kind = kind_of(value)
    if kind and kind.type.name not in ("", "auto"):
        is_other = _NOT_RANGES.fullmatch(kind.type.name) or kind.is_indirect or (is_first and kind.definition)
        return not is_other and (
            not is_first or bool(_RANGE.fullmatch(kind.type.name) or INTEGER.fullmatch(kind.type.name))
        )
    return not is_first or all(type(one) in (Const, Op, Object) for one in arms(value))


@c_type("EnqueueArgs", 1, 5)
def _launch_arguments(it: Interpreter, call: Invocation) -> Value:
    given = [a for n, a in enumerate(call.arguments) if _is_range(a.value, n == 0) or len(call.arguments) == 1]
    return _bound(it, _ranges(it, call, given[-2:]))


def _bound(it: Interpreter, ranges: Sequence[Value], kernel: Value = UNSET) -> Value:
    whole, local, *_ = *ranges, it.memory.sequence([]), it.memory.sequence([])
    return it.memory.sequence([whole, local, kernel], "list", it.kind(_LAUNCH_ARGUMENTS))


@c_method("bind", 3, 4)
@c_type("KernelFunctor", 5, 5)
def _bind(it: Interpreter, call: Invocation) -> Value | None:
    """The functor of the first C++ bindings holds its ranges."""
    kernel = call.this if call.name == "bind" else call.values[0]
    return (
        _bound(it, _ranges(it, call, call.arguments[-2:]), kernel)
        if type(kernel) is Handle
        or any(it.index.has_text(it.unit.name, one) for one in ("KernelFunctor", "cl::Kernel"))
        else None
    )


def _holds_ranges(value: Value) -> bool:
    kind = kind_of(value)
    return bool(kind and kind.type.name == _LAUNCH_ARGUMENTS.name and not kind.definition)


def call_functor(it: Interpreter, callee: Value, call: Invocation) -> Value | None:
    """A launch, if the first argument or the callee itself holds ranges."""
    memory, first = it.memory, (*call.values, UNSET)[0]
    if type(first) is Object and first.shape == "braces" and Handle in map(type, arms(callee)):
        first = _launch_arguments(it, call._replace(arguments=list(map(Argument, items_of(it, first) or ())))) or UNSET
    if _holds_ranges(first):
        ranges, kernel = first, text_of(it, callee)
    elif _holds_ranges(callee) and type(callee) in (Object, Choice):
        ranges, kernel = callee, memory.load_item(callee, Const(2))
    else:
        return None
    return launch_ranges(it, call, kernel, *(memory.load_item(ranges, index) for index in (ZERO, ONE)))


def uses_opencv(it: Interpreter) -> bool:
    return it.index.has_text(it.unit.name, "ocl::")


@c_method("create", 2, 4)
def _opencv_create(it: Interpreter, call: Invocation) -> Value | None:
    place = call.receiver and call.receiver.place
    kind = kind_of(call.this)
    is_kernel = call.this is UNSET or type(call.this) is Handle or (kind and kind.type.name == "Kernel")
    if not place or not is_kernel or not uses_opencv(it):
        return None
    it.store(place, Handle(text_of(it, call.values[0]), call.values[1], call.at), call.at)
    return Status(1)


@c_method("args")
def _opencv_arguments(it: Interpreter, call: Invocation) -> Value | None:
    return call.this if uses_opencv(it) else None


@c_method("runTask", 1, 2)
@c_method("run run_", 4, 5)
def _opencv_run(it: Interpreter, call: Invocation) -> Value | None:
    if not uses_opencv(it) or (type(call.this) is Outside and call.this.kind and call.this.kind.type.name != "Kernel"):
        return None
    single = it.memory.sequence([Const(1, (call.at,))], "array")
    rank, whole, local = (ONE, single, single) if call.name == "runTask" else call.values[:3]
    launch(it, call, call.this, rank, _pointed(it, local), _pointed(it, whole))
    return Status(1)
