"""Finds the globals and attributes whose collections a file may change under another such name.

The search for a name's writers goes by that name, and would miss those changes. Order is ignored, and attributes of one
name count as one.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from clspec.host.effects import MUTATORS
from clspec.host.python.syntax import Definer, bound_names, last_name


class _Place(NamedTuple):
    name: str  # with parentheses, a function's result
    scope: Definer | None  # of a local variable
    depth: int = 0  # of subscripts


class _Scope:
    def __init__(self, function: Definer | None, nodes: Sequence[ast.AST]) -> None:
        self.function, self.nodes = function, nodes
        parameters = {node.arg for node in nodes if type(node) is ast.arg}
        self._locals = {*parameters, *bound_names(function.body)} if function else set()

    def places(self, node: ast.AST | None, depth: int = 0) -> Iterator[_Place]:
        """Those that hold what the expression holds at a depth. A negative depth is that of a literal around it."""
        match node:
            case ast.Name(id=name):
                yield _Place(name, self.function if name in self._locals else None, depth)
            case ast.Attribute() | ast.Call(func=ast.Name() | ast.Attribute()):
                yield _Place(last_name(node) + "()" * (type(node) is ast.Call), None, depth)
            case ast.Subscript(value=value, slice=index) if type(index) is not ast.Slice:
                yield from self.places(value, depth + 1)
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Dict(values=parts):
                yield from (place for part in parts for place in self.places(part, depth - 1))
            case ast.BoolOp(values=parts):
                yield from (place for part in parts for place in self.places(part, depth))
            case ast.IfExp(body=yes, orelse=no):
                yield from (*self.places(yes, depth), *self.places(no, depth))


def _changed(node: ast.AST) -> ast.AST | None:
    if type(node) is ast.Subscript and type(node.ctx) is not ast.Load:
        return node.value
    is_mutator = type(node) is ast.Call and type(node.func) is ast.Attribute and node.func.attr in MUTATORS
    return node.func.value if is_mutator else None  # type: ignore[attr-defined]


def _passed(call: ast.Call, to: Definer) -> Iterable[tuple[str, ast.expr]]:
    names = [each.arg for each in (*to.args.posonlyargs, *to.args.args) if each.arg not in ("self", "cls")]
    return [*zip(names, call.args, strict=False), *((each.arg or "", each.value) for each in call.keywords)]


def _flows(scope: _Scope, functions: dict[str, list[Definer]]) -> Iterator[tuple[Iterable[_Place], ast.AST | None]]:
    """Where each value goes."""
    for node in scope.nodes:
        if type(node) is ast.Assign:
            yield [place for target in node.targets for place in scope.places(target)], node.value
        elif type(node) is ast.AnnAssign:
            yield scope.places(node.target), node.value
        elif type(node) is ast.Return and scope.function:
            is_property = any("property" in last_name(each) for each in scope.function.decorator_list)
            yield [_Place(scope.function.name + "()" * (not is_property), None)], node.value
        elif type(node) is ast.Call:
            for callee in functions.get(last_name(node), ()):
                yield from (([_Place(name, callee)], value) for name, value in _passed(node, callee))


def _defaults(function: Definer) -> Iterable[tuple[ast.arg, ast.expr | None]]:
    given = function.args
    listed = zip(reversed(given.posonlyargs + given.args), reversed(given.defaults), strict=False)
    return [*listed, *zip(given.kwonlyargs, given.kw_defaults, strict=True)]


def changed_under_other_names(
    top: Sequence[ast.AST], functions: Iterable[tuple[str, Definer, Sequence[ast.AST]]]
) -> set[str]:
    """`top` has the module's own nodes. A function comes with the name that calls it, and its nodes."""
    scopes, named = [_Scope(None, top)], defaultdict[str, list[Definer]](list)
    for name, function, nodes in functions:
        scopes.append(_Scope(function, nodes))
        named[name].append(function)
    sources, changed = defaultdict[_Place, set[_Place]](set), set[_Place]()
    for scope in scopes:
        changed.update(place for part in filter(None, map(_changed, scope.nodes)) for place in scope.places(part))
        for targets, value in _flows(scope, named):
            for target in targets:
                for source in scope.places(value):
                    inside = max(0, -source.depth)
                    sources[target._replace(depth=target.depth + inside)].add(
                        source._replace(depth=source.depth + inside)
                    )
    for function in (function for listed in named.values() for function in listed):
        for parameter, value in _defaults(function):  # The function keeps it, as an object does an attribute.
            kept = _Place(f"{function.name}({parameter.arg})", None)
            sources[_Place(parameter.arg, function)].add(kept)
            sources[kept].update(scopes[0].places(value))
    holders = defaultdict[_Place, set[_Place]](set)
    for target, listed in sources.items():
        for source in listed:
            holders[source].add(target)
    found: set[str] = set()
    for place in changed:
        origins = _reached([place], sources)
        # The interpreter follows a local variable to the first global or attribute that it came from.
        own = {place.name} if place.scope is None else {one.name for one in _reached([place], sources, True)}
        found.update(one.name for one in _reached(origins, holders) if one.scope is None and one.name not in own)
    return found


def _reached(start: Iterable[_Place], edges: dict[_Place, set[_Place]], only_locals: bool = False) -> set[_Place]:
    pending = list(start)
    found = set(pending)
    for place in pending:
        new = edges.get(place, set()) - found if place.scope or not only_locals else set()
        found |= new
        pending += new
    return found
