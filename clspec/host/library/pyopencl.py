"""The calls that make and launch kernels in pyopencl."""

import re

from clspec.host.arithmetic import compute, truth_of
from clspec.host.interpreter.state import Allocated, Interpreter, Invocation
from clspec.host.library.containers import computed
from clspec.host.library.opencl import launch_ranges
from clspec.host.library.registry import python_function, python_method
from clspec.host.values import ZERO, Const, Handle, Unknown, Value, arms, string

_KERNEL_GETTER = re.compile(r"(?i)(_*(get|create|make|find|load|build|lookup)\w*)?kernel(_?by_?name)?")


def _given(call: Invocation, position: int, name: str) -> Value:
    if position < len(call.arguments):
        return call.values[position]
    return call.keywords.get(name) or Unknown(f"the argument `{name}`", call.at)


def launch_kernel(it: Interpreter, call: Invocation, kernel: Value, whole: Value, local: Value) -> Value:
    launch_ranges(it, call, kernel, whole, local)
    if truth_of(call.keywords.get("g_times_l", ZERO)) is not False:
        made = it.launches[-1]
        it.launches[-1] = made._replace(whole=[compute("*", pair) for pair in zip(made.whole, made.local, strict=True)])
    return Unknown("an event", call.at)


@python_function("pyopencl.Kernel", 2, 2)
def _kernel(_: Interpreter, call: Invocation) -> Value:
    return Handle(call.values[1], call.values[0], call.at)


@python_function("pyopencl.Buffer", 2)
def _buffer(it: Interpreter, call: Invocation) -> None:
    it.allocations.append(Allocated(it.chain(call.at), it.flow.guard, _given(call, 2, "size"), call.values[1]))


@python_function("pyopencl.enqueue_task", 2)
def _task(it: Interpreter, call: Invocation) -> Value:
    one = it.memory.sequence([Const(1, (call.at,))])
    return launch_kernel(it, call, call.values[1], one, one)


@python_function("pyopencl.enqueue_nd_range_kernel")
def _enqueue(it: Interpreter, call: Invocation) -> Value:
    names = ("kernel", "global_work_size", "local_work_size")
    kernel, whole, local = (_given(call, position, name) for position, name in enumerate(names, 1))
    return launch_kernel(it, call, kernel, whole, local)


@python_method("all_kernels", 0, 0)
def _all_kernels(it: Interpreter, call: Invocation) -> Value:
    made: dict[Value, Value] = {}

    def kernel(index: Value) -> Value:
        return made.setdefault(index, Handle(Unknown("any kernel of a program", call.at), call.this, call.at))

    return computed(it, Unknown("the number of kernels", call.at), kernel)


def kernel_by_name(it: Interpreter, call: Invocation) -> Value | None:
    """A library's own way to look up a kernel."""
    is_getter = call.arguments and _KERNEL_GETTER.fullmatch(call.name)
    is_named = is_getter and all(string(name) in it.index.kernels for name in arms(call.values[-1]))
    return Handle(call.values[-1], call.unknown(), call.at) if is_named else None
