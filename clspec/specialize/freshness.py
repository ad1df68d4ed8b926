"""Tells whether a kernel in a source tree is still the one that was tuned in a captured program."""

import zlib

from clspec.ctext import lex
from clspec.kernels import keys
from clspec.kernels.definitions import Definition

_DIGITS = 4


def _short(number: int) -> str:
    return f"{number & 0xFFFF:0{_DIGITS}x}"


def fingerprint(definition: Definition) -> str:
    """The definition's fingerprint, then a short hash of each macro and function that it reaches in its own files."""
    items: dict[str, list[tuple[int, list[str]]]] = {}
    for source in definition.source.included:
        for macro in source.outline.macros:
            if macro.offset >= 0:
                items.setdefault(macro.name, []).append((keys.macro_key(macro), lex.words(macro.body).split()))
        for statement in source.outline.statements:
            head = statement.head
            if statement.opens and len(head) > 1 and statement.end and statement not in definition.statements:
                body = lex.significant(source.text[statement.opens[0] : statement.end])
                items.setdefault(head[-2].text, []).append((zlib.crc32(body), statement.words.split()))
    pending, hashes = list(definition.words - {function.name for function in definition.functions}), set()
    while pending:
        for number, words in items.pop(pending.pop(), ()):
            hashes.add(_short(number))
            pending += words
    return f"{keys.measure(definition, ())[0].fingerprint:016x}" + "".join(sorted(hashes))


def is_fresh(current: str, tuned: str) -> bool:
    """The tuned program may have held more: the files that were joined to this one, and its options."""

    def hashes(text: str) -> set[str]:
        return {text[at : at + _DIGITS] for at in range(16, len(text), _DIGITS)}

    return current[:16] == tuned[:16] and hashes(current) <= hashes(tuned)
