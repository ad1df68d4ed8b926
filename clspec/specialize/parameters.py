"""Finds the pointer parameters that a copy can declare with a wider type, which tells a driver their alignment."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clspec.kernels.definitions import Definition

_LOCAL = {"local", "__local"}
_GLOBAL = {"global", "__global"}
_QUALIFIERS = {"const", "volatile"}
_RESTRICT = {"restrict", "__restrict", "__restrict__"}
# Types that need less than 16 bytes of alignment. Any other word may stand for one that needs more.
_NARROW = re.compile(r"(?:un)?signed|u?(?:char[2348]?|short[234]?|int2?|long)|half[234]?|float2?|double")
_POINTER = re.compile(r"(?<=[(,])\s*+(?P<type>[\w\s]++\*)(?P<rest>[\w\s]*\w)\s*(?=[,)])", re.A)


class Pointer(NamedTuple):
    start: int
    type_end: int  # after its `*`
    end: int
    is_restrict: bool


def _pointers(definition: Definition, space: set[str]) -> Iterator[tuple[set[str], Pointer]]:
    """With the words of their types. The parameter list must be written once, and hold no directive or macro call."""
    lists = {group for declarator in definition.declarators for group in declarator.parameters}
    if len(lists) != 1 or not all(declarator.parameters for declarator in definition.declarators):
        return
    (group,) = lists
    if min(space, key=len) not in group.text or re.search(r"[#(]", group.text[1:]):
        return
    for match in _POINTER.finditer(group.text):
        pointee, (*qualifiers, name) = set(match["type"][:-1].split()), match["rest"].split()
        is_plain = set(qualifiers) <= _QUALIFIERS | _RESTRICT and name not in _QUALIFIERS | _RESTRICT
        if pointee & space and is_plain:
            start, type_end, end = (group.start + at for at in (*match.span("type"), match.end("rest")))
            yield pointee - space - _QUALIFIERS, Pointer(start, type_end, end, not _RESTRICT.isdisjoint(qualifiers))


def local_pointers(definition: Definition) -> list[Pointer]:
    """Those to narrow built-in types, since the driver places a `__local` argument by its type."""
    return [pointer for types, pointer in _pointers(definition, _LOCAL) if types and all(map(_NARROW.fullmatch, types))]


def global_pointers(definition: Definition) -> list[Pointer]:
    return [pointer for _, pointer in _pointers(definition, _GLOBAL)]
