"""Which expressions of a launch, as it is written, are its kernel and its local size."""

import ast
import re
from collections.abc import Sequence
from typing import NamedTuple

from clspec.host.floor.expressions import NOTHING
from clspec.host.floor.layout import MAX_EXPRESSION
from clspec.host.floor.texts import Call
from clspec.host.floor.tracing import Place, Sources
from clspec.host.python.syntax import last_name, leading

NULL, _ONE = ast.Constant(None), ast.Constant(1)
_CALLED = re.compile(r"\b(\w+)\s*\)?\s*[({]")
_FUNCTOR = re.compile(r"(\w+)\s*(?:\[[^\]]*\]\s*|\)\s*)?\(\s*(?:cl::)?\Z")
_CHAINED = re.compile(r"(\w+)\s*\.\s*args\s*\(")
_PASSED = re.compile(r"\s*(\w*EnqueueNDRangeKernel\w*)\s*,")  # to a macro that calls it
_MAX_MACROS = 4  # one inside the other


class Arguments(NamedTuple):
    kernel: ast.expr
    local: ast.expr
    rank: ast.expr = NOTHING


def _of_python(call: ast.Call) -> Arguments:
    name, given = last_name(call.func), [*call.args, *[NOTHING] * 4]
    if name.startswith("enqueue_"):
        return Arguments(given[1], _ONE if name == "enqueue_task" else given[3])
    return Arguments(call.func, [*leading(call), *[NOTHING] * 3][2])


def _is_object(first: ast.expr) -> bool:
    """Such as one that converts to a queue."""
    return isinstance(first, ast.Name | ast.Attribute) and not re.search(
        "(?i)glob|range|size|^g(?:ws|s)?$|off", last_name(first)
    )


def _of_c(name: str, given: Sequence[ast.expr], call: Call, is_api: bool) -> Arguments | None:
    if name == "clCommandNDRangeKernelKHR":
        return _of_c("", given[2:], call, True)
    if is_api and given[5:]:
        return Arguments(given[1], NULL if getattr(given[5], "value", 1) == 0 else given[5], given[2])
    if (is_c := "clEnqueueTask" in name) or name in ("enqueueTask", "enqueue_task"):
        return Arguments(given[is_c], _ONE) if len(given) > is_c else None
    if name == "enqueue_nd_range_kernel" and given[4:]:
        return Arguments(given[0], given[4], given[1])
    if name in ("enqueueNDRangeKernel", "enqueue_1d_range_kernel", "enqueue_nd_range_kernel") and given[2:]:
        return Arguments(given[0], (*given, NULL)[3])
    if name in ("run", "run_") and given[3:]:
        chained = _CHAINED.search(call.text.before(call.at, MAX_EXPRESSION))
        return Arguments(ast.Name(chained[1]) if chained else call.receiver, given[2], given[0])
    if name == "EnqueueArgs":
        functor = _FUNCTOR.search(call.text.before(call.at, 200))
        ranges = [one for one in given if not re.search("(?i)queue|event|^c?q$", last_name(one))]
        ranges = ranges[bool(ranges[1:] and ranges[0] is given[0] and _is_object(given[0])) :]
        return Arguments(
            ast.Name(functor[1]) if functor else NOTHING, ranges[-1] if ranges[1:] or NOTHING in ranges else NULL
        )
    return None


def launch_in(sources: Sources, place: Place, end: int) -> tuple[Arguments, Place] | None:
    """The first launch that starts between a place and an offset, itself or in a macro."""
    text, launchers = place.text, sources.index.launchers
    if text.is_python:
        node = text.python.launches.calls.get(place.line[1]) if text.unit.sites else None
        return (_of_python(node), Place(text, place.at + node.col_offset)) if node else None
    for match in _CALLED.finditer(text.lines.masked, place.at, end + 200):
        name, call = match[1], Call(text, match.start(), match.end() - 1)
        if call.at >= end and (name != "EnqueueArgs" or text.statement_start(call.at) >= end):
            break
        is_launch = name in launchers.words or name in ("run", "run_")
        if is_launch or name in launchers.macros:
            text.places(name, text.scope_at(call.at))  # An edit to this statement repeats the work.
        if is_launch and (found := _of_c(name, call.arguments, call, name in launchers.names)):
            return found, place._replace(at=call.at)
        if passed := _PASSED.match(text.lines.masked, match.end()):
            text.places(passed[1], text.scope_at(call.at))
            if passed[1] in launchers.names and (found := _of_c("", call.arguments[1:], call, True)):
                return found, place._replace(at=call.at)
        is_head = text.scope_at(call.at) is not text.scope_at(call.opening)
        if name in launchers.macros and not is_head and len(place.calls) < _MAX_MACROS:
            for home, scope in sources.definitions(name, text)[:1]:
                return launch_in(sources, Place(home, scope.start, (call, *place.calls)), scope.end)
    text.read_all()
    return None
