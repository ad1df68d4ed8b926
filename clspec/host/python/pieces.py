"""Cuts a Python file into the pieces by which two versions of it are compared."""

import ast
from bisect import bisect
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from clspec.host.python.definitions import PythonFunction
from clspec.host.python.syntax import Definer, last_name, own_nodes, walked
from clspec.host.symbols import SIZE_LIMITS, Piece, PieceKind, checksum

if TYPE_CHECKING:
    from clspec.host.python.unit import PythonUnit

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


def _text(unit: "PythonUnit", first: int, last: int) -> str:
    return "\n".join(unit.lines[first - 1 : last])


def _attributes(statement: ast.stmt) -> tuple[tuple[str, ...], ...]:
    """Those that it sets, each with its object and with the call that gives its value."""
    found, pending = list[tuple[str, ...]](), list[ast.AST]([statement])
    for node in pending:
        parts = vars(node)
        pending += [inner for block in _BLOCKS for inner in parts.get(block, ())]
        targets = [
            *parts.get("targets", ()),
            parts.get("target"),
            *(one.optional_vars for one in parts.get("items", ())),
        ]
        made = last_name(value) if type(value := parts.get("value")) is ast.Call else ""
        for target in (one for whole in targets if whole and type(whole) is not ast.Name for one in walked(whole)):
            if type(target) is ast.Attribute and type(target.ctx) is ast.Store:
                found.append((target.attr, last_name(target.value), made, type(node).__name__))
    return tuple(found)


def pieces(unit: "PythonUnit", body: Sequence[ast.stmt], owner: str) -> Iterator[Piece]:
    for node in body:
        first = min(one.lineno for one in (node, *getattr(node, "decorator_list", ())))
        text = _text(unit, first, last := node.end_lineno or first)
        if isinstance(node, Definer):
            name, end = owner if owner and node.name == "__init__" else node.name, max(first, node.body[0].lineno - 1)
            seen = checksum(owner, _text(unit, first, end), bisect(SIZE_LIMITS, PythonFunction(unit, node, None).size))
            names: tuple[str, ...] = (owner,) if owner and node.name[:2] == node.name[-2:] == "__" else (name,)
            kind: PieceKind = "function" if names == (node.name,) else "frame"
            yield Piece(kind, seen, first, last, names, name, checksum(text), end, (name,), _attributes(node))
        elif isinstance(node, ast.ClassDef):
            end = max(node.lineno, node.body[0].lineno - 1)
            yield Piece("frame", checksum(owner, _text(unit, first, end)), first, end, (node.name,))
            yield from pieces(unit, node.body, node.name)
        else:
            nodes = list(own_nodes([node]))
            names = tuple(one.id for one in nodes if type(one) is ast.Name and type(one.ctx) is not ast.Load)
            definers = (one for one in nodes if isinstance(one, Definer | ast.ClassDef))
            inner = [one.name for whole in definers for one in walked(whole) if isinstance(one, Definer | ast.ClassDef)]
            inner += [one.asname for one in nodes if type(one) is ast.alias and one.asname]
            kind, leaks = "frame" if inner else "declaration", (owner,) * bool(owner and names)
            piece = Piece(
                kind, checksum(owner, text), first, last, (*names, *inner), leaks=leaks, sets=_attributes(node)
            )
            if hasattr(node, "body") and not (inner or owner):  # No constant is set in a block.
                piece = piece._replace(head=0, body=piece.head, sets=(*piece.sets, *zip(names, strict=True)))
            yield piece
