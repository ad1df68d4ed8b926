"""Enters the project's own functions, or passes over them and notes what they may change."""

import re
from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial

from clspec.host.budget import roughly
from clspec.host.interpreter.state import Frame, Interpreter, Invocation, handles
from clspec.host.kinds import FLOAT, INTEGER, Kind
from clspec.host.nodes import At, Call, Lambda, Return, Spread, Type
from clspec.host.symbols import SIZE_LIMITS, Function, Parameter, functions_among
from clspec.host.values import (
    CALLERS,
    COUNT,
    MISSING,
    NO_WANTS,
    UNSET,
    Alias,
    Argument,
    Closure,
    Const,
    External,
    Handle,
    Object,
    Outside,
    Ref,
    TypeValue,
    Unknown,
    Value,
    Want,
    among,
    arms,
    integer,
    sameness,
    spread,
    string,
    unchanged,
)

# Functions up to these lengths are entered without being asked for, which saves running their caller again.
_SMALL, _SMALL_CONSTRUCTOR, _SMALL_MAKER = SIZE_LIMITS
_EAGER_DEPTH = 8
_MAX_UNASKED = 24  # for one function in one run
_MAX_DEPTH = 24
_MAX_RECURSION = 2
_MAX_OVERLOADS = 8
_MAX_SPREAD = 3  # items taken from a list of unknown length
_SELDOM_NEEDED = re.compile(r"cl_(?:int|program|mem|context|command_queue|event|\w+_id)|float|double|void|bool")
_OFTEN_NEEDED = re.compile(r"(?i)kernel|range")
_ITEMS = "the items of a list"
_RETURN = "return"
_TEMPLATE = Type(const=True)
FROM_CALLERS: frozenset[Want] = frozenset({CALLERS})


def invocation(it: Interpreter, node: Call, name: str, receiver: Argument | None = None) -> Invocation:
    arguments: list[Argument] = []
    for given in node.arguments:
        arguments += _spread(it, it.evaluate(given.items)) if type(given) is Spread else [it.argument(given)]
    keywords = {keyword: it.evaluate(value) for keyword, value in node.keywords}
    for value, _ in arguments if it.unit.language == "python" else ():
        if type(value) is Unknown and value.what == _ITEMS:  # There may be enough of them to replace any default.
            keywords["**"] = among((keywords.get("**", value), value))
    return Invocation(
        name, arguments, node.at, node.text, keywords, (), receiver, node.is_dropped, node.looks_like_launch
    )


def _spread(it: Interpreter, items: Value) -> list[Argument]:
    count = it.memory.load_item(items, Const(COUNT))
    known = integer(it.resolve(count) if type(unchanged(count)) is Outside else count)
    if known is None:
        one = Unknown(_ITEMS, inputs=[count, items], likely=[it.memory.load_item(items, count)])
        return [Argument(one)] * _MAX_SPREAD
    return [it.as_argument(Alias(it.memory.item(items, Const(position)))) for position in range(known)]


@handles(Call)
def _call(it: Interpreter, node: Call) -> Value:
    return it.language.call(it, node)


def call_closure(it: Interpreter, closure: Closure, call: Invocation) -> Value:
    it.uncalled.pop(closure, None)
    return invoke(it, closure.functions, closure.this, call._replace(bound=closure.bound or call.bound), closure.frame)


def overrides(it: Interpreter, functions: Sequence[Function], this: Value) -> Sequence[Function]:
    """With those of the derived classes, where the object's own class is not known."""
    owner = functions[0].owner
    if not owner or not functions[0].is_virtual:
        return functions
    classes = [one.kind.definition if type(one) is Object and one.kind else None for one in arms(this)]
    if all(classes):
        own = (item for known in classes if known for item in known.find(functions[0].name))
        return functions_among(dict.fromkeys(own)) or functions
    name, is_python = functions[0].name, owner.unit.language == "python"  # There, an heir's other base may override.
    found = (item for heir in it.index.references.heirs(owner) for item in (heir.find if is_python else heir.own)(name))
    return list(dict.fromkeys((*functions, *functions_among(found))))


def invoke(
    it: Interpreter, functions: Sequence[Function], this: Value | None, call: Invocation, outer: Frame | None = None
) -> Value:
    if functions and functions[0].is_virtual and this and it.index.references.has_unseen_override(functions[0]):
        choices = [partial(_dispatch, it, functions, this, call, outer), partial(_call_unseen_override, it, call)]
        return it.flow.fork([partial(_loaded, it, choice) for choice in choices], "the class of an object")
    return _dispatch(it, functions, this, call, outer)


def _call_unseen_override(it: Interpreter, call: Invocation) -> Value:
    it.memory.skip([None])
    for value, place in call.arguments:
        for target in (value, place):
            it.keep(target or UNSET, call.at)
    return Unknown(f"{call.name}() of a derived class", call.at)


