"""Limits the work on a tree. It counts steps, not time, so results do not depend on the machine."""

from collections.abc import Iterator
from contextlib import contextmanager

from clspec.sources import Tree

_LEAST_STEPS = 170_000
_LARGE = 5_000_000  # bytes beyond which the budget grows a quarter as fast
_LEAST_GRACE = 3000
_TREE_BYTES_A_STEP = 10
BYTES_A_STEP = 8  # reading a function costs about this much


def total_steps(tree: Tree) -> int:
    """It grows with the tree in steps of an eighth at most, so that an edit seldom changes it."""
    size = sum(file.size for file in tree.files.values())
    steps = min(size, _LARGE) // _TREE_BYTES_A_STEP + max(0, size - _LARGE) // (4 * _TREE_BYTES_A_STEP)
    steps = max(_LEAST_STEPS, steps)
    return steps - steps % (1 << steps.bit_length() - 4)


class Budget:
    def __init__(self, total: int) -> None:
        self.spent = 0
        self.total = self._limit = total
        self._grace = _LEAST_GRACE
        self.is_sharpening = False  # work that only rules out results is done too
        self.denials = 0  # how often work was left out

    @property
    def left(self) -> int:
        return max(0, self._limit - self.spent)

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

    @contextmanager
    def share(self, steps: int) -> Iterator[None]:
        """Lets one piece of work take at most so many steps."""
        outer = self._limit, self._grace
        self._limit, self._grace = self.spent + steps, max(_LEAST_GRACE, steps // 2)
        try:
            yield
        finally:
            self._limit, self._grace = outer
