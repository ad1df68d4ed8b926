"""Arithmetic functions, and the functions that end a program."""

from functools import reduce

from clspec.host.arithmetic import compute
from clspec.host.interpreter.expressions import items_of
from clspec.host.interpreter.state import Interpreter, Invocation
from clspec.host.library.registry import function
from clspec.host.values import UNSET, Unknown, Value, among

_SYMBOLS = {
    **dict.fromkeys(("int", "int32", "uint32", "int64", "uint64", "intp", "size_t", "cl_uint", "cl_int"), "int"),
    **dict.fromkeys(("uint", "uint32_t", "uint64_t", "int32_t", "int64_t", "cl_ulong", "long", "gsize"), "int"),
    **{name + tail: name for name in ("ceil", "floor", "sqrt", "log2", "log", "round") for tail in ("", "f")},
    **{"abs": "abs", "float": "float", "pow": "**", "powf": "**"},
}


@function(" ".join(_SYMBOLS), 1, 2)
def _arithmetic(_: Interpreter, call: Invocation) -> Value:
    return compute(_SYMBOLS[call.name], call.values)


@function("min MIN Min fmin fminf minimum __min qMin max MAX Max fmax fmaxf maximum __max qMax", 1)
def _extreme(it: Interpreter, call: Invocation) -> Value:
    symbol, values = "min" if "min" in call.name.lower() else "max", call.values
    if len(values) == 1:
        any_item = it.memory.load_item(values[0], Unknown("a position"))
        values = items_of(it, values[0]) or [any_item if call.keywords else call.unknown([any_item])]
    return among(values) if call.keywords else reduce(lambda a, b: compute(symbol, (a, b)), values)


@function("exit _exit _Exit quick_exit abort terminate ExitProcess __builtin_unreachable")
def _exit(it: Interpreter, _: Invocation) -> Value:
    it.flow.is_alive = False
    return UNSET
