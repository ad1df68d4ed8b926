"""Lowers the statements and functions of Python."""

import ast
from collections.abc import Collection, Iterable, Sequence

from clspec.host import nodes
from clspec.host.nodes import Declare, Expression, If, Label, Literal, Local, Opaque, Return, Statement, Try, Type
from clspec.host.python.expressions import YIELDED, call, method_call, store
from clspec.host.python.lowering import Lowering, expression, statement
from clspec.host.python.syntax import SYMBOLS, Definer, bound_names, last_name, own_nodes
from clspec.host.symbols import Lowered, Parameter


def parameters(low: Lowering, listed: ast.arguments, changed: Collection[str] = ()) -> list[Parameter]:
    positional = [*listed.posonlyargs, *listed.args]
    defaults = [*[None] * (len(positional) - len(listed.defaults)), *listed.defaults]
    rows = [(name, default, "") for name, default in zip(positional, defaults, strict=True)]
    rows += [(listed.vararg, None, "*")] if listed.vararg else []
    rows += [(name, default, "") for name, default in zip(listed.kwonlyargs, listed.kw_defaults, strict=True)]
    rows += [(listed.kwarg, None, "**")] if listed.kwarg else []
    found = []
    for name, default, gathers in rows:
        is_changed, type = name.arg in changed, Type(last_name(name.annotation or name))
        is_kept = is_changed and isinstance(default, ast.List | ast.Dict | ast.Set)  # from one call to the next
        lowered = low.opaque(default) if default and is_kept else low.optional(default)
        found.append(Parameter(name.arg, type, lowered, gathers, is_changed))
    return found


def function_body(low: Lowering, listed: ast.arguments, body: Sequence[ast.stmt]) -> list[Statement]:
    """Its locals are declared first, so that a nested function shares them."""
    given = {argument.arg for argument in ast.walk(listed) if isinstance(argument, ast.arg)}
    own, at = [name for name in bound_names(body) if name not in given], low.at(body[0])
    low.is_function = True
    low.scope |= {name: name for name in (*given, *own)}
    declared = [Declare(name, at) for name in own]
    if not any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(body)):
        return [*declared, *low.block(body), Return(Literal(None), at)]
    low.is_generator = True  # It runs to its end at once, and returns what it yielded.
    return [*declared, Declare(YIELDED.slot, at, nodes.Items([], at)), *low.block(body), Return(YIELDED, at)]


@expression(ast.Lambda)
def _closure(low: Lowering, node: Definer | ast.Lambda) -> Expression:
    at, given = low.at(node), parameters(low, node.args)
    body = [ast.copy_location(ast.Return(node.body), node)] if isinstance(node, ast.Lambda) else node.body
    captures = [nodes.Capture(f"#default {one.name}", Type(), one.default) for one in given if one.default]
    given = [one._replace(default=Local(f"#default {one.name}")) if one.default else one for one in given]
    lowered = function_body(Lowering(low.unit, low.scope), node.args, body)
    return nodes.Lambda(Lowered("a nested function", low.unit, at, given, lowered, None), captures)


@statement(ast.Import, ast.ImportFrom)
def _import(low: Lowering, node: ast.Import | ast.ImportFrom) -> list[Statement]:
    """Only where the function also assigns the name."""
    bound, at = [name for alias in node.names if (name := alias.asname or alias.name) in low.scope], low.at(node)
    return [nodes.Assign(Local(low.scope[name]), low.global_name(name, at), at) for name in bound]


@statement(ast.Delete)
def _delete(low: Lowering, node: ast.Delete) -> list[Statement]:
    holders = [target.value for target in node.targets if isinstance(target, ast.Subscript)]
    return [method_call(low, low.lower(holder), "remove", (), low.at(node)) for holder in holders]


@statement(ast.ClassDef)
def _class(low: Lowering, node: ast.ClassDef) -> list[Statement]:
    """The methods of a class inside a function count as nested functions that other code calls."""
    return [_closure(low, item) for item in node.body if isinstance(item, Definer) and low.is_function]


@statement(ast.Expr)
def _expression(low: Lowering, node: ast.Expr) -> list[Statement]:
    return [call(low, node.value, True) if isinstance(node.value, ast.Call) else low.lower(node.value)]


@statement(ast.Assign)
def _assign(low: Lowering, node: ast.Assign) -> list[Statement]:
    if len(node.targets) == 1:
        return store(low, node.targets[0], low.lower(node.value))
    whole = Local(f"#whole{id(node)}")
    stores = (found for target in node.targets for found in store(low, target, whole))
    return [Declare(whole.slot, low.at(node), low.lower(node.value)), *stores]


@statement(ast.AnnAssign)
def _annotated(low: Lowering, node: ast.AnnAssign) -> list[Statement]:
    return store(low, node.target, low.lower(node.value)) if node.value else []


