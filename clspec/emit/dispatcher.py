"""Renders `clspec.c`: the dispatcher's files and the table, joined."""

import os
import re

from clspec import __version__
from clspec.emit.table import Table
from clspec.model import BANNER, CLOSING, OPENING, Config
from clspec.resources import TEMPLATES

_INCLUDE = re.compile(r'^#include "([^"]+)"\n', re.M)
_UNSAFE = re.compile(r'[^ -~]|["\\?]')  # A question mark can start a trigraph.
_NUMBERS_PER_LINE = 24


def _read(*parts: str) -> str:
    with open(os.path.join(TEMPLATES, *parts), encoding="utf-8") as stream:
        return stream.read()


def _c_string(text: str) -> str:
    return (
        '"' + _UNSAFE.sub(lambda match: {"\n": "\\n", '"': '\\"'}.get(match[0]) or f"\\{ord(match[0]):03o}", text) + '"'
    )


def _c_list(items: tuple[int, ...]) -> str:
    numbers = [str(len(items)), *[f"{item}u" if item >> 31 else str(item) for item in items]]
    return (
        ",\n    ".join(
            [",".join(numbers[at : at + _NUMBERS_PER_LINE]) for at in range(0, len(numbers), _NUMBERS_PER_LINE)]
        )
        + ","
    )


def _render_table(table: Table, config: Config) -> str:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters |= {"c_string": _c_string, "c_list": _c_list}
    template = environment.from_string(_read("table.c"))
    return template.render(table=table, config=config, version=__version__, opening=OPENING, closing=CLOSING)


def _banner() -> str:
    return f"{BANNER} {__version__}. Edits are lost at the next build. */\n\n"


def header() -> str:
    return _banner() + _read("clspec.h")


def source(table: Table, config: Config) -> str:
    def inlined(match: re.Match[str]) -> str:
        name = match[1]
        text = (
            _render_table(table, config)
            if name == "table.c"
            else _read(name)
            if name == "clspec.h"
            else _read("dispatcher", name)
        )
        return text + "\n"

    return _banner() + _INCLUDE.sub(inlined, _read("dispatcher", "all.c"))
