"""Judges a sample's memory after each of several runs: the same, close, varying from run to run, or different."""

from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clspec.capture.model import Image, Kind, Parameter, Sample, Svm
from clspec.replay.compare import BYTES, SCALARS, Bytes, Difference, Layout, compare
from clspec.replay.elements import Elements, builtin_layout, image_layout
from clspec.replay.memory import users
from clspec.replay.storage import Storage, load
from clspec.verify.results import Criteria, Mismatch, Result

# A result that wavers within the tolerance may stray this many times as far from the captured one.
_WAVERING = 10
_PLAUSIBLE = 1e20
_UNTYPED = ("byte", "char", "uchar")
_MOST_SORTED_BYTES = 1 << 24


class _Region(NamedTuple):
    argument: int | None
    name: str
    block: int
    span: slice
    layout: Layout


class _History:
    """One region over the runs."""

    def __init__(self) -> None:
        self.mismatch: Mismatch | None = None  # of the first run that was beyond the tolerance
        self.agreed = 0  # runs
        self.spread: Difference | None = None  # the widest between the first run and another

    def varies(self, runs: int, mismatch: Mismatch) -> bool:
        if 0 < self.agreed < runs:
            return True
        return bool(self.spread and (not self.spread.is_close or mismatch.error <= _WAVERING * self.spread.error))


def _is_real(layout: Layout) -> bool:
    return any(field.scalar in ("half", "float", "double") for field in layout.fields)


def _is_reordered(expected: Bytes, actual: Bytes, layout: Layout) -> bool:
    if len(expected) > _MOST_SORTED_BYTES or len(expected) % layout.size:
        return False
    code = f"u{layout.size}" if layout.size in (1, 2, 4, 8) else f"V{layout.size}"
    return bool(np.array_equal(np.sort(expected.view(code)), np.sort(actual.view(code))))


class Judge:
    """Types are looked up, and memory is held, only for blocks whose bits differ."""

    def __init__(
        self,
        kind: Kind,
        sample: Sample,
        criteria: Criteria,
        elements: Elements,
        parameters: Callable[[], Sequence[Parameter]],
    ) -> None:
        self._kind, self._sample, self._criteria = kind, sample, criteria
        self._elements, self._find_parameters = elements, parameters
        self._runs = 0
        self._first: dict[int, Bytes] = {}  # by block: what the first run left
        self._histories: dict[tuple[int, int, int], _History] = {}  # by block and span
        self.error = 0.0

    @cached_property
    def _parameters(self) -> Sequence[Parameter]:
        return self._find_parameters()

    def _layout(self, number: int) -> Layout:
        argument, parameter = self._sample.arguments[number], self._parameters[number]
        names = f"{self._kind.kernel}.{number}", f"{self._kind.kernel}.{parameter.name}"
        for pattern, type_name in reversed(self._criteria.types):
            if any(fnmatchcase(name, pattern) for name in names):
                return builtin_layout(type_name) or BYTES
        return image_layout(argument) if isinstance(argument, Image) else self._elements.layout(parameter.type)

    def _regions(self, block: int) -> Iterator[_Region]:
        """Each distinct argument in a block, then what none covers. Of aliases, one that holds floats speaks."""
        size, spans = self._sample.memory[block].size, dict[tuple[int, int], _Region]()
        for number, argument in users(self._sample, block).items():
            ends = argument.offset, size if isinstance(argument, Svm) else argument.offset + argument.size
            region = _Region(number, self._parameters[number].name, block, slice(*ends), self._layout(number))
            if ends not in spans or (_is_real(region.layout) and not _is_real(spans[ends].layout)):
                spans[ends] = region
        yield from spans.values()
        covered = 0
        for start, end in [*sorted(spans), (size, size)]:
            if start > covered:
                yield _Region(None, "", block, slice(covered, start), BYTES)
            covered = max(covered, end)

    def observe(self, blocks: Sequence[Storage]) -> None:
        """Takes the memory that a run has left."""
        for index, (storage, block) in enumerate(zip(blocks, self._sample.memory, strict=True)):
            assert block.after
            if index not in self._first and storage.holds(block.after):
                continue
            expected, actual = load(block.after), storage.read()
            earlier = 0 if index in self._first else self._runs  # runs that left the expected bits
            first = self._first.setdefault(index, expected if earlier else actual)
            for region in self._regions(index):
                key = index, region.span.start, region.span.stop
                history = self._histories.setdefault(key, _History())
                history.agreed += earlier
                self._record(region, history, expected[region.span], actual[region.span], first[region.span])
        self._runs += 1

    def _record(self, region: _Region, history: _History, expected: Bytes, actual: Bytes, first: Bytes) -> None:
        tolerance = self._criteria.tolerance
        difference = compare(expected, actual, region.layout, tolerance)
        if difference and _is_real(region.layout):
            self.error = max(self.error, difference.error)
        if not difference or difference.is_close:
            history.agreed += 1
        elif not history.mismatch:
            history.mismatch = self._mismatch(region, difference, expected, actual)
        if spread := compare(first, actual, region.layout, tolerance):
            history.spread = max(history.spread or spread, spread, key=lambda each: (not each.is_close, each.error))

    def _mismatch(self, region: _Region, found: Difference, expected: Bytes, actual: Bytes) -> Mismatch:
        def is_close_as(scalar: str) -> bool:
            difference = compare(expected, actual, Layout.vector(scalar), self._criteria.tolerance)
            if not (difference and difference.is_close):
                return False
            # Small integers are denormals when they are read as floats, and those are all close to each other.
            dtype = SCALARS[scalar]
            first = np.frombuffer(expected.data, dtype, 1, found.element - found.element % dtype.itemsize)[0]
            return bool(1 / _PLAUSIBLE < abs(first) < _PLAUSIBLE)

        guesses = ("double", "float") if region.layout.name in _UNTYPED and region.argument is not None else ()
        return Mismatch(
            region.argument,
            region.name,
            region.layout.name,
            *(found.element, found.field, found.scalar, found.expected, found.actual),
            *(found.wrong, found.total, found.error),
            is_reordered=_is_reordered(expected, actual, region.layout),
            close_as=next(filter(is_close_as, guesses), ""),
        )

    @property
    def mismatches(self) -> tuple[Mismatch, ...]:
        found = [(history, history.mismatch) for history in self._histories.values() if history.mismatch]
        return tuple(each._replace(varies=history.varies(self._runs, each)) for history, each in found)

    @property
    def result(self) -> Result:
        """An argument that varies does not excuse another that is steadily wrong."""
        if mismatches := self.mismatches:
            return "unstable" if all(each.varies for each in mismatches) else "differs"
        return "close" if self._first else "identical"
