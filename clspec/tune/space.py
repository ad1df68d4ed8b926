"""The copies that may be tried for one kind of launch, and which of them are worth trying."""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from clspec.capture.model import Buffer, Image, Kind, Sample, Svm
from clspec.emit.candidates import Traits
from clspec.model import DEFAULT_CAP, UNROLL_ALL, Assumptions, Copy, Integer, Parameter, Remap, Size, items

_ONE: Size = (1, 1, 1)
_LARGEST_GROUP = 1024
_MOST_COARSENING = 32
USUAL_UNROLL = 64
_UNROLLS = (1, 4, 16, USUAL_UNROLL)
# A copy serves ranges at most this many times smaller or larger, in each dimension, than those of the capture.
RANGE_FACTOR = 3
# With fewer items than this for each compute unit, a launch waits on memory, and small groups spread it best.
_SHORT_RANGE = 256

# Where to start: groups, and pairs of a group and a coarsening. Both orders of the axes are there, since kernels walk
# rows or columns.
_SHORT_GROUPS = ((4, 1, 1), (8, 1, 1), (32, 1, 1), (128, 1, 1), (1, 8, 1), (1, 32, 1), (8, 4, 1))
_GROUPS = ((256, 1, 1), (64, 1, 1), (32, 8, 1), (8, 32, 1), (4, 32, 1), (1, 256, 1), (32, 2, 4), (1, 1, 256))
_COARSENED = (
    *[((128, 1, 1), factors) for factors in ((4, 1, 1), (1, 4, 1), (1, 1, 4))],
    *[((256, 1, 1), factors) for factors in ((2, 1, 1), (1, 2, 1), (1, 8, 1))],
    ((32, 8, 1), (2, 2, 1)),
    ((32, 8, 1), (1, 4, 1)),
    ((1, 128, 1), (1, 4, 1)),
)
_WHOLE_GROUPS = ((2, 1, 1), (4, 1, 1), (1, 2, 1), (1, 4, 1), (1, 1, 2))  # how many each group plays
_ALIGNMENT = 16
_USE_HOST_PTR = 1 << 3


class Limits(NamedTuple):
    """Of the device."""

    name: str
    driver: str
    group: Size  # in each dimension
    units: int
    memory: int
    is_discrete: bool  # builds and transfers in other processes do not disturb its kernels


class Freedom(NamedTuple):
    """What may be done to a kernel."""

    traits: Traits
    parameters: tuple[Parameter, ...]
    integers: tuple[int, ...]  # the numbers of its integer parameters


class Steps(NamedTuple):
    """A point of the search. The default is the plain copy."""

    restrict: bool = False
    integers: tuple[Integer, ...] = ()  # that are folded
    range: bool = False  # the global size is folded
    group: Size | None = None
    coarsening: Size = _ONE
    adjacent: bool = False
    unroll: int = 0
    aligned: bool = False
    whole_groups: bool = False  # `coarsening` counts groups, and `group` is the application's

    @property
    def is_folded(self) -> bool:
        return bool(self.integers) or self.range

    @property
    def unfolded(self) -> "Steps":
        return self._replace(integers=(), range=False)

    def without(self, fields: Iterable[str]) -> "Steps":
        steps = self._replace(**{field: self._field_defaults[field] for field in fields})
        if not steps.group or (self.whole_groups and (steps.coarsening == _ONE or not steps.whole_groups)):
            steps = steps._replace(group=None, coarsening=_ONE, whole_groups=False)
        return steps._replace(
            adjacent=steps.adjacent and steps.coarsening != _ONE, aligned=steps.aligned and steps.restrict
        )

    def without_integers(self, integers: Collection[Integer]) -> "Steps":
        return self._replace(integers=tuple(each for each in self.integers if each not in integers))

    @property
    def taken(self) -> list[str]:
        return [field for field, default in self._field_defaults.items() if getattr(self, field) != default]


def _size(extents: Iterable[int]) -> Size:
    x, y, z = extents
    return x, y, z


def _scaled(size: Size, dimension: int, factor: float) -> Size:
    return _size(int(extent * factor) if d == dimension else extent for d, extent in enumerate(size))


