"""Builds the table that the dispatcher reads. `templates/dispatcher/table.h` describes its shape."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from clspec.emit.recipes import Block, Cut, Helper, Kind, Step, crc, enclosed, prelude
from clspec.kernels import lex
from clspec.kernels.builtins import INERT
from clspec.kernels.copier import Job
from clspec.kernels.definitions import Definition
from clspec.kernels.macros import Macro
from clspec.kernels.proof import Proof
from clspec.model import Entry, Size
from clspec.plan import SKIPPED_BY_CONFIG

_MAX_TEXT = 500  # C99 promises string literals of 4095 characters, and MSVC lines of limited length.


class Table(NamedTuple):
    sizes: list[tuple[str, Size]]
    skipped: list[str]
    definitions: list[tuple[int, ...]]
    texts: list[str]
    lists: list[tuple[int, ...]]
    prelude: int
    inert_words: int


class _Key(NamedTuple):
    anchor: int
    offset: int
    length: int
    fingerprint: int


class _Row:
    """All the definitions that have one text. At run time they cannot be told apart."""

    def __init__(self, is_helper: bool) -> None:
        self.is_helper = is_helper
        self.blocks: dict[str, tuple[list[int], list[int]]] = {}
        self.included: list[int] | None = None
        self.proofs: dict[str, Proof] = {}


def _measure(definition: Definition, offsets: Iterable[int]) -> tuple[_Key, dict[int, int]]:
    """The definition's key, and each offset as a point."""
    text, (start, end), anchor = definition.source.text, definition.span, definition.anchor
    counts, parts = {start: 0}, []
    for first, last in pairwise(sorted({start, anchor.start, end, *offsets})):
        parts.append(lex.significant(text[first:last]))
        counts[last] = counts[first] + len(parts[-1])
    points = {
        offset: 2 * count - (offset == end or not lex.is_significant(text, offset)) for offset, count in counts.items()
    }
    return _Key(crc(anchor.text), counts[anchor.start], counts[end], lex.fingerprint(b"".join(parts))), points


def _macro_crc(macro: Macro) -> int:
    parameters = "" if macro.parameters is None else f"({','.join(macro.parameters)})"
    return crc(f"{macro.name} {lex.significant(parameters + macro.body).decode()}")


class _Builder:
    def __init__(self) -> None:
        self.rows: dict[_Key, _Row] = {}
        self.keys: dict[Definition, _Key] = {}
        self.texts: dict[str, int] = {}
        self.encoded: dict[str, list[int]] = {}
        self.lists: dict[tuple[int, ...], int] = {(): 0}
        self.end = 1

    def intern(self, items: Iterable[int]) -> int:
        items = tuple(items)
        if items not in self.lists:
            self.lists[items] = self.end
            self.end += len(items) + 1
        return self.lists[items]

    def text(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))

    def steps(self, steps: Iterable[Step], points: Mapping[int, int]) -> list[int]:
        words = []
        for step in steps:
            if isinstance(step, str):
                if step not in self.encoded:
                    self.encoded[step] = [
                        self.text(step[at : at + _MAX_TEXT]) << 3 for at in range(0, len(step), _MAX_TEXT)
                    ]
                words += self.encoded[step]
            elif isinstance(step, Helper):
                words += (Kind.HELPER.value, crc(step.name))
            else:
                words.append(points[step.start] << 3 | step.kind)
                if step.kind != Kind.LINE:
                    words.append(points[step.end])
        return words

    def row(self, definition: Definition, offsets: Iterable[int] = ()) -> tuple[_Row, dict[int, int]]:
        key, points = _measure(definition, offsets)
        self.keys[definition] = key
        is_helper = not any(function.is_kernel for function in definition.functions)
        return self.rows.setdefault(key, _Row(is_helper)), points

    def add(self, job: Job, blocks: Sequence[Block]) -> None:
        cuts = [step for block in blocks for step in block.before + block.after if type(step) is Cut]
        row, points = self.row(
            job.definition, [offset for cut in cuts for offset in cut[1 : 2 if cut.kind == Kind.LINE else 3]]
        )
        included = []
        for source in job.footprint.included:
            text = lex.significant(source.text)
            included += [len(text), *divmod(lex.fingerprint(text), 1 << 32)]
        if row.included not in (None, included):
            return  # The recipes that the row has restore the macros of other files.
        row.included = included
        for block in blocks:
            if block.key not in row.blocks:
                row.blocks[block.key] = (self.steps(block.before, points), self.steps(block.after, points))
        row.proofs |= {guard.switch: guard.proof for guard in job.guards.values() if guard.proof}

    def recipe(self, words: Sequence[int], resume: int) -> int:
        opening, _, *closing = enclosed([""], 0)
        return self.intern([*self.steps([opening], {}), *words, *self.steps(closing, {0: resume})]) if words else 0

    def definitions(self) -> list[tuple[int, ...]]:
        for row in [*self.rows.values()]:
            for helper in (h for proof in row.proofs.values() for h in proof.helpers if h not in self.keys):
                self.row(helper)
        index = {key: number for number, key in enumerate(sorted(self.rows))}
        found: list[tuple[int, ...]] = []
        for key in index:
            row, proofs = self.rows[key], []
            for switch, proof in row.proofs.items():
                proofs += [
                    self.text(switch),
                    self.intern(sorted(set(map(crc, proof.words)))),
                    self.intern(sorted(set(map(_macro_crc, proof.macros)))),
                    self.intern(sorted({index[self.keys[helper]] for helper in proof.helpers})),
                ]
            before = self.recipe([word for words, _ in row.blocks.values() for word in words], 0)
            after = self.recipe([word for _, words in row.blocks.values() for word in words], 2 * key.length - 1)
            found.append((*key, row.is_helper, before, after, self.intern(row.included or ()), self.intern(proofs)))
        return found


def build_table(entries: Sequence[Entry], blocks: Mapping[Job, Sequence[Block]]) -> Table:
    builder = _Builder()
    for job, own in blocks.items():
        builder.add(job, own)
    definitions = builder.definitions()
    start, inert = builder.intern(builder.steps(prelude(), {})), builder.intern(sorted(map(crc, INERT)))
    sizes = {
        (entry.kernel.name, copy.size) for entry in entries for copy in entry.copies if copy.size and not copy.guard
    }
    skipped = {entry.kernel.name for entry in entries if entry.skipped == SKIPPED_BY_CONFIG}
    return Table(sorted(sizes), sorted(skipped), definitions, list(builder.texts), list(builder.lists), start, inert)
