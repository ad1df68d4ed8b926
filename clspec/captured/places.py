"""Finds captured text in the user's tree, so that findings point at the files that they edit."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice

from clspec.captured.layout import TOP
from clspec.captured.twins import Twins
from clspec.ctext import lex
from clspec.kernels.libraries import Libraries
from clspec.kernels.scope import Source
from clspec.model import Diagnostic, Kernel, Location

_PLACE = re.compile(rf"({TOP}.+?):(\d+)")
_SIGNIFICANT = re.compile(r"[!-\[\]-~]")
_WINDOWS = (400, 100, 32)  # significant bytes that must agree
_SHORTEST_LINE = 16


def _count(source: Source, offset: int) -> int:
    """The significant bytes before an offset."""
    return len(lex.significant(source.text[:offset]))


def _line_span(text: str, line: int) -> tuple[int, int]:
    lines = lex.unix_lines(text).split("\n", line)[:line]
    end = sum(map(len, lines)) + len(lines) - 1
    return end - len(lines[-1]), end


class Places:
    def __init__(self, libraries: Libraries, twins: Twins) -> None:
        self._libraries, self._twins = libraries, twins
        self._significant = cache(lambda source: lex.significant(source.text))
        self.in_tree = cache(self._in_tree)

    def moved(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        """With each place in a captured program replaced by that of its text in the tree, where there is one.

        The tree's own findings about a kernel that was captured go: they were made without its real options.
        """

        def in_words(text: str) -> str:
            return _PLACE.sub(lambda match: self.in_tree(Location(match[1], int(match[2]))).place, text)

        return [
            each._replace(
                where=self.in_tree(each.where), message=in_words(each.message), notes=tuple(map(in_words, each.notes))
            )
            for each in diagnostics
            if not self._twins.is_superseded(each)
        ]

    def _in_tree(self, where: Location) -> Location:
        library = self._libraries.of(where.file)
        if library is self._libraries.tree or not (where.line and self._libraries.tree.sources):
            return where
        source = library.by_file[where.file][0]
        start, end = _line_span(source.text, where.line)
        first = _count(source, start)
        found = self._in_twin(where, library.kernels, first) or self._search(source, first, _count(source, end))
        if not found:
            return where
        other, index = found
        match = next(islice(_SIGNIFICANT.finditer(lex.blank_comments(other.text)), index, None), None)
        offset = match.start() if match else 0
        line = lex.unix_lines(other.text).count("\n", 0, offset) + 1
        place = Location(other.file.name, other.piece.file_line(offset, line))
        is_same = other.piece.form == "file" and other.text.startswith(
            source.text[start:end].rstrip(), _line_span(other.text, line)[0]
        )
        return place._replace(column=where.column, length=where.length) if is_same else place

    def _in_twin(self, where: Location, kernels: Sequence[Kernel], index: int) -> tuple[Source, int] | None:
        for kernel in kernels:
            is_within = kernel.where.file == where.file and kernel.where.line <= where.line <= kernel.end_line
            if is_within and kernel in self._twins.by_captured:
                own, twin = (self._libraries.definitions[each] for each in (kernel, self._twins.by_captured[kernel][0]))
                if where.line == kernel.where.line:
                    return twin.source, _count(twin.source, twin.anchor.start)
                return twin.source, _count(twin.source, twin.own_span[0]) + index - _count(own.source, own.own_span[0])
        return None

    def _search(self, source: Source, first: int, end: int) -> tuple[Source, int] | None:
        """The one place in the tree with the text that follows or precedes this line, or with the line itself."""
        text = self._significant(source)
        spans = [span for width in _WINDOWS for span in ((first, max(end, first + width)), (end - width, end))]
        for start, stop in (*spans, (first, end)):
            needle = text[(start := max(0, min(start, first))) : stop]
            if len(needle) >= _SHORTEST_LINE and len(hits := list(islice(self._occurrences(needle), 2))) == 1:
                return hits[0][0], hits[0][1] + first - start
        return None

    def _occurrences(self, needle: bytes) -> Iterator[tuple[Source, int]]:
        for source in self._libraries.tree.sources:
            at = -1
            while source.inside and (at := self._significant(source).find(needle, at + 1)) >= 0:
                yield source, at