@statement(ast.AugAssign)
def _update(low: Lowering, node: ast.AugAssign) -> list[Statement]:
    if isinstance(node.value, ast.Tuple):  # Unlike a list, a tuple is replaced.
        return store(low, node.target, low.lower(ast.copy_location(ast.BinOp(node.target, node.op, node.value), node)))
    return [nodes.Update(low.target(node.target), SYMBOLS.get(type(node.op), "@"), low.lower(node.value), low.at(node))]


@statement(ast.FunctionDef, ast.AsyncFunctionDef)
def _nested_function(low: Lowering, node: Definer) -> list[Statement]:
    if node.name not in low.scope:
        return []
    value, at = _closure(low, node), low.at(node)
    for decorator in filter(low.unit.is_own_decorator, reversed(node.decorator_list)):
        value = nodes.Call(low.lower(decorator), [value], at, low.text(decorator))
    return [nodes.Assign(Local(node.name), value, at)]


@statement(ast.Return)
def _return(low: Lowering, node: ast.Return) -> list[Statement]:
    value, at = YIELDED if low.is_generator else low.optional(node.value) or Literal(None), low.at(node)
    cleanups = [found for block in low.around if isinstance(block, list) for found in block]
    return (
        [Declare("#returned", at, value), *cleanups, Return(Local("#returned"), at)]
        if cleanups
        else [Return(value, at)]
    )


def _inside(low: Lowering, around: list[Statement] | int, body: Iterable[ast.stmt]) -> list[Statement]:
    low.around = (around, *low.around)
    block = low.block(body)
    low.around = low.around[1:]
    return block


@statement(ast.If)
def _if(low: Lowering, node: ast.If) -> list[Statement]:
    return [If(low.lower(node.test), low.block(node.body), low.block(node.orelse))]


@statement(ast.Assert)
def _assert(low: Lowering, node: ast.Assert) -> list[Statement]:
    return [low.lower(node.test)]


@statement(ast.While, ast.For, ast.AsyncFor)
def _loop(low: Lowering, node: ast.While | ast.For | ast.AsyncFor) -> list[Statement]:
    mark, at, serial = len(low.assigned), low.at(node), id(node)
    target = [] if isinstance(node, ast.While) else store(low, node.target, nodes.current_item(serial, at))
    body = [*target, *_inside(low, serial, node.body), Label(f"continue {serial}")]
    loop: list[Statement]
    if isinstance(node, ast.While):
        loop = [nodes.Loop(low.lower(node.test), body, at, low.assigned[mark:])]
    else:
        loop = nodes.for_each(low.lower(node.iter), body, at, low.assigned[mark:], serial)
    return [*loop, *low.block(node.orelse), Label(f"break {serial}")]


@statement(ast.Break, ast.Continue)
def _leave(low: Lowering, node: ast.Break | ast.Continue) -> list[Statement]:
    found: list[Statement] = []
    for around in low.around:
        if isinstance(around, int):
            return [*found, nodes.Jump(f"{type(node).__name__.lower()} {around}")]
        found += around
    return []


@statement(ast.With, ast.AsyncWith)
def _with(low: Lowering, node: ast.With | ast.AsyncWith) -> list[Statement]:
    found: list[Statement] = []
    for item in node.items:
        value = nodes.library_call("#enter", [low.lower(item.context_expr)], low.at(node))
        found += store(low, item.optional_vars, value) if item.optional_vars else [value]
    body = low.block(node.body)
    is_suppressing = any(last_name(item.context_expr) in ("suppress", "raises") for item in node.items)
    return [*found, Try(body, [[]])] if is_suppressing else found + body


@statement(ast.Try, ast.TryStar)
def _try(low: Lowering, node: ast.Try | ast.TryStar) -> list[Statement]:
    final = low.block(node.finalbody)
    handlers = [_inside(low, final, handler.body) for handler in node.handlers]
    tried = Try(_inside(low, final, [*node.body, *node.orelse]), handlers)
    return [Try([tried], [[*final, nodes.Throw()]]), *final] if final else [tried]


@statement(ast.Match)
def _match(low: Lowering, node: ast.Match) -> list[Statement]:
    """Any case may be taken."""
    found: list[Statement] = []
    for case in reversed(node.cases):
        unknown = Opaque("a pattern", at := low.at(case.pattern))
        bound = (low.target(ast.Name(name, ast.Store())) for name in bound_names([case.pattern]))
        found = [If(unknown, [*(nodes.Assign(one, unknown, at) for one in bound), *low.block(case.body)], found)]
    return [low.lower(node.subject), *found]


@statement(ast.Raise)
def _raise(_: Lowering, __: ast.Raise) -> list[Statement]:
    return [nodes.Throw()]
