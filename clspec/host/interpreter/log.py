"""The writes of one run in their order. A time is a position among them."""

from bisect import bisect_left
from collections import defaultdict
from functools import cached_property

from clspec.host.budget import Budget
from clspec.host.values import Key, Object, Value

Slot = tuple[Object, Key]


class Log:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.entries: list[tuple[Object, Key, Value] | None] = []  # each write, with the value before it

    def changes(self, time: int, until: int | None = None) -> dict[Slot, Value]:
        """What each slot that was written since a time held then."""
        entries = self.entries[time:until][::-1]
        self._budget.spent += len(entries) // 16
        return {(e[0], e[1]): e[2] for e in entries if e and e[0].born < time and not e[0].is_dead}

    def history(self, time: int) -> dict[Slot, list[Value]]:
        """Every value that was overwritten since a time."""
        found: dict[Slot, list[Value]] = defaultdict(list)
        for holder, key, old in filter(None, self.entries[time:]):
            found[holder, key].append(old)
        return found

    def overwritten(self, slot: Slot, time: int) -> Value | None:
        """What the first write to a slot since a time replaced. The run must have ended."""
        times = self._times.get(slot, [])
        later = times[bisect_left(times, time) :][:1]
        entry = self.entries[later[0]] if later else None
        return entry[2] if entry else None

    @cached_property
    def _times(self) -> dict[Slot, list[int]]:
        found = defaultdict(list)
        for time, entry in enumerate(self.entries):
            if entry:
                found[entry[0], entry[1]].append(time)
        return found