def _is_disjoint(sample: Sample) -> bool:
    """As the dispatcher will judge it, which cannot see the extent of shared virtual memory."""
    if any(isinstance(each, Svm) for each in sample.arguments):
        return False
    parts = [each for each in sample.arguments if isinstance(each, Buffer | Image)]
    return not any(
        a.memory == b.memory and a.offset < b.offset + b.size and b.offset < a.offset + a.size
        for a, b in itertools.combinations(parts, 2)
    )


def _is_aligned(sample: Sample) -> bool:
    """The dispatcher tells for certain. A buffer in the application's own memory may start anywhere."""
    buffers = (each for each in sample.arguments if isinstance(each, Buffer))
    return not any(each.offset % _ALIGNMENT or each.flags & _USE_HOST_PTR for each in buffers)


def constant_integers(kind: Kind, numbers: Iterable[int]) -> tuple[Integer, ...]:
    values = ((number, seen.value) for number, seen in enumerate(kind.totals.arguments) if seen.constant)
    wanted = set(numbers)
    return tuple(Integer(n, len(data), int.from_bytes(data, "little")) for n, data in values if data and n in wanted)


class Space:
    def __init__(self, kind: Kind, freedom: Freedom, limits: Limits) -> None:
        self._kind, self._traits, self._parameters, self._limits = kind, freedom.traits, freedom.parameters, limits
        self._lowest, self._range = kind.totals.lowest, kind.totals.highest
        self._integers = constant_integers(kind, freedom.integers)
        self.is_short = items(self._range) < _SHORT_RANGE * limits.units
        self.can_remap = not self._traits.not_remapped and not (
            self._traits.reads_group and (kind.uneven or not kind.size)
        )
        self._can_group = bool(self._traits.not_remapped) and not (self._traits.not_grouped or kind.uneven)
        # A copy on the application's own range has its local size folded, which a smaller last group would break.
        self.must_remap = bool(kind.size and kind.uneven)

    def shrunk(self, whole: Size, factor: float) -> Size:
        """A range made smaller in each dimension, in whole groups."""
        # With no local size the range must keep its divisors, or the driver would give the original a poor group.
        units = self._kind.size or (math.gcd(DEFAULT_CAP, each, 1 << (each // 32).bit_length()) for each in whole)
        pairs = zip(whole, units, strict=True)
        return _size(min(extent, max(1, int(extent / factor) // unit) * unit) for extent, unit in pairs)

    def grown(self, whole: Size, growth: float) -> Size:
        """A range with at most that many times the items."""
        factor = min(RANGE_FACTOR, growth ** (1 / self._kind.dimensions))
        return _size(int(extent * factor) if d < self._kind.dimensions else 1 for d, extent in enumerate(whole))

    def copy(self, steps: Steps, ranges: tuple[Size, Size] | None = None) -> Copy:
        """Unless its range is folded, it serves these `ranges`, or else the most that it ever may."""
        kind = self._kind
        ranges = ranges or (self.shrunk(self._lowest, RANGE_FACTOR), self.grown(self._range, math.inf))
        assumes = Assumptions(
            size=kind.size,
            null=not kind.size,
            global_size=self._range if steps.range else None,
            ranges=None if steps.range else ranges,
            integers=steps.integers,
            disjoint=steps.restrict,
            program=kind.program.identity,
            device=self._limits.name,
            aligned=steps.aligned,
        )
        reads_group = self._traits.reads_group or steps.whole_groups
        remap = steps.group and Remap(steps.group, steps.coarsening, steps.adjacent, reads_group, steps.whole_groups)
        is_proved = self._traits.is_proved and bool(remap or steps.restrict or not kind.size)
        return Copy(kind.kernel, assumes, remap, steps.unroll, self._parameters, is_proved=is_proved)

    def plainest(self) -> list[Steps]:
        """What serves the launch with no tuning if the device refuses the original, in the dispatcher's order."""
        remapped = Steps(group=self._fitted((DEFAULT_CAP, 1, 1)))
        return [Steps()] * (not self.must_remap) + [remapped] * self.can_remap

    def assumptions(self, start: Steps) -> list[Steps]:
        """`start` with each set of assumptions that the capture bears out, the largest first."""
        totals, samples = self._kind.totals, self._kind.samples
        possible = (
            not self._traits.not_restricted and all(map(_is_disjoint, samples)),
            bool(self._integers),
            totals.lowest == totals.highest and not totals.offset,
            self._traits.has_loops and self._traits.has_buffers and all(map(_is_aligned, samples)),
        )
        flags = itertools.product(*([True, False] if each else [False] for each in possible))
        return [
            start._replace(restrict=restrict, integers=self._integers * folds, range=whole, aligned=aligned)
            for restrict, folds, whole, aligned in flags
            if restrict or not aligned
        ]

    def _fitted(self, group: Size) -> Size:
        """What a dimension of the range or of the device has no room for goes to the next that has."""
        room = [
            min(1 << (extent - 1).bit_length(), most)
            for extent, most in zip(self._range, self._limits.group, strict=True)
        ]
        fitted = [min(pair) for pair in zip(group, room, strict=True)]
        for d in range(3):
            fitted[d] = min(room[d], fitted[d] * (items(group) // items(_size(fitted))))
        return _size(fitted)

    def _is_sensible(self, steps: Steps) -> bool:
        group, coarsening = steps.group or _ONE, steps.coarsening
        if min(*group, *coarsening) < 1 or items(group) > _LARGEST_GROUP or items(coarsening) > _MOST_COARSENING:
            return False
        if steps.whole_groups:
            if group != self._kind.size or steps.adjacent:
                return False
        elif coarsening != _ONE and self._traits.not_coarsened:
            return False
        dimensions = zip(group, coarsening, self._range, self._limits.group, strict=True)
        return all(own <= most and own * factor < 2 * extent for own, factor, extent, most in dimensions)

    def _distinct(self, candidates: Iterable[Steps]) -> list[Steps]:
        return [steps for steps in dict.fromkeys(each.without(()) for each in candidates) if self._is_sensible(steps)]

    def shapes(self, start: Steps) -> list[Steps]:
        """`start` on groups that lie far apart."""
        if self._can_group and not self.is_short:
            whole = start._replace(group=self._kind.size, whole_groups=True)
            return self._distinct(whole._replace(coarsening=by) for by in _WHOLE_GROUPS)
        if not self.can_remap:
            return []
        pairs = [(group, _ONE) for group in (_SHORT_GROUPS if self.is_short else _GROUPS)]
        pairs += [] if self.is_short else _COARSENED
        return self._distinct(start._replace(group=self._fitted(group), coarsening=by) for group, by in pairs)

    def unrolled(self, start: Steps) -> list[Steps]:
        """Loops over a tile in local memory are short enough to unroll fully. Others can take minutes to build so."""
        counts = (*_UNROLLS, UNROLL_ALL) if self._traits.not_remapped else _UNROLLS
        return [start._replace(unroll=count) for count in counts if self._traits.has_loops]

    def unrolled_further(self, steps: Steps) -> list[Steps]:
        """That takes seconds to build, so it is tried only where the largest usual count has won."""
        return [steps._replace(unroll=4 * USUAL_UNROLL)] if steps.unroll == USUAL_UNROLL else []

    def neighbours(self, steps: Steps) -> list[Steps]:
        return self._distinct(self._reshaped(steps))

    def _reshaped(self, steps: Steps) -> Iterator[Steps]:
        if not steps.group:
            return
        dimensions = range(self._kind.dimensions)
        for d, factor in itertools.product(dimensions, (2, 0.5)):
            yield steps._replace(group=_scaled(steps.group, d, factor))
            if not self.is_short:
                yield steps._replace(coarsening=_scaled(steps.coarsening, d, factor))
        for grows, shrinks in itertools.permutations(dimensions, 2):
            yield steps._replace(group=_scaled(_scaled(steps.group, grows, 2), shrinks, 0.5))
            yield steps._replace(coarsening=_scaled(_scaled(steps.coarsening, grows, 2), shrinks, 0.5))
        yield steps._replace(adjacent=not steps.adjacent)
