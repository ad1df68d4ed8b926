"""The functions and classes that a file defines by calling macros."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from clspec.ctext.brackets import closing
from clspec.host.c.macros import END, definitions
from clspec.host.c.prepare import prepare
from clspec.host.c.skim import CALL

if TYPE_CHECKING:
    from clspec.host.c.unit import CUnit

_MAX_MACRO_DEPTH = 3


class Generated:
    def __init__(self, source: "CUnit") -> None:
        self._source = source

    @cached_property
    def _calls(self) -> list[tuple[int, int]]:
        """Outside functions, of macros that define code."""
        source, spans = self._source, []
        for item in source.skim.items if not source.parent else ():
            start = item.start
            while (call := CALL.match(source.code, start, item.end)) and self._defines_code(call[1]):
                start = closing(source.code, call.end() - 1)
                spans += [(call.start(1), start)] * (call.start(1) != item.named_at)  # not `TEST(a, b) { ... }`
        return spans

    def _defines_code(self, name: str, depth: int = 0) -> bool:
        found = definitions(self._source.macros.meaning(name, (END,))) if depth < _MAX_MACRO_DEPTH else ()
        inner = (word for macro in found for word in re.findall(r"(\w+)\s*\(", macro.body))
        return any("{" in macro.body for macro in found) or any(self._defines_code(word, depth + 1) for word in inner)

    @cached_property
    def unit(self) -> "CUnit | None":
        """The same file with nothing but its directives and the functions that its macros define."""
        if not self._calls:
            return None
        source = self._source
        parts, done, text = [], 0, source.directives.text
        spans = [(line.start, line.end, False) for line in source.directives.lines]
        spans += [(start, end, True) for start, end in self._calls]
        for start, end, is_call in sorted(spans):
            if start >= done:
                kept = prepare(source, start, end).versions[0].text if is_call else text[start:end]
                parts += ["\n" * text.count("\n", done, start), kept]
                done = end
        unit = type(source)(source.file, source.index, text="".join(parts))
        unit.parent, unit.variant = source, (*source.variant, "generated")
        return unit

    def naming(self, name: str) -> "CUnit | None":
        """`unit`, if it may define the name."""
        source, directives = self._source, self._source.directives
        if not self._calls or (source.name, name) in source.index.pasted:
            return self.unit
        spans = [*self._calls, *((line.start, line.end) for line in directives.lines if line.kind == "define")]
        return self.unit if any(directives.masked.find(name, *span) >= 0 for span in spans) else None

    def at(self, offset: int) -> "CUnit | None":
        """`unit`, if one of the calls holds the offset."""
        return self.unit if any(start <= offset < end for start, end in self._calls) else None

    def shrink(self) -> None:
        if unit := vars(self).get("unit"):
            unit.shrink()
