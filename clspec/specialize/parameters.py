"""Finds the `__local` parameters that a copy can have the driver align."""

import re
from typing import NamedTuple

from clspec.kernels.definitions import Definition

_LOCAL = {"local", "__local"}
_QUALIFIERS = {"const", "volatile"}
_RESTRICT = {"restrict", "__restrict", "__restrict__"}
# Types that need less than 16 bytes of alignment. Any other word may stand for one that needs more.
_NARROW = re.compile(r"(?:un)?signed|u?(?:char[2348]?|short[234]?|int2?|long)|half[234]?|float2?|double")
_POINTER = re.compile(r"(?<=[(,])\s*+(?P<type>[\w\s]++\*)(?P<rest>[\w\s]*\w)\s*(?=[,)])", re.A)


class LocalPointer(NamedTuple):
    start: int
    type_end: int  # after its `*`
    end: int
    is_restrict: bool


def local_pointers(definition: Definition) -> list[LocalPointer]:
    """Those to narrow built-in types, in a parameter list that is written once and holds no directive or macro call."""
    lists = {group for declarator in definition.declarators for group in declarator.parameters}
    if len(lists) != 1 or not all(declarator.parameters for declarator in definition.declarators):
        return []
    (group,) = lists
    if "local" not in group.text or re.search(r"[#(]", group.text[1:]):
        return []
    found = []
    for match in _POINTER.finditer(group.text):
        pointee, (*qualifiers, name) = set(match["type"][:-1].split()), match["rest"].split()
        types = pointee - _LOCAL - _QUALIFIERS
        is_plain = set(qualifiers) <= _QUALIFIERS | _RESTRICT and name not in _QUALIFIERS | _RESTRICT
        if pointee & _LOCAL and types and all(map(_NARROW.fullmatch, types)) and is_plain:
            start, type_end, end = (group.start + at for at in (*match.span("type"), match.end("rest")))
            found.append(LocalPointer(start, type_end, end, not _RESTRICT.isdisjoint(qualifiers)))
    return found
