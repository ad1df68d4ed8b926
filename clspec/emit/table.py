"""Builds the table that the dispatcher reads. `templates/dispatcher/source/table.h` describes its shape."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from clspec.emit.layout import Layout
from clspec.emit.recipes import blocks, enclosure, prelude
from clspec.emit.steps import Helper, Kind, Step
from clspec.kernels.keys import Key, crc, packed
from clspec.specialize.additions import Premises
from clspec.specialize.builtins import INERT, SHARING_QUALIFIERS

_MAX_TEXT = 500  # C99 promises string literals of 4095 characters, and MSVC lines of limited length.
_BARE_HELPER = (True, 0, 0, 0, 0, 0, 0, False, False)

# A word of a recipe before the points are known: a mark, a factor for its point, and a term to add.
_Word = tuple[int, int, int]
_BlockKey = tuple[int, str, str]


class Table(NamedTuple):
    definitions: list[tuple[int, ...]]
    texts: list[str]
    lists: list[bytes]  # packed
    prelude: int
    inert_words: int
    sharing_qualifiers: int


class Row(NamedTuple):
    """A definition. At run time, those that have one key cannot be told apart."""

    key: Key
    layout: Layout
    points: tuple[int, ...]  # of the layout's marks
    included: tuple[int, ...]
    premises: dict[str, Premises]  # by their switches
    names_kernel: bool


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

    def _words_of_blocks(self, layout: Layout) -> dict[_BlockKey, tuple[int, list[_Word], list[_Word]]]:
        return {
            (b.phase, b.suffix, b.switch): (b.level, self.words(b.before), self.words(b.after)) for b in blocks(layout)
        }

    def recipe(self, parts: Sequence[list[int]], resume: int) -> int:
        if not any(parts):
            return 0
        return self.intern(packed(chain(_resolved(self._opening, [0]), *parts, _resolved(self._closing, [resume]))))

    def definition(self, rows: Sequence[Row], index: Mapping[Key, int]) -> tuple[int, ...]:
        """The members after the key. Rows of one key add up, unless they restore the macros of other files."""
        first = rows[0]
        found: dict[_BlockKey, tuple[int, list[int], list[int]]] = {}
        premises: dict[str, Premises] = {}
        for row in rows:
            if row.included == first.included:
                premises |= row.premises
                for key, (level, before, after) in self._blocks(row.layout).items():
                    if key not in found or level < found[key][0]:
                        found[key] = level, _resolved(before, row.points), _resolved(after, row.points)
        levels, befores, afters = zip(*[found[key] for key in sorted(found, key=itemgetter(0))], strict=True)
        proofs: list[int] = []
        for switch, each in premises.items():
            lists = *each[:4], packed(map(index.__getitem__, each.helpers))
            proofs += (self.text(switch), *map(self.intern, lists), each.pastes)
        return (
            bool(first.layout.helper),
            self.recipe(befores, first.points[0]),
            self.recipe(afters, first.points[-1]),
            self.intern(packed(first.included)),
            self.intern(packed(proofs)),
            max(levels),
            sum(map(bool, levels)),
            any(special.copy.is_tuned for row in rows for special in row.layout.specials),
            any(row.names_kernel for row in rows),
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
    inert, sharing = (builder.intern(packed(sorted(map(crc, words)))) for words in (INERT, SHARING_QUALIFIERS))
    return Table(definitions, list(builder.texts), list(builder.lists), start, inert, sharing)
