"""Cuts a C or C++ file into the pieces by which two versions of it are compared."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from clspec.ctext.brackets import closing
from clspec.ctext.conditionals import ENDS_BRANCH, OPENS
from clspec.host.c.skim import CALL, Item
from clspec.host.c.text import names_in
from clspec.host.symbols import SIZE_LIMITS, Depth, Piece, PieceKind, checksum

if TYPE_CHECKING:
    from clspec.host.c.unit import CUnit

_BLANKS = re.compile(r"\s*")
_ANY = ("*",)


def pieces(unit: "CUnit", depth: Depth) -> list[Piece]:
    found = list(_directives(unit, set(_local_tests(unit)) if depth == Depth.CODE else set()))
    if depth == Depth.VERSIONS:
        found.append(Piece("frame", checksum(unit.directives.text), 0, unit.directives.text.count("\n") + 1, _ANY))
    elif depth == Depth.CODE:
        names: dict[tuple[str, int], list[str]] = defaultdict(list)
        for name, items in unit.named.items():
            for item in items:
                names[item[:2]].append(name)
        found += [_item(unit, item, names[item[:2]]) for item in (*unit.skim.classes, *unit.skim.items)]
    return sorted(found, key=lambda piece: piece.first)


def _local_tests(unit: "CUnit") -> Iterator[int]:
    """The offsets of each `#if` and its `#endif` that only hold some statements, and so are part of a body."""
    directives, items = unit.directives, unit.skim.items
    following = {line.start: after for line, after in pairwise(directives.lines)}
    for line, closer in ((group[0].line, group[0].closer) for group in directives.groups if not group[1:]):
        item = items[bisect(items, line.start, key=lambda item: item.start) - 1] if items else None
        if item and item.kind == "function" and item.body < line.start < closer.start < item.end:
            arm = directives.masked[line.end : closer.start]
            if following[line.start] is closer and arm.count("{") == arm.count("}"):
                yield from (line.start, closer.start)


def _directives(unit: "CUnit", left_out: set[int]) -> Iterator[Piece]:
    directives = unit.directives
    defined = {line.start: name for name, lines in directives.macros.items() for line in lines}
    forks = {branch.line.start: branch for group in directives.groups if group[1:] for branch in group}
    for line in (line for line in directives.lines if line.start not in left_out):
        text = directives.text[line.start : line.end]
        first = directives.number(line.start)
        kind: PieceKind = "ifdef" if line.kind.endswith("def") else "if"
        if line.start in defined:
            yield Piece("macro", checksum(text), first, first + text.count("\n"), (defined[line.start],))
        elif line.kind in OPENS or line.kind in ENDS_BRANCH:
            tested = names_in(directives.masked[line.rest : line.end]) if line.start in forks else ()
            used = (directives.uses_value(name, forks[line.start]) for name in tested if name != "defined")
            yield Piece(kind, checksum(text, *used), first, first + text.count("\n"))
        elif line.kind == "include" and unit.may_find(line):
            yield Piece("frame", checksum(text), first, first - 1)


def _item(unit: "CUnit", item: Item, names: list[str]) -> Piece:
    code, text, number = unit.code, unit.directives.text, unit.directives.number
    start = match.end() if (match := _BLANKS.match(code, item.start, item.end)) else item.start
    end = item.body if item.kind == "class" else item.end
    owner = item.owner.name if item.owner else item.scope if code.endswith("::", 0, item.named_at) else ""
    is_implicit = bool(owner) and any(name == owner or (name and not name.isidentifier()) for name in names)
    declared = (owner,) if is_implicit else tuple(filter(None, names))
    if (call := CALL.match(code, start, end)) and call[1] not in (item.name, owner):
        declared = _ANY  # A macro may define anything.
    place, lines = (item.name, owner, item.scope, item.text), (number(start), number(end - 1))
    if item.kind == "function":
        head = closing(code, item.opening)
        seen = checksum(
            *place, text[start:head], "const" in code[head : item.body][:16], bisect(SIZE_LIMITS, end - item.body)
        )
        kind: PieceKind = "frame" if is_implicit else "function"
        return Piece(kind, seen, *lines, declared, item.name, checksum(text[start:end]), number(head - 1))
    is_field = bool(owner) and item.kind == "declaration" and not unit.is_prototype(item)
    seen, kind = checksum(*place, text[start:end]), "frame" if item.kind == "class" else "declaration"
    return Piece(kind, seen, *lines, declared, leaks=(owner,) * is_field)
