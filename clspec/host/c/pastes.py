"""The names that macros make with `##`, which no file spells out."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clspec.ctext.cxx import masked
from clspec.host.c.text import definitions_in, occurrences

_PASTE = re.compile(r"\w+(?:\s*##\s*\w+)+")
_LIST = re.compile(r"\s*\(([^()]*)[()]")


class Paste(NamedTuple):
    macro: str
    parts: tuple[str | int, ...]  # a number stands for that argument
    assigns: bool  # the macro holds an assignment


def pastes_in(text: str) -> Iterator[Paste]:
    for macro, rest in definitions_in(text):
        if "##" in rest and (listed := _LIST.match(rest := masked(rest))):
            positions = {name.strip(): position for position, name in enumerate(listed[1].split(","))}
            for found in _PASTE.findall(rest, listed.end()):
                yield Paste(macro, tuple(positions.get(part, part) for part in re.findall(r"\w+", found)), "=" in rest)


def pasted(pastes: Mapping[str, Sequence[Paste]], text: str) -> Iterator[tuple[str, int, Paste]]:
    """Each name that the text makes with one of the macros, and where."""
    for at, macro in sorted((at, name) for name in pastes for at in occurrences(text, name)):
        listed = _LIST.match(text, at + len(macro))
        arguments = dict(enumerate(map(str.strip, listed[1].split(",")))) if listed else {}
        for paste in pastes[macro] if listed else ():
            name = "".join(part if isinstance(part, str) else arguments.get(part, "?") for part in paste.parts)
            if name.isidentifier():
                yield name, at, paste
