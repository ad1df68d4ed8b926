"""Lowers the expressions of Python."""

import ast
from collections.abc import Sequence
from functools import reduce

from clspec.host import nodes
from clspec.host.nodes import (
    FALSE,
    LIBRARY,
    Assign,
    At,
    Call,
    Capture,
    Compound,
    Declare,
    Expression,
    Index,
    Items,
    Literal,
    Local,
    Logical,
    Member,
    ModuleName,
    Name,
    Opaque,
    Operation,
    Spread,
    Statement,
    Type,
    any_of,
    library_call,
)
from clspec.host.python.lowering import Lowering, alternatives, expression
from clspec.host.python.syntax import SYMBOLS, bound_names, last_name, leading, option_name, set_by_keywords
from clspec.host.symbols import Field, Lowered, Parameter

YIELDED = Local("#yielded")
_MAX_STRING = 400


def method_call(low: Lowering, holder: Expression, name: str, arguments: Sequence[Expression], at: At) -> Expression:
    return Call(Member(holder, Field(name, low.unit), at), arguments, at, name, (), True)


def store(low: Lowering, target: ast.AST, value: Expression) -> list[Statement]:
    at = low.at(target)
    if isinstance(target, ast.Tuple | ast.List):
        whole = Local(f"#whole{id(target)}")
        found: list[Statement] = [Declare(whole.slot, at, value)]
        is_exact = not any(isinstance(part, ast.Starred) for part in target.elts)
        for position, part in enumerate(target.elts):
            item = Index(whole, Literal(position), at) if is_exact else Opaque(f"`{low.text(target)}`", at, [whole])
            found += store(low, part.value if isinstance(part, ast.Starred) else part, item)
        return found
    if isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Slice):
        return [method_call(low, low.lower(target.value), "splice", [value], at)]
    return [Assign(low.target(target), value, at)]


@expression(ast.Yield, ast.YieldFrom)
def _yield(low: Lowering, node: ast.Yield | ast.YieldFrom) -> Expression:
    name = "append" if isinstance(node, ast.Yield) else "extend"
    return method_call(low, YIELDED, name, [low.optional(node.value) or Literal(None)], low.at(node))


@expression(ast.Constant)
def _constant(low: Lowering, node: ast.Constant) -> Expression:
    value = node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value
    if value is not None and not isinstance(value, int | float | str):
        return low.opaque(node)
    plain = value[:_MAX_STRING] if isinstance(value, str) else int(value) if isinstance(value, bool) else value
    return Literal(plain, low.at(node))


@expression(ast.Name)
def _name(low: Lowering, node: ast.Name) -> Expression:
    return Local(low.scope[node.id]) if node.id in low.scope else low.global_name(node.id, low.at(node))


@expression(ast.Attribute)
def _attribute(low: Lowering, node: ast.Attribute) -> Expression:
    base, at = low.lower(node.value), low.at(node)
    if any(type(one) is ModuleName for one in alternatives(base)):
        return any_of([_member(low, one, node, at) for one in alternatives(base)], at)
    return _member(low, base, node, at)


def _member(low: Lowering, base: Expression, node: ast.Attribute, at: At) -> Expression:
    if type(base) is ModuleName:
        return low.global_name(node.attr, at, base.unit)
    if type(base) is Name and base.scope is LIBRARY:
        if node.attr not in low.unit.index.kernels or low.unit.is_imported(node.value):
            return base._replace(text=f"{base.text}.{node.attr}")
        base = Opaque(f"`{base.text}`, which no scanned file defines", at)  # `import *` gave it.
    return Member(base, Field(node.attr, low.unit), at)


@expression(ast.Subscript)
def _subscript(low: Lowering, node: ast.Subscript) -> Expression:
    if not isinstance(cut := node.slice, ast.Slice):
        return Index(low.lower(node.value), low.lower(cut), low.at(node))
    bounds = [low.optional(bound) or Literal(None) for bound in (cut.lower, cut.upper, cut.step)]
    return library_call("#slice", [low.lower(node.value), *bounds], low.at(node), low.text(node))


@expression(ast.Tuple, ast.List, ast.Set)
def _sequence(low: Lowering, node: ast.Tuple | ast.List | ast.Set) -> Expression:
    return Items([(None, low.lower(item)) for item in node.elts], low.at(node))


@expression(ast.Starred)
def _starred(low: Lowering, node: ast.Starred) -> Expression:
    return Spread(low.lower(node.value))


@expression(ast.Dict)
def _dictionary(low: Lowering, node: ast.Dict) -> Expression:
    items = [(low.lower(key), low.lower(value)) for key, value in zip(node.keys, node.values, strict=True) if key]
    return low.opaque(node) if None in node.keys else Items(items, low.at(node), True)


@expression(ast.BinOp)
def _binary(low: Lowering, node: ast.BinOp) -> Expression:
    if isinstance(node.op, ast.Mod) and isinstance(node.right, ast.Tuple):
        return Operation("percent", [low.lower(part) for part in (node.left, *node.right.elts)])
    symbol = SYMBOLS.get(type(node.op))
    return (
        Operation(symbol, (low.lower(node.left), low.lower(node.right)), low.at(node)) if symbol else low.opaque(node)
    )


