"""Renders `clspec.c`: the dispatcher's files and the table, joined."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence

from clspec import __version__
from clspec.emit.c_text import c_array, c_string
from clspec.emit.copy_rows import copy_rows
from clspec.emit.overruns import limit_lists
from clspec.emit.table import Row, Table, build_table
from clspec.kernels.keys import unpacked
from clspec.model import BANNER, CLOSING, OPENING, Config, Entry, Kernel
from clspec.overruns.limit import Limit
from clspec.resources import TEMPLATES

_INCLUDE = re.compile(r'^#include "([^"]+)"\n+', re.M)
_NUMBERS_PER_LINE = 24


def _read(*parts: str) -> str:
    with open(os.path.join(TEMPLATES, *parts), encoding="utf-8") as stream:
        return stream.read()


def _c_list(items: bytes) -> str:
    numbers = list(map(str, [len(items) // 4, *unpacked(items)]))
    lines = ["u,".join(numbers[at : at + _NUMBERS_PER_LINE]) for at in range(0, len(numbers), _NUMBERS_PER_LINE)]
    return "u,\n    ".join(lines) + "u"


def _recipes(table: Table) -> str:
    """The part of the table that any edit to a kernel changes."""
    form = "{{0x{:08x}u, {}, {}, 0x{:016x}ull, {:d}, {}, {}, {}, {}, {}, {}, {:d}, {:d}}}"
    rows = [form.format(*row) for row in table.definitions]
    return (
        f"\n#define CLSPEC_TABLE_DEFINITION_COUNT {len(rows)}\n"
        f"#define CLSPEC_TABLE_PRELUDE {table.prelude}\n"
        f"#define CLSPEC_TABLE_INERT_WORDS {table.inert_words}\n"
        f"#define CLSPEC_TABLE_SHARING_QUALIFIERS {table.sharing_qualifiers}\n"
        + c_array("clspec_definition clspec_table_definitions", rows, "{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}")
        + c_array("char *const clspec_table_texts", map(c_string, table.texts), "NULL")
        + c_array("uint32_t clspec_table_data", map(_c_list, table.lists), "0")
    )


def _limits(limits: Mapping[Kernel, Limit]) -> str:
    count = f"\n#define CLSPEC_TABLE_OVERRUN_LIMIT_COUNT {len(limits)}\n"
    return count + c_array("uint32_t clspec_table_overruns", map(_c_list, limit_lists(limits)), "0")


def _settings(entries: Sequence[Entry], config: Config) -> str:
    """The part of the table that the plan decides."""
    sizes = sorted({(e.kernel.name, c.size) for e in entries for c in e.copies if c.size and c.is_plain})
    skipped = sorted({entry.kernel.name for entry in entries if entry.is_opted_out})
    macros = {
        "VERSION": c_string(__version__),
        "MAX_SIZE": config.max_size,
        "RAISE_KERNEL_LIMIT": int(config.raise_kernel_limit),
        "TABLE_SIZE_COUNT": len(sizes),
        "OPENING": c_string(OPENING),
        "CLOSING": c_string(CLOSING),
    }
    rows = [f"{{{c_string(name)}, {{{x}, {y}, {z}}}}}" for name, (x, y, z) in sizes]
    return (
        "/* The table for this project. */\n\n"
        + "".join(f"#define CLSPEC_{name} {value}\n" for name, value in macros.items())
        + c_array("clspec_table_size clspec_table_sizes", rows, "{NULL, {0, 0, 0}}")
        + c_array("char *const clspec_table_skipped", map(c_string, skipped), "NULL")
        + c_array("char *const clspec_table_limited", map(c_string, config.limited_kernels), "NULL")
    )


def _banner() -> str:
    return f"{BANNER} {__version__}. Edits are lost at the next build. */\n\n"


def header() -> str:
    return _banner() + _read("clspec.h")


def joined(made: dict[str, str]) -> str:
    """`all.c` with each file in place of its first `#include`, under a line that names it."""
    seen = set()

    def inlined(match: re.Match[str]) -> str:
        name = match[1]
        if name in seen:
            return ""
        seen.add(name)
        text = (made.get(name) or _read("dispatcher", name)).replace("#pragma once\n\n", "")
        return f"/* ---- {name} */\n\n{_INCLUDE.sub(inlined, text)}\n/* ---- end of {name} */\n\n"

    return _INCLUDE.sub(inlined, _read("dispatcher", "all.c"))


def source(
    rows: Iterable[Row],
    entries: Sequence[Entry],
    config: Config,
    limits: Mapping[Kernel, Limit] = {},
) -> str:
    made = {
        "generated/table.h": _settings(entries, config) + _recipes(build_table(rows)) + _limits(limits),
        "generated/copies.h": copy_rows(entries),
        "clspec.h": _read("clspec.h"),
    }
    return _banner() + joined(made)
