"""Lowers Python's syntax tree."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from clspec.host import form
from clspec.host.form import At, Field, Lowered, Node, Parameter, Type
from clspec.host.values import ONE, Const

if TYPE_CHECKING:
    from clspec.host.python.unit import PythonUnit

Definer = ast.FunctionDef | ast.AsyncFunctionDef
_SYMBOLS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "divide", ast.FloorDiv: "//", ast.Mod: "modulo"},
    **{ast.Pow: "**", ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Eq: "==", ast.Is: "==", ast.NotEq: "!=", ast.IsNot: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">"},
    **{ast.GtE: ">=", ast.USub: "unary-", ast.UAdd: "unary+", ast.Not: "unary!", ast.Invert: "unary~"},
}
_QUEUE = re.compile(r"(?i).*queue.*|c?q\d*|.*_q")
_MAX_TEXT = 60
_MAX_STRING = 400


def own_nodes(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes of one scope. Those of functions and classes inside it are left out."""
    pending = list(body)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Definer | ast.ClassDef | ast.Lambda):
            pending += list(ast.iter_child_nodes(node))[::-1]


def bound_names(body: Iterable[ast.AST]) -> list[str]:
    found: dict[str, None] = {}
    outer: set[str] = set()
    for node in own_nodes(body):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found[node.id] = None
        elif isinstance(node, Definer):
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


def looks_like_launch(call: ast.Call, kernels: Iterable[str]) -> bool:
    """A queue, a global size and a local size come first."""
    first = leading(call)
    if len(first) < 3 or any(isinstance(a, ast.Starred) or isinstance(getattr(a, "value", 0), str) for a in first):
        return False
    return bool(_QUEUE.fullmatch(last_name(first[0]))) or last_name(call.func) in kernels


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


