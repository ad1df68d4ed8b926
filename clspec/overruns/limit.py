"""A kernel's limit: the launches at which it certainly overruns, and what that rests on."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from clspec.kernels.keys import Key
from clspec.model import Location, Size, items
from clspec.overruns import terms
from clspec.overruns.terms import Leaf, Term

PLENTY = 1 << 16  # stands for an argument that counts the data
_GROUPS = 64
_WAVES = (32, 64)


class Access(NamedTuple):
    """A work-item overruns if it makes each of `needs` true, and `subscript` is at least `room`."""

    subscript: Term
    room: Term
    needs: tuple[Term, ...]
    array: str
    lengths: tuple[Term, ...]
    where: Location
    word: str  # what stands there

    @property
    def leaves(self) -> frozenset[Leaf]:
        return frozenset().union(*map(terms.leaves, (self.subscript, self.room, *self.needs)))

    def witness(self, size: Size, values: Mapping[Leaf, int]) -> tuple[Size, int] | None:
        """A work-item that overruns, and its index. Only the likeliest are tried; the dispatcher tries them all."""
        known = dict(values) | launch_values(size)
        if (room := terms.evaluate(self.room, known)) < 0:
            return None
        for item in witnesses(size, [room]):
            known["id", 0], known["id", 1], known["id", 2] = item
            index = terms.evaluate(self.subscript, known)
            if index >= room and all(terms.evaluate(each, known) > 0 for each in self.needs):
                return item, index
        return None


class Passage(NamedTuple):
    """Text that a build must hold unchanged."""

    key: Key
    context: int  # a checksum of the `#if` lines around it


class OpenMacro(NamedTuple):
    """A macro whose value the dispatcher reads from each build."""

    name: str
    default: int | None  # what the source gives it under `#ifndef`
    default_checksum: int  # of that definition
    value: int | None  # as far as gen knows


class Premises(NamedTuple):
    passages: tuple[Passage, ...]  # the kernel first
    words: tuple[int, ...]  # the sorted CRC-32 of each word whose meaning as a macro counts
    checksum: int  # of every `#define` and `#undef` of those words
    macros: tuple[OpenMacro, ...]
    lever: str  # a macro through which a build that gen was not told of could change the kernel, if there is one


class Limit(NamedTuple):
    accesses: tuple[Access, ...]
    premises: Premises


def launch_values(size: Size) -> dict[Leaf, int]:
    """Those of a launch of many groups with no offset."""
    factors = {"size": 1, "global": _GROUPS, "offset": 0}
    return {(kind, axis): size[axis] * factor for kind, factor in factors.items() for axis in range(3)}


def witnesses(size: Size, lengths: Iterable[int]) -> Iterator[Size]:
    """The items most likely to overrun: the group's corners, those at an array's edge, and its last wave's first."""
    x, y, z = (extent - 1 for extent in size)
    edges = sorted({each for length in lengths if length for each in (length, length - 1, length // 2)})
    leaders = [(items(size) - 1) // wave * wave for wave in _WAVES]
    found = [(x, y, z), (x, 0, 0), (0, y, 0), (0, 0, 0)]
    found += [(flat % size[0], flat // size[0] % size[1], flat // (size[0] * size[1])) for flat in (*edges, *leaders)]
    found += [(0, edge, 0) for edge in edges]
    return (item for item in dict.fromkeys(found) if item[1] <= y and item[2] <= z)