def _dispatch(
    it: Interpreter, functions: Sequence[Function], this: Value | None, call: Invocation, outer: Frame | None
) -> Value:
    if len(functions) > 1:
        functions = it.language.overloads(it, functions, call)
    if not functions:
        return call.unknown()
    if len(functions) == 1:
        return _invoke(it, functions[0], this, call, outer)
    asked = [function for function in functions if function in it.plan][:_MAX_OVERLOADS]
    others = [function for function in functions if function not in asked]
    it.missed.update(function.name for function in others if function in it.plan)
    choices = [partial(_invoke, it, function, this, call, outer) for function in asked]
    if len(others) > 2:
        choices.append(partial(_pass_over, it, others, this, call))
    else:
        choices += [partial(_invoke, it, function, this, call, outer) for function in others]
    if not all(function.result.form == "&" for function in functions):
        choices = [partial(_loaded, it, choice) for choice in choices]
    return it.flow.fork(choices, "the choice of an overload")


def _loaded(it: Interpreter, work: Callable[[], Value]) -> Value:
    return it.loaded(work())


def call_any(it: Interpreter, choice: Value, kinds: Container[type], call: Callable[[Value], Value]) -> Value | None:
    """None unless it is a choice among a few callees, one of which is of those kinds."""
    callees = arms(choice)
    if not 1 < len(callees) <= _MAX_OVERLOADS or not any(type(one) in kinds for one in callees):
        return None
    return it.flow.fork([partial(_loaded, it, partial(call, callee)) for callee in callees], "the choice of a callee")


def _invoke(it: Interpreter, function: Function, this: Value | None, call: Invocation, outer: Frame | None) -> Value:
    if not outer and function not in it.plan and not _is_worth_entering(it, function, call):
        return _pass_over(it, [function], this, call)
    is_deep = len(it.stack) >= _MAX_DEPTH or it.stack.count(function) >= _MAX_RECURSION
    if is_deep or function.is_wrapped or not (it.budget.allows_first_runs() if function in it.plan or outer else True):
        it.missed.add(function.name)
        return _pass_over(it, [function], this, call)
    return enter(it, function, this, call, outer)


def _is_worth_entering(it: Interpreter, function: Function, call: Invocation) -> bool:
    if len(it.stack) > _EAGER_DEPTH or function in it.stack or it.unasked[function] >= _MAX_UNASKED:
        return False
    limit = _SMALL_CONSTRUCTOR if function.is_constructor and len(it.stack) < 4 else 0
    result, is_inside = function.result, any(caller in it.plan for caller in it.stack[-2:])
    is_lender = result.form and not result.const and (function.owner or result.form == "&" or _is_number(result))
    is_short = function.size < _SMALL or (result.form == "&" and _is_number(result))
    if is_lender and is_short and not function.is_wrapped:
        return True  # The caller may write what it returns.
    is_arithmetic = call.arguments and not call.is_dropped and all(integer(one) for one in call.values)
    if (
        is_arithmetic
        or _OFTEN_NEEDED.search(result.name)
        or (is_inside and not call.is_dropped and not _SELDOM_NEEDED.fullmatch(result.name))
    ):
        limit = max(limit, _SMALL)
    for value, _ in call.arguments:
        is_launcher = type(value) is External and value.name in it.index.launchers.names
        is_launcher |= type(value) is Handle and function.unit.language == "python"
        if type(value) is Closure or is_launcher or (string(value) in it.index.kernels and not call.is_dropped):
            limit = _SMALL_MAKER
    if function.size >= limit or function.is_wrapped or not it.budget.allows():
        return False
    it.unasked[function] += 1
    return True


def _is_number(type: Type) -> bool:
    return bool(INTEGER.fullmatch(type.name)) and "char" not in type.name


def _pass_over(it: Interpreter, functions: Sequence[Function], this: Value | None, call: Invocation) -> Value:
    function, memory = functions[0], it.memory
    it.budget.spent += 2 + len(call.arguments)
    it.passed.update(functions)
    it.passed_with_arguments.update(functions[: bool(call.arguments)])
    wants = frozenset(one for one in functions if one not in it.plan) if len(functions) <= _MAX_OVERLOADS else NO_WANTS
    if function.size > _SMALL_MAKER and FLOAT.fullmatch(function.result.name) and not function.result.form:
        wants = NO_WANTS  # Long numerical code gives no size.
    inputs = [this or UNSET, *call.values, *call.keywords.values()]
    output = Unknown(f"what {function.name}() writes", call.at, wants, inputs)
    if function.is_constructor and type(this) is Object:
        this.base = memory.outside(Unknown(output.what, call.at, wants, inputs, kind=this.kind))
    memory.share(this or UNSET)
    for given in call.bound:
        give_away(it, given)
    for position, argument in enumerate(call.arguments):
        if type(argument.value) is not Const or argument.place or it.makes_objects:
            give_away(it, argument.value)
            listed = function.parameters
            it.language.lend(
                it, argument, function, listed[min(position, len(listed) - 1)] if listed else Parameter(""), output
            )
    for parameter in function.parameters if call.keywords else ():
        if parameter.name in call.keywords:
            give_away(it, call.keywords[parameter.name])
            it.language.lend(it, Argument(call.keywords[parameter.name]), function, parameter, output)
    memory.skip(functions)
    kind = Kind.written_in(function, function.result) if function.result.name else None
    return Unknown(f"the result of {function.name}()", call.at, wants, inputs, kind=kind)


