"""Remembers pieces of work with what they read and what they cost, so that an edit repeats only those that it reaches.

A piece of work leaves a `Trace`. It is replayed if nothing that it read was edited, and it finds the shared cells and
the budget as it did before. It then changes them as it did before, so the result is that of a cold analysis.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, TypeVar

from clspec.host.budget import Budget, Window
from clspec.host.codec import Codec, digest

T = TypeVar("T")
# What work may read, beside a name, which stands for the declarations of that name.
body_read = "{} {}".format  # of a file and a function: all that `Function.digest` covers, and what its names mean
words_read = "{} ~{} {}".format  # of a file, a word and a function: all that `Layout.digest` covers
file_read, holders_read = "= {}".format, "@{}".format


class Trace(NamedTuple):
    reads: set[str]
    searches: set[bytes]
    inner: list["Trace"]
    seen: dict[Hashable, object]  # the cells that it found, with None for an empty one
    made: dict[Hashable, object]
    owes: dict[Hashable, int] | None  # Work that is kept in memory leaves its charges to each of its users.
    key: bytes = b""  # only of work that can be replayed
    result: bytes = b""
    steps: int = 0
    denials: int = 0
    window: Window | None = None  # None if it took no notice of the budget


class Search(NamedTuple):
    """One question, put to file after file."""

    method: str
    arguments: bytes
    answers: dict[str, bytes]  # of each file, with what it owes; empty for nothing
    traces: dict[str, Trace]  # of the answers that rest on more than their file


class Past(NamedTuple):
    traces: Sequence[Trace] = ()
    searches: Mapping[bytes, Search] = {}


def _trace(owes: dict[Hashable, int] | None = None) -> Trace:
    return Trace(set(), set(), [], {}, {}, owes)


class Memo:
    def __init__(self, codec: Codec, budget: Budget) -> None:
        self.codec, self.budget = codec, budget
        self.trace = _trace()
        self.cells: dict[Hashable, object] = {}
        self.name: Callable[[Hashable], bytes] = cache(lambda key: digest(codec.pack(key)))
        self._included: set[int] = set()
        self._charges: dict[Hashable, Hashable] = {}
        self._values: dict[tuple[bytes, object], Any] = {}
        self._methods: dict[str, Callable[..., Iterable[object]]] = {}
        self._searches: dict[bytes, Search] = {}
        self.resume(Past(), set())

    def resume(self, past: Past, edited: Set[str]) -> None:
        """`edited` holds the reads that may give something else now."""
        self._past, self._edited = past, edited
        self._is_valid: dict[int | bytes, bool] = {}
        self._replayable: dict[bytes, list[Trace]] = defaultdict(list)
        pending = list(past.traces)
        for trace in pending:
            pending += [one for one in trace.inner if one.key or one.made]
            if trace.key:
                self._replayable[trace.key].append(trace)

    def past(self) -> Past:
        return Past([trace for trace in self.trace.inner if trace.key], self._searches)

    # Traces.

    def read(self, *reads: str) -> None:
        self.trace.reads.update(reads)

    def recorded(self, work: Callable[[], T], is_kept: bool = True) -> tuple[T, Trace]:
        """The trace is then to be included."""
        outer = self.trace, self._included
        trace = self.trace = _trace({} if is_kept else None)
        self._included = set()
        try:
            value = work()
        except BaseException:
            self.trace, self._included = outer
            self.include(trace)
            raise
        self.trace, self._included = outer
        return value, trace

    def unrecorded(self, lookup: Callable[[], T]) -> T:
        """For what a name means. An edit that changes that reaches every piece which mentions the name."""
        return self.recorded(lookup)[0]

    def include(self, trace: Trace) -> None:
        """The present work rests on that."""
        if id(trace) not in self._included:
            own = self.trace
            self._included.add(id(trace))
            own.inner.append(trace)
            own.seen.update((cell, state) for cell, state in trace.seen.items() if cell not in own.made)
            own.made.update(trace.made)
            for key, steps in (trace.owes or {}).items():
                self.charge(key, steps)

    def pure(self, method: Callable[..., T]) -> Callable[..., T]:
        """Like `functools.cache`, for work that the budget has no say in."""
        kept = cache(lambda *arguments: self.recorded(lambda: method(*arguments)))

        def call(*arguments: Hashable) -> T:
            found: tuple[T, Trace] = kept(*arguments)
            self.include(found[1])
            return found[0]

        return call

    def replayed(self, key: object, work: Callable[[], T], is_rounded: bool = True) -> T:
        """The key holds all that the work depends on, beside its reads, the cells and the budget."""
        budget = self.budget
        name = digest(self.codec.pack((key, budget.is_sharpening)))
        with budget.within(window := budget.window.rounded() if is_rounded else budget.window):
            for trace in self._replayable.get(name, ()):
                if self._fits(trace, window) and self._holds(trace):
                    with suppress(LookupError):
                        value: T = self.codec.unpack(trace.result)
                        budget.spent += trace.steps
                        budget.denials += trace.denials
                        budget.looks += trace.window is not None
                        self.cells.update(trace.made)
                        self.include(trace)
                        return value
            spent, denials, looks = budget.spent, budget.denials, budget.looks
            value, trace = self.recorded(work, is_kept=False)
            steps = budget.spent - spent
            budget.looks += 2 * steps >= window.left
        result, noticed = self.codec.pack(value), window if budget.looks > looks else None
        self.include(Trace(*trace[:6], name, result, steps, budget.denials - denials, noticed))
        return value

    def _fits(self, trace: Trace, window: Window) -> bool:
        is_same = trace.window == window if trace.window else 2 * trace.steps < window.left
        return is_same and all(self.cells.get(cell) == state for cell, state in trace.seen.items())

    def _holds(self, trace: Trace) -> bool:
        """Whether all that it read is as it was."""
        if id(trace) not in self._is_valid:
            self._is_valid[id(trace)] = (
                trace.reads.isdisjoint(self._edited)
                and all(map(self._holds, trace.inner))
                and all(map(self._is_unchanged, trace.searches))
            )
        return self._is_valid[id(trace)]

    # Cells: the only state that pieces of work share.

    def get(self, cell: Hashable) -> Any:
        state = self.cells.get(cell)
        if cell not in self.trace.made:
            self.trace.seen[cell] = state
        return state

    def put(self, cell: Hashable, state: object) -> None:
        self.cells[cell] = self.trace.made[cell] = state

    def charge(self, cell: Hashable, steps: int) -> None:
        """Once in an analysis."""
        cell = self._charges.setdefault(cell, cell)  # Many traces hold it.
        if self.trace.owes is not None:
            self.trace.owes[cell] = steps
        elif not self.get(cell):
            self.put(cell, True)
            self.budget.spent += steps

    def load(self, cell: bytes) -> Any:
        if (state := self.get(cell)) and (cell, state) not in self._values:
            self._values[cell, state] = self.codec.unpack(state)
        return state and self._values[cell, state]

    def shared(self, key: Hashable, work: Callable[[], T]) -> T:
        """Does the work only for the first that asks, unless the budget cuts it short."""
        cell = self.name(key)
        if not self.get(cell):
            denials, made = self.budget.denials, work()
            if self.budget.denials > denials:
                return made
            self.put(cell, self.codec.pack(made))
        value: T = self.load(cell)
        return value

    # Searches: after an edit they are put again to that file alone, and most get the same answer.

    def search(self, method: Callable[..., Iterable[T]]) -> Callable[..., list[T]]:
        """For a method of a file's name and other arguments, one that takes many names and joins the answers."""
        self._methods[method.__name__] = method

        def call(files: Iterable[str], *arguments: Hashable) -> list[T]:
            key = self.name((method.__name__, arguments))
            self._is_unchanged(key)
            if key not in self._searches:
                self._searches[key] = Search(method.__name__, self.codec.pack(arguments), {}, {})
            self.trace.searches.add(key)
            return list(self._answers(self._searches[key], files, arguments))

        return call

    def _answers(self, search: Search, files: Iterable[str], arguments: Sequence[object]) -> Iterator[Any]:
        for file in files:
            if file not in search.answers:
                self._ask(search, file, arguments)
            try:
                answer, owes = self.codec.unpack(packed) if (packed := search.answers[file]) else ((), ())
            except LookupError:
                answer, owes = self._ask(search, file, arguments)
            yield from answer
            for cell, steps in owes:
                self.charge(cell, steps)

    def _ask(self, search: Search, file: str, arguments: Sequence[object]) -> tuple[list[object], list[Any]]:
        answer, trace = self.recorded(lambda: list(self._methods[search.method](file, *arguments)))
        found = answer, list((trace.owes or {}).items())
        search.answers[file] = self.codec.pack(found) if any(found) else b""
        if trace.reads or trace.searches or trace.inner:
            search.traces[file] = trace._replace(owes=None)
        return found

    def _is_unchanged(self, key: bytes) -> bool:
        """Brings a search of the last analysis up to date."""
        if key not in self._is_valid:
            self._is_valid[key] = False
            if old := self._past.searches.get(key):
                traces = {file: trace for file, trace in old.traces.items() if self._holds(trace)}
                stale = old.traces.keys() - traces.keys()
                answers = {
                    f: one for f, one in old.answers.items() if f not in stale and file_read(f) not in self._edited
                }
                self._searches[key] = new = old._replace(answers=answers, traces=traces)
                with suppress(Exception):  # Whoever asks for that file's answer meets it again.
                    for file in sorted(old.answers.keys() - answers.keys()):
                        self._ask(new, file, self.codec.unpack(old.arguments))
                self._is_valid[key] = answers == old.answers
        return self._is_valid[key]
