"""Carries edits that were made to kernel files after a capture into the captured programs.

What ships is the source that `gen` read, so that is what has to give the captured results.
"""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

from clspec.capture.model import Program
from clspec.capture.objects import Blob
from clspec.ctext import lex
from clspec.model import OPENING, Location, without_insertions
from clspec.targets.table import Table

_LEAST_ALIKE = 0.5  # the share of a file's words that a captured text must have, in order, to be its earlier version
_SHORT = 4096
_PIECE = re.compile(r"\w+|\S")


class Edits(NamedTuple):
    replaced: dict[str, bytes]  # by the name of the captured object
    places: tuple[Location, ...]  # the first changed line of each file


def _carried(captured: str, current: str) -> tuple[float, int, str]:
    """How alike they are, the first line that changed, and `captured` with `current` for its earlier version.

    The application may have put text before and after the file, so only as many lines go as the file has there.
    """
    old, new = captured.splitlines(keepends=True), current.removeprefix(lex.BOM).splitlines(keepends=True)
    blocks = SequenceMatcher(None, list(map(str.strip, old)), list(map(str.strip, new))).get_matching_blocks()[:-1]
    blocks = [each for each in blocks if len("".join(new[each.b : each.b + each.size]).strip()) > 1]
    if blocks:
        first, last = blocks[0], blocks[-1]
        start, end = max(0, first.a - first.b), last.a + len(new) - last.b
    else:
        start, end = 0, len(old)
    shared = sum(len(line) for each in blocks for line in new[each.b : each.b + each.size]) / max(1, len(current))
    if shared < _LEAST_ALIKE and len(current) < _SHORT:  # In a short file, one line may be most of it.
        earlier = _PIECE.findall("".join(old[start:end])[: 2 * _SHORT])
        shared = SequenceMatcher(None, earlier, _PIECE.findall(current), autojunk=False).ratio()
    changed = (n for n, (a, b) in enumerate(zip(old[start:end], new, strict=False), 1) if a.strip() != b.strip())
    return shared, next(changed, len(new)), "".join([*old[:start], *new, "\n", *old[end:]])


class Editor:
    def __init__(self, table: Table) -> None:
        self._mirror, self._files = table.mirror, table.source_files()
        self._defining: dict[str, set[str]] = defaultdict(set)
        self._by_base: dict[str, set[str]] = defaultdict(set)
        for kernel in table.kernels:
            if kernel.where.file in self._files:
                self._defining[kernel.name].add(kernel.where.file)
        for name in self._files:
            self._by_base[posixpath.basename(name)].add(name)
        self._text = cache(self._read)

    def _read(self, name: str) -> str:
        """As `gen` read it."""
        mirrored = os.path.join(self._mirror, name)
        return without_insertions(lex.read_text(mirrored if os.path.isfile(mirrored) else self._files[name].path))

    def _candidates(self, program: Program, kernels: Collection[str]) -> Iterator[tuple[Blob, frozenset[str]]]:
        """Each captured text, with groups of files of which it may hold one."""
        for unit in program.units:
            assert unit.source
            included = {posixpath.basename(file.path) for file in unit.files}
            for names in sorted({frozenset(self._defining[kernel]) for kernel in kernels}, key=sorted):
                yield unit.source, frozenset(name for name in names if posixpath.basename(name) not in included)
            for file in unit.files:
                yield file.content, frozenset(self._by_base[posixpath.basename(file.path)])

    def without_copies(self, program: Program) -> dict[str, bytes]:
        """A program that was loaded from an earlier OUT gets this one's copies in place of those."""
        blobs = (blob for unit in program.units for blob in (unit.source, *(file.content for file in unit.files)))
        texts = {blob.name: blob.read().decode("latin-1") for blob in blobs if blob}
        return {name: without_insertions(text).encode("latin-1") for name, text in texts.items() if OPENING in text}

    def edits(self, program: Program, kernels: Collection[str], since: float) -> Edits:
        """Of files that were written after the time `since`."""
        texts: dict[str, str] = {}
        places = []
        for blob, names in self._candidates(program, kernels):
            newer = sorted(name for name in names if os.path.getmtime(self._files[name].path) >= since)
            if not newer:
                continue
            captured = texts.get(blob.name) or without_insertions(blob.read().decode("latin-1"))
            code = lex.significant(captured)
            if any(lex.significant(self._text(name)) in code for name in names):
                continue
            alike, line, text, name = max((*_carried(captured, self._text(name)), name) for name in names)
            if alike >= _LEAST_ALIKE and name in newer:
                texts[blob.name] = text
                places.append(Location(name, line))
        return Edits({name: text.encode("latin-1") for name, text in texts.items()}, tuple(places))
