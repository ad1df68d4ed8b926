"""Follows recipes on a source's own text, as `templates/dispatcher/source/splice.c` does at run time."""

from collections.abc import Iterable, Sequence

from clspec.ctext import lex
from clspec.emit.layout import Layout
from clspec.emit.recipes import prelude, recipes
from clspec.emit.steps import Cut, Helper, Kind, Step
from clspec.kernels.scope import Source
from clspec.model import CLOSING, OPENING


class Splicer:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._text = source.text
        self._lines = lex.unix_lines(self._text)
        self._out: list[str] = []
        self._copied = self._counted = self._directive = self._depth = self._disturbed = 0
        self._line = 1

    def follow(self, steps: Iterable[Step], offsets: Sequence[int]) -> list[str]:
        """`offsets` are those of the layout's marks."""
        return [step if isinstance(step, str) else self._take(step, offsets) for step in steps]

    def spliced(self, definitions: Iterable[tuple[Layout, Sequence[int]]]) -> str:
        insertions = []
        for layout, offsets in definitions:
            before, after = recipes(layout)
            insertions += [(offsets[0], True, before, offsets), (offsets[-1], False, after, offsets)]
        self._copy(len(lex.BOM) if self._text.startswith(lex.BOM) else 0)
        self._out.append(prelude())
        for offset, _, steps, offsets in sorted(insertions, key=lambda insertion: insertion[:2]):
            if steps:
                self._pass_directives(offset)
                self._copy(offset)
                self._out += self.follow(steps, offsets)
                self._disturbed = self._depth
        self._pass_directives(len(self._text))
        self._copy(len(self._text))
        return "".join(self._out)

    def _take(self, step: Cut | Helper, offsets: Sequence[int]) -> str:
        if isinstance(step, Helper):
            return step.name
        kind, start, end = step.kind, offsets[step.start], offsets[step.end]
        if kind == Kind.BYTES:
            return self._text[start:end]
        if kind == Kind.LINE:
            return str(self._line_at(start))
        if kind == Kind.NEWLINES:
            return "\n" * self._lines.count("\n", start, end)
        text = self._lines[start:end]
        return text if text.isidentifier() else " ".join(lex.uncommented(text).split())

    def _line_at(self, offset: int) -> int:
        self._line += self._lines.count("\n", self._counted, offset) - self._lines.count("\n", offset, self._counted)
        self._counted = offset
        return self._line

    def _copy(self, until: int) -> None:
        self._out.append(self._text[self._copied : until])
        self._copied = until

    def _pass_directives(self, offset: int) -> None:
        """A branch that is not taken skips its #line directives too, so each later branch needs its own."""
        directives = self._source.outline.directives
        while self._directive < len(directives) and (directive := directives[self._directive]).end <= offset:
            self._directive += 1
            keyword = directive.keyword
            if number := self._source.line_directives.get(directive.start):
                self._counted, self._line = directive.end, number - 1
            elif keyword.startswith(("el", "endif")) and 0 < self._depth <= self._disturbed:
                self._copy(directive.end)
                self._out.append(f"{OPENING}\n#line {self._line_at(directive.end)}\n{CLOSING}")
            self._depth = len(self._source.nesting[self._directive - 1])
            self._disturbed = min(self._disturbed, self._depth)
