"""Finds the collections that code may change in place, and the other names that they have.

Order is ignored, and attributes of one name count as one. A depth counts subscripts: `rows` holds a row at depth 1.
"""

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from clspec.host.effects import CHANGERS, MUTATORS
from clspec.host.python.syntax import Definer, attribute_name, bound_names, last_name, own_nodes

_DEPTHS = range(4)  # The last stands for all deeper ones.
_COLLECTIONS = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp
_NUMBERS = ast.Constant | ast.Compare | ast.UnaryOp | ast.JoinedStr
_METHODS = ("get", "setdefault", "pop")  # that give an item of their object
# Calls whose results share their operands' items: from which depth on, and how much deeper the operands hold them.
_SHARING = {
    **dict.fromkeys("list tuple set dict OrderedDict copy sorted reversed values iter filter chain".split(), (1, 0)),
    **dict.fromkeys(("items", "iteritems", "enumerate", "zip", "product"), (2, -1)),
    **dict.fromkeys((*_METHODS, "next", "min", "max", "choice"), (0, 1)),
    "asarray": (0, 0),
}

_Held = tuple[ast.expr, int]  # a name, an attribute or a call, and a depth


def _holders(node: ast.AST | None, depth: int = 0) -> Iterator[_Held]:
    """Those that hold what the expression holds at a depth."""
    parts: Sequence[ast.AST | None] = ()
    match node:
        case ast.Name() | ast.Attribute():
            yield node, min(depth, _DEPTHS[-1])
        case ast.Call(func=ast.Name() | ast.Attribute() as callee, args=given, keywords=named):
            yield node, min(depth, _DEPTHS[-1])
            if (sharing := _SHARING.get(last_name(callee))) and depth >= sharing[0]:
                receiver = getattr(callee, "value", None)
                if sharing[0] == 0:  # The second argument is a default.
                    yield from _holders(given[1], depth) if given[1:] else ()
                    given = [] if last_name(callee) in _METHODS else given[:1]
                parts = [receiver, *given, *(ast.List([one.value]) for one in named if one.arg)]
                depth += sharing[1]
        case ast.Subscript(value=value, slice=ast.Slice()):
            parts = [value] if depth else ()
        case ast.Subscript(value=value) | ast.Starred(value=value):
            parts, depth = [value], depth + 1
        case ast.List(elts=items) | ast.Tuple(elts=items) if depth:
            parts, depth = items, depth - 1
        case ast.Dict(keys=keys, values=items) if depth:
            parts, depth = [one if key else ast.Starred(one) for key, one in zip(keys, items, strict=True)], depth - 1
        case ast.ListComp(elt=value) | ast.GeneratorExp(elt=value) | ast.DictComp(value=value) if depth:
            parts, depth = [value], depth - 1
        case ast.BinOp(left=left, op=ast.Add() | ast.BitOr(), right=right) if depth:
            parts = left, right
        case ast.BoolOp(values=items):
            parts = items
        case ast.IfExp(body=yes, orelse=no):
            parts = yes, no
    for part in parts:
        yield from _holders(part, depth)


def _flows(nodes: Sequence[ast.AST]) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    """Each target with its value. A star stands for an item."""
    inner = {node.name: node.args.args for node in nodes[1:] if type(node) is ast.FunctionDef}
    for node in nodes:
        if type(node) is ast.Assign:
            yield from ((target, node.value) for target in node.targets)
        elif type(node) is ast.AnnAssign or type(node) is ast.NamedExpr:
            yield node.target, node.value
        elif type(node) is ast.For or type(node) is ast.comprehension:
            yield node.target, ast.Starred(node.iter)
        elif type(node) is ast.withitem and node.optional_vars:
            yield node.optional_vars, ast.Starred(node.context_expr)  # as a generator gives it
        elif type(node) is ast.AugAssign:
            yield ast.Starred(node.target), ast.Starred(node.value)
        elif type(node) is ast.Call and type(node.func) is ast.Attribute and node.func.attr in MUTATORS and node.args:
            is_many = node.func.attr in ("extend", "update")
            yield ast.Starred(node.func.value), ast.Starred(node.args[-1]) if is_many else node.args[-1]
        elif type(node) is ast.Call and type(node.func) is ast.Name and node.func.id in inner:
            yield from zip((ast.Name(one.arg) for one in inner[node.func.id]), node.args, strict=False)


