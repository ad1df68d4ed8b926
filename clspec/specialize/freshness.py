"""Tells whether a kernel in a source tree is still the one that was tuned in a captured program.

Only the dispatcher can tell for certain, from the text that the application loads. This lets `gen` say so earlier.
"""

import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clspec.ctext import lex
from clspec.kernels import keys
from clspec.kernels.definitions import Definition
from clspec.model import Diagnostic, Kernel, TunedCopy

_DIGITS = 4


def fingerprint(definition: Definition) -> str:
    """Of its own text."""
    return f"{lex.fingerprint(lex.significant(definition.source.text[slice(*definition.span)])):016x}"


def _hashes(definition: Definition) -> Iterator[int]:
    for source in definition.source.included:
        yield from (keys.macro_key(macro) for macro in source.outline.macros if macro.offset >= 0)
        for statement in source.outline.statements:
            if statement.head and statement.end:
                yield zlib.crc32(lex.significant(source.text[statement.head[0].start : statement.end]))


def contents(definition: Definition) -> str:
    """A short hash of each macro, declaration and function in its file and in those that the file includes."""
    return "".join(sorted({f"{number % 16**_DIGITS:0{_DIGITS}x}" for number in _hashes(definition)}))


def _is_part_of(own: str, tuned: str) -> bool:
    """For two results of `contents`. The tuned program may have held more: the files that were joined to this one."""

    def split(text: str) -> set[str]:
        return {text[at : at + _DIGITS] for at in range(0, len(text), _DIGITS)}

    return split(own) <= split(tuned)


class Current(NamedTuple):
    """A definition as it is now."""

    kernel: Kernel
    is_captured: bool
    fingerprint: str
    contents: str


def current(kernel: Kernel, definition: Definition, is_captured: bool) -> Current:
    return Current(kernel, is_captured, fingerprint(definition), contents(definition))


def stale(tuned: TunedCopy, definitions: Sequence[Current]) -> list[Diagnostic]:
    """`definitions` are those with its kernel's name. The tree counts first, since a capture may be old."""
    name = tuned.copy.kernel
    same = [each for each in definitions if each.fingerprint == tuned.fingerprint]
    fresh = [each for each in same if not tuned.contents or _is_part_of(each.contents, tuned.contents)]
    deciding = [each for each in definitions if not each.is_captured] or definitions
    if any(each in fresh for each in deciding):
        return []
    if not definitions:
        message = f"'{name}' is not among the kernels to copy"
    elif edited := next((each for each in deciding if each in same), None):
        message = f"{edited.kernel.where.file} or a file that it includes has changed since '{name}' was tuned"
    else:
        message = f"'{name}' has changed since it was tuned"
    if not fresh:
        return [Diagnostic("tuning-stale", "warning", tuned.where, message, (), name)]
    note = "the capture still has the tuned text, so the entry holds if the program makes that text from this file"
    return [Diagnostic("tuning-stale", "note", tuned.where, message, (note,), name)]
