"""Questions about a piece of Python's syntax tree."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from clspec.host.effects import CHANGERS, MUTATORS

Definer = ast.FunctionDef | ast.AsyncFunctionDef
SYMBOLS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "divide", ast.FloorDiv: "//", ast.Mod: "modulo"},
    **{ast.Pow: "**", ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Eq: "==", ast.Is: "==", ast.NotEq: "!=", ast.IsNot: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">"},
    **{ast.GtE: ">=", ast.USub: "unary-", ast.UAdd: "unary+", ast.Not: "unary!", ast.Invert: "unary~"},
}


def _children(node: ast.AST) -> list[ast.AST]:
    """Without operators and contexts, which are most of a tree."""
    found: list[ast.AST] = []
    if type(node) is not ast.Name and type(node) is not ast.Constant:
        for part in vars(node).values():
            found += part if type(part) is list else (part,) if isinstance(part, ast.AST) and part._fields else ()
    return [part for part in found if isinstance(part, ast.AST)]


def walked(node: ast.AST) -> list[ast.AST]:
    found = [node]
    for known in found:
        found += _children(known)
    return found


def own_nodes(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes of one scope. Those of functions and classes inside it are left out."""
    pending = list(body)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Definer | ast.ClassDef | ast.Lambda):
            pending += _children(node)[::-1]


def is_own_class(node: ast.AST) -> bool:
    """`type(self)` or `self.__class__`."""
    return last_name(node) == ("type" if isinstance(node, ast.Call) else "__class__")


def root_of(node: ast.AST) -> ast.AST:
    """The collection that an item belongs to."""
    while isinstance(node, ast.Subscript):
        node = node.value
    return node


def changed(nodes: Iterable[ast.AST], changers: Collection[str] = ()) -> list[ast.AST]:
    """The expressions whose collections the code changes, also under other names. `changers` are functions."""
    found: list[ast.AST] = []
    sources: dict[str, list[ast.AST]] = defaultdict(list)
    for node in nodes:
        if type(node) is ast.Subscript and type(node.ctx) is not ast.Load:
            found.append(root_of(node))
        elif type(node) is ast.Call:
            name = last_name(node.func)
            if name in MUTATORS and isinstance(node.func, ast.Attribute):
                found.append(root_of(node.func.value))
            elif name in changers or (name in CHANGERS and not name.endswith("attr")):
                found += map(root_of, (*node.args, *(keyword.value for keyword in node.keywords)))
        elif type(node) is ast.AugAssign and isinstance(node.value, ast.List | ast.Dict | ast.Set | ast.ListComp):
            found.append(root_of(node.target))
        elif type(node) is ast.Assign and type(name_node := node.targets[0]) is ast.Name:
            sources[name_node.id].append(root_of(node.value))
        elif type(node) is ast.For and type(node.target) is ast.Name:
            sources[node.target.id].append(root_of(node.iter))
    for node in found:
        found += sources.pop(node.id, ()) if type(node) is ast.Name else ()
    return found


def bound_names(body: Iterable[ast.AST]) -> list[str]:
    found: dict[str, None] = {}
    outer: set[str] = set()
    for node in own_nodes(body):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found[node.id] = None
        elif isinstance(node, Definer | ast.MatchAs | ast.MatchStar) and node.name:
            found[node.name] = None
        elif isinstance(node, ast.Global | ast.Nonlocal):
            outer.update(node.names)
    return [name for name in found if name not in outer]


def last_name(node: ast.AST) -> str:
    if isinstance(node, ast.Call | ast.Subscript):
        return last_name(node.func if isinstance(node, ast.Call) else node.value)
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def leading(call: ast.Call) -> list[ast.expr]:
    """The first three arguments of what may be a launch, whose sizes may be given by keyword."""
    named = {keyword.arg: keyword.value for keyword in call.keywords}
    later = ("queue", "global_size", "local_size")[len(call.args) :]
    return [*call.args[:3], *(named[name] for name in later if all(name in named for name in later))]


def option_name(call: ast.Call) -> str:
    """The attribute that an option with a default is stored in."""
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    if last_name(call.func) not in ("add_argument", "add_option") or "default" not in keywords:
        return ""
    flags = [str(node.value) for node in (*call.args, keywords.get("dest")) if isinstance(node, ast.Constant)]
    name = (
        flags[-1] if "dest" in keywords else next((flag for flag in flags if flag.startswith("--")), "".join(flags[:1]))
    )
    return name.lstrip("-").replace("-", "_")