def _changes(nodes: Iterable[ast.AST], changers: Collection[str] = ()) -> Iterator[_Held]:
    for node in nodes:
        if type(node) is ast.Subscript and type(node.ctx) is not ast.Load:
            yield from _holders(node.value)
        elif type(node) is ast.AugAssign and (isinstance(node.value, _COLLECTIONS) or type(node.op) is ast.BitOr):
            yield from _holders(node.target)
        elif type(node) is ast.Call:
            name = last_name(node.func)
            if name in MUTATORS and isinstance(node.func, ast.Attribute):
                yield from _holders(node.func.value)
            elif name in changers or (name in CHANGERS and not name.endswith("attr")):
                given = (*node.args, *(keyword.value for keyword in node.keywords))
                yield from (held for one in given for depth in _DEPTHS for held in _holders(one, depth))


def changed(nodes: Sequence[ast.AST], changers: Collection[str] = ()) -> list[ast.AST]:
    """The expressions whose collections the code changes, also through its variables. `changers` are functions."""
    found = list(_changes(nodes, changers))
    sources = defaultdict[tuple[str, int], list[tuple[ast.expr | None, int]]](list)
    for target, value in _flows(nodes) if any(type(node) is ast.Name for node, _ in found) else ():
        for depth in _DEPTHS:
            for name, inside in _holders(target, depth):
                if type(name) is ast.Name:
                    sources[name.id, inside].append((value, depth))
    for node, depth in found:
        for source in sources.pop((node.id, depth), ()) if type(node) is ast.Name else ():
            found += _holders(*source)
    return [node for node, _ in found]


class _Place(NamedTuple):
    name: str  # with parentheses, a function's result
    scope: Definer | None  # of a local variable
    depth: int = 0


_Signatures = dict[str, list[list[_Place]]]  # where a call of each name may put its arguments


class _Scope:
    def __init__(self, function: Definer | None, nodes: Sequence[ast.AST], signatures: _Signatures) -> None:
        self.function, self.nodes, self._signatures = function, nodes, signatures
        parameters = {node.arg for node in nodes if type(node) is ast.arg}
        self._locals = {*parameters, *bound_names(function.body)} if function else set()

    def places(self, held: Iterable[_Held]) -> Iterator[_Place]:
        for node, depth in held:
            name = attribute_name(node) or last_name(node)
            if type(node) is not ast.Call or attribute_name(node):
                yield _Place(name, self.function if type(node) is ast.Name and name in self._locals else None, depth)
            elif name not in _SHARING or name in self._signatures:
                yield _Place(name + "()", None, depth)

    def flows(self) -> Iterator[tuple[ast.expr | _Place, ast.expr | None]]:
        """Also those into and out of functions."""
        yield from _flows(self.nodes)
        for node in self.nodes:
            if (type(node) is ast.Return or type(node) is ast.Yield) and self.function and node.value:
                value = ast.List([node.value]) if type(node) is ast.Yield else node.value
                is_property = any("property" in last_name(each) for each in self.function.decorator_list)
                yield _Place(self.function.name + "()" * (not is_property), None), value
            elif type(node) is ast.Call and last_name(node).endswith("Namespace"):
                yield from ((_Place(each.arg, None), each.value) for each in node.keywords if each.arg)
            elif type(node) is ast.Call:
                is_unbound = last_name(node) == "__init__" and bool(node.args) and last_name(node.args[0]) == "self"
                for taken in self._signatures.get(last_name(node), ()):
                    yield from zip(taken, node.args[is_unbound:], strict=False)
                    yield from ((one, each.value) for each in node.keywords for one in taken if one.name == each.arg)


