"""Cuts a Python file into the pieces by which two versions of it are compared."""

import ast
import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from clspec.host.python.definitions import PythonFunction
from clspec.host.python.syntax import Definer, own_nodes
from clspec.host.symbols import SIZE_LIMITS, Piece, PieceKind, checksum

if TYPE_CHECKING:
    from clspec.host.python.unit import PythonUnit

# The attributes that a text may set, and some more.
_SET = re.compile(r"\.(\w+)\s*[-+*/]*=(?!=)|\bself\s*\.\s*(\w+)(?=[^=\n]*(?:=(?!=)|:\s*$)|\s*(?:,\s*)?$)", re.M)


def _text(unit: "PythonUnit", first: int, last: int) -> str:
    return "\n".join(map(unit.line, range(first, last + 1)))


def _attributes(text: str) -> list[str]:
    return [one or other for one, other in _SET.findall(text)]


def pieces(unit: "PythonUnit", body: Sequence[ast.stmt], owner: str) -> Iterator[Piece]:
    for node in body:
        first = min(one.lineno for one in (node, *getattr(node, "decorator_list", ())))
        text = _text(unit, first, last := node.end_lineno or first)
        if isinstance(node, Definer):
            name, end = owner if owner and node.name == "__init__" else node.name, max(first, node.body[0].lineno - 1)
            seen = checksum(owner, _text(unit, first, end), bisect(SIZE_LIMITS, PythonFunction(unit, node, None).size))
            names: tuple[str, ...] = (
                (owner,) if owner and node.name.startswith("__") and node.name.endswith("__") else (name,)
            )
            kind: PieceKind = "function" if names == (node.name,) else "frame"
            yield Piece(kind, seen, first, last, names, name, checksum(text), end, (name, *_attributes(text)))
        elif isinstance(node, ast.ClassDef):
            end = max(node.lineno, node.body[0].lineno - 1)
            yield Piece("frame", checksum(owner, _text(unit, first, end)), first, end, (node.name,))
            yield from pieces(unit, node.body, node.name)
        else:
            nodes = list(own_nodes([node]))
            names = tuple(one.id for one in nodes if type(one) is ast.Name and type(one.ctx) is not ast.Load)
            names += tuple(one.asname for one in nodes if type(one) is ast.alias and one.asname)
            if any(isinstance(one, Definer | ast.ClassDef) for one in nodes):
                yield Piece("frame", checksum(owner, text), first, last, ("*",))
            else:
                leaks = (*_attributes(text), *[owner] * bool(owner and names))
                yield Piece("declaration", checksum(owner, text), first, last, names, leaks=leaks)
