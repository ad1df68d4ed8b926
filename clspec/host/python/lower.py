"""Lowers Python's syntax tree."""

import ast
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from clspec.host import form
from clspec.host.form import At, Field, Lowered, Node, Parameter, Type
from clspec.host.python.syntax import Definer, bound_names, is_own_class, last_name, leading, option_name, own_nodes
from clspec.host.values import NONE, ONE, Const

if TYPE_CHECKING:
    from clspec.host.python.unit import PythonUnit

_SYMBOLS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "divide", ast.FloorDiv: "//", ast.Mod: "modulo"},
    **{ast.Pow: "**", ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Eq: "==", ast.Is: "==", ast.NotEq: "!=", ast.IsNot: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">"},
    **{ast.GtE: ">=", ast.USub: "unary-", ast.UAdd: "unary+", ast.Not: "unary!", ast.Invert: "unary~"},
}
_YIELDED = ("local", "#yielded")
_MAX_TEXT = 60
_MAX_STRING = 400


class Lowerer:
    classes: Callable[[], Node] | None = None  # in a method, those that its object may have
    is_function = is_generator = False

    def __init__(self, unit: "PythonUnit", scope: Mapping[str, str] | None = None) -> None:
        self.unit, self.scope = unit, dict(scope or {})  # the slot of each name in sight
        self.assigned: list[str] = []

    def at(self, node: ast.AST) -> At:
        return (self.unit.name, getattr(node, "lineno", 1))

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
        declared.append(("declare", _YIELDED[1], Type(), ("list", [], at, False), None, None))
        return [*declared, *self.block(body), ("return", _YIELDED, at)]

    def _method_call(self, holder: Node, name: str, arguments: Sequence[Node], at: At) -> Node:
        return ("call", ("arrow", holder, Field(name, self.unit), at, ()), arguments, (), at, name, True, False)

    def _Yield(self, node: ast.Yield | ast.YieldFrom) -> Node:
        name = "append" if isinstance(node, ast.Yield) else "extend"
        return self._method_call(_YIELDED, name, [self.lower(node.value or ast.Constant(None))], self.at(node))

    _YieldFrom = _Yield

    def _Await(self, node: ast.Await) -> Node:
        return self.lower(node.value)

    def _test(self, node: ast.AST) -> Node:
        return self.lower(node) if isinstance(node, ast.Compare) else ("truth", self.lower(node))

    def _closure(self, node: Definer | ast.Lambda) -> Node:
        inner, at = Lowerer(self.unit, self.scope), self.at(node)
        body = [ast.copy_location(ast.Return(node.body), node)] if isinstance(node, ast.Lambda) else node.body
        name = f"the function at {at[0]}:{at[1]}"
        parameters = self.parameters(node.args)
        copies = [(f"#default {given.name}", Type(), given.default) for given in parameters if given.default]
        parameters = [p._replace(default=p.default and ("local", f"#default {p.name}")) for p in parameters]
        return ("lambda", Lowered(name, self.unit, at, parameters, inner.function(node.args, body), None), copies)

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
        return ("local", self.scope[node.id]) if node.id in self.scope else self._global(self.unit, node.id, node)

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
        return ("list", [(None, self.lower(item)) for item in node.elts], self.at(node), False)

    def _Starred(self, node: ast.Starred) -> Node:
        return ("spread", self.lower(node.value))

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
        operand = self._test(node.operand) if isinstance(node.op, ast.Not) else self.lower(node.operand)
        return ("op", _SYMBOLS[type(node.op)], (operand,))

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
        if not symbol:
            return self._unknown(node)
        is_none = isinstance(listed, ast.Constant) and listed.value is None
        return ("op", symbol, (self.lower(node.left), ("const", NONE) if is_none else self.lower(listed)))

    def _IfExp(self, node: ast.IfExp) -> Node:
        return ("cond", self._test(node.test), self.lower(node.body), self.lower(node.orelse))

    def _JoinedStr(self, node: ast.JoinedStr) -> Node:
        return ("op", "join", [self.lower(part) for part in node.values] or [("const", Const(""))])

    def _FormattedValue(self, node: ast.FormattedValue) -> Node:
        return self._unknown(node) if node.format_spec or node.conversion > 0 else self.lower(node.value)

    def _NamedExpr(self, node: ast.NamedExpr) -> Node:
        return ("block", self._store(node.target, self.lower(node.value)), self.lower(node.target))

    def _Call(self, node: ast.Call, is_dropped: bool = False) -> Node:
        at = self.at(node)
        if last_name(node.func) == "partial" and node.args and not isinstance(node.args[0], ast.Starred):
            return self._partial(node)
        callee = self.classes() if self.classes and is_own_class(node.func) else self.lower(node.func)
        is_launch = self.unit.looks_like_launch(node)
        given = leading(node) if is_launch and len(node.args) < 3 else node.args
        arguments = list(map(self.lower, given))
        keywords = [(keyword.arg or "**", self.lower(keyword.value)) for keyword in node.keywords]
        if name := option_name(node):
            option = ("arrow", ("unknown", "the options", at, ()), Field(name, self.unit), at, ())
            return ("assign", option, dict(keywords)["default"], at)
        return ("call", callee, arguments, keywords, at, self._text(node), is_dropped, is_launch)

    def _partial(self, node: ast.Call) -> Node:
        """A lambda that keeps the callee and the first arguments."""
        at = self.at(node)
        given = ast.copy_location(ast.Tuple(node.args[1:], ast.Load()), node)
        copies = [("#callee", Type(), self.lower(node.args[0])), ("#given", Type(), self.lower(given))]
        copies += [(f"#={keyword.arg or '**'}", Type(), self.lower(keyword.value)) for keyword in node.keywords]
        arguments = [("spread", ("local", slot)) for slot in ("#given", "#rest")]
        keywords = [*((slot[2:], ("local", slot)) for slot, _, _ in copies[2:]), ("**", ("local", "#named"))]
        call = ("call", ("local", "#callee"), arguments, keywords, at, self._text(node), False, False)
        parameters = [Parameter("#rest", gathers="*"), Parameter("#named", gathers="**")]
        function = Lowered(f"the partial at {at[0]}:{at[1]}", self.unit, at, parameters, [("return", call, at)], None)
        return ("lambda", function, copies)

    def _ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Node:
        outer, at, first = dict(self.scope), self.at(node), self.lower(node.generators[0].iter)
        result = ("local", f"#result{id(node)}")
        names = bound_names(generator.target for generator in node.generators)
        self.scope |= {name: f"{name}#{id(node)}" for name in names}
        if isinstance(node, ast.DictComp):
            add: Node = ("assign", ("index", result, self.lower(node.key), at), self.lower(node.value), at)
        else:
            add = self._method_call(result, "append", [self.lower(node.elt)], at)
        body: list[Node] = [("do", add)]
        for generator in reversed(node.generators):
            for test in reversed(generator.ifs):
                body = [("if", self._test(test), body, [])]
            body = [*self._store(generator.target, form.item(id(generator), at)), *body]
            items = first if generator is node.generators[0] else self.lower(generator.iter)
            body = form.each(items, body, at, (), id(generator))
        declared = [("declare", self.scope[name], Type(), None, None, None) for name in names]
        self.scope = outer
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
        if isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Slice):
            return [("do", self._method_call(self.lower(target.value), "splice", [value], at))]
        place = self.lower(target)
        self.assigned += place[1:2] if place[0] == "local" else ()
        return [("do", ("assign", place, value, at))]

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
            ("do", ("update", place, _SYMBOLS.get(type(node.op), "@"), self.lower(node.value), self.at(node), False))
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
        value = _YIELDED if self.is_generator else self.lower(node.value or ast.Constant(None))
        return [("return", value, self.at(node))]

    def on_If(self, node: ast.If) -> list[Node]:
        return [("if", self._test(node.test), self.block(node.body), self.block(node.orelse))]

    def on_Assert(self, node: ast.Assert) -> list[Node]:
        return [("do", self.lower(node.test))]

    def _otherwise(self, body: Sequence[ast.stmt], at: At) -> list[Node]:
        return [("if", ("unknown", "the end of a loop", at, ()), self.block(body), [])] if body else []

    def on_While(self, node: ast.While) -> list[Node]:
        mark, at = len(self.assigned), self.at(node)
        test, body = self._test(node.test), self.block(node.body)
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
            value = ("with", self.lower(item.context_expr), self.at(node))
            found += self._store(item.optional_vars, value) if item.optional_vars else [("do", value)]
        body = self.block(node.body)
        is_suppressing = any(last_name(item.context_expr) in ("suppress", "raises") for item in node.items)
        return [*found, ("try", body, [[]])] if is_suppressing else found + body

    on_AsyncWith = on_With

    def on_Try(self, node: ast.Try) -> list[Node]:
        tried = ("try", self.block([*node.body, *node.orelse]), [self.block(one.body) for one in node.handlers])
        final = self.block(node.finalbody)  # It also runs when an exception or a jump leaves the block.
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

    def on_Break(self, _: ast.Break) -> list[Node]:
        return [("break",)]

    def on_Continue(self, _: ast.Continue) -> list[Node]:
        return [("continue",)]