def _defaults(function: Definer) -> Iterable[tuple[ast.arg, ast.expr | None]]:
    given = function.args
    listed = zip(reversed(given.posonlyargs + given.args), reversed(given.defaults), strict=False)
    return [*listed, *zip(given.kwonlyargs, given.kw_defaults, strict=True)]


def changed_under_other_names(
    top: Sequence[ast.AST],
    functions: Iterable[tuple[str, Definer, Sequence[ast.AST]]],
    classes: Sequence[ast.ClassDef],
    is_library: Callable[[ast.AST], bool],
) -> set[str]:
    """The globals and attributes with changes that a search for their own names would miss.

    `top` has the module's own nodes. A function comes with the name that calls it, and its nodes.
    """
    signatures: _Signatures = defaultdict(list)
    scopes = [_Scope(None, [*top, *own_nodes(node for known in classes for node in known.body)], signatures)]
    flows: list[tuple[_Scope, ast.expr | _Place, ast.expr | None]] = []
    sources, holders = defaultdict[_Place, set[_Place]](set), defaultdict[_Place, set[_Place]](set)
    for name, function, nodes in functions:
        scopes.append(_Scope(function, nodes, signatures))
        listed = (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)
        for called in {name, function.name}:
            signatures[called].append([_Place(one.arg, function) for one in listed if one.arg not in ("self", "cls")])
        for parameter, default in _defaults(function):  # The function keeps it, as an object does an attribute.
            kept = ast.Name(f"{function.name}({parameter.arg})")
            flows += [(scopes[0], _Place(parameter.arg, function), kept), (scopes[0], kept, default)]
    for known in (known for known in classes if known.name not in signatures):  # It inherits, or is a dataclass.
        fields = [_Place(last_name(node.target), None) for node in known.body if type(node) is ast.AnnAssign]
        inherited = [taken for base in known.bases for taken in signatures.get(last_name(base), ())]
        signatures[known.name] = [taken + fields for taken in inherited or [[]]]
    signatures["cls"] = [taken for known in classes for taken in signatures[known.name]]
    flows += [(scope, *flow) for scope in scopes for flow in scope.flows()]
    collections, found = set[_Place](), set[str]()

    def is_new(value: ast.expr | None) -> bool:
        """Whether it shares nothing that could be changed."""
        if type(value) is ast.Call:
            return last_name(value) not in _SHARING and is_library(value.func)
        return isinstance(value, _NUMBERS) or (type(value) is ast.BinOp and type(value.op) not in (ast.Add, ast.BitOr))

    for scope, target, value in flows:
        is_collection = isinstance(value, _COLLECTIONS) or (type(value) is ast.Call and last_name(value) == "array")
        if type(value) is ast.Attribute and value.attr in MUTATORS:  # The method may be called anywhere.
            found.update(place.name for place in scope.places(_holders(value.value)) if place.scope is None)
        for depth in _DEPTHS if is_collection or not is_new(value) else ():
            for place in (
                [target._replace(depth=depth)] if isinstance(target, _Place) else scope.places(_holders(target, depth))
            ):
                collections.update([place] * (not depth and is_collection))
                for source in scope.places(_holders(value, depth)):
                    sources[place].add(source)
                    holders[source].add(place)
    changes = {place for scope in scopes for place in scope.places(_changes(scope.nodes))}
    updated = {
        p for s in scopes for node in s.nodes if type(node) is ast.AugAssign for p in s.places(_holders(node.target))
    }
    for place in changes | updated:
        origins = _reached([place], sources)
        if place in changes or origins & collections:  # `+=` replaces a number.
            # The interpreter follows a local variable to the first global or attribute that it came from.
            own = {one.name for one in _reached([place], sources, True)} if place in changes else {place.name}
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
