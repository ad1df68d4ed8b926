"""Tells from its text which calls of a Python file may be launches."""

import ast
import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from clspec.host.c.text import names_in
from clspec.host.python.syntax import last_name, leading
from clspec.host.symbols import Site, Variable, functions_among

if TYPE_CHECKING:
    from clspec.host.python.unit import PythonUnit

_QUEUE = re.compile(r"(?i).*queue.*|c?q\d*|.*_q")
_HOLDS_KERNELS = re.compile(r"(?i)pro?g|kern")
_NEW_QUEUE = re.compile(r"(\w+) *= *[\w.]*CommandQueue\(")
_ASSIGNED = re.compile(r"(?m)\b(\w+) *= *[\w.]+\.(Kernel\(|\w+(?= *(?:$|[#;\r])))")
_LAUNCH_HINTS = ("_size", "ueue", "Kernel", "q,", "q1,", "q2,", ",),")


class Launches:
    def __init__(self, unit: "PythonUnit") -> None:
        self.unit, self.index = unit, unit.index
        self.calls: dict[int, ast.Call] = {}  # those that may be launches, by line

    def sites(self) -> Iterable[Site]:
        named = [name for name in self.index.kernels if self.unit.name in self.index.files_with(name)]
        for function, nodes in self.unit.scopes(*_LAUNCH_HINTS, *named, *self.handles[0], *self.handles[1]):
            listed = list(nodes)
            is_near = any(last_name(node) in self.index.kernels or last_name(node) == "Kernel" for node in listed)
            for call in (node for node in listed if type(node) is ast.Call and self._may_launch(node, is_near)):
                is_sure = self._surely_launches(call)
                self.calls[call.lineno] = call if is_sure else self.calls.get(call.lineno, call)
                is_likely = is_sure or (
                    self.looks_like_launch(call) and not last_name(call.func).startswith("enqueue_")
                )
                is_likely |= self.spreads_launch(call) and last_name(call.func) in self.index.kernels
                yield Site((self.unit.name, call.lineno) if is_likely else None, [function], is_sure)

    def _surely_launches(self, call: ast.Call) -> bool:
        """The project's own functions take a queue too."""
        name = last_name(call.func)
        if name.startswith("enqueue_"):
            return self.unit.is_imported(call.func) and name in ("enqueue_nd_range_kernel", "enqueue_task")
        if not self.looks_like_launch(call):
            return False
        is_plain = isinstance(leading(call)[2], ast.Tuple | ast.Constant) and not self.unit.is_imported(call.func)
        if type(call.func) is ast.Call or name in self.handles[1] or (is_plain and name in self.index.kernels):
            return True
        if name in self.index.kernels and _HOLDS_KERNELS.search(last_name(getattr(call.func, "value", call))):
            return True
        found = self.unit.members(name) if type(call.func) is ast.Attribute else self.unit.find(name)
        return (is_plain or name in self.index.kernels) and all(isinstance(one, Variable) for one in found)

    @cached_property
    def handles(self) -> tuple[set[str], set[str]]:
        """The names that this file gives to queues, and to kernels."""
        words = names_in(self.unit.text)
        made = _ASSIGNED.findall(self.unit.text) if "Kernel" in words or self.index.kernels.keys() & words else ()
        kernels = {name for name, value in made if value == "Kernel(" or value in self.index.kernels}
        return set(_NEW_QUEUE.findall(self.unit.text) if "CommandQueue" in words else ()), kernels

    def looks_like_launch(self, call: ast.Call) -> bool:
        """A queue, a global size and a local size come first."""
        first = leading(call)
        if len(first) < 3 or any(isinstance(a, ast.Starred) or isinstance(getattr(a, "value", 0), str) for a in first):
            return False
        if isinstance(first[0], ast.Tuple | ast.List | ast.BinOp):
            return False
        queue, callee = last_name(first[0]), last_name(call.func)
        if _QUEUE.fullmatch(queue) or (callee in self.index.kernels and not self._may_be_method(call)):
            return True
        has_sizes = type(first[1]) is type(first[2]) is ast.Tuple and type(call.func) is not ast.Attribute
        return (
            queue in self.handles[0]
            or callee in self.handles[1]
            or (has_sizes and "pyopencl" in self.unit.imported_words)
        )

    def _may_be_method(self, call: ast.Call) -> bool:
        """A class often wraps each kernel in a method of its name."""
        is_of_object = type(call.func) is ast.Attribute and not _HOLDS_KERNELS.search(last_name(call.func.value))
        is_sized = isinstance(leading(call)[2], ast.Tuple | ast.Constant)
        return is_of_object and not is_sized and bool(functions_among(self.unit.members(last_name(call.func))))

    def spreads_launch(self, call: ast.Call) -> bool:
        """A kernel is called, or a queue comes first, and `*` may give the sizes."""
        if not any(isinstance(argument, ast.Starred) for argument in call.args[:3]):
            return False
        queue, callee = last_name(call.args[0]), last_name(call.func)
        has_queue = bool(_QUEUE.fullmatch(queue) or queue in self.handles[0]) and callee != "__init__"
        return has_queue or callee in self.handles[1] or callee in self.index.kernels

    def _may_launch(self, call: ast.Call, is_near: bool) -> bool:
        """`is_near`: the function names a kernel."""
        name = last_name(call.func)
        if self.unit.dotted.get(name, name).endswith(("enqueue_nd_range_kernel", "enqueue_task")):
            return True
        if self.looks_like_launch(call) or self.spreads_launch(call):
            return not self.unit.is_imported(call.func)
        return is_near and any(isinstance(a, ast.Tuple | ast.List | ast.Starred) for a in call.args[:3])
