"""Likely kernels and sizes, from text alone, for the sites that the interpreter leaves without them."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from clspec.host.budget import total_steps
from clspec.host.floor.arguments import Arguments, launch_in
from clspec.host.floor.likely import Kernels, Range, Ranges
from clspec.host.floor.tracing import Place, Sources
from clspec.host.index import Index
from clspec.host.nodes import At
from clspec.host.solve.launches import UNCALLED, Outcome
from clspec.host.solve.worlds import MAX_LIKELY
from clspec.kernels.includes import nearest
from clspec.model import Size, items

_SHARE = 64  # the sites together may take the tree's budget divided by this, in steps that cost more
_FIRST_STEPS = 128  # for each site. Those that need more divide the share.
_MAX_LEVELS = 5  # of callers
_MAX_SIZES = 2  # with more at a site, there is no telling which kernel has which
_MAX_PAIRS = 12  # up to which every kernel gets every size
_MANY = 8  # kernels, which mark a site as a wrapper for any
_MAX_SHARING = 4  # sites that get one spare kernel
_MAX_NAMING_FILES = 8
_MAX_NAMED = 24  # kernels in a function that only names them


class Pair(NamedTuple):
    kernel: str | None
    local: Range | None  # empty for no local size, and None if there is no idea
    trail: tuple[At, ...] = ()


def _size(local: Range) -> Size:
    x, y, z = (*local, 1, 1)[:3]
    return x, y, z


class _Site:
    def __init__(self, sources: Sources, steps: int) -> None:
        self.sources, self._kernels, self._ranges = sources, Kernels(sources, steps), Ranges(sources, steps)
        self._searched: set[object] = set()  # the functions whose callers were asked for any kernel

    @property
    def is_spent(self) -> bool:
        return min(self._kernels.steps_left, self._ranges.steps_left) <= 0

    def _sizes(self, given: Arguments, place: Place) -> dict[Range, At]:
        found = self._ranges.values(given.local, place)
        ranks = [rank[0] for rank in self._ranges.values(given.rank, place) if rank] if found else []
        rank = ranks[0] if len(ranks) == 1 else 0
        cut = {one[: rank or 3]: at for one, at in found.items() if len(one) >= rank or not one}
        return {one: at for one, at in cut.items() if min(one, default=1) > 0 and items(_size((*one, 1))) <= MAX_LIKELY}

    def pairs(self, given: Arguments, place: Place) -> list[Pair]:
        """Each caller is asked apart while that can tell which kernel has which size."""
        self._ranges.asked.clear()
        kernels, sizes = self._kernels.values(given.kernel, place), self._sizes(given, place)
        outer = Place(place.calls[-1].text, place.calls[-1].at) if place.calls else place
        scope, found = outer.scope, list[Pair]()
        if scope and not kernels:
            named = self._kernels.quoted(outer.text, scope.start, scope.end)
            kernels = named if len(named) <= _MAX_NAMED else {}
        is_telling = len(kernels) > 1 and any(sizes) and scope in self._ranges.asked
        if scope and len(place.calls) < _MAX_LEVELS and (is_telling or not (kernels or scope in self._searched)):
            self._searched.add(scope)
            for call in self._kernels.callers(scope, outer.text):
                if call not in place.calls and not self.is_spent:
                    inner = self.pairs(given, place._replace(calls=(*place.calls, call)))
                    found += [one for one in inner if one.kernel]
        calls, done = [Place(call.text, call.at).line for call in reversed(place.calls)], {one.kernel for one in found}
        for kernel, made in kernels.items() or [(None, place.line)] * (not found):
            own = _nearest(sizes, made) if len(kernels) > 1 else sizes
            own = own or (sizes if len(kernels) * len(sizes) <= _MAX_PAIRS else {})
            if kernel not in done:
                found += [Pair(kernel, one, (at, *calls)) for one, at in own.items()] or [Pair(kernel, None)]
        return found


class Floor:
    def __init__(self, index: Index) -> None:
        self.sources, self._steps = Sources(index), total_steps(index.finder.tree) // _SHARE

    def likely(self, site: At, steps: int) -> tuple[list[Pair], bool]:
        """Also whether more steps may find more."""
        text, search = self.sources.text(site[0]), _Site(self.sources, steps)
        found = launch_in(self.sources, Place(text, text.offset(site[1])), text.offset(site[1] + 1))
        return list(dict.fromkeys(search.pairs(*found))) if found else [], search.is_spent

    def completed(self, outcomes: Sequence[Outcome]) -> Iterator[Outcome]:
        """What the interpreter found stands. Every outcome that is added keeps a gap."""
        sites = defaultdict(list)
        for one in outcomes:
            sites[one.chain[0]].append(one)
        wanting = []
        for site, listed in sites.items():
            live = [one for one in listed if not one.is_uncalled] or listed
            sized = {one.kernel for one in live if one.size or not one.size_gap} - {None}
            lacking = {one: None for one in live if one.size_gap is not UNCALLED and one.kernel not in sized}
            yield from (one for one in listed if one not in lacking)
            wanting += [(site, list(lacking), sized)] * bool(lacking)
        found = {site: self.likely(site, _FIRST_STEPS) for site, _, _ in wanting}
        steps = 1 << (self._steps // max(1, sum(is_short for _, is_short in found.values()))).bit_length()
        found |= {site: self.likely(site, steps) for site in found if found[site][1] and steps > _FIRST_STEPS}
        named = {one.kernel for one in outcomes}.union(one.kernel for pairs, _ in found.values() for one in pairs)
        needy = [site for site, lacking, _ in wanting if not all(one.kernel or one.is_uncalled for one in lacking)]
        needy = [
            site for site in needy if found[site][1] or not 0 < len({p.kernel for p in found[site][0]} - {None}) < _MANY
        ]
        spare = self._spare(named, needy) if needy else {}
        for site, unanswered, sized in wanting:
            pairs = found[site][0]
            sizes = list(dict.fromkeys(one.local for one in pairs))
            more = [Pair(name, one) for name in spare.get(site, ()) for one in (sizes if len(sizes) == 1 else [None])]
            yield from _filled(unanswered, [*pairs, *more], sized)

    def _spare(self, named: Container[str | None], sites: Sequence[At]) -> dict[At, list[str]]:
        """The kernels that host code names and no site launches go to the nearest sites that lack theirs."""
        index, found = self.sources.index, defaultdict(list)
        for name in (name for name in index.kernels if name not in named):
            files = islice(index.holders_of(name), _MAX_NAMING_FILES)
            home = next((file for file in files if name in self.sources.quoted(file)), None)
            near = set(nearest(home, [file for file, _ in sites])) if home else set()
            for site in listed if len(listed := [one for one in sites if one[0] in near]) <= _MAX_SHARING else ():
                found[site].append(name)
        return found


def _nearest(sizes: dict[Range, At], kernel: At) -> dict[Range, At]:
    """Those that are written on the kernel's line, or in its file, or else all if they are few."""
    on_line, in_file = ({one: at for one, at in sizes.items() if at[:n] == kernel[:n]} for n in (2, 1))
    return next((near for near in (on_line, in_file, sizes) if 0 < len(near) <= _MAX_SIZES), {})


