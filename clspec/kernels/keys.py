"""What the dispatcher knows a definition, a macro or an included file by."""

import zlib
from array import array
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from clspec.ctext import lex
from clspec.ctext.macros import Macro
from clspec.kernels.definitions import Definition
from clspec.kernels.scope import Source


class Key(NamedTuple):
    """`templates/dispatcher/source/table.h` says what each member is."""

    anchor: int
    offset: int
    length: int
    fingerprint: int


def packed(numbers: Iterable[int]) -> bytes:
    """32-bit numbers, in a tenth of a tuple's memory."""
    return array("I", numbers).tobytes()


def unpacked(numbers: bytes) -> list[int]:
    return array("I", numbers).tolist()


def crc(word: str) -> int:
    return zlib.crc32(word.encode("latin-1"))


def measure(definition: Definition, offsets: Sequence[int]) -> tuple[Key, tuple[int, ...]]:
    """The definition's key, and each offset as a point."""
    text, (start, end), anchor = definition.source.text, definition.span, definition.anchor
    counts, parts = {start: 0}, []
    for first, last in pairwise(sorted({start, anchor.start, end, *offsets})):
        parts.append(lex.significant(text[first:last]))
        counts[last] = counts[first] + len(parts[-1])
    points = tuple([2 * counts[at] - (at == end or not lex.is_significant(text, at)) for at in offsets])
    return Key(crc(anchor.text), counts[anchor.start], counts[end], lex.fingerprint(b"".join(parts))), points


def macro_key(macro: Macro) -> int:
    parameters = "" if macro.parameters is None else f"({','.join(macro.parameters)})"
    return crc(f"{macro.name} {lex.significant(parameters + macro.body).decode()}")


@lru_cache(maxsize=256)
def file_key(source: Source) -> tuple[int, ...]:
    significant = lex.significant(source.text)
    return (len(significant), *divmod(lex.fingerprint(significant), 1 << 32))