def give_away(it: Interpreter, value: Value) -> None:
    """Code that the run does not see gets the value, and may call it if it is a function."""
    it.memory.share(value)
    for one in arms(value):
        if type(one) is Closure:
            it.uncalled.pop(one, None)
            _call_openly(it, one)
        elif type(one) is TypeValue and one.kind.definition:
            it.uncalled.pop(one, None)
            it.missed.add(one.kind.definition.name)
            it.passed.update(one.kind.definition.constructors)
            it.memory.skip(one.kind.definition.constructors)


def _call_openly(it: Interpreter, closure: Closure) -> None:
    """A lambda has no callers to start from, so it is run here on arguments that are not known."""
    function = closure.functions[0]
    if not closure.frame:
        it.missed.add(function.name)
        it.passed.update(closure.functions)
        it.memory.skip(closure.functions)
    elif function not in it.stack and len(it.stack) < _MAX_DEPTH and it.flow.is_alive:
        time = it.memory.now
        it.flow.branch(
            Unknown("a callback"), lambda: enter(it, function, closure.this, None, closure.frame), lambda: None
        )
        it.stored_later.update(name for name, stores in it.stores.items() if stores and stores[-1].time > time)


def start(it: Interpreter) -> None:
    function, this = it.function, None
    if function.owner:
        this = it.memory.outside(Unknown("the object", function.at, FROM_CALLERS, kind=Kind.of_class(function.owner)))
    it.this = this
    enter(it, function, this, None, None)
    while it.uncalled:
        it.flow.is_alive = True
        give_away(it, next(iter(it.uncalled)))


def enter(
    it: Interpreter, function: Function, this: Value | None, call: Invocation | None, outer: Frame | None
) -> Value:
    """With no `call`, the callers are not known."""
    caller, language, flow, memory = it.frame, it.language, it.flow, it.memory
    jumps, guard, flow.jumps = flow.jumps, flow.guard, {}
    it.frame = frame = Frame(function, memory.new("frame"), this, it.chain(call.at) if call else caller.chain)
    frame.outer, frame.result, it.language = outer, memory.cell(UNSET), it.languages[function.unit.language]
    it.stack.append(function)
    it.sure_until += 0 if function in it.entered else roughly(function.size) // 2
    it.entered.add(function)
    it.budget.spent += 4 + len(call.arguments if call else ())
    body = function.body
    _bind_template(it, function, this, call)
    if call:
        _bind_arguments(it, function, call)
    else:
        _bind_unknowns(it, function, NO_WANTS if outer else FROM_CALLERS)
    it.execute(body)
    frame.variables.is_dead = not frame.is_captured
    ends = flow.jumps.pop(_RETURN, [])
    is_forked, is_damaged = len(ends) + flow.is_alive > 1, function.is_damaged or bool(flow.jumps)
    flow.join(ends)
    result = memory.peek(frame.result.holder, 0) if flow.is_alive else UNSET
    if is_damaged:
        it.damage = it.damage if call else "code that did not parse"
        result = among((it.loaded(result), Unknown(f"{function.name}(), which did not parse", function.at)))
        flow.is_alive = True
    flow.jumps, flow.guard = jumps, guard if is_forked else flow.guard
    it.stack.pop()
    it.frame, it.language = caller, language
    return result


@handles(Return)
def _return(it: Interpreter, node: Return) -> None:
    if node.value and it.frame.result:
        value = it.language.passed(it, it.argument(node.value), _kind(it, it.frame.function.result), node.at)
        it.memory.put(it.frame.result.holder, 0, value)
    if it.flow.is_alive:
        it.flow.jump(_RETURN)


def _kind(it: Interpreter, declared: Type) -> Kind | None:
    """A template parameter stands for any type."""
    if it.frame.types.get(declared.name) is _TEMPLATE:
        return Kind(Type(form=declared.form, const=declared.const), it.unit)
    return it.kind(declared) if declared.name or declared.form else None