class Lowerer:
    def __init__(self, unit: "PythonUnit", scope: Iterable[str] = ()) -> None:
        self.unit, self.scope = unit, set(scope)
        self.assigned: list[str] = []

    def at(self, node: ast.AST) -> At:
        return (self.unit.name, getattr(node, "lineno", 1))

    def parameters(self, listed: ast.arguments) -> list[Parameter]:
        positional = [*listed.posonlyargs, *listed.args]
        defaults = [*[None] * (len(positional) - len(listed.defaults)), *listed.defaults]
        rows = [(name, default, "") for name, default in zip(positional, defaults, strict=True)]
        rows += [(listed.vararg, None, "*")] if listed.vararg else []
        rows += [(name, default, "") for name, default in zip(listed.kwonlyargs, listed.kw_defaults, strict=True)]
        rows += [(listed.kwarg, None, "**")] if listed.kwarg else []
        return [
            Parameter(name.arg, Type(last_name(name.annotation or name)), self.optional(default), gathers)
            for name, default, gathers in rows
        ]

    def function(self, listed: ast.arguments, body: Sequence[ast.stmt]) -> list[Node]:
        """Its locals are declared first, so that a nested function shares them."""
        given = {argument.arg for argument in ast.walk(listed) if isinstance(argument, ast.arg)}
        own = [name for name in bound_names(body) if name not in given]
        self.scope |= {*given, *own}
        return [*(("declare", name, Type(), None, None, None) for name in own), *self.block(body)]

    def _closure(self, node: Definer | ast.Lambda) -> Node:
        inner, at = Lowerer(self.unit, self.scope), self.at(node)
        body = [ast.copy_location(ast.Return(node.body), node)] if isinstance(node, ast.Lambda) else node.body
        name = f"the function at {at[0]}:{at[1]}"
        function = Lowered(name, self.unit, at, self.parameters(node.args), inner.function(node.args, body), None)
        function.assigned = [
            name for found in own_nodes(body) if isinstance(found, ast.Nonlocal) for name in found.names
        ]
        self.assigned += function.assigned
        return ("lambda", function)

    _Lambda = _closure

    def lower(self, node: ast.AST) -> Node:
        method = getattr(self, "_" + type(node).__name__, None)
        lowered: Node = method(node) if method else self._unknown(node)
        return lowered

    def optional(self, node: ast.AST | None) -> Node | None:
        return None if node is None else self.lower(node)

    def _text(self, node: ast.AST) -> str:
        text = self.unit.segment(node)
        return text if len(text) <= _MAX_TEXT else text[:_MAX_TEXT] + "..."

    def _unknown(self, node: ast.AST) -> Node:
        operands = [self.lower(part) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        return ("unknown", f"`{self._text(node)}`", self.at(node), operands)

    def _Constant(self, node: ast.Constant) -> Node:
        value = node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value
        if value is not None and not isinstance(value, int | float | str):
            return self._unknown(node)
        plain = value[:_MAX_STRING] if isinstance(value, str) else int(value) if isinstance(value, bool) else value
        return ("const", Const(plain, (self.at(node),)))

    def _Name(self, node: ast.Name) -> Node:
        return ("local", node.id) if node.id in self.scope else self._global(self.unit, node.id, node)

    def _global(self, unit: "PythonUnit", name: str, node: ast.AST) -> Node:
        home, name = unit.origin(name)
        if home and not name:
            return ("module", home, self.at(node))
        return ("name", name, ("module", home) if home else ("type", Type(library=True)), (), self.at(node))

    def _Attribute(self, node: ast.Attribute) -> Node:
        base = self.lower(node.value)
        if base[0] == "module":
            return self._global(base[1], node.attr, node)
        if base[0] == "name" and base[2][0] == "type":
            return ("name", f"{base[1]}.{node.attr}", *base[2:])
        return ("arrow", base, Field(node.attr, self.unit), self.at(node), ())

    def _Subscript(self, node: ast.Subscript) -> Node:
        if isinstance(node.slice, ast.Slice):
            bounds = [
                self.lower(bound or ast.Constant(None))
                for bound in (node.slice.lower, node.slice.upper, node.slice.step)
            ]
            return ("op", "slice", [self.lower(node.value), *bounds])
        return ("index", self.lower(node.value), self.lower(node.slice), self.at(node))

    def _Tuple(self, node: ast.Tuple | ast.List | ast.Set) -> Node:
        items = [("*", self.lower(e.value)) if isinstance(e, ast.Starred) else (None, self.lower(e)) for e in node.elts]
        return ("list", items, self.at(node), False)

    _List = _Set = _Tuple

    def _Dict(self, node: ast.Dict) -> Node:
        if None in node.keys:
            return self._unknown(node)
        items = [(self.lower(key), self.lower(value)) for key, value in zip(node.keys, node.values, strict=True) if key]
        return ("list", items, self.at(node), True)

    def _BinOp(self, node: ast.BinOp) -> Node:
        if isinstance(node.op, ast.Mod) and isinstance(node.right, ast.Tuple):
            return ("op", "percent", [self.lower(part) for part in (node.left, *node.right.elts)])
        symbol = _SYMBOLS.get(type(node.op))
        return ("op", symbol, (self.lower(node.left), self.lower(node.right))) if symbol else self._unknown(node)

    def _UnaryOp(self, node: ast.UnaryOp) -> Node:
        return ("op", _SYMBOLS[type(node.op)], (self.lower(node.operand),))

    def _BoolOp(self, node: ast.BoolOp) -> Node:
        result = self.lower(node.values[-1])
        for value in node.values[-2::-1]:
            result = ("and" if isinstance(node.op, ast.And) else "or", self.lower(value), result)
        return result

    def _Compare(self, node: ast.Compare) -> Node:
        listed = node.comparators[0]
        if (
            len(node.ops) == 1
            and isinstance(node.ops[0], ast.In)
            and isinstance(listed, ast.Tuple | ast.List | ast.Set)
        ):
            tests: list[ast.expr] = [ast.Compare(node.left, [ast.Eq()], [item]) for item in listed.elts]
            return self._BoolOp(ast.BoolOp(ast.Or(), [*tests, ast.Constant(False)]))
        symbol = _SYMBOLS.get(type(node.ops[0])) if len(node.ops) == 1 else None
        operands = (node.left, *node.comparators)
        return ("op", symbol, [self.lower(part) for part in operands]) if symbol else self._unknown(node)

    def _IfExp(self, node: ast.IfExp) -> Node:
        return ("cond", self.lower(node.test), self.lower(node.body), self.lower(node.orelse))

    def _JoinedStr(self, node: ast.JoinedStr) -> Node:
        return ("op", "join", [self.lower(part) for part in node.values] or [("const", Const(""))])

    def _FormattedValue(self, node: ast.FormattedValue) -> Node:
        return self._unknown(node) if node.format_spec or node.conversion > 0 else self.lower(node.value)

    def _NamedExpr(self, node: ast.NamedExpr) -> Node:
        return ("block", self._store(node.target, self.lower(node.value)), self.lower(node.target))

    def _Call(self, node: ast.Call, is_dropped: bool = False) -> Node:
        at = self.at(node)
        is_launch = looks_like_launch(node, self.unit.index.kernels)
        given = leading(node) if is_launch and len(node.args) < 3 else node.args
        arguments = [("spread", self.lower(a.value)) if isinstance(a, ast.Starred) else self.lower(a) for a in given]
        keywords = [(keyword.arg or "**", self.lower(keyword.value)) for keyword in node.keywords]
        if name := option_name(node):
            option = ("arrow", ("unknown", "the options", at, ()), Field(name, self.unit), at, ())
            return ("assign", option, dict(keywords)["default"], at)
        return ("call", self.lower(node.func), arguments, keywords, at, self._text(node), is_dropped, is_launch)

    def _ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Node:
        outer, at = set(self.scope), self.at(node)
        result = ("local", f"#result{id(node)}")
        names = bound_names(generator.target for generator in node.generators)
        self.scope |= set(names)
        if isinstance(node, ast.DictComp):
            add: Node = ("assign", ("index", result, self.lower(node.key), at), self.lower(node.value), at)
        else:
            append = ("arrow", result, Field("append", self.unit), at, ())
            add = ("call", append, [self.lower(node.elt)], (), at, "a comprehension", True, False)
        body: list[Node] = [("do", add)]
        for generator in reversed(node.generators):
            for test in reversed(generator.ifs):
                body = [("if", self.lower(test), body, [])]
            body = [*self._store(generator.target, form.item(id(generator), at)), *body]
            body = form.each(self.lower(generator.iter), body, at, (), id(generator))
        self.scope = outer
        declared = [("declare", name, Type(), None, None, None) for name in names if name not in outer]
        empty: Node = ("list", [], at, isinstance(node, ast.DictComp))
        return ("block", [*declared, ("declare", result[1], Type(), empty, None, None), *body], result)

    _SetComp = _GeneratorExp = _DictComp = _ListComp

    def _store(self, target: ast.AST, value: Node) -> list[Node]:
        at = self.at(target)
        if isinstance(target, ast.Tuple | ast.List):
            whole = f"#whole{id(target)}"
            found: list[Node] = [("declare", whole, Type(), value, None, None)]
            is_exact = not any(isinstance(part, ast.Starred) for part in target.elts)
            for position, part in enumerate(target.elts):
                item = ("index", ("local", whole), ("number", position), at) if is_exact else self._unknown(target)
                found += self._store(part.value if isinstance(part, ast.Starred) else part, item)
            return found
        place = self.lower(target)
        self.assigned += place[1:2] if place[0] == "local" else ()
        return [("do", ("assign", place, value, at))]

    def block(self, body: Iterable[ast.stmt]) -> list[Node]:
        found: list[Node] = []
        for node in body:
            method = getattr(self, "on_" + type(node).__name__, None)
            found += method(node) if method else ()
        return found

    def on_Expr(self, node: ast.Expr) -> list[Node]:
        return [("do", self._Call(node.value, True) if isinstance(node.value, ast.Call) else self.lower(node.value))]

    def on_Assign(self, node: ast.Assign) -> list[Node]:
        if len(node.targets) == 1:
            return self._store(node.targets[0], self.lower(node.value))
        whole = f"#whole{id(node)}"
        stores = (found for target in node.targets for found in self._store(target, ("local", whole)))
        return [("declare", whole, Type(), self.lower(node.value), None, None), *stores]

    def on_AnnAssign(self, node: ast.AnnAssign) -> list[Node]:
        return self._store(node.target, self.lower(node.value)) if node.value else []

    def on_AugAssign(self, node: ast.AugAssign) -> list[Node]:
        place = self.lower(node.target)
        self.assigned += place[1:2] if place[0] == "local" else ()
        return [
            ("do", ("update", place, _SYMBOLS.get(type(node.op), "@"), self.lower(node.value), self.at(node), False))
        ]

    def on_FunctionDef(self, node: Definer) -> list[Node]:
        return [("do", ("assign", ("local", node.name), self._closure(node), None))] if node.name in self.scope else []

    on_AsyncFunctionDef = on_FunctionDef

    def on_Return(self, node: ast.Return) -> list[Node]:
        return [("return", self.lower(node.value or ast.Constant(None)), self.at(node))]

    def on_If(self, node: ast.If) -> list[Node]:
        return [("if", self.lower(node.test), self.block(node.body), self.block(node.orelse))]

    def on_Assert(self, node: ast.Assert) -> list[Node]:
        return [("do", self.lower(node.test))]

    def _otherwise(self, body: Sequence[ast.stmt], at: At) -> list[Node]:
        return [("if", ("unknown", "the end of a loop", at, ()), self.block(body), [])] if body else []

    def on_While(self, node: ast.While) -> list[Node]:
        mark, at = len(self.assigned), self.at(node)
        test, body = self.lower(node.test), self.block(node.body)
        return [("loop", test, body, None, True, at, tuple(self.assigned[mark:])), *self._otherwise(node.orelse, at)]

    def on_For(self, node: ast.For | ast.AsyncFor) -> list[Node]:
        mark, at = len(self.assigned), self.at(node)
        body = [*self._store(node.target, form.item(id(node), at)), *self.block(node.body)]
        loop = form.each(self.lower(node.iter), body, at, self.assigned[mark:], id(node))
        return [*loop, *self._otherwise(node.orelse, at)]

    on_AsyncFor = on_For

    def on_With(self, node: ast.With | ast.AsyncWith) -> list[Node]:
        found: list[Node] = []
        for item in node.items:
            value = self.lower(item.context_expr)
            found += self._store(item.optional_vars, value) if item.optional_vars else [("do", value)]
        return found + self.block(node.body)

    on_AsyncWith = on_With

    def on_Try(self, node: ast.Try) -> list[Node]:
        tried = ("try", self.block([*node.body, *node.orelse]), [self.block(one.body) for one in node.handlers])
        return [tried, *self.block(node.finalbody)]

    on_TryStar = on_Try

    def on_Match(self, node: ast.Match) -> list[Node]:
        subject, found = self.lower(node.subject), list[Node]()
        for case in reversed(node.cases):
            pattern = case.pattern
            test: Node = ("unknown", "a pattern", self.at(pattern), ())
            if isinstance(pattern, ast.MatchValue) and not case.guard:
                test = ("op", "==", (subject, self.lower(pattern.value)))
            elif isinstance(pattern, ast.MatchAs) and not pattern.pattern and not case.guard:
                test = ("const", ONE)
            found = [("if", test, self.block(case.body), found)]
        return found

    def on_Raise(self, _: ast.Raise) -> list[Node]:
        return [("stop",)]

    def on_Break(self, _: ast.Break) -> list[Node]:
        return [("break",)]

    def on_Continue(self, _: ast.Continue) -> list[Node]:
        return [("continue",)]
