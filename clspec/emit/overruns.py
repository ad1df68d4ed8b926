"""The table of overrun limits. `templates/dispatcher/source/overruns.c` and `formula.h` describe its shape."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from clspec.kernels.keys import crc, packed
from clspec.model import Kernel
from clspec.overruns import terms
from clspec.overruns.limit import Limit

_CODED = 1 << 31
_CODES = {name: code for code, name in enumerate([*terms.LEAVES, *terms.OPERATORS])}


def _term(term: terms.Term, macros: Sequence[str]) -> Iterator[int]:
    for step in terms.steps(term):
        if isinstance(step, int):
            yield step
        else:
            operand = 0 if len(step) == 3 else macros.index(step[1]) if step[0] == "macro" else step[1]
            yield _CODED | _CODES[step[0]] << 16 | operand


@lru_cache(maxsize=4096)
def _counted(term: terms.Term, macros: tuple[str, ...]) -> tuple[int, ...]:
    return len(listed := list(_term(term, macros))), *listed


def _lists(name: str, limit: Limit) -> tuple[bytes, ...]:
    passages, words, checksum, macros, _ = limit.premises
    head, accesses, names = [crc(name), checksum], list[int](), tuple(macro.name for macro in macros)
    for key, context in passages:
        head += (key.anchor, key.offset, key.length, *divmod(key.fingerprint, 1 << 32), context)
    for access in limit.accesses:
        each = (access.subscript, access.room, *access.needs)
        accesses += (access.where.line, len(each), *(word for term in each for word in _counted(term, names)))
    opened = (word for macro in macros for word in (crc(macro.name), macro.default_checksum, macro.default or 0))
    return tuple(map(packed, (head, words, opened, accesses)))


def limit_lists(limits: Mapping[Kernel, Limit]) -> list[bytes]:
    """Packed. Programs that give a kernel one limit share it."""
    anchors = sorted({passage.key.anchor for limit in limits.values() for passage in limit.premises.passages})
    rows = dict.fromkeys(_lists(kernel.name, limit) for kernel, limit in limits.items())
    return [packed(anchors), *(each for row in rows for each in row)]
