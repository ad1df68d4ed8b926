"""Limits the work on a tree. It counts steps, not time, so results do not depend on the machine."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from clspec.model import SourceFile
from clspec.sources import Tree

_LEAST_STEPS = 170_000
_LARGE = 5_000_000  # bytes beyond which the budget grows a quarter as fast
_LEAST_GRACE = 3000
_TREE_BYTES_A_STEP = 10
BYTES_A_STEP = 8  # reading a function costs about this much
_SEARCH_STEPS, _SEARCHED_BYTES_A_STEP = 24, 3072
_SMALL_FILE = 2048
_FEW_USES = 8


def total_steps(tree: Tree) -> int:
    """It grows with the tree in steps of an eighth at most, so that an edit seldom changes it."""
    size = sum(file.size for file in tree.files.values())
    steps = min(size, _LARGE) // _TREE_BYTES_A_STEP + max(0, size - _LARGE) // (4 * _TREE_BYTES_A_STEP)
    steps = max(_LEAST_STEPS, steps)
    return steps - steps % (1 << steps.bit_length() - 4)


def rough_size(file: SourceFile) -> int:
    """All that a file's size may mean to the analysis. Few edits change it."""
    return 3 << max(file.size, _SMALL_FILE).bit_length() - 2


def search_steps(file: SourceFile) -> int:
    """What it costs to look for a name's uses in a file."""
    return _SEARCH_STEPS + rough_size(file) // _SEARCHED_BYTES_A_STEP


def uses_steps(count: int) -> int:
    """What it costs to judge a name's uses in a file. A few are part of the search."""
    return 2 << count.bit_length() if count >= _FEW_USES else 0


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
        self._grace = _LEAST_GRACE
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

    def allows_doubts(self) -> bool:
        self.denials += not self.is_sharpening
        return self.is_sharpening

    def allows_first_runs(self) -> bool:
        """Work that is under way, and running a function for the first time, may go over by some steps."""
        return self.spent < self._limit + self._grace or self.allows()

    def share(self, steps: int) -> AbstractContextManager[None]:
        """Lets one piece of work take at most so many steps."""
        return self.within(Window(steps, max(_LEAST_GRACE, steps // 2)))

    @contextmanager
    def within(self, window: Window) -> Iterator[None]:
        outer = self._limit, self._grace
        self._limit, self._grace = self.spent + window.left, window.grace
        try:
            yield
        finally:
            self._limit, self._grace = outer
