"""Answers a question for a whole tree, one file at a time, so that files can be remembered and run in parallel.

A file's task covers its own events, and its calls of the functions that other files could not settle alone.
"""

import gc
import posixpath
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from itertools import count
from typing import Generic, NamedTuple, TypeVar

from clspec import stamp
from clspec.host.form import At
from clspec.host.index import Index
from clspec.host.ledger import DEFINITION, FILE, PATH, WORD
from clspec.host.solve.search import Answers, Lift, Question, Reply
from clspec.host.solve.shared import Shared
from clspec.host.words import include_word, word_of
from clspec.model import Diagnostic, Location, SourceFile
from clspec.workspace import Workspace

R = TypeVar("R")

_MAX_KEPT = 4_000_000  # bytes of host source up to which nothing that was parsed is dropped
_MAX_LOADED = 250_000  # bytes of parsed source, beyond what every task needs, that are kept between tasks
_MIN_USERS = 5  # a file that this many others include is likely to hold their wrappers, so it goes first


class Report(NamedTuple, Generic[R]):
    found: Answers[R]
    lines: dict[At, str]
    diagnostics: tuple[Diagnostic, ...]
    snapshot: str  # names the state of the tree that it was made from
    sources: tuple[frozenset[str], ...]  # by kind
    signatures: dict[str, int | str | None]  # of the paths among them


class Crawl:
    def __init__(self, index: Index, workspace: Workspace, setting: object) -> None:
        """`setting` is everything but the text of the files that results depend on."""
        self.index, self.workspace = index, workspace
        self._shared = Shared(index)
        self._needed = 0  # the bytes of source that the first task after a fresh start loaded
        self._is_large = sum(file.size for file in index.files.values()) > _MAX_KEPT
        self.lines: dict[At, str] = {}
        self.diagnostics: set[Diagnostic] = set()
        self.consulted: set[str] = set()
        self._stamps = {name: file.stamp for name, file in self.index.finder.tree.files.items()}
        self._setting = zlib.crc32(
            ascii(
                (
                    setting,
                    list(self._stamps),
                    index.launchers.words,
                    index.launchers.macros,
                    index.pastes,
                    index.fragments,
                )
            ).encode()
        )
        self._snapshot = f"{zlib.crc32(ascii(self._stamps).encode()):x}"
        workspace.remember("host-snapshots", self._snapshot, None, lambda: self._stamps)
        self._signature = cache(stamp.signature)
        self._changed = cache(self._changed_since)

    def _changed_since(self, snapshot: str) -> set[str]:
        old: dict[str, int] = self.workspace.remember("host-snapshots", snapshot, None, dict)
        return {name for name, found in self._stamps.items() if old.get(name) != found}

    def _is_valid(self, report: Report[R]) -> bool:
        changed, index, sources = self._changed(report.snapshot), self.index, report.sources
        if not changed.isdisjoint(sources[FILE]) or any(self._signature(p) != s for p, s in report.signatures.items()):
            return False
        if not any(name in index.files for name in changed):
            return True
        if any(not changed.isdisjoint(index.files_with(word)) for word in sources[WORD]):
            return False
        holders = ((word, index.files_with(word_of(word))) for word in sources[DEFINITION])
        return not any(index.named(n).may_define(word) for word, names in holders for n in changed if n in names)

    def _report(
        self,
        ask: Callable[[Shared], Question[R]],
        starting: Collection[str],
        lifts: dict[str, list[Lift]],
        file: SourceFile,
    ) -> Report[R]:
        index = self.index
        if self._is_large and self._needed and index.loaded > 2 * self._needed + _MAX_LOADED:
            index.forget()
            del self._shared
            gc.collect(1)  # What is made before this would move to the oldest generation, and never be freed.
            self._shared, self._needed = Shared(index), 0
        unit, question = index.unit(file), ask(self._shared)

        def explore() -> Answers[R]:
            index.ledger.note(FILE, file.name)
            is_start = file.name in starting
            found = self._shared.search.explore(
                question, question.starts(unit) if is_start else (), lifts[file.name], unit
            )
            found.results.extend(question.unreached(unit) if is_start else ())
            return found

        failures: list[Diagnostic] = []
        try:
            found, account = index.ledger.record(explore)
        except Exception as error:  # Sizes are an optimization, so one odd file must not stop a build.
            message = f"its launches are not seen: {type(error).__name__}: {error}"
            failures.append(Diagnostic("analysis-failed", "warning", Location(file.name), message))
            replies = [Reply(lift, False, True) for lift in lifts[file.name]]
            found, account = index.ledger.record(lambda: Answers[R]([], [], replies))
            account.sources.add((FILE, file.name))
        index.ledger.account.parts.clear()
        self._needed = self._needed or index.loaded
        results = [*found.results, *(result for opened in found.opens for result in opened.results)]
        places = {at for result in results for at in question.places(result)}
        account.sources.update((FILE, name) for name, _ in places)
        listed = index.ledger.sources(account)
        sources = tuple(frozenset(str(text) for kind, text in listed if kind == wanted) for wanted in range(4))
        lines = {at: index.named(at[0]).line(at[1]) for at in places}
        signatures = {path: self._signature(path) for path in sources[PATH]}
        return Report(found, lines, (*unit.diagnostics, *failures), self._snapshot, sources, signatures)

    def _is_hub(self, name: str) -> bool:
        header = posixpath.splitext(name)[0] + ".h"
        users = {user for file in (name, header) for user in self.index.files_with(include_word(file))}
        return len(users) >= _MIN_USERS

    def answer(self, stage: str, ask: Callable[[Shared], Question[R]], starts: Collection[str]) -> list[R]:
        """`starts` are the files that may hold events."""
        found: Answers[R] = Answers([], [], [])
        starting = set(starts)
        lifts: dict[str, list[Lift]] = defaultdict(list)
        for number in count():
            names = sorted({*starting, *lifts})
            if not names:
                break
            hubs = list(filter(self._is_hub, names))
            names = hubs if 0 < len(hubs) < len(names) // 2 else names
            given = {name: lifts.pop(name, []) for name in names}
            files = [self.index.finder.tree.files[name] for name in names]
            keys = [(self._setting, name in starting, given[name]) for name in names]
            work = partial(self._report, ask, starting, given)
            reports = self.workspace.each(f"{stage}-{number}", work, files, keys, "forked", self._is_valid)
            starting = starting.difference(names)
            for file, report in zip(files, reports, strict=True):
                self._collect(report, found)
                for lift, _, _ in report.found.opens:
                    for name in self._callers(lift, file):
                        lifts[name].append(lift)
        return found.settled()

    def _callers(self, lift: Lift, done: SourceFile) -> Sequence[str]:
        names = dict.fromkeys(name for word in lift.words for name in self.index.holders_in_sight(word, lift.homes)[0])
        is_python = done.kind == "python"
        return [name for name in names if name != done.name and (self.index.files[name].kind == "python") == is_python]

    def _collect(self, report: Report[R], found: Answers[R]) -> None:
        found.results.extend(report.found.results)
        found.opens.extend(report.found.opens)
        found.replies.extend(report.found.replies)
        self.lines |= report.lines
        self.diagnostics.update(report.diagnostics)
        self.consulted.update(report.signatures)
