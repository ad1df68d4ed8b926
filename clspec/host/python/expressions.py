"""Lowers the expressions of Python."""

import ast
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from clspec.host import form
from clspec.host.form import At, Field, Lowered, Node, Parameter, Type
from clspec.host.python.syntax import bound_names, is_own_class, last_name, leading, option_name
from clspec.host.values import NONE, Const

if TYPE_CHECKING:
    from clspec.host.python.unit import PythonUnit

SYMBOLS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "divide", ast.FloorDiv: "//", ast.Mod: "modulo"},
    **{ast.Pow: "**", ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Eq: "==", ast.Is: "==", ast.NotEq: "!=", ast.IsNot: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">"},
    **{ast.GtE: ">=", ast.USub: "unary-", ast.UAdd: "unary+", ast.Not: "unary!", ast.Invert: "unary~"},
}
YIELDED = ("local", "#yielded")
_MAX_TEXT = 60
_MAX_STRING = 400


class Expressions:
    classes: Callable[[], Node] | None = None  # in a method, those that its object may have

    def __init__(self, unit: "PythonUnit", scope: Mapping[str, str] | None = None) -> None:
        self.unit, self.scope = unit, dict(scope or {})  # the slot of each name in sight
        self.assigned: list[str] = []

    def at(self, node: ast.AST) -> At:
        return (self.unit.name, getattr(node, "lineno", 1))

    def _method_call(self, holder: Node, name: str, arguments: Sequence[Node], at: At) -> Node:
        return ("call", ("arrow", holder, Field(name, self.unit), at, ()), arguments, (), at, name, True, False)

    def _Yield(self, node: ast.Yield | ast.YieldFrom) -> Node:
        name = "append" if isinstance(node, ast.Yield) else "extend"
        return self._method_call(YIELDED, name, [self.lower(node.value or ast.Constant(None))], self.at(node))

    _YieldFrom = _Yield

    def _Await(self, node: ast.Await) -> Node:
        return self.lower(node.value)

    def _test(self, node: ast.AST) -> Node:
        return self.lower(node) if isinstance(node, ast.Compare) else ("truth", self.lower(node))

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
            if node.attr in self.unit.index.kernels and not self.unit.is_imported(node.value):  # `import *` gave it.
                base = ("unknown", f"`{base[1]}`, which no scanned file defines", self.at(node), ())
                return ("arrow", base, Field(node.attr, self.unit), self.at(node), ())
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
        symbol = SYMBOLS.get(type(node.op))
        return ("op", symbol, (self.lower(node.left), self.lower(node.right))) if symbol else self._unknown(node)

    def _UnaryOp(self, node: ast.UnaryOp) -> Node:
        operand = self._test(node.operand) if isinstance(node.op, ast.Not) else self.lower(node.operand)
        return ("op", SYMBOLS[type(node.op)], (operand,))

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
        symbol = SYMBOLS.get(type(node.ops[0])) if len(node.ops) == 1 else None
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