def _filled(lacking: Sequence[Outcome], pairs: Sequence[Pair], sized: set[str | None]) -> Iterator[Outcome]:
    """An outcome with no kernel gives way to the likely kernels that its site lacks."""
    by_kernel = defaultdict(list)
    for pair in pairs:
        by_kernel[pair.kernel].append(pair)
    fresh = sorted(filter(None, by_kernel.keys() - sized - {one.kernel for one in lacking}))
    is_clear = len({one.size for one in lacking if not one.kernel}) <= _MAX_SIZES
    done = set[str | None]()
    # The calls that lead to a launch do not tell the likely kernels apart.
    for one in {one if one.kernel else one._replace(chain=one.chain[:1], trail=()): one for one in lacking}.values():
        kernels = [one.kernel] if one.kernel or not fresh else fresh
        if not one.size_gap and (is_clear or not fresh):
            yield from (one._replace(kernel=kernel) for kernel in kernels)
            continue
        yield from [one] * (not is_clear or kernels == [one.kernel])
        gap = one.size_gap or one.kernel_gap
        for kernel in kernels:
            base = one._replace(kernel=kernel, size=one.size if is_clear else None, whole=None, size_gap=gap)
            yield from [base] * (kernel != one.kernel)
            for _, local, trail in () if kernel in done else by_kernel.get(kernel) or by_kernel[None]:
                if local is not None:
                    size = _size(local) if local else None
                    yield base._replace(size=size, size_gap=size and gap, trail=trail, divides=False)
            done.add(kernel)
