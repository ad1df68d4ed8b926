"""Which of a site's likely kernels goes with which of its likely sizes."""

import ast
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from clspec.host.floor.arguments import Arguments
from clspec.host.floor.expressions import NOTHING
from clspec.host.floor.likely import Kernels, Range, Ranges
from clspec.host.floor.texts import Text
from clspec.host.floor.tracing import Place, Sources, stem
from clspec.host.nodes import At
from clspec.host.python.syntax import last_name
from clspec.host.solve.worlds import MAX_LIKELY
from clspec.model import Size, items

MAX_SIZES = 2  # with more at a site, there is no telling which kernel has which
_MAX_PAIRS = 12  # up to which every kernel gets every size all the same
_MAX_OF_CALL = 2  # kernels
_MAX_LEVELS = 5  # of callers
MANY_KERNELS = 8  # mark a site or a call as one that may launch any
_MAX_NAMED = 24  # kernels in a function that only names them


class Pair(NamedTuple):
    kernel: str | None
    local: Range | None  # empty for no local size, and None if there is no idea
    trail: tuple[At, ...] = ()
    rivals: int = 1  # the kernels that its call seems to launch


def size_of(local: Range) -> Size:
    x, y, z = (*local, 1, 1, 1)[:3]
    return x, y, z


class Search:
    """For one site."""

    def __init__(self, sources: Sources, steps: int) -> None:
        self.sources, self._kernels, self._ranges = sources, Kernels(sources, steps), Ranges(sources, steps)
        self._searched: set[object] = set()  # the functions whose callers were asked for any kernel

    @property
    def steps_left(self) -> int:
        return min(self._kernels.steps_left, self._ranges.steps_left)

    def _sizes(self, given: Arguments, place: Place) -> dict[Range, At]:
        found = self._ranges.values(given.local, place)
        ranks = [rank[0] for rank in self._ranges.values(given.rank, place) if rank] if found else []
        rank = ranks[0] if len(ranks) == 1 else 0
        cut = {one[: rank or 3]: at for one, at in found.items() if len(one) >= rank or not one}
        return {one: at for one, at in cut.items() if min(one, default=1) > 0 and items(size_of(one)) <= MAX_LIKELY}

    def indexed(self, given: Arguments, place: Place) -> list[str]:
        """The kernels that the launch takes from a collection, by their names or by stored indexes."""
        found = self._kernels.values(given.kernel, place)
        is_sure = found.keys() <= self._kernels.keys and not self._kernels.asked and self.steps_left > 0
        return list(found) if is_sure else []

    def received(self, given: Arguments, place: Place) -> list[str]:
        """The kernels of the objects that a method is called on, if each call shows fewer than its class holds."""
        scope, kernels = place.scope, self._kernels
        if not scope or not scope.owner or place.calls or len(held := kernels.values(given.kernel, place)) <= 2:
            return []
        found: dict[str, At] = {}
        for call in kernels.callers(scope, place.text):
            if not 0 < 2 * len(own := kernels.values(given.kernel, place._replace(calls=(call,)))) < len(held):
                return []
            found |= own
        return list(found) if self.steps_left > 0 else []

    def through(self, given: Arguments, place: Place, lines: Sequence[At]) -> list[str]:
        """The kernels that reach the launch through the calls on those lines, innermost first, if they are few."""
        outer = Place(place.calls[-1].text, place.calls[-1].at) if place.calls else place
        for line in lines[len(place.calls) :]:
            text = self.sources.text(line[0])
            calls = text.calls(outer.scope.name) if outer.scope else ()
            if len(found := [call for call in calls if Place(text, call.at).line == line]) != 1:
                break
            outer, place = Place(text, found[0].at), place._replace(calls=(*place.calls, found[0]))
        self._kernels.owner = place.text.owner_at(place.at)
        kernels = list(self._kernels.values(given.kernel, place)) if place.calls else []
        return kernels if len(kernels) <= _MAX_OF_CALL and self.steps_left > 0 else []

    def chained(self, given: Arguments, place: Place) -> Iterator[Pair]:
        """Of the calls like `kernel("blur").config(queue, local).launch()`, where the launch reads members."""
        scope, member = place.scope, last_name(given.local)
        is_member = scope and scope.owner and member and not place.calls and not place.text.declares(member, scope)
        for call in self._kernels.callers(scope, place.text) if scope and is_member else ():
            there = Place(call.text, call.at)
            for link, size in islice(self._arguments_like(member, call.receiver, place.text), 1):
                kernels = self._kernels.values(getattr(link.func, "value", None), there)
                sizes = self._sizes(Arguments(link, size), there)
                for kernel in kernels or self._kernels.values(call.receiver, there):
                    yield from (Pair(kernel, one, (at, there.line)) for one, at in sizes.items())

    def _arguments_like(self, member: str, link: ast.expr, home: Text) -> Iterator[tuple[ast.Call, ast.expr]]:
        """Each call in a chain with a parameter that is named like the member, and what that is given."""
        while type(link) is ast.Call and self.steps_left > 0:
            for text, scope in self.sources.definitions(last_name(link), home):
                taken = zip(text.parameters(scope), link.args, strict=False)
                yield from ((link, argument) for name, argument in taken if stem(name) == stem(member))
            link = getattr(link.func, "value", NOTHING)

    def pairs(self, given: Arguments, place: Place) -> list[Pair]:
        """Each caller is asked apart while that can tell which kernel has which size."""
        self._ranges.asked.clear()
        self._kernels.owner = self._ranges.owner = place.text.owner_at(place.at)
        kernels, sizes = self._kernels.values(given.kernel, place), self._sizes(given, place)
        outer = Place(place.calls[-1].text, place.calls[-1].at) if place.calls else place
        scope, found = outer.scope, list[Pair]()
        if scope and not kernels:
            named = self._kernels.quoted(outer.text, scope, scope.start, scope.end)
            kernels = named if len(named) <= _MAX_NAMED else {}
        if not kernels and place.calls and place.scope and place.scope.is_macro:  # It may make a string of a name.
            names = map(last_name, place.calls[-1].arguments)
            kernels = {name: outer.line for name in names if name in self.sources.index.kernels}
        is_telling = len(kernels) > 1 and any(sizes) and scope in self._ranges.asked
        if scope and len(place.calls) < _MAX_LEVELS and (is_telling or not (kernels or scope in self._searched)):
            self._searched.add(scope)
            for call in self._kernels.callers(scope, outer.text):
                if call not in place.calls and self.steps_left > 0:
                    inner = self.pairs(given, place._replace(calls=(*place.calls, call)))
                    found += [one for one in inner if one.kernel]
        calls, done = [Place(call.text, call.at).line for call in reversed(place.calls)], {one.kernel for one in found}
        for kernel, made in kernels.items() or [(None, place.line)] * (not found):
            own = _nearest(sizes, made) if len(kernels) > 1 else sizes
            own = own or (sizes if len(kernels) * len(sizes) <= _MAX_PAIRS else {})
            if kernel not in done:
                found += [Pair(kernel, one, (at, *calls), len(kernels)) for one, at in own.items()] or [
                    Pair(kernel, None)
                ]
        return found


def most_specific(pairs: Sequence[Pair]) -> list[Pair]:
    """A call that seems to launch any kernel gives no size to those that a far clearer call launches."""
    fewest = {one.kernel: one.rivals for one in sorted(pairs, key=lambda one: -one.rivals) if one.local is not None}
    return [one for one in pairs if one.rivals < max(MANY_KERNELS, 2 * fewest.get(one.kernel, 0))]


def _nearest(sizes: dict[Range, At], kernel: At) -> dict[Range, At]:
    """Those that are written on the kernel's line, or in its file, or else all if they are few."""
    on_line, in_file = ({one: at for one, at in sizes.items() if at[:n] == kernel[:n]} for n in (2, 1))
    return next((near for near in (on_line, in_file, sizes) if 0 < len(near) <= MAX_SIZES), {})
