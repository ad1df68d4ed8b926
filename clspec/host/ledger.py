"""Records what a result was made from and what it cost, also when a cache supplies it.

The first tells when a stored result is out of date. The second keeps budgets the same whatever ran before.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

K = TypeVar("K")
T = TypeVar("T")

# A source is a kind and a text: a scanned file, a path, a word wherever it stands, or a word where it is defined.
FILE, PATH, WORD, DEFINITION = range(4)
Source = tuple[int, str]


class Account:
    __slots__ = ("own", "parts", "sources")

    def __init__(self) -> None:
        self.sources: set[Source] = set()
        self.parts: set[Account] = set()
        self.own = 0


class Entry(NamedTuple, Generic[T]):
    value: T
    account: Account


class Ledger:
    def __init__(self) -> None:
        self.account = Account()
        self.spent = self.budgets = 0
        self._charged: set[Account] = set()
        self.by_file: dict[str, set[Source]] = defaultdict(set)  # what the meaning of a file's names rests on

    def reset(self) -> None:
        """Starts a new budget."""
        self.spent, self._charged = 0, set()
        self.budgets += 1

    def note(self, kind: int, text: str) -> None:
        self.account.sources.add((kind, text))

    def spend(self, steps: int) -> None:
        self.account.own += steps
        self.spent += steps

    def record(self, compute: Callable[[], T]) -> Entry[T]:
        outer, self.account = self.account, Account()
        outer.parts.add(self.account)
        self._charged.add(self.account)
        try:
            return Entry(compute(), self.account)
        finally:
            self.account = outer

    def reuse(self, entry: Entry[T]) -> T:
        self.account.parts.add(entry.account)
        pending = [] if entry.account in self._charged else [entry.account]
        self._charged.update(pending)
        for account in pending:
            self.spent += account.own
            pending += account.parts - self._charged
            self._charged |= account.parts
        return entry.value

    def cached(self, cache: dict[K, Entry[T]], key: K, compute: Callable[[], T]) -> T:
        if key not in cache:
            cache[key] = self.record(compute)
        return self.reuse(cache[key])

    def sources(self, account: Account) -> set[Source]:
        """Of the account, its parts, and the files that those rest on."""
        found: set[Source] = set()
        pending, seen = [account], {account}
        for account in pending:
            found |= account.sources
            pending += account.parts - seen
            seen |= account.parts
        files = [text for kind, text in found if kind == FILE]
        for name in files:
            fresh = self.by_file.get(name, set()) - found
            found |= fresh
            files += [text for kind, text in fresh if kind == FILE]
        return found
