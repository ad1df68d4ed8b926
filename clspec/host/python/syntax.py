"""Questions about a piece of Python's syntax tree."""

import ast
from collections.abc import Iterable, Iterator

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
    """`type(self)`, `self.__class__` or `cls`."""
    return last_name(node) in (("type",) if isinstance(node, ast.Call) else ("__class__", "cls"))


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
