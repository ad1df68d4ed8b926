"""Proves that all items of a group reach each of a kernel's barriers together.

OpenCL demands that, yet `if (x >= width) return;` before a barrier works on GPUs, which stop waiting for an item that
has ended. In a copy that plays several groups the item would go on to the next one, and pass the wrong barrier.

A value varies if it can differ between the items of a group, and so does the control under a condition that varies.
"""

import re
from collections.abc import Iterable, Set
from dataclasses import dataclass

from pycparser import c_ast

from clspec.model import Size
from clspec.overruns.syntax import KEYWORD, Node, is_local_variable, parse, walk
from clspec.specialize.builtins import INERT
from clspec.specialize.exact import Reached
from clspec.specialize.expansion import ANSWERED
from clspec.specialize.hazards import Hazard

_IDS = (f"{ANSWERED}get_local_id", f"{ANSWERED}get_global_id")
# With arguments that do not vary, nor do their results.
_UNIFORM = re.compile(
    rf"(?:{ANSWERED})?get_(?:group_id|num_groups|(?:enqueued_)?local_size|global_size|global_offset|work_dim)"
    r"|min|max|clamp|abs|mad24|mul24|clz|convert_\w+"
)
_CALLED = re.compile(r"\b([A-Za-z_]\w*+)(?: \))*+ \(", re.A)
_CAST_OR_OPERAND = re.compile(r"\( ([A-Za-z_]\w*+) \) [&*] ", re.A)
_SUBSCRIPTED = re.compile(r"(\w++)(?: \))*+ \[", re.A)
_ARRAY_TYPE = re.compile(r"\btypedef\b[^;{\[]*+(?:\{(?:[^{}]|\{[^{}]*+\})*+(?:\}[^;\[]*+\[|\{)|\[)")
_NUMBER = r"(?:(?:const|unsigned|bool|size_t|(?:u?(?:char|short|int|long)|half|float|double)\d*) )++\w++"
_TAKES_NUMBERS = re.compile(rf"\( (?:void |{_NUMBER} (?:, {_NUMBER} )*+)?\)\s*\Z", re.A)


@dataclass
class _Loop:
    is_switch: bool = False
    is_left: bool = False  # by some items before others


def _uniform_functions(text: Reached) -> set[str]:
    """Their results vary only if their arguments do. A helper must take only numbers, and call only others of them."""
    helpers = {name: code.partition("{") for name, code in text.helpers}
    called = {name: set(_CALLED.findall(body)) - INERT for name, (_, _, body) in helpers.items()}
    found = set(filter(_UNIFORM.fullmatch, f"{text.kernel} {text.rest}".split())) - helpers.keys()
    waiting = {name for name, (head, _, body) in helpers.items() if _TAKES_NUMBERS.search(head) and "[" not in body}
    while new := {name for name in waiting - found if called[name] <= found}:
        found |= new
    return found


def _root(place: Node) -> set[str]:
    """The variable that is, or holds, what is stored to."""
    while isinstance(place, c_ast.StructRef | c_ast.ArrayRef | c_ast.Cast):
        place = place.expr if isinstance(place, c_ast.Cast) else place.name
    return {place.name} if isinstance(place, c_ast.ID) else set()


def _addressed(kernel: Node, text: Reached) -> set[str]:
    """The variables that a pointer may change. A member that is an array gives one with no `&`."""
    code = f"{text.kernel} {text.rest}"
    if _ARRAY_TYPE.search(code):
        raise Hazard("its program has a name for an array type, so pointers to its variables cannot be told")
    arrays = set(_SUBSCRIPTED.findall(code))
    taken = [node.expr for node in walk(kernel) if isinstance(node, c_ast.UnaryOp) and node.op == "&"]
    taken += [node for node in walk(kernel) if isinstance(node, c_ast.StructRef) and node.field.name in arrays]
    return set[str]().union(*map(_root, taken))


