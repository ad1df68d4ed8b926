"""Follows recipes on a source's own text, as `templates/dispatcher/splice.c` does at run time."""

from collections.abc import Iterable, Mapping, Sequence

from clspec.emit.recipes import Block, Cut, Helper, Kind, Step, enclosed, prelude
from clspec.kernels import lex
from clspec.kernels.definitions import Definition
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
        self._taken: dict[Cut | Helper, str] = {}  # Each copy of a definition takes the same cuts.

    def follow(self, steps: Iterable[Step]) -> str:
        taken = self._taken
        return "".join([step if isinstance(step, str) else taken.get(step) or self._take(step) for step in steps])

    def spliced(self, blocks: Mapping[Definition, Sequence[Block]]) -> str:
        insertions: list[tuple[int, bool, list[Step]]] = []
        for definition, own in blocks.items():
            start, end = definition.span
            insertions.append((start, True, enclosed([step for block in own for step in block.before], start)))
            insertions.append((end, False, enclosed([step for block in own for step in block.after], end)))
        self._copy(len(lex.BOM) if self._text.startswith(lex.BOM) else 0)
        self._out.append(self.follow(prelude()))
        for offset, _, steps in sorted(insertions, key=lambda insertion: insertion[:2]):
            if steps:
                self._taken.clear()
                self._pass_directives(offset)
                self._copy(offset)
                self._out.append(self.follow(steps))
                self._disturbed = self._depth
        self._pass_directives(len(self._text))
        self._copy(len(self._text))
        return "".join(self._out)

    def _take(self, step: Cut | Helper) -> str:
        if isinstance(step, Helper):
            return step.name
        kind, start, end = step
        if kind == Kind.BYTES:
            text = self._text[start:end]
        elif kind == Kind.LINE:
            text = str(self._line_at(start))
        elif kind == Kind.NEWLINES:
            text = "\n" * self._lines.count("\n", start, end)
        else:
            text = " ".join(lex.uncommented(self._lines[start:end]).split())
        self._taken[step] = text
        return text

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
            self._depth += keyword.startswith("if") - (keyword == "endif")
            self._disturbed = min(self._disturbed, self._depth)
