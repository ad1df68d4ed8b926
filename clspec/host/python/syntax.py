"""Questions about a piece of Python's syntax tree."""

import ast
from collections.abc import Iterable, Iterator

Definer = ast.FunctionDef | ast.AsyncFunctionDef
_SCOPES = {ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda}
_BINDERS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.MatchAs, ast.MatchStar)
SYMBOLS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "divide", ast.FloorDiv: "//", ast.Mod: "modulo"},
    **{ast.Pow: "**", ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Eq: "==", ast.Is: "==", ast.NotEq: "!=", ast.IsNot: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">"},
    **{ast.GtE: ">=", ast.USub: "unary-", ast.UAdd: "unary+", ast.Not: "unary!", ast.Invert: "unary~"},
}


def _children(node: ast.AST) -> list[ast.AST]:
    """Without operators and contexts, which are most of a tree."""
    if type(node) is ast.Attribute:
        return [node.value]
    if type(node) is ast.Call:
        return [node.func, *node.args, *node.keywords]
    found: list[ast.AST] = []
    for part in vars(node).values() if type(node) is not ast.Constant else ():
        if type(part) is list:
            found += [one for one in part if isinstance(one, ast.AST) and one._fields]
        elif type(part) is not int and isinstance(part, ast.AST) and part._fields:
            found.append(part)
    return found


def walked(node: ast.AST) -> list[ast.AST]:
    found = [node]
    for known in found:
        if type(known) is not ast.Name:
            found += _children(known)
    return found


def own_nodes(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes of one scope. Those of functions and classes inside it are left out."""
    pending = list(body)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if type(node) is not ast.Name and type(node) not in _SCOPES:
            pending += _children(node)[::-1]


def is_own_class(node: ast.AST) -> bool:
    """`type(self)`, `self.__class__` or `cls`."""
    return last_name(node) in (("type",) if isinstance(node, ast.Call) else ("__class__", "cls"))


def bound_names(body: Iterable[ast.AST]) -> list[str]:
    found: dict[str, None] = {}
    outer: set[str] = set()
    for node in own_nodes(body):
        if type(node) is ast.Name:
            found |= {} if type(node.ctx) is ast.Load else {node.id: None}
        elif isinstance(node, _BINDERS) and node.name:
            found[node.name] = None
        elif type(node) is ast.Global or type(node) is ast.Nonlocal:
            outer.update(node.names)
    return [name for name in found if name not in outer]


def last_name(node: ast.AST) -> str:
    while type(node) is ast.Call or type(node) is ast.Subscript:
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if type(node) is ast.Name else node.attr if type(node) is ast.Attribute else ""


def attribute_name(node: ast.AST) -> str:
    """The name that a call of `getattr` or `setattr` spells out."""
    match node:
        case ast.Call(func=ast.Name("getattr" | "setattr"), args=[_, ast.Constant(str(name)), *_]):
            return name
    return ""


def leading(call: ast.Call) -> list[ast.expr]:
    """The first three arguments of what may be a launch, whose sizes may be given by keyword."""
    named = {keyword.arg: keyword.value for keyword in call.keywords}
    later = ("queue", "global_size", "local_size")[len(call.args) :]
    return [*call.args[:3], *(named[name] for name in later if all(name in named for name in later))]


def set_by_keywords(call: ast.Call) -> list[ast.keyword]:
    """A method like `set_params` takes the names of its object's attributes."""
    is_setter = type(call.func) is ast.Attribute and call.func.attr in ("set", "set_params", "configure", "config")
    return [keyword for keyword in call.keywords if keyword.arg] if is_setter else []


def option_name(call: ast.Call, text: str) -> str:
    """The attribute that an option is stored in, if it has a default or the file's `text` gives it an object."""
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    if last_name(call.func) not in ("add_argument", "add_option") or not (
        "default" in keywords or "namespace=" in text
    ):
        return ""
    flags = [str(node.value) for node in (*call.args, keywords.get("dest")) if isinstance(node, ast.Constant)]
    listed = flags[-1:] if "dest" in keywords else [*(flag for flag in flags if flag.startswith("--")), *flags]
    return "".join(listed[:1]).lstrip("-").replace("-", "_")
