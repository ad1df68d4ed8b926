"""Lowers the statements and functions of Python."""

import ast
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile

from clspec.host import form
from clspec.host.form import At, Lowered, Node, Parameter, Type
from clspec.host.python.expressions import SYMBOLS, YIELDED, Expressions
from clspec.host.python.syntax import Definer, bound_names, last_name, own_nodes
from clspec.host.values import ONE


class Lowerer(Expressions):
    is_function = is_generator = False
    _cleanups: tuple[list[Node] | None, ...] = ()  # the `finally` blocks around a statement; None for a loop

    def parameters(self, listed: ast.arguments, changed: Collection[str] = ()) -> list[Parameter]:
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
            lowered = self._unknown(default) if default and is_kept else self.optional(default)
            found.append(Parameter(name.arg, type, lowered, gathers, is_changed))
        return found

    def function(self, listed: ast.arguments, body: Sequence[ast.stmt]) -> list[Node]:
        """Its locals are declared first, so that a nested function shares them."""
        given = {argument.arg for argument in ast.walk(listed) if isinstance(argument, ast.arg)}
        own = [name for name in bound_names(body) if name not in given]
        self.is_function = True
        self.scope |= {name: name for name in (*given, *own)}
        declared: list[Node] = [("declare", name, Type(), None, None, None) for name in own]
        if not any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(body)):
            return [*declared, *self.block(body)]
        at, self.is_generator = self.at(body[0]), True  # It runs to its end at once, and returns what it yielded.
        declared.append(("declare", YIELDED[1], Type(), ("list", [], at, False), None, None))
        return [*declared, *self.block(body), ("return", YIELDED, at)]

    def _closure(self, node: Definer | ast.Lambda) -> Node:
        inner, at = Lowerer(self.unit, self.scope), self.at(node)
        body = [ast.copy_location(ast.Return(node.body), node)] if isinstance(node, ast.Lambda) else node.body
        name = f"the function at {at[0]}:{at[1]}"
        parameters = self.parameters(node.args)
        copies = [(f"#default {given.name}", Type(), given.default) for given in parameters if given.default]
        parameters = [p._replace(default=p.default and ("local", f"#default {p.name}")) for p in parameters]
        return ("lambda", Lowered(name, self.unit, at, parameters, inner.function(node.args, body), None), copies)

    _Lambda = _closure

    def on_Import(self, node: ast.Import | ast.ImportFrom) -> list[Node]:
        """Only where the function also assigns the name."""
        names = (ast.copy_location(ast.Name(alias.asname or alias.name, ast.Store()), node) for alias in node.names)
        bound = [name for name in names if name.id in self.scope]
        return [store for name in bound for store in self._store(name, self._global(self.unit, name.id, node))]

    on_ImportFrom = on_Import

    def on_Delete(self, node: ast.Delete) -> list[Node]:
        holders = [target.value for target in node.targets if isinstance(target, ast.Subscript)]
        return [("do", self._method_call(self.lower(holder), "remove", (), self.at(node))) for holder in holders]

    def on_ClassDef(self, node: ast.ClassDef) -> list[Node]:
        """The methods of a class inside a function count as nested functions that other code calls."""
        methods = [item for item in node.body if isinstance(item, Definer)] if self.is_function else []
        return [("do", self._closure(method)) for method in methods]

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
        if isinstance(node.value, ast.Tuple):  # Unlike a list, a tuple is replaced.
            joined = ast.copy_location(ast.BinOp(node.target, node.op, node.value), node)
            return self._store(node.target, self._BinOp(joined))
        place = self.lower(node.target)
        self.assigned += place[1:2] if place[0] == "local" else ()
        return [
            ("do", ("update", place, SYMBOLS.get(type(node.op), "@"), self.lower(node.value), self.at(node), False))
        ]

    def on_FunctionDef(self, node: Definer) -> list[Node]:
        if node.name not in self.scope:
            return []
        value, at = self._closure(node), self.at(node)
        for decorator in filter(self.unit.is_own_decorator, reversed(node.decorator_list)):
            value = ("call", self.lower(decorator), [value], (), at, self._text(decorator), False, False)
        return [("do", ("assign", ("local", node.name), value, None))]

    on_AsyncFunctionDef = on_FunctionDef

    def on_Return(self, node: ast.Return) -> list[Node]:
        value = YIELDED if self.is_generator else self.lower(node.value or ast.Constant(None))
        at = self.at(node)
        if not any(self._cleanups):
            return [("return", value, at)]
        cleanups = (found for block in self._cleanups for found in block or ())
        return [("declare", "#returned", Type(), value, None, None), *cleanups, ("return", ("local", "#returned"), at)]

    def _inside(self, cleanup: list[Node] | None, body: Iterable[ast.stmt]) -> list[Node]:
        self._cleanups = (cleanup, *self._cleanups)
        block = self.block(body)
        self._cleanups = self._cleanups[1:]
        return block

    def on_If(self, node: ast.If) -> list[Node]:
        return [("if", self._test(node.test), self.block(node.body), self.block(node.orelse))]

    def on_Assert(self, node: ast.Assert) -> list[Node]:
        return [("do", self.lower(node.test))]

    def _otherwise(self, body: Sequence[ast.stmt], at: At) -> list[Node]:
        return [("if", ("unknown", "the end of a loop", at, ()), self.block(body), [])] if body else []

    def on_While(self, node: ast.While) -> list[Node]:
        mark, at = len(self.assigned), self.at(node)
        test, body = self._test(node.test), self._inside(None, node.body)
        return [("loop", test, body, None, True, at, tuple(self.assigned[mark:])), *self._otherwise(node.orelse, at)]

    def on_For(self, node: ast.For | ast.AsyncFor) -> list[Node]:
        mark, at = len(self.assigned), self.at(node)
        body = [*self._store(node.target, form.item(id(node), at)), *self._inside(None, node.body)]
        loop = form.each(self.lower(node.iter), body, at, self.assigned[mark:], id(node))
        return [*loop, *self._otherwise(node.orelse, at)]

    on_AsyncFor = on_For

    def on_With(self, node: ast.With | ast.AsyncWith) -> list[Node]:
        found: list[Node] = []
        for item in node.items:
            value = ("with", self.lower(item.context_expr), self.at(node))
            found += self._store(item.optional_vars, value) if item.optional_vars else [("do", value)]
        body = self.block(node.body)
        is_suppressing = any(last_name(item.context_expr) in ("suppress", "raises") for item in node.items)
        return [*found, ("try", body, [[]])] if is_suppressing else found + body

    on_AsyncWith = on_With

    def on_Try(self, node: ast.Try) -> list[Node]:
        final = self.block(node.finalbody)
        handlers = [self._inside(final, handler.body) for handler in node.handlers]
        tried = ("try", self._inside(final, [*node.body, *node.orelse]), handlers)
        return [("try", [tried], [[*final, ("stop",)]]), *final] if final else [tried]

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
            captured = subject if isinstance(pattern, ast.MatchAs) else ("unknown", "a pattern", self.at(pattern), ())
            names = [ast.copy_location(ast.Name(name, ast.Store()), pattern) for name in bound_names([pattern])]
            stores = [store for name in names for store in self._store(name, captured)]
            found = [("if", test, [*stores, *self.block(case.body)], found)]
        return found

    def on_Raise(self, _: ast.Raise) -> list[Node]:
        return [("stop",)]

    def on_Break(self, node: ast.Break | ast.Continue) -> list[Node]:
        left = takewhile(lambda block: block is not None, self._cleanups)
        return [*(found for block in left for found in block or ()), (type(node).__name__.lower(),)]

    on_Continue = on_Break
