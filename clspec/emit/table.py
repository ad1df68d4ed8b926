"""Builds the table that the dispatcher reads. `templates/dispatcher/table.h` describes its shape."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from clspec.emit.recipes import Block, Cut, Helper, Kind, Step, enclosed, prelude
from clspec.kernels.builtins import INERT
from clspec.kernels.definitions import Definition
from clspec.kernels.keys import Key, crc, measure, packed
from clspec.kernels.orders import Order, Premises

_MAX_TEXT = 500  # C99 promises string literals of 4095 characters, and MSVC lines of limited length.

# A recipe's words, with each text in place of its number, which only the whole table can give.
_Words = tuple[int | str, ...]


class Table(NamedTuple):
    definitions: list[tuple[int, ...]]
    texts: list[str]
    lists: list[bytes]  # packed
    prelude: int
    inert_words: int


class Row(NamedTuple):
    """A definition. At run time, those that have one text cannot be told apart."""

    key: Key
    is_helper: bool
    included: tuple[int, ...]
    blocks: dict[str, tuple[_Words, _Words]]  # what goes before and after it
    proofs: dict[str, Premises]  # by their switches


def _parts(text: str) -> list[str]:
    return [text[at : at + _MAX_TEXT] for at in range(0, len(text), _MAX_TEXT)]


def _words(steps: Iterable[Step], points: Mapping[int, int]) -> _Words:
    words: list[int | str] = []
    for step in steps:
        if isinstance(step, str):
            words += (step,) if len(step) <= _MAX_TEXT else _parts(step)
        elif isinstance(step, Helper):
            words += (Kind.HELPER.value, crc(step.name))
        else:
            words.append(points[step.start] << 3 | step.kind)
            if step.kind != Kind.LINE:
                words.append(points[step.end])
    return tuple(words)


def row(definition: Definition, order: Order, blocks: Sequence[Block]) -> Row:
    cuts = {step for block in blocks for step in block.before + block.after if type(step) is Cut}
    key, points = measure(definition, [offset for cut in cuts for offset in cut[1 : 2 if cut.kind == Kind.LINE else 3]])
    return Row(
        key,
        not any(function.is_kernel for function in definition.functions),
        order.included,
        {block.key: (_words(block.before, points), _words(block.after, points)) for block in blocks},
        {guard.switch: guard.premises for guard in order.guards if guard.premises},
    )


def _merged(rows: Iterable[Row]) -> dict[Key, Row]:
    """One row for each text, and one for each helper that only a proof names."""
    found: dict[Key, Row] = {}
    for new in rows:
        old = found.setdefault(new.key, new)
        if old is not new and old.included == new.included:  # If not, its recipes restore other files' macros.
            blocks = old.blocks | {key: block for key, block in new.blocks.items() if key not in old.blocks}
            found[new.key] = old._replace(blocks=blocks, proofs=old.proofs | new.proofs)
    for key in {key for each in found.values() for proof in each.proofs.values() for key in proof.helpers}:
        found.setdefault(key, Row(key, True, (), {}, {}))
    return found


class _Builder:
    def __init__(self) -> None:
        self.texts: dict[str, int] = {}
        self.lists: dict[bytes, int] = {b"": 0}
        self._number = cache(lambda word: self.text(word) << 3 if isinstance(word, str) else word)
        self._end = 1

    def intern(self, numbers: Iterable[int] | bytes) -> int:
        items = numbers if isinstance(numbers, bytes) else packed(numbers)
        start = self.lists.setdefault(items, self._end)
        if start == self._end:
            self._end += len(items) // 4 + 1
        return start

    def text(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))

    def numbered(self, words: Iterable[int | str]) -> int:
        return self.intern(map(self._number, words))

    def recipe(self, parts: Sequence[_Words], resume: int) -> int:
        if not any(parts):
            return 0
        opening, _, *closing = _words(enclosed([""], 0), {0: resume})
        return self.numbered(chain([opening], *parts, closing))

    def definition(self, each: Row, index: Mapping[Key, int]) -> tuple[int, ...]:
        proofs: list[int] = []
        for switch, proof in each.proofs.items():
            helpers = [index[key] for key in proof.helpers]
            proofs += (self.text(switch), self.intern(proof.words), self.intern(proof.macros), self.intern(helpers))
        before = self.recipe([words for words, _ in each.blocks.values()], 0)
        after = self.recipe([words for _, words in each.blocks.values()], 2 * each.key.length - 1)
        return (*each.key, each.is_helper, before, after, self.intern(each.included), self.intern(proofs))


def build_table(rows: Iterable[Row]) -> Table:
    builder, merged = _Builder(), _merged(rows)
    index = {key: number for number, key in enumerate(sorted(merged))}
    definitions = [builder.definition(merged[key], index) for key in index]
    start, inert = builder.numbered(_words(prelude(), {})), builder.intern(sorted(map(crc, INERT)))
    return Table(definitions, list(builder.texts), list(builder.lists), start, inert)