@expression(ast.UnaryOp)
def _unary(low: Lowering, node: ast.UnaryOp) -> Expression:
    return Operation(SYMBOLS[type(node.op)], (low.lower(node.operand),))


@expression(ast.BoolOp)
def _logical(low: Lowering, node: ast.BoolOp) -> Expression:
    values = [low.lower(value) for value in node.values]
    return reduce(lambda right, left: Logical(isinstance(node.op, ast.And), left, right), reversed(values))


@expression(ast.Compare)
def _comparison(low: Lowering, node: ast.Compare) -> Expression:
    if len(node.ops) > 1:
        return low.opaque(node)
    left, right, operator = low.lower(node.left), node.comparators[0], type(node.ops[0])
    found: Expression = FALSE
    if operator in (ast.In, ast.NotIn):
        if not isinstance(right, ast.Tuple | ast.List | ast.Set):
            return low.opaque(node)
        for item in right.elts:
            found = Logical(False, Operation("==", (left, low.lower(item))), found)
    elif isinstance(right, ast.Constant) and right.value is None:
        found = Operation("is none", (left,))
    else:
        return Operation(SYMBOLS[operator], (left, low.lower(right)))
    return Operation("unary!", (found,)) if operator in (ast.NotIn, ast.IsNot, ast.NotEq) else found


@expression(ast.IfExp)
def _conditional(low: Lowering, node: ast.IfExp) -> Expression:
    return nodes.Conditional(low.lower(node.test), low.lower(node.body), low.lower(node.orelse))


@expression(ast.JoinedStr)
def _joined(low: Lowering, node: ast.JoinedStr) -> Expression:
    return Operation("join", [low.lower(part) for part in node.values] or [Literal("")])


@expression(ast.FormattedValue)
def _formatted(low: Lowering, node: ast.FormattedValue) -> Expression:
    return low.opaque(node) if node.format_spec or node.conversion > 0 else low.lower(node.value)


@expression(ast.NamedExpr)
def _named(low: Lowering, node: ast.NamedExpr) -> Expression:
    return Compound(store(low, node.target, low.lower(node.value)), low.lower(node.target))


@expression(ast.Call)
def call(low: Lowering, node: ast.Call, is_dropped: bool = False) -> Expression:
    at = low.at(node)
    if last_name(node.func) == "partial" and node.args and not isinstance(node.args[0], ast.Starred):
        return _partial(low, node)
    is_launch = low.unit.launches.looks_like_launch(node)
    arguments = list(map(low.lower, leading(node) if is_launch and len(node.args) < 3 else node.args))
    keywords = [(keyword.arg or "**", low.lower(keyword.value)) for keyword in node.keywords]
    is_launch |= low.unit.launches.spreads_launch(node)
    if name := option_name(node, low.unit.text):
        options = Opaque("the options", at)
        value = any_of([*(value for key, value in keywords if key == "default"), options], at)
        return Assign(Member(options, Field(name, low.unit), at), value, at)
    made = Call(low.lower(node.func), arguments, at, low.text(node), keywords, is_dropped, is_launch)
    if type(made.callee) is Member and set_by_keywords(node) and not low.unit.members(made.callee.name):
        return Compound([Assign(made.callee._replace(name=Field(k, low.unit)), v, at) for k, v in keywords], made)
    return made


def _partial(low: Lowering, node: ast.Call) -> Expression:
    """A lambda that keeps the callee and the first arguments."""
    at = low.at(node)
    given = Items([(None, low.lower(item)) for item in node.args[1:]], at)
    named = [Capture(f"#={keyword.arg or '**'}", Type(), low.lower(keyword.value)) for keyword in node.keywords]
    captures = [Capture("#callee", Type(), low.lower(node.args[0])), Capture("#given", Type(), given), *named]
    keywords = [*((kept.slot[2:], Local(kept.slot)) for kept in named), ("**", Local("#named"))]
    made = Call(Local("#callee"), [Spread(Local("#given")), Spread(Local("#rest"))], at, low.text(node), keywords)
    parameters = [Parameter("#rest", gathers="*"), Parameter("#named", gathers="**")]
    function = Lowered("a partial", low.unit, at, parameters, [nodes.Return(made, at)], None)
    return nodes.Lambda(function, captures)


@expression(ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)
def _comprehension(low: Lowering, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Expression:
    outer, at, first = dict(low.scope), low.at(node), low.lower(node.generators[0].iter)
    result = Local(f"#result{id(node)}")
    names = bound_names(generator.target for generator in node.generators)
    low.scope |= {name: f"{name}#{id(node)}" for name in names}
    body: list[Statement]
    if isinstance(node, ast.DictComp):
        body = [Assign(Index(result, low.lower(node.key), at), low.lower(node.value), at)]
    else:
        body = [method_call(low, result, "append", [low.lower(node.elt)], at)]
    for generator in reversed(node.generators):
        for test in reversed(generator.ifs):
            body = [nodes.If(low.lower(test), body)]
        body = [*store(low, generator.target, nodes.current_item(id(generator), at)), *body]
        items = first if generator is node.generators[0] else low.lower(generator.iter)
        body = nodes.for_each(items, body, at, (), id(generator))
    declared = [Declare(low.scope[name], at) for name in names]
    low.scope = outer
    return Compound([*declared, Declare(result.slot, at, Items([], at, isinstance(node, ast.DictComp))), *body], result)