def _bind_template(it: Interpreter, function: Function, this: Value | None, call: Invocation | None) -> None:
    of_class = function.owner.template if function.owner else ()
    if not of_class and not function.template:
        return
    given = list(call.bound if call else ())
    if of_class and not (this is None and given):
        rows = {
            one: [*_class_arguments(it, one, len(of_class)), *[UNSET] * len(of_class)] for one in arms(this or UNSET)
        }
        given[:0] = [_argument_of(this or UNSET, rows, position) for position in range(len(of_class))]
    for position, parameter in enumerate((*of_class, *function.template)):
        value = given[position] if position < len(given) else MISSING
        if value is MISSING and parameter.default and call:
            value = it.evaluate(parameter.default)
        elif value is MISSING or value is UNSET:
            value = Unknown(f"the template parameter `{parameter.name}`", function.at, FROM_CALLERS)
        it.bind(parameter.name, _TEMPLATE, value)


def _argument_of(this: Value, rows: Mapping[Value, Sequence[Value]], position: int) -> Value:
    """Each object that `this` may be has its own. `UNSET` if one is not known."""
    found = [row[position] for row in rows.values()]
    if len({one.kind.type.name if type(one) is TypeValue else sameness(one) for one in found}) == 1:
        return found[0]
    is_known = all(type(one) is Const for one in found)
    return spread(this, lambda one: rows[one][position] if one in rows else one) if is_known else UNSET


def _class_arguments(it: Interpreter, holder: Value, count: int) -> list[Value]:
    """`MISSING` where the default counts."""
    if type(holder) is Object:
        return [*holder.bound, *[MISSING if holder.bound else UNSET] * count]
    kind = holder.kind.receiver if type(holder) is Outside and holder.kind else None
    if not kind or not kind.type.arguments:
        return []
    written, it.frame.unit = it.frame.unit, kind.unit
    found = [it.evaluate(argument) for argument in kind.type.arguments]
    it.frame.unit = written
    return [*found, *[MISSING] * count]


def _bind_unknowns(it: Interpreter, function: Function, wants: frozenset[Want]) -> None:
    for position, parameter in enumerate(function.parameters):
        default = function.default(position) if function.unit.language == "python" else None
        likely = [it.evaluate(default)] if default else []
        name, type = parameter.name.partition("#")[0], parameter.type
        kind = it.kind(type) if type.name and type.name not in it.frame.types else None
        value = Unknown(f"the parameter `{name}`", function.at, wants, likely=likely, kind=kind)
        it.bind(parameter.name, type, value)


def _bind_arguments(it: Interpreter, function: Function, call: Invocation) -> None:
    arguments, unused, memory = call.arguments, dict(call.keywords), it.memory
    more = unused.pop("**", None)
    for position, parameter in enumerate(function.parameters):
        name, type = parameter.name.partition("#")[0], parameter.type
        if parameter.gathers == "*":
            argument, arguments, type = Argument(memory.sequence([a.value for a in arguments[position:]])), (), Type()
        elif parameter.gathers:
            rest = memory.copy(more, 0) if isinstance(more, Object) else memory.new("map")
            rest.base = rest.base if more is None or isinstance(more, Object) else memory.outside(more)
            rest.slots.update(unused)
            argument = Argument(rest)
        elif position < len(arguments):
            argument = arguments[position]
        elif name in unused:
            argument = Argument(unused.pop(name))
        else:
            argument = Argument(_default(it, function, position, more, call.at))
        it.bind(parameter.name, type, it.language.passed(it, argument, _kind(it, type), call.at))


def _default(it: Interpreter, function: Function, position: int, keywords: Value | None, at: At) -> Value:
    name, node = function.parameters[position].name, function.default(position)
    value, place = it.argument(node) if node else Argument(Unknown(f"the parameter `{name}`", at))
    if type(place) is Ref and place.holder is it.memory.globals and it.unit.language == "python":
        value = Outside(it.memory.globals, place.key)  # It was read when the function was defined.
    return item_or(it, keywords, Const(name), value) if keywords else value


def item_or(it: Interpreter, mapping: Value, key: Value, default: Value) -> Value:
    """A map from outside may lack the key as well."""

    def found(item: Value) -> Value:
        return (
            default
            if item is MISSING
            else item
            if isinstance(item, Const | Handle) or type(item) is Object
            else among((item, default))
        )

    return spread(it.memory.load_item(mapping, key), found)


@handles(Lambda)
def _lambda(it: Interpreter, node: Lambda) -> Value:
    maker = it.frame
    captured = Frame(maker.function, it.memory.new("frame"), maker.this, maker.chain)
    captured.outer, maker.is_captured = maker, True
    for slot, type, value in node.captures:
        captured.types[slot] = type
        captured.variables.slots[slot] = it.language.passed(it, it.argument(value), _kind(it, type), node.function.at)
    node.function.adopt(maker.function)
    closure = Closure([node.function], maker.this, captured)
    it.uncalled[closure] = None
    return closure
