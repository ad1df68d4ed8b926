"""Runs declarations, tests, jumps and exception handlers."""

from functools import partial

from clspec.host.interpreter.flow import Point
from clspec.host.interpreter.state import Interpreter, handles
from clspec.host.nodes import Block, Declare, If, Jump, Label, Static, Throw, Try
from clspec.host.symbols import SIZE_LIMITS
from clspec.host.values import UNSET, Alias, Ref, Status, Unknown, among


@handles(Declare)
def _declare(it: Interpreter, node: Declare) -> None:
    it.bind(node.slot, node.type, it.language.first_value(it, node))


@handles(Static)
def _static(it: Interpreter, node: Static) -> None:
    """Any call may be the first, which initializes it."""
    declaration, place = node.declaration, Ref(it.memory.globals, node.variable)
    if node.variable not in it.constants:
        it.constants[node.variable] = place
        old = it.memory.load(place)
        if (value := it.loaded(it.language.first_value(it, declaration))) is not UNSET:
            it.store(place, value, declaration.at)
            it.memory.put(place.holder, place.key, old)
    it.bind(declaration.slot, declaration.type, Alias(place))


@handles(If)
def _if(it: Interpreter, node: If) -> None:
    test = it.language.truth(it, it.evaluate(node.test))
    then, otherwise = partial(it.execute, node.then), partial(it.execute, node.otherwise)
    if type(test) is Status and test.on_success is not None:
        if test.on_success:
            otherwise = partial(_on_failure, it, node.otherwise)
        else:
            then = partial(_on_failure, it, node.then)
    it.flow.branch(test, then, otherwise)


def _on_failure(it: Interpreter, block: Block) -> None:
    """A failed OpenCL call ends the work, unless the code that handles it launches or tries again.

    The caller of a short function may do so too.
    """
    time, launches = it.memory.mark(), len(it.launches)
    it.execute(block)
    labels = (label for label, points in it.flow.jumps.items() if points[-1].time > time)
    tries_again = any(label.startswith("continue") or label in it.flow.landed for label in labels)
    is_probe = len(it.stack) > 1 and it.frame.function.size < SIZE_LIMITS[1]
    if len(it.launches) == launches and not tries_again and not is_probe:
        it.flow.forget_jumps(time)


@handles(Jump)
def _jump(it: Interpreter, node: Jump) -> None:
    it.flow.jump(node.label)


@handles(Label)
def _label(it: Interpreter, node: Label) -> None:
    it.flow.land(node.label)


@handles(Throw)
def _throw(it: Interpreter, _: Throw) -> None:
    it.flow.is_alive = False


@handles(Try)
def _try(it: Interpreter, node: Try) -> None:
    """A handler sees every value that a place held in the block."""
    flow, memory, start = it.flow, it.memory, it.flow.point()
    thrown = Unknown("an exception")
    flow.assume(thrown, False)
    it.execute(node.body)
    ends: list[Point] = [flow.point()] if flow.is_alive else []
    history = memory.log.history(start.time) if node.handlers else {}
    held = {
        slot: among([*olds, memory.peek(*slot)])
        for slot, olds in history.items()
        if slot[0].born < start.time and not slot[0].is_dead and not any(type(old) is Alias for old in olds)
    }
    for number, handler in enumerate(node.handlers):
        flow.resume(start)
        flow.assume(thrown)
        if len(node.handlers) > 1:
            flow.assume(Unknown("the kind of an exception"))
        for (holder, key), value in held.items():
            memory.put(holder, key, value)
        it.execute(handler)
        if flow.is_alive and number < len(node.handlers) - 1:
            ends.append(flow.point())
    flow.join(ends if node.handlers else ())