class _Walk:
    """Goes through the code in order. A variable that has varied stays so until it is declared anew."""

    def __init__(self, size: Size, uniform: Set[str], addressed: Set[str]) -> None:
        self._size, self._uniform, self._addressed = size, uniform, addressed
        # Parameters and constants stand in the first scope, once they vary.
        self._scopes: list[dict[str, bool]] = [{}]
        self._loops: list[_Loop] = []
        self._has_returned = False  # some items have, and others have not

    def _scope(self, name: str) -> dict[str, bool]:
        return next((scope for scope in reversed(self._scopes) if name in scope), self._scopes[0])

    def _store(self, place: Node, varies: bool) -> None:
        if varies:
            for name in _root(place):
                self._scope(name)[name] = True

    def _any(self, nodes: Iterable[Node], diverges: bool) -> bool:
        return any([self.visit(node, diverges) for node in nodes])  # noqa: C419 (each must be visited)

    def _call(self, node: Node, diverges: bool) -> bool:
        name = node.name.name if isinstance(node.name, c_ast.ID) else ""
        varies = self._any(node.args or (), diverges)
        if name == "barrier" and (diverges or self._has_returned or any(loop.is_left for loop in self._loops)):
            raise Hazard("some items of a group may miss one of its barriers")
        if name in _IDS and (dimension := getattr(next(iter(node.args or ()), None), "value", "")) in ("0", "1", "2"):
            return self._size[int(dimension)] > 1
        return varies or name not in self._uniform

    def _repeat(self, condition: Node, parts: list[Node], diverges: bool) -> None:
        """Until a round finds nothing new."""
        self._loops.append(loop := _Loop())
        state = None
        while state != (state := ([*map(dict, self._scopes)], self._has_returned, loop.is_left)):
            loop.is_left |= self.visit(condition, diverges or loop.is_left)
            self._any(parts, diverges or loop.is_left)
        self._loops.pop()

    def _jump(self, node: Node, diverges: bool) -> None:
        if isinstance(node, c_ast.Return):
            self._any(node, diverges)
            self._has_returned |= diverges
        elif targets := [loop for loop in self._loops if not loop.is_switch or isinstance(node, c_ast.Break)]:
            targets[-1].is_left |= diverges

    def visit(self, node: Node, diverges: bool) -> bool:
        """Returns whether an expression's value varies. `diverges` says whether the control does."""
        match node:
            case None | c_ast.Constant() | c_ast.Typedef() | c_ast.Typename():
                return False
            case c_ast.ID(name="barrier") | c_ast.Goto() | c_ast.Label():
                raise Hazard("it has a goto, or names barrier without calling it")
            case c_ast.ID(name=name):
                return name in self._addressed or self._scope(name).get(name, False)
            case c_ast.Decl(name=name):
                is_memory = is_local_variable(node) or isinstance(node.type, c_ast.ArrayDecl)
                self._scopes[-1][name] = self.visit(node.init, diverges) or is_memory
            case c_ast.Assignment():
                varies = self._any([node.rvalue, node.lvalue], diverges)
                self._store(node.lvalue, varies or diverges)
                return varies
            case c_ast.UnaryOp(op="++" | "--" | "p++" | "p--"):
                self._store(node.expr, (varies := self.visit(node.expr, diverges)) or diverges)
                return varies
            case c_ast.BinaryOp(op="&&" | "||") | c_ast.TernaryOp() | c_ast.If():
                condition, *branches = node
                varies = self.visit(condition, diverges)
                return self._any(branches, diverges or varies) or varies
            case c_ast.StructRef(type="."):
                return self.visit(node.name, diverges)
            case c_ast.Cast():
                return self.visit(node.expr, diverges)
            case c_ast.BinaryOp() | c_ast.ExprList() | c_ast.UnaryOp(op="-" | "+" | "~" | "!"):
                return self._any(node, diverges)
            case c_ast.FuncCall():
                return self._call(node, diverges)
            case c_ast.Return() | c_ast.Break() | c_ast.Continue():
                self._jump(node, diverges)
            case c_ast.While() | c_ast.DoWhile():
                self._repeat(node.cond, [node.stmt], diverges)
            case c_ast.For():
                self._scopes.append({})
                self.visit(node.init, diverges)
                self._repeat(node.cond, [node.stmt, node.next], diverges)
                self._scopes.pop()
            case c_ast.Compound():
                self._scopes.append({})
                self._any(node, diverges)
                self._scopes.pop()
            case c_ast.Switch():
                self._loops.append(_Loop(is_switch=True))
                self._any(node, True)
                self._loops.pop()
            case _:
                self._any(node, diverges)
        return True


def _parsed(code: str) -> Node:
    """`(T) & x` and `(T) * p` are casts, unless the kernel declares a variable of that name."""
    kernel = parse(code)
    declared = {node.name for node in (walk(kernel) if kernel else ()) if isinstance(node, c_ast.Decl)}
    types = {name for name in _CAST_OR_OPERAND.findall(code) if name not in declared and not KEYWORD.fullmatch(name)}
    return parse("".join(f"typedef int {name};" for name in sorted(types)) + code)


def check_convergence(texts: Iterable[Reached], size: Size) -> None:
    """Raises Hazard unless it holds for groups of this size."""
    for text in texts:
        if "barrier" in text.rest.split():
            raise Hazard("a helper has a barrier")
        if "barrier" in text.kernel.split():
            kernel = _parsed(text.kernel)
            if not isinstance(kernel, c_ast.FuncDef):
                raise Hazard("its body cannot be parsed")
            try:
                _Walk(size, _uniform_functions(text), _addressed(kernel, text)).visit(kernel.body, False)
            except RecursionError:
                raise Hazard("its body nests too deeply") from None
