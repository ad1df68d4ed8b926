"""Limits the work on a tree. It counts steps, not time, so results do not depend on the machine.

A step is about the work of evaluating one expression, and tree-sitter parses about 55 bytes in that time.
"""

import gc
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from clspec.model import Kernel, SourceFile
from clspec.sources import Tree

_LEAST_STEPS, _MOST_STEPS = 140_000, 1_000_000  # The second bounds the memory.
_SMALL, _LARGE = 2_100_000, 5_000_000  # bytes from which the budget grows, and from which a quarter as fast
_TREE_BYTES_A_STEP = 11
_KERNEL_STEPS, _ONE_LINE_KERNEL_STEPS = 160, 360  # that the rest of `gen` takes. Macros make those of one line.
_LEAST_GRACE, _MOST_OVERRUN = 3000, 8000
BYTES_A_STEP = 8  # of a function that is parsed and lowered
_SEARCH_STEPS, _SEARCHED_BYTES_A_STEP = 10, 6144
_FILE_STEPS, _SKIMMED_BYTES_A_STEP, _PYTHON_BYTES_A_STEP = 130, 64, 15
_SMALL_TEXT, _SMALL_FILE = 256, 2048
_FEW_USES = 8


def total_steps(tree: Tree, kernels: Iterable[Kernel]) -> int:
    """It changes by a thirtieth or more at a time, so that an edit seldom changes it."""
    size = sum(file.size * (2 if file.kind == "python" else 1) for file in tree.files.values())
    steps = _LEAST_STEPS + max(0, min(size, _LARGE) - _SMALL + max(0, size - _LARGE) // 4) // _TREE_BYTES_A_STEP
    taken = sum(_KERNEL_STEPS if one.end_line > one.where.line else _ONE_LINE_KERNEL_STEPS for one in kernels)
    steps = min(_MOST_STEPS, max(steps // 3, steps - taken))
    return steps - steps % (1 << steps.bit_length() - 5)


def roughly(size: int) -> int:
    """Few edits change it."""
    return 3 << max(size, _SMALL_TEXT).bit_length() - 2


def rough_size(file: SourceFile) -> int:
    """All that a file's size may mean to the analysis."""
    return roughly(max(file.size, _SMALL_FILE))


def search_steps(file: SourceFile) -> int:
    """What it costs to look for a name's uses in a file."""
    return _SEARCH_STEPS + rough_size(file) // _SEARCHED_BYTES_A_STEP


def file_steps(file: SourceFile) -> int:
    """What it costs to find a file's definitions and headers."""
    return _FILE_STEPS + rough_size(file) // _SKIMMED_BYTES_A_STEP


def module_steps(file: SourceFile) -> int:
    """What it costs beyond that to parse a Python file, which is done whole."""
    return rough_size(file) // _PYTHON_BYTES_A_STEP


def uses_steps(count: int) -> int:
    """What it costs to judge a name's uses in a file. A few are part of the search."""
    return 2 << count.bit_length() if count >= _FEW_USES else 0


def collect() -> None:
    """Frees dropped objects, which refer to each other. The next collection need not look at the rest."""
    gc.collect()
    gc.freeze()


def _rounded(steps: int) -> int:
    return steps - steps % (1 << max(0, steps.bit_length() - 3))


class Window(NamedTuple):
    """The steps that a piece of work may take."""

    left: int
    grace: int

    def rounded(self) -> "Window":
        """Down by a fifth at most, so that work elsewhere seldom changes it."""
        return Window(_rounded(self.left), _rounded(self.grace))


class Budget:
    def __init__(self, total: int) -> None:
        self.spent = 0
        self.total = self._limit = total
        self._grace = total // 16
        self.is_sharpening = False  # work that only rules out results is done too
        self.denials = 0  # how often work was left out
        self.looks = 0  # how often work asked what is left, and so may depend on that

    @property
    def left(self) -> int:
        self.looks += 1
        return max(0, self._limit - self.spent)

    @property
    def window(self) -> Window:
        left = self._limit - self.spent
        return Window(max(0, left), max(0, self._grace + min(0, left)))

    def allows(self) -> bool:
        if self.spent < self._limit:
            return True
        self.denials += 1
        return False

    def affords(self, steps: int) -> bool:
        """Work that cannot stop halfway may go over as far as any other."""
        is_much = steps > _MOST_OVERRUN and steps > self.left + self._grace + _MOST_OVERRUN
        self.denials += is_much
        return not is_much

    def allows_doubts(self) -> bool:
        self.denials += not self.is_sharpening
        return self.is_sharpening

    def allows_first_runs(self) -> bool:
        """Work that is under way, and running a function for the first time, may go over by some steps."""
        return self.spent < self._limit + self._grace or self.allows()

    def is_overrun(self) -> bool:
        """Even work that needs nothing new must stop."""
        return self.spent > self._limit + self._grace + _MOST_OVERRUN and not self.allows()

    def share(self, steps: int) -> AbstractContextManager[None]:
        """Lets one piece of work take at most so many steps. Its grace ends with that of the work around it."""
        most = sum(self.window)
        self.looks += steps + max(_LEAST_GRACE, steps // 2) > most
        return self.within(Window(min(steps, most), min(max(_LEAST_GRACE, steps // 2), max(0, most - steps))))

    @contextmanager
    def within(self, window: Window) -> Iterator[None]:
        outer = self._limit, self._grace
        self._limit, self._grace = self.spent + window.left, window.grace
        try:
            yield
        finally:
            self._limit, self._grace = outer
