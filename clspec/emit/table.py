"""Builds the table that the dispatcher reads. `templates/dispatcher/source/table.h` describes its shape."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from clspec.emit.layout import Layout
from clspec.emit.recipes import Helper, Kind, Step, blocks, enclosure, prelude
from clspec.kernels.keys import Key, crc, packed
from clspec.specialize.builtins import INERT
from clspec.specialize.orders import Premises

_MAX_TEXT = 500  # C99 promises string literals of 4095 characters, and MSVC lines of limited length.
_BARE_HELPER = (True, 0, 0, 0, 0)

# A word of a recipe before the points are known: a mark, a factor for its point, and a term to add.
_Word = tuple[int, int, int]


class Table(NamedTuple):
    definitions: list[tuple[int, ...]]
    texts: list[str]
    lists: list[bytes]  # packed
    prelude: int
    inert_words: int


class Row(NamedTuple):
    """A definition. At run time, those that have one key cannot be told apart."""

    key: Key
    layout: Layout
    points: tuple[int, ...]  # of the layout's marks
    included: tuple[int, ...]
    premises: dict[str, Premises]  # by their switches


def _resolved(words: Iterable[_Word], points: Sequence[int]) -> list[int]:
    return [points[mark] * factor + term for mark, factor, term in words]


class _Builder:
    def __init__(self) -> None:
        self.texts: dict[str, int] = {}
        self.lists: dict[bytes, int] = {b"": 0}
        self._end = 1
        self._opening, self._closing = map(self.words, enclosure(0))
        self._blocks = lru_cache(maxsize=256)(self._words_of_blocks)

    def intern(self, items: bytes) -> int:
        start = self.lists.setdefault(items, self._end)
        if start == self._end:
            self._end += len(items) // 4 + 1
        return start

    def text(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))

    def words(self, steps: Iterable[Step]) -> list[_Word]:
        words: list[_Word] = []
        for step in steps:
            if isinstance(step, str):
                words += [(0, 0, self.text(step[at : at + _MAX_TEXT]) << 3) for at in range(0, len(step), _MAX_TEXT)]
            elif isinstance(step, Helper):
                words += [(0, 0, int(Kind.HELPER)), (0, 0, crc(step.name))]
            else:
                words.append((step.start, 1 << 3, int(step.kind)))
                if step.kind != Kind.LINE:
                    words.append((step.end, 1, 0))
        return words

    def _words_of_blocks(self, layout: Layout) -> dict[tuple[str, str], tuple[list[_Word], list[_Word]]]:
        return {(b.suffix, b.switch): (self.words(b.before), self.words(b.after)) for b in blocks(layout)}

    def recipe(self, parts: Sequence[list[int]], resume: int) -> int:
        if not any(parts):
            return 0
        return self.intern(packed(chain(_resolved(self._opening, [0]), *parts, _resolved(self._closing, [resume]))))

    def definition(self, rows: Sequence[Row], index: Mapping[Key, int]) -> tuple[int, ...]:
        """The members after the key. Rows of one key add up, unless they restore the macros of other files."""
        first = rows[0]
        sides: dict[tuple[str, str], tuple[list[int], list[int]]] = {}
        premises: dict[str, Premises] = {}
        for row in rows:
            if row.included == first.included:
                premises |= row.premises
                for block, (before, after) in self._blocks(row.layout).items():
                    if block not in sides:
                        sides[block] = _resolved(before, row.points), _resolved(after, row.points)
        proofs: list[int] = []
        for switch, (words, macros, helpers) in premises.items():
            proofs += (self.text(switch), *map(self.intern, (words, macros, packed(map(index.__getitem__, helpers)))))
        return (
            bool(first.layout.helper),
            self.recipe([words for words, _ in sides.values()], first.points[0]),
            self.recipe([words for _, words in sides.values()], first.points[-1]),
            self.intern(packed(first.included)),
            self.intern(packed(proofs)),
        )


def build_table(rows: Iterable[Row]) -> Table:
    by_key: dict[Key, list[Row]] = {}
    for row in rows:
        by_key.setdefault(row.key, []).append(row)
        for premises in row.premises.values():
            for helper in premises.helpers:  # A proof needs it in the table, even if it has no clone.
                by_key.setdefault(helper, [])
    builder, index = _Builder(), {key: number for number, key in enumerate(sorted(by_key))}
    definitions = [key + (builder.definition(by_key[key], index) if by_key[key] else _BARE_HELPER) for key in index]
    start = builder.intern(packed(_resolved(builder.words([prelude()]), [0])))
    inert = builder.intern(packed(sorted(map(crc, INERT))))
    return Table(definitions, list(builder.texts), list(builder.lists), start, inert)
